"""Keep the memory files and the store in step.

Every change goes to the store first, with its line in the journal, and to the file afterwards. A
crash in between leaves the file behind the store, which the next `sync` repairs.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from veille.engine import memory_files
from veille.engine.sharing import home_key
from veille.errors import ConflictError, InvalidError, NotFoundError
from veille.recall.memory import DEFAULT_LIMITS, MAX_LIMIT, MemoryDraft, Operation
from veille.recall.memory_format import Document
from veille.recall.memory_merge import HAND, Base, Rewrite, Shelf, adopt, plan_rewrite
from veille.records.memory import FILE_NAMES, Author, Edit, Entry, MemoryChange, Target
from veille.settings import Home
from veille.store import memory as store
from veille.store.database import Database

SYNC_ATTEMPTS = 5
PERSON = Author("person")


@dataclass(frozen=True)
class _Merge:
    """A file and the store, merged but not saved."""

    document: Document
    hand_edits: list[Edit]
    shelf: Shelf  # the store's entries, with the hand edits
    base: Base  # the file as it was just read
    base_moved: bool
    rewrite: Rewrite

    @property
    def in_step(self) -> bool:
        return not (self.hand_edits or self.base_moved or self.rewrite.changed or self.rewrite.added)


class _FileMovedError(Exception):
    """Someone saved the file during a sync, so what was read of it may be half of a save."""


class MemoryKeeper:
    def __init__(self, home: Home, db: Database) -> None:
        self._home = home
        self._db = db

    def path(self, target: Target) -> Path:
        return self._home.path / "memories" / FILE_NAMES[target]

    def limit(self, target: Target) -> int:
        return min(self._home.settings().number(f"{target}_limit", DEFAULT_LIMITS[target]), MAX_LIMIT)

    def entries(self, target: Target) -> list[Entry]:
        """What a sync would leave in the file. Writes nothing."""
        return self._merge(target).rewrite.entries

    def draft(self, *, job_id: str | None, run_id: str | None, read_outside_text: bool) -> MemoryDraft:
        """Memory for a run to work on. Writes nothing."""
        return self.draft_by(Author("agent", job_id, run_id), read_outside_text=read_outside_text)

    def draft_by(self, author: Author, *, read_outside_text: bool = False) -> MemoryDraft:
        return MemoryDraft(
            {target: self.entries(target) for target in FILE_NAMES},
            author=author,
            limits={target: self.limit(target) for target in FILE_NAMES},
            read_outside_text=read_outside_text,
        )

    def apply(self, draft: MemoryDraft, now: datetime) -> list[str]:
        """Do a draft's operations to the store as it is now. Return a warning for each that no longer fits.

        Limits are not checked again: the model was told that its entry is saved.
        """
        warnings: list[str] = []
        if not draft.operations:
            return warnings
        with self._db.transaction():
            for target in dict.fromkeys(operation.target for operation in draft.operations):
                # A file that has become unreadable must not cost a run its commit; sync reports it.
                with suppress(InvalidError):
                    self._adopt(target, now)
            for operation in draft.operations:
                if obstacle := operation.obstacle(self._shelf(operation.target), draft.author):
                    warnings.append(_not_applied(operation, obstacle))
                else:
                    self._edit(operation.target, operation.edit, draft.author, now)
        return warnings

    def undo(self, change_id: int | None, now: datetime) -> MemoryChange:
        """Take back a change, by default the latest that still stands, in the store."""
        with self._db.transaction():
            for target in FILE_NAMES:
                self._adopt(target, now)
            change = self._last_reversible() if change_id is None else self._reversible(change_id)
            # To undo an undo is to make the change afresh, so that it can be undone again.
            undoes = None if change.undoes else change.id
            made = self._edit(change.target, Edit(change.after, change.before), PERSON, now, undoes)
        assert made is not None
        return made

    def sync(self, now: datetime) -> None:
        """Adopt what people changed in the files, and write what changed in the store.

        Call it outside any transaction: a file must never be ahead of what is committed.
        """
        for target in FILE_NAMES:
            # A file that keeps moving is left to the next sync. Meanwhile, drafts see both sides.
            for _ in range(SYNC_ATTEMPTS):
                with suppress(_FileMovedError):
                    if not self._merge(target).in_step:
                        self._sync(target, now)
                    break

    def _sync(self, target: Target, now: datetime) -> None:
        # The transaction is also the lock that makes writers of the file take turns.
        with self._db.transaction():
            merge = self._adopt(target, now)
            old = merge.document.data
            new = merge.document.edited(merge.rewrite.changed, merge.rewrite.added)
            if new != old:
                if not memory_files.write_if_unchanged(self.path(target), old, new):
                    raise _FileMovedError
                store.save_base(self._db, self._home_key(), target, merge.rewrite.base)
            elif memory_files.read(self.path(target)) != old:
                raise _FileMovedError

    def _merge(self, target: Target) -> _Merge:
        # Read in the opposite order to a writer's, so that without a lock its work is not misread.
        last = store.base(self._db, self._home_key(), target)
        document = Document(memory_files.read(self.path(target)))
        shelf = self._shelf(target)
        hand_edits, base = adopt(last, document.entries, shelf)
        moved = list(base.items()) != list(last.items())
        return _Merge(document, hand_edits, shelf, base, moved, plan_rewrite(base, shelf))

    def _adopt(self, target: Target, now: datetime) -> _Merge:
        merge = self._merge(target)
        if merge.hand_edits:
            store.save_entries(self._db, target, merge.shelf.in_order())
        for edit in merge.hand_edits:
            store.record(self._db, target, edit, HAND, now)
        if merge.base_moved:
            store.save_base(self._db, self._home_key(), target, merge.base)
        return merge

    def _edit(
        self, target: Target, edit: Edit, author: Author, now: datetime, undoes: int | None = None
    ) -> MemoryChange | None:
        shelf = self._shelf(target)
        made = shelf.apply(edit, author)
        if made is None:
            return None
        store.save_entries(self._db, target, shelf.in_order())
        return store.record(self._db, target, made, author, now, undoes)

    def _reversible(self, change_id: int) -> MemoryChange:
        change = store.change(self._db, change_id)
        if change is None:
            raise NotFoundError(f"There is no memory change {change_id}", "See 'veille memory log'.")
        if not self._stands(change):
            raise ConflictError(
                f"Change {change_id} was undone, or its entry has changed since",
                "See 'veille memory log', and undo the later change first.",
            )
        return change

    def _last_reversible(self) -> MemoryChange:
        change = store.last_standing(self._db)
        while change and not self._stands(change):
            change = store.last_standing(self._db, below=change.id)
        if change is None:
            raise NotFoundError("There is no memory change to undo")
        return change

    def _stands(self, change: MemoryChange) -> bool:
        entries = self._shelf(change.target).entries
        return change.before not in entries if change.after is None else change.after in entries

    def _shelf(self, target: Target) -> Shelf:
        return Shelf(store.entries(self._db, target))

    def _home_key(self) -> str:
        """Whose files a base describes. A store inside the home moves with it, and needs no name."""
        return home_key(self._home) if self._db.SHARED else ""


def _not_applied(operation: Operation, obstacle: str) -> str:
    edit = operation.edit
    warning = f"Did not {edit.operation} an entry of {FILE_NAMES[operation.target]}: {obstacle}."
    return f"{warning} The new text was: {edit.after}" if edit.after else warning
