#!/bin/sh
# Runs the sweep, and combines its results.
set -eu
cd "$(dirname "$0")"
echo '$ kettle run sweep.sub'
kettle run sweep.sub
printf '\n$ ./combine.sh results/*.out\n'
./combine.sh results/*.out
