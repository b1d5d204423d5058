#!/bin/bash
# Usage: sbatch convert.sbatch INPUT... -o DIR [OPTION...]
# Converts an archive as a job array. Options before the script's name override those below.
#SBATCH --job-name=tracemill
#SBATCH --array=0-15
#SBATCH --cpus-per-task=8
#SBATCH --mem=2G
#SBATCH --time=2:00:00
# Two minutes before the time is up, commit and exit. Submitting the job again finishes it.
#SBATCH --signal=B:TERM@120

exec tracemill convert --shard slurm --threads "${SLURM_CPUS_PER_TASK:-1}" "$@"
