"""The `trash` table. A removed job's rows stay where they are, and a query over many jobs leaves them out."""

import json
from datetime import datetime

from veille.records.trash import Trashed
from veille.store import ledger_members
from veille.store.database import Columns, Database, stamp

# Follows a column that holds a job's id.
NOT_REMOVED = "NOT IN (SELECT id FROM trash)"

_TRASHED = Columns(
    Trashed, "id, kind, name, job_id, removed_at, source_key, details", details=(json.dumps, json.loads)
)
_SELECT = f"SELECT {_TRASHED.names} FROM trash"
_LATEST_FIRST = "ORDER BY removed_at DESC, name, id"


def add(db: Database, item: Trashed) -> None:
    db.execute(f"INSERT INTO trash ({_TRASHED.names}) VALUES ({_TRASHED.marks})", *_TRASHED.row(item))
    if item.kind == "job":  # its name outlives it, for its spending and for the jobs that read it
        sql = "INSERT INTO removed_jobs (id, name) VALUES (?, ?)"
        db.execute(f"{sql} ON CONFLICT (id) DO UPDATE SET name = excluded.name", item.id, item.name)


def every(db: Database) -> list[Trashed]:
    return _TRASHED.all(db, f"{_SELECT} {_LATEST_FIRST}")


def get(db: Database, item_id: str) -> Trashed | None:
    return _TRASHED.one(db, f"{_SELECT} WHERE id = ?", item_id)


def job_called(db: Database, ref: str) -> Trashed | None:
    """The last job to be removed that has this id or name."""
    called = "SELECT id FROM jobs WHERE id = ? OR name_key = ?"
    return _TRASHED.one(db, f"{_SELECT} WHERE id IN ({called}) {_LATEST_FIRST}", ref.lower(), ref.casefold())


def sources_of(db: Database, job_id: str) -> list[Trashed]:
    return _TRASHED.all(db, f"{_SELECT} WHERE job_id = ? AND kind = 'source' {_LATEST_FIRST}", job_id)


def oldest_before(db: Database, time: datetime) -> Trashed | None:
    return _TRASHED.one(db, f"{_SELECT} WHERE removed_at < ? ORDER BY removed_at LIMIT 1", stamp(time))


def take_out(db: Database, item: Trashed) -> None:
    """End its time in the trash, and delete nothing of it."""
    db.execute("DELETE FROM trash WHERE id = ?", item.id)
    db.execute("DELETE FROM removed_jobs WHERE id = ?", item.id)


def delete_for_good(db: Database, item: Trashed) -> None:
    if item.kind == "job":
        ledger_members.move(db, item.id, None)
        db.execute("DELETE FROM jobs WHERE id = ?", item.id)
        db.execute("DELETE FROM proposals WHERE job_id = ? AND follow_up_id IS NULL", item.id)
    else:
        db.execute("DELETE FROM sources WHERE job_id = ? AND key = ?", item.job_id, item.source_key)
        db.execute("DELETE FROM trash WHERE id = ?", item.id)


def move_snapshot(db: Database, item: Trashed, key: str) -> None:
    """Keep a removed source's snapshot, state and values under another key."""
    job_id, old = item.job_id, item.source_key
    if old == key:
        return
    db.execute("UPDATE trash SET source_key = ? WHERE id = ?", key, item.id)
    db.execute(
        "UPDATE value_history SET source_key = ? WHERE job_id = ? AND source_key = ?", key, job_id, old
    )
    # The content's foreign key must hold at each step, so it rests on a spare row while its own is renamed.
    move = "SET key = ? WHERE job_id = ? AND key = ?"
    db.execute("DELETE FROM sources WHERE job_id = ? AND key = ?", job_id, key)
    db.execute("INSERT INTO sources (job_id, key) VALUES (?, '')", job_id)
    db.execute(f"UPDATE source_contents {move}", "", job_id, old)
    db.execute(f"UPDATE sources {move}", key, job_id, old)
    db.execute(f"UPDATE source_contents {move}", key, job_id, "")
    db.execute("DELETE FROM sources WHERE job_id = ? AND key = ''", job_id)
