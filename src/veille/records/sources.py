"""Where a source stands, as the store keeps it and as the API shows it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

Trait = Literal["dead", "noisy", "never told"]


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A source as a monitor last saw it. Only `changes` knows what is inside `content`."""

    source: str  # the source's key
    digest: str  # several digests, joined by colons; see `SnapshotDigests`
    state: str = field(default="", repr=False)  # its retriever's; it may hold cookies
    value_state: str = field(default="", repr=False)  # of its values and conditions; see `values.judging`
    content: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class BlindSpot:
    """Why a source cannot show a change, or what it was. It waits for a run, like a finding."""

    warning: str
    is_first: bool  # it was so at the first check, so the source may never have worked
    is_gap: bool = False  # entries may have passed unseen, which no later check can undo
    is_lasting: bool = False  # it is an incident, and stays until a check shows that it no longer holds


@dataclass(frozen=True, kw_only=True)
class Turnover:
    """What one check saw of how a feed moves."""

    newest: datetime | None  # the date of its newest entry
    oldest: datetime | None  # that of its oldest, if the dates differ
    span: timedelta | None  # the time that its entries cover, by their dates
    share_left: float  # of the entries of the last check
    is_replaced: bool  # nothing links its entries to those of the last check


@dataclass(frozen=True)
class Cover:
    """For how long a feed holds an entry. See `check.pace`."""

    shortest: timedelta | None  # None while nothing shows it
    moved_at: datetime  # when it last gained an entry


@dataclass(frozen=True)
class Wait:
    """A source's wait for its turn at its host."""

    since: datetime
    until: datetime  # when it is to ask again
    not_before: datetime | None  # set once it has itself been refused


@dataclass(frozen=True, kw_only=True)
class SourceState:
    """What the last checks of a source left. The default is a source that was never checked."""

    snapshot: Snapshot | None = None  # without its content
    version: int = 0  # a check commits only if this is still what it began with
    checked_at: datetime | None = None
    error: str | None = None
    failures: int = 0  # in a row
    not_before: datetime | None = None  # the wait that its server asked for
    blind_spot: BlindSpot | None = None
    added_at: datetime | None = None
    claimed_at: datetime | None = None  # when its own pace last started a check
    waiting_since: datetime | None = None  # for its turn at its host
    cover: Cover | None = None
    is_unvouched: bool = False  # an agent or a page chose it, so even its own host must be public

    @property
    def blindness(self) -> str | None:
        return self.blind_spot.warning if self.blind_spot and self.blind_spot.is_lasting else None


@dataclass(frozen=True)
class SourceYield:
    """What a source has found, as far as its findings are still kept."""

    found: int = 0  # in the last 30 days, as are the next three
    told: int = 0
    left_out: int = 0  # passed over, discarded or repeats
    times_edited: int = 0  # the checks at which something that it had was changed
    was_ever_told: bool = False
    last_found_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class SourceStatus:
    """One source of a job, fit for display. `error` is that of its last check."""

    id: str
    kind: str
    name: str
    url: str | None
    script: str | None = None
    topic: str | None = None
    via: str | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those that it has for itself
    pace: str | None = None  # how often it is checked between runs; None if only runs check it
    last_checked_at: datetime | None = None
    waiting_since: datetime | None = None  # for its turn at its host
    error: str | None = None
    findings: SourceYield = field(default_factory=SourceYield)
    traits: tuple[Trait, ...] = ()
    warnings: tuple[str, ...] = ()  # from the edit that returned this record


@dataclass(frozen=True)
class FeedLink:
    """A feed that an address is known to have."""

    url: str
    title: str
