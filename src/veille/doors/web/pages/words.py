"""Times, amounts and statuses as a person would say them."""

from datetime import datetime, timedelta

from veille.jobs.durations import format_duration

MEANINGS = {
    "running": "This run is under way.",
    "reported": "It had something to tell you.",
    "silent": "There was nothing to say, or only repeats.",
    "unchanged": "The monitor saw no change, so no model was called.",
    "blocked": "It could not start, and nothing was spent.",
    "failed": "It failed. Nothing is lost: the next run sees the same change.",
    "interrupted": "Its process died. Nothing is lost: the next run sees the same change.",
    "missed": "Its time passed while veille was not running.",
}
_UNITS = (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1)))


def day(time: datetime, now: datetime) -> str:
    """Write "today" or "Fri 25 Dec", by the clocks of `now`."""
    local = time.astimezone(now.tzinfo)
    if near := {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((local.date() - now.date()).days):
        return near
    return f"{local:%a} {local.day} {local:%b}" + (f" {local.year}" if local.year != now.year else "")


def moment(time: datetime, now: datetime) -> str:
    return f"{day(time, now)} {time.astimezone(now.tzinfo):%H:%M}"


def distance(time: datetime, now: datetime) -> str:
    """Write "in 3 hours" or "2 days ago"."""
    seconds = time.timestamp() - now.timestamp()  # two times of one zone would subtract as on a wall clock
    gap = timedelta(seconds=abs(seconds))
    for noun, unit in _UNITS:
        if gap >= unit * 0.99:
            count = round(gap / unit)
            length = f"{count:,} {noun}{'s' * (count != 1)}"
            return f"in {length}" if seconds > 0 else f"{length} ago"
    return "within a minute" if seconds > 0 else "just now"


def took(length: timedelta) -> str:
    seconds = max(length.total_seconds(), 0)
    return f"{seconds:.1f}s" if seconds < 60 else format_duration(length, units=2)


def dollars(amount: float | None) -> str:
    """A run often costs less than a cent, which must not read as free."""
    if amount is None:
        return "unknown"
    return f"${max(amount, 0.0001):.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"
