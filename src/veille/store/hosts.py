"""The `hosts` table: when each host may next be asked, whichever job or process asks."""

from datetime import datetime

from veille.store.database import Database, moment, stamp


def not_before(db: Database, host: str) -> datetime | None:
    at: int | None = db.value("SELECT not_before FROM hosts WHERE host = ?", host)
    return moment(at)


def put_off(db: Database, host: str, until: datetime) -> None:
    sql = "INSERT INTO hosts VALUES (?, ?) ON CONFLICT (host) DO UPDATE SET not_before = excluded.not_before"
    db.execute(sql, host, stamp(until))
