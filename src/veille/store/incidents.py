"""The `incidents` table. Those of a job in the trash are not found."""

from veille.records.incidents import Incident
from veille.store.database import Columns, Database, marks
from veille.store.trash import NOT_REMOVED

_PROGRESS = (
    "state",
    "count",
    "error",
    "stage",
    "last_seen_at",
    "alerted_at",
    "resolved_at",
    "room_needed",
    "outage",
    "is_covered",
    "run_id",
)
_INCIDENT = Columns(
    Incident,
    f"id, job_id, kind, target, signature, first_seen_at, {', '.join(_PROGRESS)}",
    is_covered=(int, bool),
)
_KEPT = _INCIDENT.names.replace("run_id", "(SELECT id FROM runs WHERE runs.id = incidents.run_id) AS run_id")
_SELECT = f"SELECT {_KEPT} FROM (SELECT * FROM incidents WHERE job_id {NOT_REMOVED}) AS incidents"


def save(db: Database, incident: Incident) -> None:
    update = ", ".join(f"{name} = excluded.{name}" for name in _PROGRESS)
    sql = f"INSERT INTO incidents ({_INCIDENT.names}) VALUES ({_INCIDENT.marks})"
    db.execute(f"{sql} ON CONFLICT (id) DO UPDATE SET {update}", *_INCIDENT.row(incident))


def unresolved(db: Database, job_id: str) -> list[Incident]:
    """A job's open and acknowledged incidents, oldest first."""
    sql = f"{_SELECT} WHERE job_id = ? AND state IN ('open', 'acknowledged') ORDER BY first_seen_at"
    return _INCIDENT.all(db, sql, job_id)


def unresolved_of_kind(db: Database, kind: str) -> list[Incident]:
    """The open and acknowledged incidents of any job, oldest first."""
    sql = f"{_SELECT} WHERE kind = ? AND state IN ('open', 'acknowledged') ORDER BY first_seen_at"
    return _INCIDENT.all(db, sql, kind)


def in_states(db: Database, *states: str) -> list[Incident]:
    """The latest first."""
    sql = f"{_SELECT} WHERE state IN ({marks(len(states))}) ORDER BY last_seen_at DESC"
    return _INCIDENT.all(db, sql, *states)


def matching(db: Database, prefix: str) -> list[Incident]:
    found = _INCIDENT.all(db, f"{_SELECT} WHERE id >= ? AND id < ? ORDER BY id", prefix, f"{prefix}z")
    return [incident for incident in found if incident.id.startswith(prefix)]
