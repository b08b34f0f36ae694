"""Counts that the database makes itself, so that no job is loaded for them."""

from veille.records.tallies import Tallies
from veille.store import usage
from veille.store.database import Database, moment


def read(db: Database) -> Tallies:
    statuses = "SELECT last_status, COUNT(*) FROM jobs WHERE last_status IS NOT NULL GROUP BY last_status"
    latest: int | None = db.value("SELECT MAX(last_run_at) FROM jobs")
    return Tallies(
        last_statuses=dict(db.all(statuses)),
        incidents=dict(db.all("SELECT state, COUNT(*) FROM incidents GROUP BY state")),
        last_run_at=moment(latest),
        usage=usage.total(db, "", None),
    )
