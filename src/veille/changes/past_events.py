"""Many calendars drop an event once it is over, and that is no change.

Such events are taken out of the old calendar before it is read, so the rule also holds under --select.
"""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from math import ceil
from zoneinfo import ZoneInfo

from veille.changes.snapshot import Baseline
from veille.errors import OutsideError
from veille.readers.calendar import Event, events_in, unfolded
from veille.readers.formats import unpacked
from veille.sources.fetched import Fetched

LAST_ZONE = timezone(timedelta(hours=-12))  # a time in an unknown zone is past once it is past everywhere

_EVENT = re.compile(r"^BEGIN:VEVENT\s.*?^END:VEVENT[^\n]*\n", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_CALENDAR_ZONE = re.compile(r"^X-WR-TIMEZONE[^:\n]*:(\S+)", re.IGNORECASE | re.MULTILINE)
_OFFSET = re.compile(r"^TZOFFSETTO:([-+]\d{4})", re.IGNORECASE | re.MULTILINE)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d(?: \d\d:[\d:]+)?) ?(.*)")
_DURATION = re.compile(r"\+?P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?")
_LONGEST_DAYS = {"DAILY": 1, "WEEKLY": 7, "MONTHLY": 35, "YEARLY": 366}  # from one repeat to the next


def without_past_events(baseline: Baseline, fetched: Fetched, now: datetime) -> Baseline:
    """The old calendar without the events that are over and that the new one lacks."""
    before = _text(baseline.source)
    zone = _zone_of(before)

    def kept(block: re.Match[str]) -> str:
        event = events_in(block[0])[0]
        return block[0] if _identities(event) & present or not _is_over(event, zone, now) else ""

    try:
        present = {each for event in events_in(_text(fetched)) for each in _identities(event)}
        body = _EVENT.sub(kept, before).encode(errors="surrogateescape")
    except OutsideError:  # its bytes alone do not show its events, so none is known to be over
        return baseline
    return replace(baseline, source=replace(baseline.source, body=body), reading={})


def _text(fetched: Fetched) -> str:
    """In any encoding that holds ASCII, and without loss."""
    return unfolded(unpacked(fetched.body)).decode(errors="surrogateescape")


def _identities(event: Event) -> set[tuple[str | None, ...]]:
    """Many exports make up new ids each time, so its title and start also name it."""
    by_id = {("uid", event["uid"], event.get("instead_of"))} if "uid" in event else set()
    return {("title", event.get("summary"), event.get("start")), *by_id}


def _is_over(event: Event, zone: tzinfo | None, now: datetime) -> bool:
    try:
        start = _moment(event["start"], zone)
        length = _moment(event["end"], zone) - start if "end" in event else _length(event)
        starts = [start]
        for name in event.keys() & {"rdate", "instead_of"}:
            starts += (_moment(each, zone) for each in event[name].split(", "))
        if "repeats" in event:
            starts.append(_last_repeat(event["repeats"], start))
        return max(starts) + max(length, timedelta()) <= now
    except (KeyError, ValueError, OverflowError):  # it has no end, or none that can be read
        return False


def _moment(text: str, zone: tzinfo | None) -> datetime:
    if not (found := _TIME.fullmatch(text)):
        raise ValueError(text)
    unknown = LAST_ZONE if ":" in found[1] else UTC
    return datetime.fromisoformat(found[1]).replace(tzinfo=_zone_named(found[2]) or zone or unknown)


def _length(event: Event) -> timedelta:
    if "duration" not in event:
        return timedelta(days=0 if ":" in event["start"] else 1)
    if not (found := _DURATION.fullmatch(event["duration"])):
        raise ValueError(event["duration"])
    weeks, days, hours, minutes, seconds = map(int, found.groups("0"))
    return timedelta(weeks=weeks, days=days, hours=hours, minutes=minutes, seconds=seconds)


def _last_repeat(text: str, start: datetime) -> datetime:
    """A time by which the last repeat has begun. Raises if the rule has no end, or is not a simple one."""
    rule = dict(part.split("=") for part in text.upper().split())
    if "UNTIL" in rule:
        until = datetime.fromisoformat(rule["UNTIL"] if "T" in rule["UNTIL"] else f"{rule['UNTIL']}T235959")
        return until if until.tzinfo else until.replace(tzinfo=start.tzinfo)
    frequency, steps, interval = rule["FREQ"], int(rule["COUNT"]) - 1, int(rule.get("INTERVAL", 1))
    if frequency == "WEEKLY":
        steps = ceil(steps / len(set(rule.pop("BYDAY", "").split(","))))
    # A month may lack a 31st or a fifth Friday, and so be skipped.
    may_skip = frequency in ("MONTHLY", "YEARLY") and start.day > 28
    if may_skip or any(name.startswith("BY") for name in rule):
        raise ValueError(text)
    return start + timedelta(days=steps * interval * _LONGEST_DAYS[frequency])


def _zone_of(calendar: str) -> tzinfo | None:
    """The zone that the calendar names for itself, or else the westernmost of those that it defines."""
    if (named := _CALENDAR_ZONE.search(calendar)) and (zone := _zone_named(named[1])):
        return zone
    with suppress(ValueError):
        return datetime.strptime(min(_OFFSET.findall(calendar), key=int), "%z").tzinfo
    return None


def _zone_named(name: str) -> tzinfo | None:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name) if name else None
    return None
