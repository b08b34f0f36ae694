"""What `veille check` finds, and what a run would send."""

from dataclasses import dataclass

from veille.records.sources import FeedLink
from veille.records.values import PriceChoice, SeenCondition, SeenValue


@dataclass(frozen=True)
class SeenItem:
    text: str
    section: str
    links: tuple[str, ...]


@dataclass(frozen=True)
class IgnoredText:
    text: str
    rule: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """`changed` is None where there is no snapshot to compare with; `report` is the digest of a change."""

    source: str
    job_id: str | None
    kind: str
    items: tuple[SeenItem, ...]
    ignored: tuple[IgnoredText, ...]
    changed: bool | None
    report: str | None
    warnings: tuple[str, ...] = ()
    values: tuple[SeenValue, ...] = ()
    conditions: tuple[SeenCondition, ...] = ()
    learned: tuple[IgnoredText, ...] = ()  # the noise that this job has learned: a text from each place
    undo: str | None = None  # how to make that count again
    feeds: tuple[FeedLink, ...] = ()  # that the page has, best first
    doubts: tuple[str, ...] = ()  # why a price or a stock that the page publishes is not among the values
    price_choices: tuple[
        PriceChoice, ...
    ] = ()  # where no value is followed and no price read; likeliest first


@dataclass(frozen=True, kw_only=True)
class Preview:
    """What a run would send, and where. `notes` say what a real run would do instead."""

    job_id: str
    model: str | None = None
    system_prompt: str | None = None
    prompt: str | None = None
    tools: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
