"""A job's slots: its schedule narrowed by active hours, shifted by jitter, and judged when late."""

import zlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

from veille.jobs.durations import parse_duration
from veille.jobs.hours import ActiveHours, parse_active_hours
from veille.jobs.spec import JobSpec

if TYPE_CHECKING:
    from veille.jobs.schedule import Schedule

# A slot this late is still on time: `tick` under system cron comes by only once a minute.
GRACE = timedelta(seconds=90)
# How many closed spells to look past before concluding that no slot falls in the active hours.
MAX_CLOSED_SPELLS = 1500

_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class SlotDecision:
    """What to do with a due slot. `until` is the next slot, or with "wait" the time to look again."""

    action: Literal["run", "miss", "wait"]
    until: datetime | None


class Timetable:
    def __init__(self, job_id: str, spec: JobSpec, anchor: datetime) -> None:
        self._job_id, self._spec, self._anchor = job_id, spec, anchor
        self._schedule, self._hours = _parse(spec.schedule, spec.timezone, spec.active_hours)

    def slot_after(self, moment: datetime) -> datetime | None:
        """The first slot strictly after `moment` that lies in the active hours."""
        for _ in range(MAX_CLOSED_SPELLS):
            slot = self._schedule.after(moment, self._anchor)
            if slot is None or self.opening(slot) == slot:
                return slot
            moment = self.opening(slot) - _INSTANT
        return None

    def start_of(self, slot: datetime) -> datetime:
        """The slot plus its jitter: the same in every process, and never as late as the next slot."""
        if not self._spec.jitter:
            return slot
        share = zlib.crc32(f"{self._job_id} {slot.timestamp()}".encode()) / 2**32
        start = slot + self._capped(parse_duration(self._spec.jitter), slot) * share
        return start if self.opening(start) == start else slot

    def judge(self, slot: datetime, now: datetime, *, redo: bool = False) -> SlotDecision:
        """Apply the catch-up rule to a due slot. The `redo` of an interrupted run is never missed."""
        late = max(now - self.start_of(slot), timedelta())
        if not redo and (window := self._window(slot)) is not None and late > window:
            return SlotDecision("miss", self.slot_after(max(slot, now - window)))
        if late > GRACE and (opening := self.opening(now)) != now:
            return SlotDecision("wait", opening)
        # One run stands for every slot that is already overdue.
        return SlotDecision("run", self.slot_after(slot + late))

    def opening(self, moment: datetime) -> datetime:
        """The first time from `moment` on that lies in the active hours."""
        return self._hours.next_opening(moment, self._schedule.zone) if self._hours else moment

    def _window(self, slot: datetime) -> timedelta | None:
        match self._spec.catch_up:
            case "once":
                return None
            case "skip":
                return self._capped(GRACE, slot)
            case duration:
                return parse_duration(duration)

    def _capped(self, length: timedelta, slot: datetime) -> timedelta:
        following = self.slot_after(slot)
        return min(length, following - slot) if following else length


@lru_cache(maxsize=4096)
def _parse(schedule: str, timezone: str, hours: str | None) -> tuple["Schedule", ActiveHours | None]:
    from veille.jobs.schedule import parse_schedule

    # A stored schedule holds nothing relative, so any time will do as "now".
    parsed = parse_schedule(schedule, ZoneInfo(timezone), datetime(2020, 1, 1, tzinfo=UTC))
    return parsed, parse_active_hours(hours) if hours else None
