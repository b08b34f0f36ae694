"""Bring jobs and their past from another program. A reader makes a `Bundle`, and `api` stores it."""
