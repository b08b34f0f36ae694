"""Remember entries and cards beyond its snapshot, so that one that leaves and returns is not new."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from veille.records.findings import EntryKey, Finding

# Besides those that the feed shows or has just shown. The ones that left it longest ago are forgotten first.
MAX_REMEMBERED = 5_000


class Known:
    """The ids and digests of what has left."""

    def __init__(self, earlier: Sequence[str]) -> None:
        self._parts = {part for entry in earlier for part in entry.split()}

    def has(self, part: str) -> bool:
        return bool(part) and _short(part) in self._parts


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]


def remembered(earlier: Sequence[str], old: Sequence[EntryKey], new: Sequence[EntryKey]) -> list[str]:
    """The entries that have left the feed, and the old forms of edited ones, as the hashes of their keys."""
    shown = set(map(_packed, new))
    known = dict.fromkeys([*earlier, *map(_packed, reversed(old))])
    return [entry for entry in known if entry not in shown][-max(MAX_REMEMBERED, len(old)) :]


def without_known(
    findings: Sequence[Finding], earlier: Sequence[str], old: Sequence[EntryKey], new: Sequence[EntryKey]
) -> Iterator[Finding]:
    """An entry that returns unchanged is no finding, and one that returns with other words is a change."""
    known = Known(earlier)
    posted_again = _posted_again(new, known)
    familiar = [each for each in findings if known.has(each.entry_digest)]
    repeats = {each.id for each in familiar if each.entry_id not in posted_again}
    returns = {each.id for each in familiar if each.kind == "added" or each.old_link is not None} & repeats
    # An edit that is undone is news, such as a status that goes back. It is not in an answer that turns
    # the whole feed back or forth, as a stale cache does: entries return, or leave with nothing new.
    is_replay = bool(returns) or (len(new) < len(old) and len(repeats) == len(findings))
    for finding in findings:
        if finding.id in repeats and is_replay:
            continue
        has_returned = finding.kind == "added" and known.has(finding.entry_id)
        yield replace(finding, kind="changed") if has_returned else finding


def _posted_again(keys: Sequence[EntryKey], known: Known) -> set[str]:
    """The ids of entries that have a new id and a new date, as a warning has each time that it is issued.

    A feed that makes up ids and dates on every request gives all its entries one date.
    """
    dates = Counter(key.date for key in keys)
    dated = (key for key in keys if key.id and key.date and dates[key.date] == 1)
    return {key.id for key in dated if not (known.has(key.id) or known.has(key.digest + key.date))}


def _packed(key: EntryKey) -> str:
    return " ".join(_short(part) for part in (key.id, key.digest, key.date and key.digest + key.date) if part)


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:14]
