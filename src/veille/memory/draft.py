"""Memory as one run sees it: the entries it started with, and its own pending changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from veille.errors import ConflictError, InvalidError
from veille.memory.files import entry_text, join_entries, normalize_entry
from veille.memory.merge import EntrySet
from veille.records.memory import FILE_NAMES, Author, MemoryEdit, MemoryEntry, MemoryName, parse_memory_name
from veille.records.proposals import Ask
from veille.think.exposure import Exposure
from veille.util.text import shorten

DEFAULT_LIMITS: dict[MemoryName, int] = {"memory": 8_000, "user": 4_000}
MAX_LIMIT = 200_000  # at four bytes a character, the file still fits the size that is read

_HEADINGS: dict[MemoryName, str] = {"memory": "What you remember", "user": "What you know about the user"}
_QUOTE_WIDTH = 60
_CANDIDATES_SHOWN = 5


@dataclass(frozen=True)
class PendingEdit:
    """An edit in a draft. It is `guarded` if the model had read outside text when it asked for it."""

    memory_name: MemoryName
    edit: MemoryEdit
    guarded: bool = False

    def conflict(self, stored: EntrySet, author: Author) -> str | None:
        """Why this edit cannot be applied to these entries, or None if it can."""
        if self.edit.before is None:
            return None
        entry = stored.entries.get(self.edit.before)
        if entry is None:
            return f"{quote(self.edit.before)} has since been changed or removed"
        if self.guarded and not entry.author.same_job(author):
            return f"{quote(entry.text)} was not written by this job, and this run has read outside text"
        return None


class MemoryDraft:
    """Both memories, to read and to change. Nothing is saved until `operations` are applied."""

    def __init__(
        self,
        entries: Mapping[MemoryName, Sequence[MemoryEntry]],
        *,
        author: Author,
        limits: Mapping[MemoryName, int] = DEFAULT_LIMITS,
        exposure: Exposure | None = None,
    ) -> None:
        self.author = author
        self.exposure = exposure or Exposure()
        self.asks: list[Ask] = []  # what it was refused, for the owner to decide
        self.operations: list[PendingEdit] = []
        self._limits = limits
        self._entries = {name: _in_given_order(entries.get(name, ())) for name in FILE_NAMES}

    def add(self, target: str, text: str) -> str:
        return self._change(parse_memory_name(target), MemoryEdit(None, entry_text(text)))

    def replace(self, target: str, old: str, text: str, *, exact: bool = False) -> str:
        """Put `text` in place of the whole entry that contains `old`."""
        where = parse_memory_name(target)
        return self._change(where, MemoryEdit(self._find(where, old, exact), entry_text(text)))

    def remove(self, target: str, old: str, *, exact: bool = False) -> str:
        where = parse_memory_name(target)
        return self._change(where, MemoryEdit(self._find(where, old, exact), None))

    def owners_texts(self) -> list[str]:
        """The entries that are not outside text."""
        entries = (entry for each in self._entries.values() for entry in each.in_order())
        return [entry.text for entry in entries if entry.author.kind != "agent"]

    def for_prompt(self) -> str:
        return "\n\n".join(
            f"## {heading} ({FILE_NAMES[memory_name]}, {self._usage(memory_name)})\n{text}"
            for memory_name, heading in _HEADINGS.items()
            if (text := _joined_text(self._entries[memory_name]))
        )

    def _find(self, memory_name: MemoryName, old: str, exact: bool) -> str:
        part, texts = normalize_entry(old), self._entries[memory_name].entries
        if not part:
            raise InvalidError("No entry was named", "Give a few words from the entry.")
        if part in texts:  # else an entry that is a part of another could never be named
            return part
        if exact:
            raise ConflictError(
                f"The entry {quote(part)} has since been changed or removed", "No other entry was touched."
            )
        folded = part.casefold()
        found = [text for text in texts if part in text] or [t for t in texts if folded in t.casefold()]
        name = FILE_NAMES[memory_name]
        if not found:
            raise InvalidError(f"No entry of {name} contains {quote(part)}", "Copy a few words from one.")
        if len(found) > 1:
            shown = ", ".join(map(quote, found[:_CANDIDATES_SHOWN]))
            raise InvalidError(
                f"{len(found)} entries of {name} contain {quote(part)}: {shown}",
                "Give words that only one of them has.",
            )
        return found[0]

    def _change(self, memory_name: MemoryName, edit: MemoryEdit) -> str:
        operation = PendingEdit(memory_name, edit, self.exposure.is_exposed)
        if conflict := operation.conflict(self._entries[memory_name], self.author):
            raise InvalidError(f"The entry {conflict}", "Leave it, and add a new entry if need be.")
        trial = EntrySet(self._entries[memory_name].entries.values())
        if trial.apply(edit, self.author) is None:
            return f"Already in {FILE_NAMES[memory_name]}."
        self._check_room(memory_name, len(_joined_text(trial)))
        self._entries[memory_name] = trial
        self.operations.append(operation)
        done = {"add": "Added to", "replace": "Replaced in", "remove": "Removed from"}[edit.operation]
        return f"{done} {FILE_NAMES[memory_name]} ({self._usage(memory_name)})."

    def _check_room(self, memory_name: MemoryName, size: int) -> None:
        # A memory that is already over its limit may always shrink.
        if size > max(self._limits[memory_name], len(_joined_text(self._entries[memory_name]))):
            raise InvalidError(
                f"{FILE_NAMES[memory_name]} is too full for this: it holds {self._usage(memory_name)},"
                f" and would hold {size:,}",
                "Nothing was saved. Consolidate first: merge, shorten or remove entries, then try again.",
            )

    def _usage(self, memory_name: MemoryName) -> str:
        size = len(_joined_text(self._entries[memory_name]))
        return f"{size:,} of {self._limits[memory_name]:,} characters"


def quote(text: str) -> str:
    return f'"{shorten(text, _QUOTE_WIDTH)}"'


def _in_given_order(entries: Iterable[MemoryEntry]) -> EntrySet:
    return EntrySet(replace(entry, position=index) for index, entry in enumerate(entries))


def _joined_text(stored: EntrySet) -> str:
    return join_entries(entry.text for entry in stored.in_order())
