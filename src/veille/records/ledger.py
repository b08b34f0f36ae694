"""The ledger's records: what a job has reported, item by item."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

SIGHTINGS_KEPT = 10  # for each job


@dataclass(frozen=True, kw_only=True)
class Reported:
    """An item that the reader has been sent."""

    id: int
    text: str
    first_reported_at: datetime
    last_reported_at: datetime  # later than the first, for a state that came back
    run_id: str | None  # of the run that first sent it, which may have been pruned since
    job_id: str  # of the job that told it, which may have been removed since
    job_name: str


class LedgerEntry(NamedTuple):
    """An item in the ledger. All reports are numbered in one series, since two may carry the same time."""

    id: int
    text: str
    under: tuple[str, ...]  # the headings above it
    run_id: str | None
    first_reported_at: datetime
    last_reported_at: datetime
    sent: int  # the last report that sent it
    seen: int  # the last report that held it, sent or not
    times: int  # how often it was sent
    place: int | None  # its last number in a list, or its row in a table
    job_id: str  # of the job that told it
    job_name: str
    is_own: bool  # that is the job which reads the ledger


@dataclass(frozen=True)
class Shown:
    """What a run's sources showed, line by line. With no line at all, a script had nothing to say."""

    added: tuple[str, ...] = ()  # new or changed lines, and a script's output
    removed: tuple[str, ...] = ()  # lines that are gone, and the old forms of the changed ones
    has_events: bool = False  # some came by a hook, so they have just happened, whatever their words
    findings: tuple[str, ...] = ()  # each new finding as one text; only its own run knows them
    cited: tuple[tuple[str, str], ...] = ()  # a line of the report, and one of those findings that it cites
    pages: frozenset[str] = frozenset()  # the addresses of the pages that changed, which name no one story
    printed: tuple[str, ...] = ()  # what a script printed for the model, which is news if it has changed

    @property
    def is_empty(self) -> bool:
        return not (self.added or self.removed)


class Sighting(NamedTuple):
    """What the sources showed to an earlier run."""

    at: datetime
    after: int  # the number of the last report before it
    shown: Shown
    was_silent: bool  # the run had no report, even before sifting


@dataclass(frozen=True, kw_only=True)
class Draft:
    """An item that is about to enter the ledger."""

    text: str
    under: tuple[str, ...]
    times: int
    place: int | None
    keys: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Changes:
    """What one run does to the ledger. Numbers are the ids of entries."""

    added: tuple[Draft, ...] = ()
    sent: tuple[tuple[int, tuple[str, ...]], ...] = ()  # sent again, under these headings
    seen: tuple[int, ...] = ()
    placed: tuple[tuple[int, int], ...] = ()  # now at these places
    shown: Shown | None = None
    was_silent: bool = False
