"""The `follow_ups` table: stored conversations about a run. They go when the run does."""

import json
from dataclasses import replace

from veille.records.chat import FollowUp
from veille.store import proposals, search
from veille.store.database import Codec, Columns, Database

_TEXTS: Codec = (json.dumps, lambda stored: tuple(json.loads(stored)))
_FOLLOW_UP = Columns(
    FollowUp,
    "id, run_id, place, asked_at, message, reply, error, notes, waiting",
    notes=_TEXTS,
    waiting=(int, bool),
)


def add(db: Database, follow_up: FollowUp) -> None:
    """An answer takes the place of its waiting question."""
    sql = f"INSERT INTO follow_ups ({_FOLLOW_UP.names}) VALUES ({_FOLLOW_UP.marks})"
    answer = ", ".join(f"{name} = excluded.{name}" for name in ("reply", "error", "notes", "waiting"))
    db.execute(f"{sql} ON CONFLICT (id) DO UPDATE SET {answer}", *_FOLLOW_UP.row(follow_up))
    proposals.add(db, follow_up.proposals)
    search.add_follow_up(db, follow_up.id)


def delete(db: Database, follow_up_id: str) -> None:
    db.execute("DELETE FROM follow_ups WHERE id = ?", follow_up_id)


def of_run(db: Database, run_id: str, place: str) -> list[FollowUp]:
    """One conversation, oldest first."""
    sql = f"SELECT {_FOLLOW_UP.names} FROM follow_ups WHERE run_id = ? AND place = ? ORDER BY position"
    found = _FOLLOW_UP.all(db, sql, run_id, place)
    return [replace(each, proposals=tuple(proposals.of_follow_up(db, each.id))) for each in found]
