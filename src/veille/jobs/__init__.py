"""What a job is: its typed spec and its schedule. Nothing here does I/O."""
