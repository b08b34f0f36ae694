"""The sift stage: join the ledger's decisions to the store."""

from datetime import datetime

from veille.recall.ledger import sieve
from veille.recall.ledger.sieve import Sifted
from veille.recall.ledger.view import MAX_ITEMS, compact
from veille.store import ledger
from veille.store.database import Database

__all__ = ["Sifted", "record", "remember", "sift", "view"]


def sift(db: Database, job_id: str, report: str, now: datetime) -> Sifted:
    """The report without what the job has already reported. Writes nothing."""
    return sieve.sift(report, ledger.Shelf(db, job_id), now)


def record(db: Database, job_id: str, run_id: str, sifted: Sifted, now: datetime) -> None:
    """Enter what was sent. Call it in the run's commit, also when nothing was left to send."""
    ledger.apply(db, job_id, run_id, sifted.changes, now)


def remember(db: Database, job_id: str, report: str, when: datetime) -> None:
    """Enter a report that was sent unsifted. Give several in the order in which they were sent."""
    with db.transaction():
        ledger.apply(db, job_id, None, sieve.enter(report, ledger.Shelf(db, job_id)), when)


def view(db: Database, job_id: str, before: datetime | None = None) -> str:
    """The latest items first reported before `before`, newest first, in a bounded space."""
    return compact(item.text for item in ledger.reported(db, job_id, MAX_ITEMS, before))
