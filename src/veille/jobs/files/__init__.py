"""The job file as text: reading it with its line numbers, and writing it."""
