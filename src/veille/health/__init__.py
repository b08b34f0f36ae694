"""Tell whether a job can run, and say so when it cannot."""
