"""Shown addresses: what a model that has read outside text may fetch, and link to. No I/O."""
