"""Warnings about settings that are valid, but seldom do what their writer meant."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from veille.jobs.hours import parse_active_hours
from veille.jobs.rhythms import Cron
from veille.jobs.schedule import parse_schedule

# For the fields of a cron schedule, in their order: the unit, its first value, how many there are,
# the span in which they are counted, and the unit of an interval.
_STEPPED_FIELDS = (
    ("minute", 0, 60, "hour", "m"),
    ("hour", 0, 24, "day", "h"),
    ("day", 1, 31, "month", "d"),
    ("month", 1, 12, "year", ""),
    ("weekday", 0, 7, "week", "d"),
)
_STEP = re.compile(r"\*/([0-9]+)")
_NOON = 12


def schedule_warnings(schedule: str, active_hours: str | None = None) -> list[str]:
    """Each says what will happen, and how to write what was probably meant."""
    found = []
    for rhythm in parse_schedule(schedule, ZoneInfo("UTC"), datetime(2020, 1, 1, tzinfo=UTC)).rhythms:
        if isinstance(rhythm, Cron):
            fields = rhythm.expression.split()
            found += [*_steps(fields), *_every_minute(fields), *_both_days(fields)]
    return [*found, *_overnight(active_hours)]


def _steps(fields: list[str]) -> Iterator[str]:
    for field, (unit, first, count, span, suffix) in zip(fields, _STEPPED_FIELDS, strict=True):
        if not (match := _STEP.fullmatch(field)):
            continue
        step = int(match[1])
        # Months differ in length, so only a step of one day is even.
        if step == 1 or (count % step == 0 and unit != "day"):
            continue
        values = [str(value) for value in range(first, first + count, step)]
        listed = ", ".join(values if len(values) <= 5 else [*values[:3], "...", values[-1]])
        what = f"once each {span}, at {unit} {first}" if step >= count else f"at {unit}s {listed}"
        fix = f" For an even rhythm, write 'every {step}{suffix}'." if suffix else ""
        yield (
            f"{field} does not mean every {step} {unit}s: cron counts afresh each {span},"
            f" so the job runs {what}.{fix}"
        )


def _every_minute(fields: list[str]) -> Iterator[str]:
    minute, hour, *_ = fields
    if minute == "*" and (hour.isdigit() or _STEP.fullmatch(hour)):
        yield (
            "The minute is *, so the job runs every minute, 60 times in each hour that matches."
            f" To run once in each, write '{' '.join(['0', *fields[1:]])}'."
        )


def _both_days(fields: list[str]) -> Iterator[str]:
    day, weekday = fields[2], fields[4]
    if "*" not in (day, weekday) and "*" in (day[0], weekday[0]):
        yield (
            "One day field starts with *, so the job runs only on days that match both."
            " To run on days that match either, write that * as a range: 1-31 or 0-6."
        )


def _overnight(active_hours: str | None) -> Iterator[str]:
    """`9-5` is read on a clock of 24 hours."""
    if not active_hours:
        return
    hours = parse_active_hours(active_hours)
    if time(0) < hours.end < hours.start and hours.start.hour <= _NOON and hours.end.hour < _NOON:
        afternoon = hours.end.replace(hour=hours.end.hour + _NOON)
        yield (
            f"The active hours run from {hours.start:%H:%M} through the night to {hours.end:%H:%M}."
            f" To stop the same day, write {hours.start:%H:%M}-{afternoon:%H:%M}."
        )
