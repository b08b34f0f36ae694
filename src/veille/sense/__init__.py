"""Read a source and tell what changed."""
