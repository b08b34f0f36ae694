"""What workers need from the store to fill their queue. The queue's own tables belong to Procrastinate."""

from datetime import datetime

from veille.store.database import Database, stamp


def due_job_ids(db: Database, now: datetime, limit: int) -> list[str]:
    """Up to `limit` jobs that are due and not running, longest overdue first."""
    idle = "NOT EXISTS (SELECT 1 FROM runs WHERE job_id = jobs.id AND status = 'running')"
    sql = f"SELECT id FROM jobs WHERE next_run_at <= ? AND {idle} ORDER BY next_run_at, id LIMIT ?"
    return [row[0] for row in db.all(sql, stamp(now), limit)]
