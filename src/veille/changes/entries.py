"""Remember a feed's entries beyond its snapshot, so that one that leaves and returns is not new."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from veille.records.findings import EntryKey, Finding

# Besides those that the feed shows now. The ones that left it longest ago are forgotten first.
MAX_REMEMBERED = 5_000


def remembered(earlier: Sequence[str], old: Sequence[EntryKey], new: Sequence[EntryKey]) -> list[str]:
    """The entries that have left the feed, each as the short hashes of its key."""
    shown = set(map(_packed, new))
    known = dict.fromkeys([*earlier, *map(_packed, reversed(old))])
    return [entry for entry in known if entry not in shown][-MAX_REMEMBERED:]


def without_known(findings: Iterable[Finding], earlier: Sequence[str]) -> Iterator[Finding]:
    """An entry that returns unchanged is no finding, and one that returns with other words is a change."""
    known = {part for entry in earlier for part in entry.split()}
    for finding in findings:
        if finding.kind != "added" or not finding.entry_digest:
            yield finding
        elif _short(finding.entry_digest) not in known:
            has_returned = finding.entry_id and _short(finding.entry_id) in known
            yield replace(finding, kind="changed") if has_returned else finding


def _packed(key: EntryKey) -> str:
    return " ".join(_short(part) for part in key if part)


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:14]
