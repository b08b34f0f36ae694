"""What each monitor last saw."""

from veille.records import Snapshot
from veille.store.database import Columns, Database

_SNAPSHOT = Columns(Snapshot, "source, digest, etag, last_modified")


def get(db: Database, job_id: str) -> Snapshot | None:
    """The snapshot without its content, which most checks never need."""
    return _SNAPSHOT.one(db, f"SELECT {_SNAPSHOT.names} FROM snapshots WHERE job_id = ?", job_id)


def content(db: Database, job_id: str) -> bytes:
    return bytes(db.value("SELECT content FROM snapshot_contents WHERE job_id = ?", job_id) or b"")


def save(db: Database, job_id: str, snapshot: Snapshot) -> None:
    """Write a snapshot. One without content keeps the content that is stored."""
    db.execute(
        f"INSERT INTO snapshots (job_id, {_SNAPSHOT.names}) VALUES (?, {_SNAPSHOT.marks})"
        " ON CONFLICT (job_id) DO UPDATE SET source = excluded.source, digest = excluded.digest,"
        " etag = excluded.etag, last_modified = excluded.last_modified",
        *(job_id, *_SNAPSHOT.row(snapshot)),
    )
    if snapshot.content:
        db.execute(
            "INSERT INTO snapshot_contents VALUES (?, ?)"
            " ON CONFLICT (job_id) DO UPDATE SET content = excluded.content",
            *(job_id, snapshot.content),
        )
