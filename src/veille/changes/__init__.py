"""Compare a source with its snapshot, and tell a change from noise."""
