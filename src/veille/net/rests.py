"""When a host may be asked again: by the rate that it is known to have, and by its refusals. No I/O."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

# The seconds between two requests. Each name covers the hosts under it, and they share its rate.
RATES = {"export.arxiv.org": 3, "reddit.com": 60, "hn.algolia.com": 0.36, "news.google.com": 1}

# After a 429. It doubles for as long as the host refuses the first request after each pause.
SHORTEST_PAUSE = timedelta(seconds=15)
LONGEST_PAUSE = timedelta(hours=1)  # unless the host asks for more
SMALLEST_BURST = 2
GAP_GROWTH = 1.25
RECENT = timedelta(minutes=10)
FARTHEST = timedelta(days=1, hours=1)  # a time beyond this was set by a wrong clock


@dataclass(frozen=True)
class Rest:
    """What is kept of a host that has a rate, or that has refused a request."""

    not_before: datetime
    refusals: int = 0  # in a row. While there are any, `not_before` ends a pause
    refused_at: datetime | None = None
    served_at: datetime | None = None

    def wait(self, now: datetime) -> timedelta:
        left = self.not_before - now
        return left if timedelta() < left < FARTHEST else timedelta()

    def is_rationed(self, now: datetime) -> bool:
        """Whether it has lately refused, so that it is asked for one thing at a time."""
        return bool(self.refusals or (self.refused_at and now - self.refused_at < RECENT))


def rate_of(host: str) -> tuple[str, timedelta]:
    """The name under which requests to a host are counted, and the time between them, if any."""
    host = host.lower()
    for name, seconds in RATES.items():
        if host == name or host.endswith(f".{name}"):
            return name, timedelta(seconds=seconds)
    return host, timedelta()


def after_refusal(rest: Rest | None, began: Rest | None, asked_for: float | None, now: datetime) -> Rest:
    """`began` is the rest as it stood when the request was sent. Requests that overlap count as one."""
    rest, asked = rest or Rest(now), timedelta(seconds=asked_for or 0)
    if rest.refused_at != (began and began.refused_at):
        return replace(rest, not_before=now + max(asked, rest.wait(now)))
    own = min(SHORTEST_PAUSE * (1 << min(rest.refusals, 12)), LONGEST_PAUSE)
    # A host that says "one second" each time would otherwise refuse every other request.
    pause = asked if asked and not rest.is_rationed(now) else max(asked, own)
    return Rest(now + max(pause, rest.wait(now)), rest.refusals + 1, now, rest.served_at)


def gap_after(gap: timedelta, answers: int, asked_for: float | None) -> timedelta | None:
    """The time to leave between requests to a host that allows no burst. None if a pause serves better.

    `answers` is how many it gave since its last refusal, to requests that were that `gap` apart.
    """
    wider = max(timedelta(seconds=asked_for or 1), gap) * GAP_GROWTH
    allows_no_burst = answers > 0 and (gap or answers <= SMALLEST_BURST)
    return wider if allows_no_burst and wider < SHORTEST_PAUSE else None


def after_answer(rest: Rest | None, began: Rest, gap: timedelta, now: datetime) -> Rest:
    """The pause is over, unless the host has refused again since this request was sent."""
    if rest and rest.refused_at != began.refused_at:
        return replace(rest, served_at=now)
    return Rest(now + gap, 0, began.refused_at, now)
