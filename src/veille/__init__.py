"""Scheduled agents that remember."""
