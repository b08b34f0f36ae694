"""--retry: the waits between the tries of a run that met a passing failure."""

from datetime import timedelta

from veille.errors import InvalidError
from veille.jobs import options
from veille.jobs.durations import parse_duration

OFF = "off"
MAX_RETRIES = 20


def read_retry(value: object) -> str:
    """A comma list of durations in their shortest form, or "off", which YAML hands over as false."""
    given = value if isinstance(value, list | tuple) else str(value).split(",")
    waits = [str(each).strip() for each in given if str(each).strip()]
    if not waits or (len(waits) == 1 and waits[0].lower() in (OFF, "false", "no", "none", "never", "0")):
        return OFF
    if len(waits) > MAX_RETRIES:
        raise InvalidError(f"It has {len(waits):,} waits", f"The limit is {MAX_RETRIES}.")
    if bare := next(filter(str.isdecimal, waits), None):  # it may be meant as a count
        raise InvalidError(f"{bare[:20]!r} has no unit", "Give the wait before each try, like 5m,15m,30m.")
    try:
        return ",".join(map(options.duration, waits))
    except InvalidError as error:
        raise InvalidError(error.cause, "Give the wait before each try, like 5m,15m,30m, or off.") from error


def wait_before(retry: str, done: int) -> timedelta | None:
    """The wait before the next try, after `done` retries. None if no try is left."""
    waits = [] if retry == OFF else retry.split(",")
    return parse_duration(waits[done]) if done < len(waits) else None
