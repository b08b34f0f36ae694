"""Durations as people type them: `90s`, `1h30m`, `2 days`."""

import re
from datetime import timedelta
from functools import lru_cache

from veille.errors import InvalidError
from veille.util.language import Phrase, say

MAX_DAYS = 3660

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 604800),
}
_WRITTEN = [(unit, _SECONDS[unit]) for unit in "dhms"]
_PART = re.compile(r"\s*([0-9]{1,12}(?:\.[0-9]{1,6})?)\s*([a-z]+)\s*")


@lru_cache(maxsize=256)
def parse_duration(text: str) -> timedelta:
    """Read a duration of one second to ten years."""
    lowered = text.lower()
    parts = _PART.findall(lowered)
    if not parts or _PART.sub("", lowered) or any(unit not in _SECONDS for _, unit in parts):
        raise InvalidError(f"{text!r} is not a duration", "Write it like 90s, 15m, 1h30m or 2d.")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
    if not 1 <= seconds <= MAX_DAYS * 86400:
        raise InvalidError(f"The duration {text!r} is out of range", f"Give 1s to {MAX_DAYS}d.")
    return timedelta(seconds=round(seconds))


def format_duration(duration: timedelta, *, units: int = 4) -> str:
    """Write a duration so that it can be typed back; fewer `units` give a rougher one."""
    return "".join(f"{amount}{unit}" for unit, amount in _amounts(duration, units).items())


def duration_phrase(duration: timedelta, *, units: int = 4) -> str:
    """The same for a reader, whose language may have other units."""
    amounts = _amounts(duration, units)

    def in_spoken_language() -> str:
        return " ".join(_with_unit(amount)[unit] for unit, amount in amounts.items())

    return Phrase(format_duration(duration, units=units), in_spoken_language)


def _with_unit(count: int) -> dict[str, str]:
    return {
        "d": say("{count}d", count=count),
        "h": say("{count}h", count=count),
        "m": say("{count}m", count=count),
        "s": say("{count}s", count=count),
    }


def _amounts(duration: timedelta, units: int) -> dict[str, int]:
    left = round(duration.total_seconds())
    amounts = {}
    for unit, seconds in _WRITTEN:
        if amount := left // seconds:
            amounts[unit] = amount
            left %= seconds
        if amounts and (units := units - 1) == 0:
            break
    return amounts or {"s": 0}
