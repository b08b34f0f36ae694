"""What imports have brought so far, and the one foreign database that they read."""

import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from veille.errors import InvalidError
from veille.store.database import Database
from veille.text import decode

MAX_NOTES = 100_000

_NOTES = (
    "SELECT CAST(job_id AS BLOB), CAST(key AS BLOB), CAST(value AS BLOB) FROM cron_notepad"
    " WHERE job_id IS NOT NULL AND key IS NOT NULL AND value IS NOT NULL LIMIT ?"
)


def has(db: Database, *thing: str) -> bool:
    return db.one("SELECT 1 FROM imported WHERE digest = ?", _digest(thing)) is not None


def add(db: Database, *thing: str) -> bool:
    """Note that a thing was brought. False if it had been before."""
    return db.execute("INSERT INTO imported VALUES (?) ON CONFLICT DO NOTHING", _digest(thing)) == 1


def hermes_notepads(files: Mapping[str, bytes]) -> dict[str, dict[str, str]]:
    """Each job's notes, from the bytes of a database ("") and of its log ("-wal").

    SQLite works on a copy: even a read-only connection makes files beside a database in WAL mode.
    """
    notepads: dict[str, dict[str, str]] = {}
    try:
        with tempfile.TemporaryDirectory() as folder:
            for ending, data in files.items():
                Path(folder, f"copy{ending}").write_bytes(data)
            with closing(sqlite3.connect(Path(folder, "copy"))) as copy:
                table = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = 'cron_notepad'"
                rows = (
                    copy.execute(_NOTES, [MAX_NOTES + 1]).fetchall() if copy.execute(table).fetchone() else []
                )
    except (sqlite3.Error, OSError) as error:
        raise InvalidError(f"It cannot be read: {error}") from error
    if len(rows) > MAX_NOTES:
        raise InvalidError(f"It is over the limit of {MAX_NOTES:,} notes")
    for job_id, key, value in rows:
        notepads.setdefault(decode(job_id), {})[decode(key)] = decode(value)
    return notepads


def _digest(thing: tuple[str, ...]) -> str:
    return hashlib.sha256(json.dumps(thing).encode()).hexdigest()
