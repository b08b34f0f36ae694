"""What imports have brought so far, and the foreign databases that they read."""

import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from veille.errors import InvalidError
from veille.store.database import Database
from veille.util.text import decode

MAX_ROWS = 100_000

_NOTES = (
    "SELECT CAST(job_id AS BLOB), CAST(key AS BLOB), CAST(value AS BLOB) FROM cron_notepad"
    " WHERE job_id IS NOT NULL AND key IS NOT NULL AND value IS NOT NULL LIMIT ?"
)
_SNAPSHOTS = (
    "SELECT CAST(guid AS BLOB), CAST(data AS BLOB), MAX(timestamp) FROM CacheEntry"
    " WHERE guid IS NOT NULL AND data IS NOT NULL GROUP BY guid LIMIT ?"
)


def has(db: Database, *thing: str) -> bool:
    return db.one("SELECT 1 FROM imported WHERE digest = ?", _digest(thing)) is not None


def add(db: Database, *thing: str) -> bool:
    """Note that a thing was brought. False if it had been before."""
    return db.execute("INSERT INTO imported VALUES (?) ON CONFLICT DO NOTHING", _digest(thing)) == 1


def hermes_notepads(files: Mapping[str, bytes]) -> dict[str, dict[str, str]]:
    """Each job's notes."""
    notepads: dict[str, dict[str, str]] = {}
    for job_id, key, value in _foreign_rows(files, "cron_notepad", _NOTES, "notes"):
        notepads.setdefault(decode(job_id), {})[decode(key)] = decode(value)
    return notepads


def urlwatch_snapshots(files: Mapping[str, bytes]) -> dict[str, str]:
    """Each job's latest text, by its guid."""
    rows = _foreign_rows(files, "CacheEntry", _SNAPSHOTS, "jobs")
    return {decode(guid): decode(data) for guid, data, _ in rows}


def _foreign_rows(files: Mapping[str, bytes], table: str, query: str, what: str) -> list[Any]:
    """Rows from the bytes of a database ("") and of its log ("-wal"), or none if it lacks the table.

    SQLite works on a copy: even a read-only connection makes files beside a database in WAL mode.
    """
    try:
        with tempfile.TemporaryDirectory() as folder:
            for ending, data in files.items():
                Path(folder, f"copy{ending}").write_bytes(data)
            with closing(sqlite3.connect(Path(folder, "copy"))) as copy:
                found = copy.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?", [table])
                rows = copy.execute(query, [MAX_ROWS + 1]).fetchall() if found.fetchone() else []
    except (sqlite3.Error, OSError) as error:
        raise InvalidError(f"It cannot be read: {error}") from error
    if len(rows) > MAX_ROWS:
        raise InvalidError(f"It is over the limit of {MAX_ROWS:,} {what}")
    return rows


def _digest(thing: tuple[str, ...]) -> str:
    return hashlib.sha256(json.dumps(thing).encode()).hexdigest()
