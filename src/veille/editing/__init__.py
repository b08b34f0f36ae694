"""Make and change jobs, one at a time or from a job file."""
