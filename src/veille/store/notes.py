"""The notepad of each job."""

from collections.abc import Mapping

from veille.store.database import Database


def read(db: Database, job_id: str) -> dict[str, str]:
    return dict(sorted(db.all("SELECT key, value FROM notes WHERE job_id = ?", job_id)))


def write(db: Database, job_id: str, changes: Mapping[str, str | None]) -> None:
    """Set each key, or delete it where its value is None."""
    for key, value in changes.items():
        db.execute("DELETE FROM notes WHERE job_id = ? AND key = ?", job_id, key)
        if value is not None:
            db.execute("INSERT INTO notes VALUES (?, ?, ?)", job_id, key, value)
