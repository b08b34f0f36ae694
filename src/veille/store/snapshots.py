"""What each monitor last saw."""

from veille.records import Snapshot
from veille.store.database import Database


def get(db: Database, job_id: str) -> Snapshot | None:
    """The snapshot without its content, which most checks never need."""
    row = db.one("SELECT source, digest, etag, last_modified FROM snapshots WHERE job_id = ?", job_id)
    return Snapshot(source=row[0], digest=row[1], etag=row[2], last_modified=row[3]) if row else None


def content(db: Database, job_id: str) -> bytes:
    return bytes(db.value("SELECT content FROM snapshot_contents WHERE job_id = ?", job_id) or b"")


def save(db: Database, job_id: str, snapshot: Snapshot) -> None:
    """Write a snapshot. One without content keeps the content that is stored."""
    db.execute(
        "INSERT INTO snapshots (job_id, source, digest, etag, last_modified) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (job_id) DO UPDATE SET source = excluded.source, digest = excluded.digest,"
        " etag = excluded.etag, last_modified = excluded.last_modified",
        *(job_id, snapshot.source, snapshot.digest, snapshot.etag, snapshot.last_modified),
    )
    if snapshot.content:
        db.execute(
            "INSERT INTO snapshot_contents VALUES (?, ?)"
            " ON CONFLICT (job_id) DO UPDATE SET content = excluded.content",
            *(job_id, snapshot.content),
        )
