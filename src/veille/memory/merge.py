"""The three-way merge of a memory file and the store.

The base is what the file held when it was last looked at. Where the file differs from the base, a
person edited it; where the store differs from the base, the file is behind.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from veille.records.memory import Author, MemoryEdit, MemoryEntry

# The entries of a file, in its order, each with its position in the store.
MergeBase = Mapping[str, int]

FILE_AUTHOR = Author("file")


class EntrySet:
    """The entries of one memory, by their text. No text is there twice."""

    def __init__(self, entries: Iterable[MemoryEntry] = ()) -> None:
        self.entries = {entry.text: entry for entry in entries}
        self._last = max((entry.position for entry in self.entries.values()), default=0)

    def in_order(self) -> list[MemoryEntry]:
        return sorted(self.entries.values(), key=lambda entry: entry.position)

    def apply(self, edit: MemoryEdit, author: Author) -> MemoryEdit | None:
        """Apply the part of an edit that is not yet in effect, and return that part."""
        if edit.before == edit.after:
            return None
        old = None if edit.before is None else self.entries.pop(edit.before, None)
        new = None if edit.after in self.entries else edit.after
        if new is not None:
            self._last += old is None
            self.entries[new] = MemoryEntry(new, old.position if old else self._last, author)
        return MemoryEdit(old.text if old else None, new) if old or new else None


@dataclass(frozen=True)
class FileRewrite:
    """What a file needs in order to match the store."""

    changed: dict[str, str | None]
    added: list[str]
    entries: list[MemoryEntry]  # what it then holds, in its order

    @property
    def base(self) -> MergeBase:
        return {entry.text: entry.position for entry in self.entries}


def apply_hand_edits(
    base: MergeBase, file: Sequence[str], stored: EntrySet
) -> tuple[list[MemoryEdit], MergeBase]:
    """Apply a person's edits of the file to `stored`. Return those that changed it, and the new base.

    If the file and the store each reworded an entry, both wordings are kept.
    """
    edits = [made for edit in _edits_between(base, file) if (made := stored.apply(edit, FILE_AUTHOR))]
    return edits, {
        text: stored.entries[text].position if text in stored.entries else base[text] for text in file
    }


def plan_rewrite(base: MergeBase, stored: EntrySet) -> FileRewrite:
    """Bring a file that holds `base` up to date. It keeps its own order."""
    missing = {entry.position: entry for entry in stored.in_order() if entry.text not in base}
    changed: dict[str, str | None] = {}
    entries = []
    for text, position in base.items():
        entry = stored.entries.get(text)
        if entry is None:
            entry = missing.pop(position, None)
            changed[text] = entry.text if entry else None
        if entry:
            entries.append(entry)
    return FileRewrite(changed, [entry.text for entry in missing.values()], [*entries, *missing.values()])


def _edits_between(old: Collection[str], new: Collection[str]) -> list[MemoryEdit]:
    """An entry that appears where another disappeared counts as its rewording."""
    kept = set(old) & set(new)
    removed, added = _gaps(old, kept), _gaps(new, kept)
    return [
        MemoryEdit(before, after)
        for above in {**removed, **added}
        for before, after in zip_longest(removed.get(above, ()), added.get(above, ()))
    ]


def _gaps(texts: Iterable[str], kept: Collection[str]) -> dict[str | None, list[str]]:
    """The texts that are not kept, grouped by the nearest kept one above them."""
    gaps = defaultdict(list)
    above = None
    for text in texts:
        if text in kept:
            above = text
        else:
            gaps[above].append(text)
    return gaps
