"""The `hosts` table: when each host may next be asked, whichever job or process asks."""

from datetime import timedelta

from veille.net.rests import Rest
from veille.store.database import Columns, Database, stamp

_REST = Columns(Rest, "not_before, refusals, refused_at, served_at")
_KEPT = timedelta(days=1)


def get(db: Database, host: str) -> Rest | None:
    return _REST.one(db, f"SELECT {_REST.names} FROM hosts WHERE host = ?", host)


def save(db: Database, host: str, rest: Rest) -> None:
    """Rests that are long over go at the same time."""
    long_ago = min(filter(None, (rest.refused_at, rest.not_before))) - _KEPT
    db.execute("DELETE FROM hosts WHERE host = ? OR not_before < ?", host, stamp(long_ago))
    db.execute(f"INSERT INTO hosts (host, {_REST.names}) VALUES (?, {_REST.marks})", host, *_REST.row(rest))
