"""Lay usage out day by day, for the SVG charts."""

from dataclasses import dataclass
from datetime import date, timedelta

from veille.records.usage import Usage, UsageReport

HEIGHT = 100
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
