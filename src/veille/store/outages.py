"""The `outages` table: which targets were told that a host or a model is down."""

from collections.abc import Iterable
from datetime import timedelta

from veille.records.incidents import Outage
from veille.store.database import Columns, Database, stamp

_OUTAGE = Columns(
    Outage,
    "name, target, incident_id, told_at, is_down, is_shared, end_told_at",
    is_down=(int, bool),
    is_shared=(int, bool),
)
_KEPT = timedelta(days=90)


def get(db: Database, name: str, target: str) -> Outage | None:
    return _OUTAGE.one(db, f"SELECT {_OUTAGE.names} FROM outages WHERE name = ? AND target = ?", name, target)


def save(db: Database, outage: Outage) -> None:
    """Those of long ago go at the same time."""
    sql = "DELETE FROM outages WHERE (name = ? AND target = ?) OR told_at < ?"
    db.execute(sql, outage.name, outage.target, stamp(outage.told_at - _KEPT))
    db.execute(f"INSERT INTO outages ({_OUTAGE.names}) VALUES ({_OUTAGE.marks})", *_OUTAGE.row(outage))


def that_are_down(db: Database, name: str) -> list[Outage]:
    return _OUTAGE.all(db, f"SELECT {_OUTAGE.names} FROM outages WHERE name = ? AND is_down = 1", name)


def names_that_are_down(db: Database) -> set[str]:
    return {name for (name,) in db.all("SELECT name FROM outages WHERE is_down = 1")}


def set_up(db: Database, names: Iterable[str]) -> None:
    db.execute_many("UPDATE outages SET is_down = 0 WHERE name = ?", [(name,) for name in names])
