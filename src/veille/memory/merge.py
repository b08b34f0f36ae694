"""The three-way merge of a memory file and the store.

The base is what the file held when it was last looked at. Where the file differs from the base, a
person edited it; where the store differs from the base, the file is behind.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest

from veille.memory.rewording import same_fact_key
from veille.records.memory import Author, MemoryEdit, MemoryEntry

# The entries of a file, in its order, each with its position in the store.
MergeBase = Mapping[str, int]
# Who wrote the new text of an edit that was found in a file, and when.
Writer = Callable[[MemoryEdit], tuple[Author, datetime | None]]


class EntrySet:
    """The entries of one memory, by their text. No text is there twice."""

    def __init__(self, entries: Iterable[MemoryEntry] = ()) -> None:
        self.entries = {entry.text: entry for entry in entries}
        self._last = max((entry.position for entry in self.entries.values()), default=0)

    def in_order(self) -> list[MemoryEntry]:
        return sorted(self.entries.values(), key=lambda entry: entry.position)

    def apply(
        self, edit: MemoryEdit, author: Author, when: datetime | None, *, protect: bool = False
    ) -> MemoryEdit | None:
        """Apply the part of an edit that is not yet in effect, and return that part.

        A person who writes a model's entry again makes it the owner's. A file that holds it does not.
        """
        old = None if edit.before in (None, edit.after) else self.entries.pop(edit.before or "", None)
        new, same = edit.after, self.entries.get(edit.after or "")
        if same and author.kind == "person" and same.author.kind == "agent":
            self.entries[same.text] = replace(same, author=author, is_protected=False)
        elif same:
            new = None
        elif new is not None:
            self._last += old is None
            protect = author.kind == "agent" and (protect or bool(old and not old.belongs_to(author)))
            self.entries[new] = MemoryEntry(new, old.position if old else self._last, author, when, protect)
        return MemoryEdit(old.text if old else None, new) if old or new else None

    def without_twin(self, edit: MemoryEdit, author: Author) -> MemoryEdit:
        """The edit, changed so that it does not add a fact that another entry already states."""
        key = same_fact_key(edit.after or "")
        twin = next(
            (text for text in self.entries if text != edit.before and same_fact_key(text) == key), None
        )
        if twin is None or edit.after in self.entries:
            return edit
        if edit.before is None and author.kind == "person" and self.entries[twin].author.kind == "agent":
            return MemoryEdit(twin, edit.after)
        return MemoryEdit(edit.before, twin)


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
    base: MergeBase, file: Sequence[str], stored: EntrySet, writer: Writer
) -> tuple[list[MemoryEdit], MergeBase]:
    """Apply a person's edits of the file to `stored`. Return those that changed it, and the new base.

    If the file and the store each reworded an entry, both wordings are kept.
    """
    found = _edits_between(base, file)
    edits = [made for edit in found if (made := stored.apply(edit, *writer(edit), protect=True))]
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
