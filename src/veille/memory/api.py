"""`Veille().memory` and `Veille().notepads`: what every job remembers, and what each notes for itself."""

from collections.abc import Callable
from datetime import UTC, datetime
from types import EllipsisType

from veille.errors import ConflictError
from veille.memory.draft import MemoryDraft
from veille.memory.files import join_entries
from veille.memory.keeper import MemoryKeeper
from veille.memory.notepad import Notepad
from veille.records import Job, bounded_limit
from veille.records.memory import FILE_NAMES, PERSON, MemoryChange, MemoryPage, Origin, parse_memory_name
from veille.settings import Home
from veille.store import memory as store
from veille.store import notes
from veille.store.database import Database

Expected = str | EllipsisType | None  # what a note held when it was read; `...` takes whatever it holds


class Memory:
    """`MEMORY.md` (target "memory") and `USER.md` (target "user").

    A method that changes memory returns its line of the journal, or None if it was already so.
    """

    def __init__(
        self, home: Home, db: Database, now: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        self._db, self._now = db, now
        self._keeper = MemoryKeeper(home, db)

    def show(self, target: str | None = None) -> list[MemoryPage]:
        """Both files, or one, as the next run will see them. Writes nothing."""
        pages = []
        for each in FILE_NAMES if target is None else [parse_memory_name(target)]:
            entries = self._keeper.entries(each)
            pages.append(
                MemoryPage(
                    target=each,
                    path=str(self._keeper.path(each)),
                    size=len(join_entries(entry.text for entry in entries)),
                    limit=self._keeper.limit(each),
                    entries=tuple(entry.text for entry in entries),
                    outside=tuple(entry.text for entry in entries if entry.is_outside),
                )
            )
        return pages

    def add(self, text: str, target: str = "memory") -> MemoryChange | None:
        return self._change(lambda draft: draft.add(target, text))

    def replace(
        self, old: str, text: str, target: str = "memory", *, exact: bool = False
    ) -> MemoryChange | None:
        """Put `text` in place of the one entry that contains `old`, or with `exact`, that is `old`.

        In an entry of several clauses, a `text` that only swaps the words of `old` leaves the rest.
        """
        return self._change(lambda draft: draft.replace(target, old, text, exact=exact))

    def remove(self, old: str, target: str = "memory", *, exact: bool = False) -> MemoryChange | None:
        """Remove the one entry that contains `old`, or with `exact`, that is `old`."""
        return self._change(lambda draft: draft.remove(target, old, exact=exact))

    def accept(self, old: str, target: str = "memory") -> MemoryChange | None:
        """Make the one entry that contains `old` the owner's, as it is."""
        return self._change(lambda draft: draft.restate(target, old))

    def log(self, limit: int = 20) -> list[MemoryChange]:
        """The latest changes, newest first. Edits to the files are journalled first, to give them ids."""
        limit = bounded_limit(limit)
        self._keeper.sync(self._now())
        return store.journal(self._db, limit)

    def undo(self, id: int | None = None) -> MemoryChange:
        """Take back a change. Without an id, each call goes one change further back."""
        now = self._now()
        change = self._keeper.undo(id, now)
        self._keeper.sync(now)
        return change

    def _change(self, ask: Callable[[MemoryDraft], str]) -> MemoryChange | None:
        with self._db.transaction():
            now = self._now()
            draft = self._keeper.draft_by(PERSON)
            ask(draft)
            if warnings := self._keeper.apply(draft, now):
                raise ConflictError(warnings[0], "Try again.")
            change = store.journal(self._db, 1)[0] if draft.operations else None
        self._keeper.sync(now)
        return change


class Notepads:
    def __init__(self, db: Database, find_job: Callable[[str], Job], origin: Origin = "owner") -> None:
        self._db, self._find_job, self._origin = db, find_job, origin

    def list(self, job: str) -> dict[str, str]:
        return notes.read(self._db, self._find_job(job).id)

    def get(self, job: str, key: str) -> str:
        return Notepad(self.list(job)).get(key)

    def set(self, job: str, key: str, value: str, *, expected: Expected = ...) -> None:
        """With `expected`, refuse if the note holds anything else. None expects that there is no note."""
        self._change(job, key, value, expected)

    def delete(self, job: str, key: str, *, expected: Expected = ...) -> None:
        self._change(job, key, None, expected)

    def _change(self, job: str, key: str, value: str | None, expected: Expected) -> None:
        db = self._db
        with db.transaction():
            job_id = self._find_job(job).id
            notepad = Notepad(notes.read(db, job_id))
            if expected is not ...:
                notepad.check_overwrite(key, expected, value)
            if value is None:
                notepad.delete(key)
            else:
                notepad.set(key, value)
            notes.write(db, job_id, notepad.changes, dict.fromkeys(notepad.changes, self._origin))
