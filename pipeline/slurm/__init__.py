"""Runs a goal as Slurm jobs."""
