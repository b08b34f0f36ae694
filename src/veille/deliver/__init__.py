"""Get messages to their targets."""
