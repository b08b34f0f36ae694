"""The daemon's log on standard error. Apart from the rest, so that quick commands do not import `logging`."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from veille.doors.cli.display import safe


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # An error may quote a site. The indent keeps its lines from posing as entries of the log.
        return safe(super().format(record)).replace("\n", "\n    ")


def log_to_stderr() -> AbstractContextManager[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
    return _logging_to(handler)


def no_log() -> AbstractContextManager[None]:
    """For a command that tells of its runs itself: with no handler, Python would print warnings as well."""
    return _logging_to(logging.NullHandler())


@contextmanager
def _logging_to(handler: logging.Handler) -> Iterator[None]:
    logger = logging.getLogger("veille")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
