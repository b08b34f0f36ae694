"""The `incidents` table."""

from veille.records.incidents import Incident
from veille.store.database import Database, Row, marks, moment, stamp

_FIXED = "id, job_id, kind, target, signature, first_seen_at"
_PROGRESS = ("state", "count", "error", "last_seen_at", "alerted_at", "resolved_at")
_COLUMNS = f"{_FIXED}, {', '.join(_PROGRESS)}"
_SELECT = f"SELECT {_COLUMNS} FROM incidents"


def save(db: Database, incident: Incident) -> None:
    values: Row = (incident.id, incident.job_id, incident.kind, incident.target, incident.signature)
    values += (stamp(incident.first_seen_at), incident.state, incident.count, incident.error)
    values += tuple(map(stamp, (incident.last_seen_at, incident.alerted_at, incident.resolved_at)))
    update = ", ".join(f"{name} = excluded.{name}" for name in _PROGRESS)
    sql = f"INSERT INTO incidents ({_COLUMNS}) VALUES ({marks(len(values))})"
    db.execute(f"{sql} ON CONFLICT (id) DO UPDATE SET {update}", *values)


def unresolved(db: Database, job_id: str) -> list[Incident]:
    """A job's open and acknowledged incidents, oldest first."""
    sql = f"{_SELECT} WHERE job_id = ? AND state IN ('open', 'acknowledged') ORDER BY first_seen_at"
    return [_incident(row) for row in db.all(sql, job_id)]


def in_states(db: Database, *states: str) -> list[Incident]:
    """The latest first."""
    sql = f"{_SELECT} WHERE state IN ({marks(len(states))}) ORDER BY last_seen_at DESC"
    return [_incident(row) for row in db.all(sql, *states)]


def matching(db: Database, prefix: str) -> list[Incident]:
    rows = db.all(f"{_SELECT} WHERE id >= ? AND id < ? ORDER BY id", prefix, f"{prefix}z")
    return [incident for incident in map(_incident, rows) if incident.id.startswith(prefix)]


def _incident(row: Row) -> Incident:
    incident_id, job_id, kind, target, signature, first, state, count, error, last, alerted, resolved = row
    return Incident(
        id=incident_id,
        job_id=job_id,
        kind=kind,
        target=target,
        signature=signature,
        first_seen_at=moment(first),
        state=state,
        count=count,
        error=error,
        last_seen_at=moment(last),
        alerted_at=moment(alerted),
        resolved_at=moment(resolved),
    )
