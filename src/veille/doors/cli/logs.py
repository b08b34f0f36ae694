"""The daemon's log on standard error. Apart from the rest, so that quick commands do not import `logging`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from veille.doors.cli.display import safe


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # An error may quote a site. The indent keeps its lines from posing as entries of the log.
        return safe(super().format(record)).replace("\n", "\n    ")


@contextmanager
def log_to_stderr() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("veille")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
