"""One run of one job, from its claim to its commit. `pipeline` shows the whole of it."""
