"""Reading and writing tables, and nothing else."""
