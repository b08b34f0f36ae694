"""The daemon's log on standard error. Apart from the rest, so that quick commands do not import `logging`."""

import json
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from veille.doors.cli.display import safe
from veille.errors import InvalidError, VeilleError
from veille.masking.redact import redact
from veille.settings import Home, Settings

FORMATS = ("text", "json")
LEVELS = ("debug", "info", "warning", "error")
FIELDS = ("job_id", "job_name", "run_id", "status", "error", "duration_s")

log = logging.getLogger("veille")


class _Formatter(logging.Formatter):
    def __init__(self, home: Home, *, as_json: bool) -> None:
        super().__init__()
        self._home, self._as_json = home, as_json
        self._settings = home.settings()

    def format(self, record: logging.LogRecord) -> str:
        with suppress(VeilleError):  # while a file is broken, the secrets that it last held are still masked
            self._settings = self._home.settings()
        time = datetime.fromtimestamp(record.created).astimezone()
        message = redact(super().format(record).rstrip(), self._settings)
        if not self._as_json:
            # An error may quote a site. The indent keeps its lines from posing as entries of the log.
            return f"{time:%Y-%m-%d %H:%M:%S} {record.levelname:7} " + safe(message).replace("\n", "\n    ")
        entry: dict[str, object] = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": message,
        }
        for name in FIELDS:
            if (value := getattr(record, name, None)) is not None:
                entry[name] = value if isinstance(value, int | float) else redact(str(value), self._settings)
        return json.dumps(entry)


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    def handleError(self, record: logging.LogRecord) -> None:
        """Python would print the record's arguments, with whatever secrets they hold."""
        if not isinstance(sys.exception(), OSError) and record.name != __name__:
            logging.getLogger(__name__).error("Cannot format the log line of %s", record.pathname)


@contextmanager
def log_to_stderr(home: Home, log_format: str | None = None, *, verbose: bool = False) -> Iterator[None]:
    """Log veille's lines, other libraries' warnings and any crash, all redacted."""
    settings = home.settings()
    level = "debug" if verbose else _choice(settings, "log_level", LEVELS, "info")
    log_format = log_format or _choice(settings, "log_format", FORMATS, "text")
    handler = _Handler()
    handler.setFormatter(_Formatter(home, as_json=log_format == "json"))
    handler.setLevel(level.upper())
    # The root stays at "warning": below it, libraries log whole requests.
    logging.getLogger().addHandler(handler)
    with _uncaught_errors_logged():
        log.setLevel(level.upper())
        try:
            yield
        except VeilleError as error:
            log.error("%s", error)
            sys.exit(1)
        except Exception:  # Python's own traceback would not be redacted
            log.critical("The daemon crashed", exc_info=True)
            sys.exit(1)
        finally:
            log.setLevel(logging.NOTSET)
            logging.getLogger().removeHandler(handler)


def _choice(settings: Settings, name: str, known: tuple[str, ...], default: str) -> str:
    if (value := (settings.get(name) or default).lower()) not in known:
        raise InvalidError(f"The setting '{name}' is {value!r}", f"Choose from {', '.join(known)}.")
    return value


@contextmanager
def _uncaught_errors_logged() -> Iterator[None]:
    """Log what Python prints by itself: warnings, and errors in threads and finalisers."""

    def hook(stray: Any) -> None:
        log.error("Unhandled error", exc_info=(stray.exc_type, stray.exc_value, stray.exc_traceback))

    hooks = threading.excepthook, sys.unraisablehook
    threading.excepthook = sys.unraisablehook = hook
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        threading.excepthook, sys.unraisablehook = hooks
