"""The kinds of schedule, each of which answers one question: which slot comes after this moment?"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from veille.jobs.zones import first_pass, passes, wall_time


@dataclass(frozen=True)
class Once:
    at: datetime

    def after(self, moment: datetime, anchor: datetime, zone: ZoneInfo) -> datetime | None:
        return self.at if self.at > moment else None


@dataclass(frozen=True)
class Interval:
    """Elapsed time, counted from the anchor and not from the last run, so that it does not drift."""

    length: timedelta

    def after(self, moment: datetime, anchor: datetime, zone: ZoneInfo) -> datetime | None:
        return anchor + self.length * max(1, (moment - anchor) // self.length + 1)


@dataclass(frozen=True)
class EveryDays:
    """A time of day, on the anchor's own date and every so many days after it."""

    days: int
    at: time

    def after(self, moment: datetime, anchor: datetime, zone: ZoneInfo) -> datetime | None:
        moment = max(moment, anchor)
        first = datetime.combine(wall_time(anchor, zone), self.at)
        period = timedelta(days=self.days)
        elapsed = max(0, (wall_time(moment, zone) - first) // period)
        slots = (first_pass(first + period * number, zone) for number in count(elapsed))
        return next(slot for slot in slots if slot > moment)


@dataclass(frozen=True)
class Cron:
    """Five cron fields, with Debian cron's rule for clock changes.

    A fixed time runs once, whatever the clocks do. With a minute or an hour that starts with `*`,
    the job runs whenever the clocks show a match: twice in a repeated hour, never in a skipped one.
    """

    expression: str

    def after(self, moment: datetime, anchor: datetime, zone: ZoneInfo) -> datetime | None:
        wall = wall_time(moment, zone)
        if not any(field.startswith("*") for field in self.expression.split()[:2]):
            slots = (first_pass(match, zone) for match in self._matches(wall))
            return next((slot for slot in slots if slot > moment), None)

        # In the first pass of a repeated hour, times that the clocks have already shown are still to come.
        set_back = passes(wall, zone)[-1] - moment
        ahead: list[datetime] = []
        for match in self._matches(wall - set_back):
            moments = passes(match, zone)
            ahead += [each for each in moments if each > moment]
            if moments and moments[0] > moment:
                break
        return min(ahead, default=None)

    def _matches(self, wall: datetime) -> Iterator[datetime]:
        # cronsim sees naive times only: given a zone, it can answer with the past in a repeated hour.
        from cronsim import CronSim

        return CronSim(self.expression, wall)


Rhythm = Once | Interval | EveryDays | Cron
