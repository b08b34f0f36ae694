"""Keep the memory files and the store in step.

Every change goes to the store first, with its line in the journal, and to the file afterwards. A
crash in between leaves the file behind the store, which the next `sync` repairs.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from veille.errors import ConflictError, InvalidError, NotFoundError
from veille.masking.redact import redact_known
from veille.memory import files
from veille.memory.draft import DEFAULT_LIMITS, MAX_LIMIT, MemoryDraft, PendingEdit
from veille.memory.files import MemoryFile
from veille.memory.merge import EntrySet, FileRewrite, MergeBase, apply_hand_edits, plan_rewrite
from veille.memory.wording import quote
from veille.records.memory import (
    FILE_AUTHOR,
    FILE_NAMES,
    PERSON,
    UNKNOWN_AUTHOR,
    Author,
    MemoryChange,
    MemoryEdit,
    MemoryEntry,
    MemoryName,
    parse_memory_name,
)
from veille.settings import Home
from veille.store import memory as store
from veille.store.database import Database
from veille.think.exposure import Exposure

SYNC_ATTEMPTS = 5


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

    def draft(
        self,
        *,
        job_id: str | None,
        run_id: str | None,
        exposure: Exposure,
        now: datetime | None = None,
        hides_outside: bool = False,
        asks_first: bool = False,
    ) -> MemoryDraft:
        """Memory for a model to work on. Outside text in it marks `exposure`. Writes nothing."""
        return MemoryDraft(
            self._all_entries(),
            author=Author("agent", job_id, run_id, "model"),
            limits=self._limits(),
            exposure=exposure,
            now=now,
            hides_outside=hides_outside,
            asks_first=asks_first,
        )

    def draft_by(self, author: Author) -> MemoryDraft:
        return MemoryDraft(self._all_entries(), author=author, limits=self._limits())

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
                name, author = operation.memory_name, operation.author
                stored = self._stored_entries(name)
                if conflict := operation.conflict(stored):
                    warnings.append(_not_applied(operation, conflict))
                    continue
                edit = stored.without_twin(operation.edit, author)
                if made := stored.apply(edit, author, now, protect=draft.has_changed_others):
                    store.save_entries(self._db, name, stored.in_order())
                    store.record(self._db, name, made, author, now)
        return warnings

    def accept(self, request: Mapping[str, Any], now: datetime) -> str:
        """Make a proposed change as the owner's, and say what was done. `sync` after the transaction."""
        target, before, after = parse_memory_name(request["target"]), request["before"], request["after"]
        draft, name = self.draft_by(PERSON), FILE_NAMES[target]
        entry = quote(redact_known(after or before, self._home.settings()))  # it may be sent to Telegram
        if before is None:
            draft.add(target, after)
            done = f"Added to {name}: {entry}"
        elif after is None:
            draft.remove(target, before, exact=True)
            done = f"Removed from {name}: {entry}"
        else:
            draft.replace(target, before, after, exact=True)
            done = f"{'Made your own' if before == after else 'Replaced'} in {name}: {entry}"
        if warnings := self.apply(draft, now):
            raise ConflictError(warnings[0], "Try again.")
        return done if draft.operations else f"Already in {name}: {entry}"

    def undo(self, change_id: int | None, now: datetime) -> MemoryChange:
        """Take back a change in the store; by default the latest that is still in effect."""
        with self._db.transaction():
            for memory_name in FILE_NAMES:
                self._save_hand_edits(memory_name, now)
            change = self._last_reversible() if change_id is None else self._reversible(change_id)
            # To undo an undo is to make the change afresh, so that it can be undone again.
            undoes = None if change.undoes else change.id
            stored = self._stored_entries(change.target)
            written = store.last_written(self._db, change.target, change.before or "")
            made = stored.apply(
                MemoryEdit(change.after, change.before), PERSON, written[1] if written else now
            )
            assert made is not None
            store.save_entries(self._db, change.target, stored.in_order())
            return store.record(self._db, change.target, made, PERSON, now, undoes)

    def distrust_files(self, now: datetime) -> None:
        """For a store that is older than the files: what they have gained since may be anybody's."""
        with self._db.transaction():
            for memory_name in FILE_NAMES:
                with suppress(InvalidError):
                    self._save_hand_edits(memory_name, now, UNKNOWN_AUTHOR)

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

    def _merge(self, memory_name: MemoryName, editor: Author = FILE_AUTHOR) -> _Merge:
        # Read in the opposite order to a writer's, so that without a lock its work is not misread.
        last = store.base(self._db, self._home_key(), memory_name)
        document = MemoryFile(files.read_memory_file(self.path(memory_name)))
        stored = self._stored_entries(memory_name)
        writer = partial(self._writer, memory_name, dict(stored.entries), editor)
        hand_edits, base = apply_hand_edits(last, document.entries, stored, writer)
        moved = list(base.items()) != list(last.items())
        return _Merge(document, hand_edits, stored, base, moved, plan_rewrite(base, stored))

    def _writer(
        self, memory_name: MemoryName, held: Mapping[str, MemoryEntry], editor: Author, edit: MemoryEdit
    ) -> tuple[Author, datetime | None]:
        """Whoever edits the file writes its new texts, but not a model's words that only turn up again.

        An editor tidies their spaces, and an old copy of the file brings back those that have gone since.
        """
        text, old = edit.after or "", held.get(edit.before or "")
        if old and old.text.split() == text.split():
            return old.author, old.written_at
        if (known := store.last_written(self._db, memory_name, text)) and known[0].kind == "agent":
            return known
        try:
            return editor, datetime.fromtimestamp(self.path(memory_name).stat().st_mtime, UTC)
        except OSError:
            return editor, None

    def _save_hand_edits(
        self, memory_name: MemoryName, now: datetime, editor: Author = FILE_AUTHOR
    ) -> _Merge:
        merge = self._merge(memory_name, editor)
        if merge.hand_edits:
            store.save_entries(self._db, memory_name, merge.stored.in_order())
        for edit in merge.hand_edits:
            store.record(self._db, memory_name, edit, editor, now)
        if merge.base_moved:
            store.save_base(self._db, self._home_key(), memory_name, merge.base)
        return merge

    def _all_entries(self) -> dict[MemoryName, list[MemoryEntry]]:
        return {memory_name: self.entries(memory_name) for memory_name in FILE_NAMES}

    def _limits(self) -> dict[MemoryName, int]:
        return {memory_name: self.limit(memory_name) for memory_name in FILE_NAMES}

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
        return change.is_in_effect(self._stored_entries(change.target).entries)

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
        if is_missing and store.base(db, home_key(home), memory_name):
            store.save_base(db, home_key(home), memory_name, {})
