"""Says what to run next, and runs it without a daemon: in a pool of workers, or on Slurm."""
