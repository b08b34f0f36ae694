"""Lay out the SVG charts: usage day by day, and the history of a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise

from veille.jobs.conditions import parse_condition
from veille.jobs.source import Source
from veille.records.usage import Usage, UsageReport
from veille.records.values import RecordedValue

HEIGHT = 100
WIDTH = 1000
MARGIN = 8  # above and below a line
MIN_STEP = 15
MIN_LABEL_GAP = 14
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
class Level:
    """A labelled line across the chart."""

    y: float
    value: float
    is_limit: bool  # of a condition


@dataclass(frozen=True)
class ChartLine:
    path: str  # for SVG, in a box of `WIDTH` by `HEIGHT`
    levels: Sequence[Level]


@dataclass(frozen=True)
class ValueHistory:
    """One value of one source."""

    source: str
    is_current: bool  # False once the source was moved or removed
    name: str
    changes: Sequence[RecordedValue]  # oldest first
    line: ChartLine | None  # a text has none

    def written(self, value: float | str | None) -> str:
        """As 279.90 EUR. A value is None for the price of a product that is not on sale."""
        if value is None or isinstance(value, str):
            return value or "none"
        unit = self.changes[-1].unit
        has_cents = (unit or self.name == "price") and value % 1 and round(value, 2) == value
        return f"{f'{value:,.2f}' if has_cents else f'{value:,}'.removesuffix('.0')} {unit}".strip()


def histories(
    recorded: Sequence[RecordedValue], sources: Sequence[Source], now: datetime
) -> list[ValueHistory]:
    """The value that changed last comes first, and those of a former address last."""
    groups: dict[tuple[str, str, str], list[RecordedValue]] = {}
    for each in recorded:
        groups.setdefault((each.source_key, each.source, each.name), []).append(each)
    found, when = [], {each.key: each.when for each in sources}
    for (key, source, name), changes in groups.items():
        conditions = (each for each in map(parse_condition, when.get(key, ())) if each.name == name)
        limits = [
            float(each.number) for each in conditions if each.test[0] in "<>" and each.number is not None
        ]
        until = now if key in when else changes[-1].at
        found.append(ValueHistory(source, key in when, name, changes, _line(changes, limits, until)))
    return sorted(found, key=lambda each: (each.is_current, each.changes[-1].at), reverse=True)


def _line(changes: Sequence[RecordedValue], limits: Sequence[float], until: datetime) -> ChartLine | None:
    """Steps from the first change on, with a gap wherever the value was no number."""
    values = [each.value if isinstance(each.value, int | float) else None for each in changes]
    if not (numbers := [each for each in values if each is not None]):
        return None
    low, high = min(*numbers, *limits, numbers[0]), max(*numbers, *limits, numbers[0])

    def y_of(value: float) -> float:
        share = (value - low) / (high - low) if high > low else 0.5
        return round(HEIGHT - MARGIN - share * (HEIGHT - 2 * MARGIN), 1)

    times = [each.at.timestamp() for each in changes]
    start, span = min(times), max(until.timestamp(), *times) - min(times)
    # The latest value keeps a stretch of its own, however new it is.
    places = [round((time - start) / span * (WIDTH - MIN_STEP), 1) if span else 0 for time in times]
    steps, is_joined = [], False
    for value, (left, right) in zip(values, pairwise([*places, WIDTH]), strict=True):
        if value is not None:
            y = y_of(value)
            steps.append(f"V{y:g}H{right:g}" if is_joined else f"M{left:g} {y:g}H{right:g}")
        is_joined = value is not None
    levels: list[Level] = []
    for value in (*limits, max(numbers), min(numbers)):
        if all(abs(each.y - y_of(value)) >= MIN_LABEL_GAP for each in levels):
            levels.append(Level(y_of(value), value, value in limits))
    return ChartLine("".join(steps), levels)
