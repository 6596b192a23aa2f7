#!/bin/sh
# Tunes a list as a Slurm array, numbered from 1. A task that is requeued goes on from where it was stopped.
#
#     job=$(sbatch --parsable tune-slurm.sh --suite deepbench --time 5m)
#     sbatch --dependency="afterany:$job" --wrap 'gemmsmith cache merge shard-*.ron'
#
#SBATCH --array=1-8
#SBATCH --gpus=1
#SBATCH --cpus-per-task=16
#SBATCH --signal=B:INT@60
set -eu

exec gemmsmith tune --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --cache "shard-$SLURM_ARRAY_TASK_ID.ron" "$@"
