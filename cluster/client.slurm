#!/usr/bin/env bash
# Runs dmckp itself as a job, so that the run survives logging out. With its environment activated:
#   sbatch cluster/client.slurm run conjunctive --cluster cluster/slurm.toml --cache ~/cubes
# If the time runs out, submit the same again: finished work is kept.
#SBATCH --job-name=dmckp
#SBATCH --output=dmckp-%j.log
#SBATCH --time=24:00:00
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G

exec dmckp "$@"
