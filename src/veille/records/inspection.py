"""What `veille check` finds."""

from dataclasses import dataclass

from veille.records.values import SeenCondition, SeenValue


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
