#!/bin/sh
# Tunes a list on several identical devices of one machine, and merges the results into the user's tuning file.
#
#     sh tune-parallel.sh 0,1,2,3 --suite deepbench --time 1m
set -eu

devices=$(echo "$1" | tr , '\n')
count=$(echo "$devices" | wc -l)
shift

echo "$devices" | parallel --jobs "$count" --quote --line-buffer \
    gemmsmith tune --device '{}' --shard "{#}/$count" --cache 'shard-{#}.ron' "$@"
gemmsmith cache merge shard-*.ron
