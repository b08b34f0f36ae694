"""The result of a check, and the digests that let the next check end early. No reader is imported here."""

import hashlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from veille.records import Snapshot

if TYPE_CHECKING:
    from veille.changes.change import Change


@dataclass(frozen=True)
class CheckResult:
    """What one check found.

    `snapshot` is for the run to commit: None if there is nothing to write, and without content if the
    stored content stays. `change` is None if there is no reason to run.
    """

    snapshot: Snapshot | None = None
    change: "Change | None" = None


class SnapshotDigests(NamedTuple):
    """A snapshot's digest. Each part that is the same as last time ends a check sooner."""

    rules: str = ""
    body: str = ""
    text: str = ""  # of the items as read
    meaning: str = ""  # of the items without their noise and their order
    fingerprint: str = ""  # of a page's markup; it is tried before `text`

    def stored_in(self, snapshot: Snapshot) -> Snapshot:
        return replace(snapshot, digest=":".join(self))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
