"""Memory's entries, its journal, and the base that each home's files are merged against."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime

from veille.records.memory import Author, MemoryChange, MemoryEdit, MemoryEntry, MemoryName
from veille.store.database import Columns, Database, Row, marks, moment, stamp

_AUTHOR = "author, job_id, run_id, origin"
_ENTRY = f"text, position, written_at, is_protected, {_AUTHOR}"
_CHANGE = f"changed_at, target, operation, text_before, text_after, {_AUTHOR}, undoes"
_JOURNAL = Columns(MemoryChange, f"id, time, target, operation, before, after, {_AUTHOR}, undoes")
_BIGINT_MAX = 2**63 - 1


def entries(db: Database, memory_name: MemoryName) -> list[MemoryEntry]:
    rows = db.all(f"SELECT {_ENTRY} FROM memory_entries WHERE target = ? ORDER BY position", memory_name)
    return [
        MemoryEntry(text, position, Author(*author), moment(written_at), bool(is_protected))
        for text, position, written_at, is_protected, *author in rows
    ]


def save_entries(db: Database, memory_name: MemoryName, wanted: Iterable[MemoryEntry]) -> None:
    """Make these the entries, and touch only the rows that differ. Call it in a transaction."""
    old, new = set(entries(db, memory_name)), set(wanted)
    db.execute_many(
        "DELETE FROM memory_entries WHERE target = ? AND position = ?",
        [(memory_name, entry.position) for entry in old - new],
    )
    db.execute_many(
        f"INSERT INTO memory_entries (target, {_ENTRY}) VALUES ({marks(9)})",
        [(memory_name, *_row(entry)) for entry in new - old],
    )


def base(db: Database, home: str, memory_name: MemoryName) -> dict[str, int]:
    stored = db.value("SELECT entries FROM memory_bases WHERE home = ? AND target = ?", home, memory_name)
    return dict(json.loads(stored or "{}"))


def save_base(db: Database, home: str, memory_name: MemoryName, positions: Mapping[str, int]) -> None:
    db.execute(
        "INSERT INTO memory_bases (home, target, entries) VALUES (?, ?, ?)"
        " ON CONFLICT (home, target) DO UPDATE SET entries = excluded.entries",
        home,
        memory_name,
        json.dumps(dict(positions)),
    )


def rename_home(db: Database, old: str, new: str) -> None:
    db.execute("UPDATE memory_bases SET home = ? WHERE home = ?", new, old)


def record(
    db: Database,
    memory_name: MemoryName,
    edit: MemoryEdit,
    author: Author,
    now: datetime,
    undoes: int | None = None,
) -> MemoryChange:
    values = (stamp(now), memory_name, edit.operation, edit.before, edit.after, *_signature(author), undoes)
    change_id = db.value(f"INSERT INTO memory_journal ({_CHANGE}) VALUES ({marks(10)}) RETURNING id", *values)
    return _JOURNAL.read((change_id, *values))


def journal(db: Database, limit: int) -> list[MemoryChange]:
    """The latest changes, newest first."""
    sql = f"SELECT id, {_CHANGE} FROM memory_journal ORDER BY id DESC LIMIT ?"
    return _JOURNAL.all(db, sql, min(limit, _BIGINT_MAX))


def change(db: Database, change_id: int) -> MemoryChange | None:
    if not 0 < change_id <= _BIGINT_MAX:
        return None
    return _JOURNAL.one(db, f"SELECT id, {_CHANGE} FROM memory_journal WHERE id = ?", change_id)


def last_standing(db: Database, below: int = _BIGINT_MAX) -> MemoryChange | None:
    """The latest change that is not an undo and has not been undone."""
    sql = (
        f"SELECT id, {_CHANGE} FROM memory_journal AS made WHERE id < ? AND undoes IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM memory_journal AS later WHERE later.undoes = made.id)"
        " ORDER BY id DESC LIMIT 1"
    )
    return _JOURNAL.one(db, sql, below)


def last_written(db: Database, memory_name: MemoryName, text: str) -> tuple[Author, datetime] | None:
    """Who last wrote this very text, other than by editing a file, and when."""
    sql = (
        f"SELECT changed_at, {_AUTHOR} FROM memory_journal"
        " WHERE target = ? AND text_after = ? AND author <> 'file' ORDER BY id DESC LIMIT 1"
    )
    row = db.one(sql, memory_name, text)
    return (Author(*row[1:]), moment(row[0])) if row else None


def _row(entry: MemoryEntry) -> Row:
    written = stamp(entry.written_at), int(entry.is_protected)
    return entry.text, entry.position, *written, *_signature(entry.author)


def _signature(author: Author) -> Row:
    return author.kind, author.job_id, author.run_id, author.origin
