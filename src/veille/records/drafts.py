"""A job that does not exist yet, and what trying it shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from veille.records import PRIVATE, Job, Run
from veille.records.imports import Omission

DRAFT = "drafts"  # what a sample's cost is booked under, in place of a job's id


@dataclass(frozen=True, kw_only=True)
class Draft:
    """`settings` are a job's, but for its sources: those are found as `follow` and `import_opml` do it."""

    settings: Mapping[str, object]
    addresses: Sequence[str] = ()
    topics: Sequence[str] = ()
    opml: bytes = b""
    mailbox: str = ""  # like imaps://me@mail.example/News
    password: str = field(default="", repr=False, metadata=PRIVATE)  # the mailbox's


@dataclass(frozen=True, kw_only=True)
class Tried:
    job: Job  # as it would be stored
    refused: tuple[Omission, ...]
    sample: Run
    forecast: str | None  # the cost of a month, in words; None without a model or its price
