"""The `feedback` table, and the `sent_repeats` that the reader asked for."""

from datetime import datetime

from veille.records.archive import Feedback, FeedbackKind
from veille.store.database import Columns, Database, stamp

_FEEDBACK = Columns(Feedback, "id, job_id, kind, text, created_at")


def of_job(db: Database, job_id: str) -> list[Feedback]:
    """Oldest first."""
    return _FEEDBACK.all(db, f"SELECT {_FEEDBACK.names} FROM feedback WHERE job_id = ? ORDER BY id", job_id)


def add(db: Database, job_id: str, kind: FeedbackKind, text: str, now: datetime) -> Feedback:
    sql = "INSERT INTO feedback (job_id, kind, text, created_at) VALUES (?, ?, ?, ?)"
    return _FEEDBACK.all(db, f"{sql} RETURNING {_FEEDBACK.names}", job_id, kind, text, stamp(now))[0]


def delete(db: Database, feedback_id: int) -> None:
    db.execute("DELETE FROM feedback WHERE id = ?", feedback_id)


def note_sent_repeat(db: Database, run_id: str, number: int) -> bool:
    """False if it was sent before."""
    return db.execute("INSERT INTO sent_repeats VALUES (?, ?) ON CONFLICT DO NOTHING", run_id, number) == 1


def sent_repeats(db: Database, run_id: str) -> set[int]:
    return {number for (number,) in db.all("SELECT number FROM sent_repeats WHERE run_id = ?", run_id)}
