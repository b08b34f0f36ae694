"""Keep the memory files and the store in step.

Every change goes to the store first, with its line in the journal, and to the file afterwards. A
crash in between leaves the file behind the store, which the next `sync` repairs.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from veille.errors import ConflictError, InvalidError, NotFoundError
from veille.memory import files
from veille.memory.draft import DEFAULT_LIMITS, MAX_LIMIT, MemoryDraft, PendingEdit
from veille.memory.files import MemoryFile
from veille.memory.merge import FILE_AUTHOR, EntrySet, FileRewrite, MergeBase, apply_hand_edits, plan_rewrite
from veille.records.memory import FILE_NAMES, Author, MemoryChange, MemoryEdit, MemoryEntry, MemoryName
from veille.settings import Home
from veille.store import memory
from veille.store import memory as store
from veille.store.database import Database
from veille.think.exposure import Exposure

SYNC_ATTEMPTS = 5
PERSON = Author("person")


@dataclass(frozen=True)
class _Merge:
    """A file and the store, merged but not saved."""

    document: MemoryFile
    hand_edits: list[MemoryEdit]
    stored: EntrySet  # the store's entries, with the hand edits
    base: MergeBase  # the file as it was just read
    base_moved: bool
    rewrite: FileRewrite

    @property
    def in_sync(self) -> bool:
        return not (self.hand_edits or self.base_moved or self.rewrite.changed or self.rewrite.added)


class _FileMovedError(Exception):
    """Someone saved the file during a sync, so what was read of it may be half of a save."""


class MemoryKeeper:
    def __init__(self, home: Home, db: Database) -> None:
        self._home = home
        self._db = db

    def path(self, memory_name: MemoryName) -> Path:
        return self._home.path / "memories" / FILE_NAMES[memory_name]

    def limit(self, memory_name: MemoryName) -> int:
        return min(
            self._home.settings().number(f"{memory_name}_limit", DEFAULT_LIMITS[memory_name]), MAX_LIMIT
        )

    def entries(self, memory_name: MemoryName) -> list[MemoryEntry]:
        """What a sync would leave in the file. Writes nothing."""
        return self._merge(memory_name).rewrite.entries

    def draft(self, *, job_id: str | None, run_id: str | None, exposure: Exposure) -> MemoryDraft:
        """Memory for a run to work on. Writes nothing."""
        return self.draft_by(Author("agent", job_id, run_id), exposure)

    def draft_by(self, author: Author, exposure: Exposure | None = None) -> MemoryDraft:
        return MemoryDraft(
            {memory_name: self.entries(memory_name) for memory_name in FILE_NAMES},
            author=author,
            limits={memory_name: self.limit(memory_name) for memory_name in FILE_NAMES},
            exposure=exposure,
        )

    def apply(self, draft: MemoryDraft, now: datetime) -> list[str]:
        """Do a draft's operations to the store as it is now. Return a warning for each that no longer fits.

        Limits are not checked again: the model was told that its entry is saved.
        """
        warnings: list[str] = []
        if not draft.operations:
            return warnings
        with self._db.transaction():
            for memory_name in dict.fromkeys(operation.memory_name for operation in draft.operations):
                # A file that has become unreadable must not cost a run its commit; sync reports it.
                with suppress(InvalidError):
                    self._save_hand_edits(memory_name, now)
            for operation in draft.operations:
                if conflict := operation.conflict(self._stored_entries(operation.memory_name), draft.author):
                    warnings.append(_not_applied(operation, conflict))
                else:
                    self._edit(operation.memory_name, operation.edit, draft.author, now)
        return warnings

    def undo(self, change_id: int | None, now: datetime) -> MemoryChange:
        """Take back a change in the store; by default the latest that is still in effect."""
        with self._db.transaction():
            for memory_name in FILE_NAMES:
                self._save_hand_edits(memory_name, now)
            change = self._last_reversible() if change_id is None else self._reversible(change_id)
            # To undo an undo is to make the change afresh, so that it can be undone again.
            undoes = None if change.undoes else change.id
            made = self._edit(change.target, MemoryEdit(change.after, change.before), PERSON, now, undoes)
        assert made is not None
        return made

    def sync(self, now: datetime) -> None:
        """Adopt what people changed in the files, and write what changed in the store.

        Call it outside any transaction: a file must never be ahead of what is committed.
        """
        for memory_name in FILE_NAMES:
            # A file that keeps moving is left to the next sync. Meanwhile, drafts see both sides.
            for _ in range(SYNC_ATTEMPTS):
                with suppress(_FileMovedError):
                    if not self._merge(memory_name).in_sync:
                        self._sync(memory_name, now)
                    break

    def _sync(self, memory_name: MemoryName, now: datetime) -> None:
        # The transaction is also the lock that makes writers of the file take turns.
        with self._db.transaction():
            merge = self._save_hand_edits(memory_name, now)
            old = merge.document.data
            new = merge.document.edited(merge.rewrite.changed, merge.rewrite.added)
            if new != old:
                if not files.write_if_unchanged(self.path(memory_name), old, new):
                    raise _FileMovedError
                store.save_base(self._db, self._home_key(), memory_name, merge.rewrite.base)
            elif files.read_memory_file(self.path(memory_name)) != old:
                raise _FileMovedError

    def _merge(self, memory_name: MemoryName) -> _Merge:
        # Read in the opposite order to a writer's, so that without a lock its work is not misread.
        last = store.base(self._db, self._home_key(), memory_name)
        document = MemoryFile(files.read_memory_file(self.path(memory_name)))
        stored = self._stored_entries(memory_name)
        hand_edits, base = apply_hand_edits(last, document.entries, stored)
        moved = list(base.items()) != list(last.items())
        return _Merge(document, hand_edits, stored, base, moved, plan_rewrite(base, stored))

    def _save_hand_edits(self, memory_name: MemoryName, now: datetime) -> _Merge:
        merge = self._merge(memory_name)
        if merge.hand_edits:
            store.save_entries(self._db, memory_name, merge.stored.in_order())
        for edit in merge.hand_edits:
            store.record(self._db, memory_name, edit, FILE_AUTHOR, now)
        if merge.base_moved:
            store.save_base(self._db, self._home_key(), memory_name, merge.base)
        return merge

    def _edit(
        self,
        memory_name: MemoryName,
        edit: MemoryEdit,
        author: Author,
        now: datetime,
        undoes: int | None = None,
    ) -> MemoryChange | None:
        stored = self._stored_entries(memory_name)
        made = stored.apply(edit, author)
        if made is None:
            return None
        store.save_entries(self._db, memory_name, stored.in_order())
        return store.record(self._db, memory_name, made, author, now, undoes)

    def _reversible(self, change_id: int) -> MemoryChange:
        change = store.change(self._db, change_id)
        if change is None:
            raise NotFoundError(f"There is no memory change {change_id}", "See 'veille memory log'.")
        if not self._is_in_effect(change):
            raise ConflictError(
                f"Change {change_id} was undone, or its entry has changed since",
                "See 'veille memory log', and undo the later change first.",
            )
        return change

    def _last_reversible(self) -> MemoryChange:
        change = store.last_standing(self._db)
        while change and not self._is_in_effect(change):
            change = store.last_standing(self._db, below=change.id)
        if change is None:
            raise NotFoundError("There is no memory change to undo")
        return change

    def _is_in_effect(self, change: MemoryChange) -> bool:
        entries = self._stored_entries(change.target).entries
        return change.before not in entries if change.after is None else change.after in entries

    def _stored_entries(self, memory_name: MemoryName) -> EntrySet:
        return EntrySet(store.entries(self._db, memory_name))

    def _home_key(self) -> str:
        """This home's name in a shared store. A store inside the home serves no other, so it is empty."""
        return home_key(self._home) if self._db.SHARED else ""


def _not_applied(operation: PendingEdit, conflict: str) -> str:
    edit = operation.edit
    warning = f"Did not {edit.operation} an entry of {FILE_NAMES[operation.memory_name]}: {conflict}."
    return f"{warning} The new text was: {edit.after}" if edit.after else warning


def home_key(home: Home) -> str:
    """The host and path under which a shared store records this home's last memory sync."""
    return f"{os.uname().nodename}:{home.path.resolve().as_uri()}"


def forget_missing_files(home: Home, db: Database) -> None:
    """Forget the last sync of each memory file that is missing.

    A rebuilt machine has its old name but no files. The next sync would read that as a deletion of
    every entry, for all machines.
    """
    for memory_name, name in FILE_NAMES.items():
        is_missing = not os.path.lexists(home.path / "memories" / name)
        if is_missing and memory.base(db, home_key(home), memory_name):
            memory.save_base(db, home_key(home), memory_name, {})
