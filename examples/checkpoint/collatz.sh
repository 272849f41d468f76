#!/bin/sh
# collatz.sh LIMIT STRIDE: finds the number up to LIMIT that takes the most Collatz steps to reach 1.
# Each run tries STRIDE more numbers, and exits with 85 if there are any left.
set -eu
limit=$1 stride=$2

tried=0 best=1 most=0
if [ -e progress ]; then read -r tried best most <progress; fi
last=$((tried + stride < limit ? tried + stride : limit))

awk -v tried="$tried" -v last="$last" -v best="$best" -v most="$most" 'BEGIN {
  for (start = tried + 1; start <= last; start++) {
    steps = 0
    for (n = start; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2
    if (steps > most) { best = start; most = steps }
  }
  print last, best, most
}' >progress.new
mv progress.new progress

read -r tried best most <progress
echo "up to $tried: $best takes $most steps"
if [ "$tried" -lt "$limit" ]; then exit 85; fi
echo "$best $most" >answer.txt
