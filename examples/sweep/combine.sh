#!/bin/sh
# combine.sh FILE...: draws the jobs' results as one chart, and names the best.
exec awk '
  BEGIN { print "angle  distance  flight" }
  {
    for (bar = ""; length(bar) < $2 / 2.5;) bar = bar "#"
    printf "%5d  %6.1f m  %4.1f s  %s\n", $1, $2, $3, bar
    if ($2 > farthest) { farthest = $2; best = $1 }
  }
  END { printf "\nThe ball flies farthest at %d degrees: %.1f m.\n", best, farthest }' "$@"
