"""The notepad of each job."""

from collections.abc import Mapping

from veille.records.memory import Origin
from veille.store.database import Database


def read(db: Database, job_id: str) -> dict[str, str]:
    return dict(sorted(db.all("SELECT key, value FROM notes WHERE job_id = ?", job_id)))


def origins(db: Database, job_id: str) -> dict[str, Origin]:
    return dict(db.all("SELECT key, origin FROM notes WHERE job_id = ?", job_id))


def write(
    db: Database, job_id: str, changes: Mapping[str, str | None], origins: Mapping[str, Origin] | None = None
) -> None:
    """Set each key, or delete it where its value is None. A note of unknown origin is outside text."""
    for key, value in changes.items():
        db.execute("DELETE FROM notes WHERE job_id = ? AND key = ?", job_id, key)
        if value is not None:
            origin = (origins or {}).get(key, "outside")
            db.execute("INSERT INTO notes VALUES (?, ?, ?, ?)", job_id, key, value, origin)
