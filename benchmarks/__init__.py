"""Measurements of the product through its public API. Run each with `python -m benchmarks.NAME`."""
