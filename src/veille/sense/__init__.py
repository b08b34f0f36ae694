"""Look at a source and tell what changed."""
