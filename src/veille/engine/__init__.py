"""The pipeline of one run, and what starts runs."""
