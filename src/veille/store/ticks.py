"""When any home last ran `tick` on a shared store."""

from datetime import datetime

from veille.store.database import Database, moment, stamp


def note(db: Database, now: datetime) -> None:
    db.execute("UPDATE housekeeping SET ticked_at = ?", stamp(now))


def last(db: Database) -> datetime | None:
    stored: int | None = db.value("SELECT ticked_at FROM housekeeping")
    return moment(stored)
