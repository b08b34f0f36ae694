"""Read a schedule as people type it, and find its slots."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from veille.errors import InvalidError
from veille.jobs.durations import parse_duration
from veille.jobs.hours import TIME_OF_DAY, parse_time_of_day
from veille.jobs.phrases import parse_phrase
from veille.jobs.rhythms import Cron, Once, Rhythm
from veille.jobs.spec import NEVER
from veille.jobs.zones import first_pass, wall_time

MAX_SCHEDULE = 500
YEARS = range(1970, 3000)

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_CRON_RANGES = {
    "minute": "0-59",
    "hour": "0-23",
    "day-of-month": "1-31, or L for the last day",
    "month": "1-12 or jan-dec",
    "day-of-week": "0-7 or sun-sat",
}
_CRON_START = re.compile(r"[0-9*][0-9*,/-]* [0-9*][0-9*,/-]*(?: |$)")
_FULL_NAME = (
    "(?:sun|mon|tues|wednes|thurs|fri|satur)day"
    "|january|february|march|april|june|july|august|september|october|november|december"
)
_DAY_AND_TIME = re.compile(rf"(today|tomorrow|[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}) (?:at )?({TIME_OF_DAY})")


@dataclass(frozen=True)
class Schedule:
    """When a job runs. `text` is what is stored and shown; reading it again gives the same schedule."""

    text: str
    zone: ZoneInfo
    rhythms: tuple[Rhythm, ...]

    def __str__(self) -> str:
        return self.text

    def after(self, moment: datetime, anchor: datetime) -> datetime | None:
        """The first slot strictly after `moment`, in UTC, if any. Intervals count from `anchor`."""
        # Python compares and subtracts times of one zone by the wall clock, so everything goes to UTC.
        moment, anchor = moment.astimezone(UTC), anchor.astimezone(UTC)
        try:
            slots = [rhythm.after(moment, anchor, self.zone) for rhythm in self.rhythms]
        except OverflowError:  # the calendar ends with the year 9999
            return None
        return min(filter(None, slots), default=None)


def parse_schedule(text: str, zone: ZoneInfo, now: datetime) -> Schedule:
    """Read cron, a phrase or a one-off time. A one-off in the past is read too: it has no slot left."""
    typed = _tidy(text)
    lowered = typed.lower()
    if lowered == NEVER:
        return Schedule(NEVER, zone, ())
    if moment := _moment(lowered, zone, now):
        return Schedule(moment.astimezone(zone).isoformat(), zone, (Once(moment),))
    if lowered in _ALIASES or _CRON_START.match(lowered):
        return Schedule(typed, zone, (_cron(_ALIASES.get(lowered, lowered), zone, now),))
    if rhythms := parse_phrase(lowered):
        return Schedule(typed, zone, rhythms)
    raise InvalidError(f"{typed!r} is not a schedule", _hint(lowered))


def parse_moment(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    """Read an ISO time, `in 30m` or `tomorrow at 9am`, into UTC. A time with no offset is in `zone`."""
    typed = _tidy(text)
    if moment := now.astimezone(UTC) if typed.lower() == "now" else _moment(typed.lower(), zone, now):
        return moment
    raise InvalidError(
        f"{typed!r} is not a time", "Write it like 2030-01-31T09:00, 'tomorrow at 9am' or 'in 30m'."
    )


def _tidy(text: str) -> str:
    if len(text) > MAX_SCHEDULE:
        raise InvalidError(f"A schedule or time is limited to {MAX_SCHEDULE} characters", "Shorten it.")
    return " ".join(text.removeprefix("\ufeff").split())


def _hint(text: str) -> str:
    if number := re.fullmatch("(?:every )?([0-9]+)", text):
        return f"Add a unit, as in 'every {number[1]}m' or 'every {number[1]}h'."
    if text.startswith("@"):
        return f"The aliases are {', '.join(_ALIASES)}."
    return "Write it like 'every 2h', 'weekdays at 9:30', '0 7 * * *', 'in 30m', 2030-01-31T09:00 or never."


def _moment(text: str, zone: ZoneInfo, now: datetime) -> datetime | None:
    """The UTC moment that the text names; None if it does not look like one."""
    text = re.sub("^(?:once )?(?:at |on )?", "", text)
    if text.startswith("in "):
        return now.astimezone(UTC).replace(microsecond=0) + parse_duration(re.sub("^an? ", "1 ", text[3:]))
    try:
        if match := _DAY_AND_TIME.fullmatch(text):
            written = datetime.combine(
                _date(match[1], wall_time(now, zone).date()), parse_time_of_day(match[2])
            )
        elif re.match("[0-9]{4}-[0-9]|[0-9]{8}t", text):
            written = datetime.fromisoformat(re.sub(" ?(?:utc|z)$", "z", text).upper())
        else:
            return None
    except ValueError as error:
        raise InvalidError(
            f"{text.upper()!r} is not a date and time that exists",
            "Write year, month and day, like 2030-01-31T09:00 or 2030-01-31T09:00+01:00.",
        ) from error
    if written.year not in YEARS:
        raise InvalidError(f"The year {written.year} is out of range", f"Give {YEARS[0]} to {YEARS[-1]}.")
    return written.astimezone(UTC) if written.tzinfo else first_pass(written, zone)


def _date(text: str, today: date) -> date:
    return {"today": today, "tomorrow": today + timedelta(days=1)}.get(text) or date.fromisoformat(text)


def _cron(text: str, zone: ZoneInfo, now: datetime) -> Cron:
    from cronsim import CronSimError

    fields = re.sub(_FULL_NAME, lambda name: name[0][:3], text).replace("?", "*").split()
    if len(fields) != len(_CRON_RANGES):
        raise InvalidError(
            f"The cron schedule {text!r} has {len(fields)} fields",
            f"Give five: {', '.join(_CRON_RANGES)}. For seconds, write 'every 30s'.",
        )
    # Sunday is both 0 and 7, and a range such as fri-sun has to end at the 7.
    fields[-1] = re.sub(r"(?<=[a-z1-6])(?<!sun)-(?:sun|0)\b", "-7", fields[-1])
    _check_fields(fields, now)
    cron, start = Cron(" ".join(fields)), now.astimezone(UTC)
    try:
        fires = cron.after(start, start, zone) is not None
    except CronSimError:  # each field is sound, so it is the day that these months lack
        fires = False
    if not fires:
        raise InvalidError(
            f"The cron schedule {text!r} never fires",
            "Choose a day that exists in that month; L is the last day of any month.",
        )
    return cron


def _check_fields(fields: list[str], now: datetime) -> None:
    """Try each field alone, so that the error can name it."""
    from cronsim import CronSim, CronSimError

    for place, (name, allowed) in enumerate(_CRON_RANGES.items()):
        try:
            CronSim(" ".join(field if at == place else "*" for at, field in enumerate(fields)), now)
        except CronSimError as error:
            raise InvalidError(
                f"{fields[place]!r} is not a valid {name} in a cron schedule",
                f"Give {allowed}: alone, in a list (a,b), in a rising range (a-b) or with a step (*/n).",
            ) from error
