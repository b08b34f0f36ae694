"""Memory as one run sees it: the entries it started with, and its own pending changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

from veille.errors import ConflictError, InvalidError
from veille.memory import wording
from veille.memory.files import entry_text, join_entries, normalize_entry
from veille.memory.merge import EntrySet
from veille.memory.rewording import is_one_clause, reworded
from veille.memory.wording import quote
from veille.records.memory import FILE_NAMES, Author, MemoryEdit, MemoryEntry, MemoryName, parse_memory_name
from veille.records.proposals import Ask
from veille.think.exposure import Exposure

DEFAULT_LIMITS: dict[MemoryName, int] = {"memory": 8_000, "user": 4_000}
MAX_LIMIT = 200_000  # at four bytes a character, the file still fits the size that is read

_CANDIDATES_SHOWN = 5


@dataclass(frozen=True)
class PendingEdit:
    """An edit in a draft. Its author's origin says whether outside text had been read by then."""

    memory_name: MemoryName
    edit: MemoryEdit
    author: Author

    def conflict(self, stored: EntrySet) -> str | None:
        """Why this edit cannot be applied to these entries, or None if it can."""
        if self.edit.before is None:
            return None
        entry = stored.entries.get(self.edit.before)
        if entry is None:
            return f"{quote(self.edit.before)} has since been changed or removed"
        if self.author.origin == "outside" and not entry.belongs_to(self.author):
            return f"{quote(entry.text)} was not written by this job, and this run has read outside text"
        return None


class MemoryDraft:
    """Both memories, to read and to change. Nothing is saved until `operations` are applied.

    With `hides_outside`, the outside text that others wrote takes up room, but is neither shown nor found.
    With `asks_first`, every change waits for the owner once outside text has been read.
    """

    def __init__(
        self,
        entries: Mapping[MemoryName, Sequence[MemoryEntry]],
        *,
        author: Author,
        limits: Mapping[MemoryName, int] = DEFAULT_LIMITS,
        exposure: Exposure | None = None,
        now: datetime | None = None,
        hides_outside: bool = False,
        asks_first: bool = False,
    ) -> None:
        self.exposure = exposure or Exposure()
        self.operations: list[PendingEdit] = []
        self.has_changed_others = False  # if so, what it writes may hold their facts
        self.room_needed: dict[MemoryName, int] = {}  # by what did not fit, and was not saved later either
        self._author, self._limits, self._now = author, limits, now
        self._hides_outside, self._asks_first = hides_outside, asks_first
        self._refused: list[Ask] = []
        self._entries = {name: _in_given_order(entries.get(name, ())) for name in FILE_NAMES}
        is_outside = any(entry.is_outside for name in FILE_NAMES for entry in self._shown(name))
        if is_outside and author.kind == "agent":
            self.exposure.mark()

    @property
    def author(self) -> Author:
        return replace(self._author, origin="outside") if self.exposure.is_exposed else self._author

    @property
    def asks(self) -> list[Ask]:
        """What waits for the owner: the changes that were refused, and then each entry that is hidden."""
        hidden = (wording.ask(name, MemoryEdit(text, text)) for name, text in self._hidden())
        return [*self._refused, *hidden]

    @property
    def warnings(self) -> list[str]:
        full = [f"{FILE_NAMES[name]} is full, so an entry was not saved." for name in self.room_needed]
        return [*full, wording.hidden_warning(count)] if (count := len(self._hidden())) else full

    def add(self, target: str, text: str) -> str:
        return self._change(parse_memory_name(target), MemoryEdit(None, entry_text(self._bare(text))))

    def replace(self, target: str, old: str, text: str, *, exact: bool = False) -> str:
        """Reword the entry that contains `old`. `text` is the whole new entry, or a part of it."""
        where, old, text = parse_memory_name(target), self._bare(old), entry_text(self._bare(text))
        entry, is_owner = self._find(where, old, exact), self._author.origin == "owner"
        if old == entry or (is_owner and is_one_clause(entry)):
            return self._change(where, MemoryEdit(entry, text))
        is_shortening = where in self.room_needed  # as it was just told to
        new = entry_text(reworded(entry, old, text, prefers_whole=is_owner or is_shortening))
        outcome = self._change(where, MemoryEdit(entry, new))
        return outcome if new == text else f"{outcome} The rest of the entry stays: {new}"

    def remove(self, target: str, old: str, *, exact: bool = False) -> str:
        where = parse_memory_name(target)
        return self._change(where, MemoryEdit(self._find(where, self._bare(old), exact), None))

    def restate(self, target: str, old: str) -> str:
        """Write the entry that contains `old` again as it is. If the owner does, it becomes the owner's."""
        return self.replace(target, entry := self._find(parse_memory_name(target), old, False), entry)

    def owners_texts(self) -> list[str]:
        """The entries that the owner wrote or accepted. None that a model wrote is among them."""
        return [
            each.text for name in FILE_NAMES for each in self._shown(name) if each.author.origin == "owner"
        ]

    def for_prompt(self, zone: tzinfo = UTC, job_names: Mapping[str, str] | None = None) -> str:
        return "\n\n".join(
            wording.section(name, self._usage(name), shown, zone, job_names or {})
            for name in FILE_NAMES
            if (shown := self._shown(name))
        )

    def job_ids(self) -> set[str]:
        """The jobs that wrote what is shown."""
        authors = (entry.author for name in FILE_NAMES for entry in self._shown(name))
        return {each.job_id for each in authors if each.job_id and each.run_id is not None}

    def room(self, memory_name: MemoryName) -> int:
        return self._limits[memory_name] - self._size(memory_name)

    def has_added_to(self, memory_name: MemoryName) -> bool:
        return any(each.memory_name == memory_name and _adds_text(each.edit) for each in self.operations)

    def _is_hidden(self, entry: MemoryEntry) -> bool:
        return self._hides_outside and entry.is_outside and not entry.author.same_job(self._author)

    def _shown(self, memory_name: MemoryName) -> list[MemoryEntry]:
        return [entry for entry in self._entries[memory_name].in_order() if not self._is_hidden(entry)]

    def _hidden(self) -> list[tuple[MemoryName, str]]:
        return [
            (name, entry.text)
            for name, entries in self._entries.items()
            for entry in entries.in_order()
            if self._is_hidden(entry)
        ]

    def _bare(self, text: str) -> str:
        text = normalize_entry(text)
        return wording.without_label(text) if self._author.kind == "agent" else text

    def _find(self, memory_name: MemoryName, old: str, exact: bool) -> str:
        part, texts = normalize_entry(old), [entry.text for entry in self._shown(memory_name)]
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
        entries, author = self._entries[memory_name], self.author
        operation = PendingEdit(memory_name, edit, author)
        is_others = edit.before is not None and not entries.entries[edit.before].belongs_to(author)
        trial = EntrySet(entries.entries.values())
        made = trial.apply(
            entries.without_twin(edit, author),
            author,
            self._now,
            protect=self.has_changed_others or is_others,
        )
        if made is None:
            return f"Already in {FILE_NAMES[memory_name]}."
        if self._asks_first and self.exposure.is_exposed:
            self._ask(memory_name, edit)
            return "Nothing is saved yet. You have read outside text, so the change waits for the user's yes."
        if conflict := operation.conflict(entries):
            self._ask(memory_name, edit)
            raise InvalidError(
                f"The entry {conflict}",
                "Your change waits for the owner, as a proposal. Do not try it again.",
            )
        self._check_room(memory_name, len(_joined_text(trial)))
        if _adds_text(made):
            self.room_needed.pop(memory_name, None)
        self._entries[memory_name] = trial
        self.has_changed_others |= is_others
        self.operations.append(operation)
        done = {"add": "Added to", "replace": "Replaced in", "remove": "Removed from"}[edit.operation]
        return f"{done} {FILE_NAMES[memory_name]} ({self._usage(memory_name)})."

    def _ask(self, memory_name: MemoryName, edit: MemoryEdit) -> None:
        if len(edit.after or "") > max(self._limits[memory_name], len(edit.before or "")):
            raise InvalidError(
                f"The text is longer than all of {FILE_NAMES[memory_name]} may be", "Shorten it."
            )
        if (ask := wording.ask(memory_name, edit)) not in self._refused:
            self._refused.append(ask)

    def _check_room(self, memory_name: MemoryName, size: int) -> None:
        limit, held = self._limits[memory_name], self._size(memory_name)
        if size <= max(limit, held):  # a memory that is already over its limit may always shrink
            return
        if size - held <= limit:  # else the text is at fault, and no room would do
            self.room_needed[memory_name] = size - held
        raise InvalidError(
            f"{FILE_NAMES[memory_name]} is too full for this: it holds {self._usage(memory_name)},"
            f" and would hold {size:,}",
            "Nothing was saved. Consolidate first: merge, shorten or remove entries, then try again.",
        )

    def _size(self, memory_name: MemoryName) -> int:
        return len(_joined_text(self._entries[memory_name]))

    def _usage(self, memory_name: MemoryName) -> str:
        return f"{self._size(memory_name):,} of {self._limits[memory_name]:,} characters"


def _adds_text(edit: MemoryEdit) -> bool:
    return len(edit.after or "") > len(edit.before or "")


def _in_given_order(entries: Iterable[MemoryEntry]) -> EntrySet:
    return EntrySet(replace(entry, position=index) for index, entry in enumerate(entries))


def _joined_text(stored: EntrySet) -> str:
    return join_entries(entry.text for entry in stored.in_order())
