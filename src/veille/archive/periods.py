"""Read the times that bound a search or a list of reports."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from veille.errors import InvalidError
from veille.jobs.durations import parse_duration
from veille.util.language import phrase
from veille.util.text import shorten

When = str | datetime | None

MAX_TIME_CHARS = 100

_DAY = timedelta(days=1)
_DAYS_AGO = {"today": 0, "yesterday": 1}


def read_period(
    since: When, until: When, zone: ZoneInfo, now: datetime
) -> tuple[datetime | None, datetime | None]:
    """The period's start, and the first moment after it. A day or a month counts whole, at either end."""
    start = _span(since, zone, now)[0] if since else None
    end = _span(until, zone, now)[1] if until else None
    if start and end and start >= end:
        raise InvalidError(
            phrase("The period ends before it starts"), phrase("Give 'since' the earlier time.")
        )
    return start, end


def _span(when: str | datetime, zone: ZoneInfo, now: datetime) -> tuple[datetime, datetime]:
    typed = when.isoformat() if isinstance(when, datetime) else when.strip()
    with suppress(ValueError, OverflowError, InvalidError):
        if len(typed) <= MAX_TIME_CHARS:
            start, end = (
                (each if each.tzinfo else each.replace(tzinfo=zone)).astimezone(UTC)
                for each in _read(typed.lower(), now.astimezone(zone))
            )
            return start, end
    raise InvalidError(
        phrase("{typed!r} is not a time", typed=shorten(typed, 40)),
        phrase("Write it like 2027-01-31, 2027-01, 2027-01-31T09:00, yesterday, or 7d for seven days ago."),
    )


def _read(typed: str, now: datetime) -> tuple[datetime, datetime]:
    if typed in _DAYS_AGO:
        typed = str(now.date() - _DAYS_AGO[typed] * _DAY)
    if re.fullmatch("[0-9]{4}-[0-9]{2}", typed):
        first = datetime.fromisoformat(f"{typed}-01")
        return first, (first + 31 * _DAY).replace(day=1)
    if re.fullmatch("[0-9]{4}-?[0-9]{2}-?[0-9]{2}", typed):
        first = datetime.combine(date.fromisoformat(typed), time())
        return first, first + _DAY
    if typed == "now":
        moment = now
    elif re.match("[0-9]{4}-", typed):
        # In an address, the + of an offset arrives as a space unless it was escaped.
        moment = datetime.fromisoformat(re.sub(r"(:[0-9.]+) (?=[0-9:]{4,5}$)", r"\1+", typed.upper()))
    else:
        moment = now.astimezone(UTC) - parse_duration(typed.removesuffix("ago"))
    return moment, moment + timedelta(microseconds=1)
