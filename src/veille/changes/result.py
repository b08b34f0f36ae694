"""The result of a check, and the digests that let the next check end early. No reader is imported here."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from veille.records import Snapshot
from veille.records.findings import Excerpt, Finding
from veille.records.sources import BlindSpot, Turnover
from veille.records.values import RecordedValue
from veille.sources.fetched import Fetched

EVER = datetime.min.replace(tzinfo=UTC)  # since then, every entry is new, with a date or without


@dataclass(frozen=True)
class CheckResult:
    """What one check found.

    `snapshot` is None if there is nothing to write, and without content if the stored content stays.
    """

    snapshot: Snapshot | None = None
    findings: Sequence[Finding] = ()
    top: Excerpt | None = None  # of a source that is seen for the first time, or whose check was forced
    whole: Excerpt | None = None  # of a small source
    fetched: Fetched | None = None  # only where it was asked for
    title: str = ""  # what a feed calls itself
    turnover: Turnover | None = None  # of a feed or a list of cards that has gained entries
    mail_links: Sequence[str] = ()  # the digests of addresses that must never be requested
    blind_spot: BlindSpot | None = None
    is_cut_short: bool = False  # nothing that it holds is believed until the next check
    is_legible: bool = False  # it was read in full, and gave no cause for a warning
    values: Sequence[RecordedValue] = ()  # those that changed
    has_new_value_state: bool = False  # the snapshot must then commit at once, with or without content
    is_held_back: bool = False  # the source changed, but its conditions keep that from being told
    asks_again: bool = False  # a second copy of the source would tell a token in a link from a new document

    @property
    def is_first(self) -> bool:
        return self.top is not None and self.top.reason == "first"


class SnapshotDigests(NamedTuple):
    """A snapshot's digest. Each part that is the same as last time ends a check sooner."""

    rules: str = ""
    body: str = ""
    text: str = ""  # of the items as read
    meaning: str = ""  # of the items without their noise and their order
    markup: str = ""  # of a page, without what nobody sees; it is tried before `text`

    def stored_in(self, snapshot: Snapshot) -> Snapshot:
        return replace(snapshot, digest=":".join(self))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
