#!/bin/sh
# throw.sh ANGLE: follows the ball of ball.txt through the air. It writes the path to path-ANGLE.txt,
# and prints the angle, the distance and the time of flight.
exec awk -v angle="$1" '
  { ball[$1] = $2 }
  END {
    pi = atan2(0, -1); gravity = 9.81; air_density = 1.2; step = 0.000002
    area = pi * ball["diameter_m"] ^ 2 / 4
    drag = air_density * ball["drag_coefficient"] * area / (2 * ball["mass_kg"])
    vx = ball["speed_m_per_s"] * cos(angle * pi / 180)
    vy = ball["speed_m_per_s"] * sin(angle * pi / 180)
    for (steps = 0; y >= 0; steps++) {
      if (steps % 50000 == 0) printf "%.2f %.2f\n", x, y > ("path-" angle ".txt")
      speed = sqrt(vx * vx + vy * vy)
      vx -= drag * speed * vx * step
      vy -= (drag * speed * vy + gravity) * step
      x += vx * step
      y += vy * step
    }
    printf "%d %.1f %.1f\n", angle, x, steps * step
  }' ball.txt
