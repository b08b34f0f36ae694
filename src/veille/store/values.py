"""The `value_history` table: a row for each time that a followed value changed."""

import json
from collections.abc import Iterable

from veille.records.values import RecordedValue
from veille.store.database import Columns, Database

_COLUMNS = Columns(RecordedValue, "at, source, source_key, name, value", value=(json.dumps, json.loads))


def add(db: Database, job_id: str, recorded: Iterable[RecordedValue]) -> None:
    rows = [(job_id, *_COLUMNS.row(each)) for each in recorded]
    sql = f"INSERT INTO value_history (job_id, {_COLUMNS.names}) VALUES (?, {_COLUMNS.marks})"
    db.execute_many(sql, rows)


def latest(db: Database, job_id: str, name: str | None, limit: int) -> list[RecordedValue]:
    """Oldest first."""
    named, names = ("AND name = ?", [name]) if name else ("", [])
    sql = f"SELECT {_COLUMNS.names} FROM value_history WHERE job_id = ? {named} ORDER BY position DESC"
    return _COLUMNS.all(db, f"{sql} LIMIT ?", job_id, *names, limit)[::-1]
