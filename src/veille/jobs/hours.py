"""Times of day as people type them, and the daily window in which a job may run."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from veille.errors import InvalidError
from veille.jobs.zones import wall_time

TIME_OF_DAY = r"(?:noon|midday|midnight|[0-9]{1,2}(?:[:.h][0-9]{2}(?::00)?|h)?(?: ?[ap]\.?m\.?)?)"

_NAMED = {"noon": time(12), "midday": time(12), "midnight": time(0)}


def parse_time_of_day(text: str) -> time:
    """Read `7`, `07:30`, `7h30`, `7:30 pm` or `noon`. Without am or pm, the clock has 24 hours."""
    typed = " ".join(text.lower().split())
    if typed in _NAMED:
        return _NAMED[typed]
    if re.fullmatch(TIME_OF_DAY, typed):
        hour, minute, *_ = map(int, [*re.findall("[0-9]+", typed), "0"])
        if "m" not in typed and hour < 24 and minute < 60:
            return time(hour, minute)
        if "m" in typed and 1 <= hour <= 12 and minute < 60:
            return time(hour % 12 + (12 if "p" in typed else 0), minute)
    raise InvalidError(f"{text!r} is not a time of day", "Write it like 09:30, 21:00, 9pm or noon.")


@dataclass(frozen=True)
class ActiveHours:
    """From `start` up to, but not including, `end`. An end before the start is on the next day."""

    start: time
    end: time

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"

    def contains(self, moment: datetime, zone: ZoneInfo) -> bool:
        clock = wall_time(moment, zone).time()
        if self.start < self.end:
            return self.start <= clock < self.end
        return clock >= self.start or clock < self.end

    def next_opening(self, moment: datetime, zone: ZoneInfo) -> datetime:
        """The first moment inside the window, in UTC: `moment` itself if the window is open."""
        moment = moment.astimezone(UTC)
        while not self.contains(moment, zone):
            wall = wall_time(moment, zone)
            wait = (datetime.combine(wall, self.start) - wall) % timedelta(days=1)
            if wall_time(moment + wait, zone) == wall + wait:
                moment += wait
            else:
                # The clocks change on the way, which can itself open the window: walk past the change.
                moment = moment.replace(second=0, microsecond=0) + timedelta(minutes=1)
        return moment


def parse_active_hours(text: str) -> ActiveHours:
    """Read `08:00-20:00`, `9am to 5pm`, or a window over midnight such as `22:00-06:00`."""
    ends = [end.strip() for end in re.split("[-–—]|to", text.lower())]
    if len(ends) != 2 or not all(ends):
        raise InvalidError(f"{text!r} is not a range of hours", "Write it like 08:00-20:00 or 22:00-06:00.")
    start, end = (time(0) if each in ("24", "24:00") else parse_time_of_day(each) for each in ends)
    if start == end:
        raise InvalidError(
            f"The hours {text!r} end when they start", "Give two different times, or none to run all day."
        )
    return ActiveHours(start, end)
