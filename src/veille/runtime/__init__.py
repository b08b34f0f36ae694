"""What the features share in one process: the open home, the event loop, the writer and owners."""
