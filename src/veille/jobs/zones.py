"""Time zones by name, and what a wall-clock time means when the clocks change."""

import os
import warnings
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

from veille.errors import InvalidError
from veille.util.text import shorten

MAX_ZONE_NAME = 100

_SECOND = timedelta(seconds=1)


@lru_cache(maxsize=256)
def parse_zone(name: str) -> ZoneInfo:
    """Find an IANA zone such as `Europe/Paris`, in any letter case."""
    typed = "_".join(name.split())
    # Listing all zones is slow, so a name spelt the usual way is tried first. No other is:
    # a file system that ignores case would load it, and the job would store the misspelling.
    if (typed == "UTC" or ("/" in typed and typed == typed.title())) and (zone := _load(typed)):
        return zone
    known = {key.lower(): key for key in zone_names()}
    if typed.lower() in known:
        return ZoneInfo(known[typed.lower()])
    raise InvalidError(f"{shorten(name, MAX_ZONE_NAME)!r} is not a time zone", _suggest(typed.lower(), known))


@lru_cache(maxsize=1)
def zone_names() -> tuple[str, ...]:
    return tuple(sorted(available_timezones() - {"localtime"}))


def _load(key: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(key) if len(key) <= MAX_ZONE_NAME else None
    except (LookupError, ValueError, OSError):
        return None


def _suggest(typed: str, known: dict[str, str]) -> str:
    from difflib import get_close_matches

    # An offset gets no suggestion: the nearest name, Etc/GMT+2, means the opposite of UTC+2.
    if not any(character.isdigit() for character in typed):
        cities = {name.rpartition("/")[2]: key for name, key in sorted(known.items())}
        for spellings in (known, cities):
            if close := get_close_matches(typed[:MAX_ZONE_NAME], spellings, n=1, cutoff=0.8):
                return f"Did you mean {spellings[close[0]]}?"
    return "Give a name like Europe/Paris, America/New_York or UTC."


def system_zone() -> str:
    """The name of the zone in `TZ`, else of this machine's; "UTC" if it has no name."""
    try:
        name = os.environ.get("TZ", "").lstrip(":").rpartition("zoneinfo/")[2]
        return parse_zone(name if name and not name.startswith("/") else _machine_zone()).key
    except (InvalidError, LookupError, ValueError, OSError):
        return "UTC"


def _machine_zone() -> str:
    import tzlocal

    with warnings.catch_warnings(action="ignore"):
        return tzlocal.get_localzone_name() or "UTC"


def wall_time(moment: datetime, zone: ZoneInfo) -> datetime:
    """What the clocks of `zone` show at `moment`, as a naive time."""
    return moment.astimezone(zone).replace(tzinfo=None, fold=0)


def passes(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """The UTC moments at which the clocks show `wall`: none in a spring gap, two in a repeated hour."""
    return [moment for moment in _readings(wall, zone) if wall_time(moment, zone) == wall]


def first_pass(wall: datetime, zone: ZoneInfo) -> datetime:
    """The UTC moment at which the clocks first reach `wall`; for a time they skip, the end of the gap."""
    if moments := passes(wall, zone):
        return moments[0]
    before, after = _readings(wall.replace(microsecond=0), zone)
    while after - before > _SECOND:
        middle = (before + (after - before) / 2).replace(microsecond=0)
        before, after = (middle, after) if wall_time(middle, zone) < wall else (before, middle)
    return after


def _readings(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """`wall` read with the offsets from before and after a clock change, which are mostly the same."""
    return sorted({wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)})
