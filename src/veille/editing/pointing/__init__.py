"""Quiet a source by pointing at one of its lines, with no selector or pattern."""
