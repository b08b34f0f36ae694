"""Lay out the SVG charts: usage day by day, and the history of a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise

from veille.records.usage import Usage, UsageReport
from veille.records.values import RecordedValue

HEIGHT = 100
WIDTH = 1000
MARGIN = 8  # above and below a line
MIN_STEP = 15
MIN_BAR = 1.5  # so that a small day is not taken for an empty one


@dataclass(frozen=True)
class Bar:
    """One day. The heights are out of `HEIGHT`."""

    day: str
    usage: Usage
    cost: float
    made: float
    saved: float


@dataclass(frozen=True)
class Chart:
    bars: tuple[Bar, ...]
    top_cost: float
    top_calls: int


def chart(report: UsageReport) -> Chart:
    """A bar for every day, also for those on which nothing ran."""
    known = {each.day: each for each in report.by_day}
    first, last = date.fromisoformat(report.since), date.fromisoformat(report.until)
    dates = [first + timedelta(days=count) for count in range((last - first).days + 1)]
    usages = [known.get(each.isoformat(), Usage()) for each in dates]
    top_cost = max(each.cost_usd or 0 for each in usages)
    top_calls = max(each.model_calls + each.saved_calls for each in usages)
    bars = (
        Bar(
            day=f"{day.day} {day:%b}",
            usage=usage,
            cost=_height(usage.cost_usd or 0, top_cost),
            made=_height(usage.model_calls, top_calls),
            saved=_height(usage.saved_calls, top_calls),
        )
        for day, usage in zip(dates, usages, strict=True)
    )
    return Chart(tuple(bars), top_cost, top_calls)


def _height(value: float, top: float) -> float:
    return round(max(value / top * HEIGHT, MIN_BAR), 2) if value else 0


@dataclass(frozen=True)
class ChartLine:
    path: str  # for SVG, in a box of `WIDTH` by `HEIGHT`
    low: float
    high: float


@dataclass(frozen=True)
class ValueHistory:
    """One value of one source."""

    source: str
    name: str
    changes: Sequence[RecordedValue]  # oldest first
    line: ChartLine | None  # a text has none


def histories(recorded: Sequence[RecordedValue], now: datetime) -> list[ValueHistory]:
    """The value that changed last comes first."""
    groups: dict[tuple[str, str], list[RecordedValue]] = {}
    for each in recorded:
        groups.setdefault((each.source, each.name), []).append(each)
    found = [
        ValueHistory(source, name, changes, _line(changes, now)) for (source, name), changes in groups.items()
    ]
    return sorted(found, key=lambda each: each.changes[-1].at, reverse=True)


def _line(changes: Sequence[RecordedValue], now: datetime) -> ChartLine | None:
    """Steps from the first change until now, with a gap wherever the value was no number."""
    values = [each.value if isinstance(each.value, int | float) else None for each in changes]
    if not (numbers := [each for each in values if each is not None]):
        return None
    low, high = min(numbers), max(numbers)
    times = [each.at.timestamp() for each in changes]
    start, span = min(times), max(now.timestamp(), *times) - min(times)
    # The latest value keeps a stretch of its own, however new it is.
    places = [round((time - start) / span * (WIDTH - MIN_STEP), 1) if span else 0 for time in times]
    steps, is_joined = [], False
    for value, (left, right) in zip(values, pairwise([*places, WIDTH]), strict=True):
        if value is not None:
            share = (value - low) / (high - low) if high > low else 0.5
            level = round(HEIGHT - MARGIN - share * (HEIGHT - 2 * MARGIN), 1)
            steps.append(f"V{level:g}H{right:g}" if is_joined else f"M{left:g} {level:g}H{right:g}")
        is_joined = value is not None
    return ChartLine("".join(steps), low, high)
