"""The values that memory is made of."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from veille.errors import InvalidError
from veille.util.text import shorten

MemoryName = Literal["memory", "user"]  # the API, JSON and the store call this `target`
# "agent" is a model's tool call, "person" the command line or the API, "file" an edit to the file.
AuthorKind = Literal["agent", "person", "file"]
# Whose words a text is: the owner's, those of a model that had read no outside text, or outside text.
Origin = Literal["owner", "model", "outside"]

FILE_NAMES: dict[MemoryName, str] = {"memory": "MEMORY.md", "user": "USER.md"}


def parse_memory_name(name: str) -> MemoryName:
    for memory_name in FILE_NAMES:
        if name.strip().lower().removesuffix(".md") == memory_name:
            return memory_name
    raise InvalidError(f"There is no memory called {shorten(name, 40)!r}", "Use 'memory' or 'user'.")


@dataclass(frozen=True)
class Author:
    kind: AuthorKind
    job_id: str | None = None
    run_id: str | None = None
    origin: Origin = "outside"

    def same_job(self, other: "Author") -> bool:
        return (self.kind, self.job_id) == (other.kind, other.job_id)


PERSON = Author("person", origin="owner")
FILE_AUTHOR = Author("file", origin="owner")
UNKNOWN_AUTHOR = Author("agent")


@dataclass(frozen=True)
class MemoryEntry:
    """One thing remembered. It keeps its `position` when it is reworded."""

    text: str
    position: int
    author: Author
    written_at: datetime | None = None
    is_protected: bool = False  # it may hold somebody else's facts, in its author's words

    @property
    def is_outside(self) -> bool:
        return self.author.origin == "outside"

    def belongs_to(self, author: Author) -> bool:
        return self.author.same_job(author) and not self.is_protected


@dataclass(frozen=True)
class MemoryEdit:
    """An addition has no `before`, and a removal no `after`."""

    before: str | None
    after: str | None

    @property
    def operation(self) -> Literal["add", "replace", "remove"]:
        if self.before is None:
            return "add"
        return "remove" if self.after is None else "replace"


@dataclass(frozen=True, kw_only=True)
class MemoryChange:
    """One line of the journal."""

    id: int
    time: datetime
    target: MemoryName
    operation: Literal["add", "replace", "remove"]
    before: str | None
    after: str | None
    author: AuthorKind
    job_id: str | None
    run_id: str | None
    origin: Origin
    undoes: int | None  # the change that this one took back

    def is_in_effect(self, entries: Container[str]) -> bool:
        """Only then can it be undone. `entries` are those that its memory holds now."""
        return (self.before or "") not in entries if self.after is None else self.after in entries


@dataclass(frozen=True, kw_only=True)
class MemoryPage:
    """One memory file as the next run will see it. `size` and `limit` are in characters."""

    target: MemoryName
    path: str
    size: int
    limit: int
    entries: tuple[str, ...]
    outside: tuple[str, ...]  # those of the entries that are outside text
