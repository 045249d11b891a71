#!/bin/sh
# Ends the SSH connections in the folder $1 and removes it, once clouni has closed standard input
# or has died. Each line of input is the id of a process that may still write there, or `done`.
trap '' HUP INT TERM
writers=
while read -r line; do
    if [ "$line" = "done" ]; then writers=; else writers="$writers $line"; fi
done
# A process that nobody reaps would seem to live for ever.
tenths=0
for pid in $writers; do
    while kill -0 "$pid" && [ $((tenths += 1)) -le 50 ]; do command -p sleep 0.1; done
done
for file in "$1"/*; do
    if [ -S "$file" ]; then ssh -F /dev/null -O exit -S "$file" unused & fi
done
wait
command -p rm -rf -- "$1"
