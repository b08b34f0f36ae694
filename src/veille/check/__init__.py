"""One check of one source: retrieve, read, compare, commit. `source` shows the whole of it."""
