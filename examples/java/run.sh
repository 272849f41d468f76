#!/bin/sh
# Builds the archive, runs the sweep, and finds where half of the grids let water through.
set -eu
cd "$(dirname "$0")"
javac -d classes Percolation.java
jar cf percolation.jar -C classes .
kettle run percolation.sub
awk '
  BEGIN { print "open  percolates" }
  { printf "%.2f  %5.1f%%\n", $1, 100 * $2 }
  share < 0.5 && $2 >= 0.5 { threshold = chance + ($1 - chance) * (0.5 - share) / ($2 - share) }
  { chance = $1; share = $2 }
  END { printf "\nThe threshold is near %.2f.\n", threshold }' results/*.out
