"""The ways in. Each is thin and goes through the public API."""
