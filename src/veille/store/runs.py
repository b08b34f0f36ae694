"""The `runs` table, and the transcript of each run."""

import json
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from veille.records import Job, Run, Suppressed, ToolCall, Transcript, to_json
from veille.records.runs import Tally
from veille.store.database import Codec, Columns, Database, marks, moment, stamp
from veille.store.trash import NOT_REMOVED


def _write_list(items: tuple[object, ...]) -> str | None:
    return json.dumps(to_json(items)) if items else None


def _read_suppressed(stored: str | None) -> tuple[Suppressed, ...]:
    return tuple(
        Suppressed(**each | {"first_reported_at": datetime.fromisoformat(each["first_reported_at"])})
        for each in json.loads(stored or "[]")
    )


_CODECS: dict[str, Codec] = {
    "is_outside": (int, bool),
    "warnings": (_write_list, lambda stored: tuple(json.loads(stored)) if stored else ()),
    "suppressed": (_write_list, _read_suppressed),
    "tally": (
        lambda tally: json.dumps(vars(tally)) if tally != Tally() else None,
        lambda stored: Tally(**json.loads(stored or "{}")),
    ),
}
_RESULT = Columns(
    Run,
    "status, finished_at, report, error, warnings, model, model_calls, input_tokens, output_tokens, cost_usd"
    ", suppressed, stage, is_outside, tally, refused, batch_size, first_snapshots",
    **_CODECS,
)
_CLAIM = "id, job_id, scheduled_at, triggered_by, urgent, attempt, retries, started_at, owner"
_RUN = Columns(Run, f"{_CLAIM}, {_RESULT.names}", urgent=(int, bool), **_CODECS)
_SELECT = f"SELECT {_RUN.names} FROM (SELECT * FROM runs WHERE job_id {NOT_REMOVED}) AS runs"


def claim(db: Database, run: Run) -> bool:
    """Insert a run, unless its slot was taken or its job is running."""
    sql = f"INSERT INTO runs ({_RUN.names}) VALUES ({_RUN.marks}) ON CONFLICT DO NOTHING"
    return db.execute(sql, *_RUN.row(run)) == 1


def finish(db: Database, run: Run) -> bool:
    """Write a run's result, unless its owner has lost the claim."""
    sql = f"UPDATE runs SET ({_RESULT.names}) = ({_RESULT.marks})"
    where = "id = ? AND owner = ? AND status = 'running'"
    return db.execute(f"{sql} WHERE {where}", *_RESULT.row(run), run.id, run.owner) == 1


def set_report(db: Database, run: Run) -> None:
    db.execute("UPDATE runs SET status = ?, report = ? WHERE id = ?", run.status, run.report, run.id)


def set_warnings(db: Database, run: Run) -> None:
    db.execute("UPDATE runs SET warnings = ? WHERE id = ?", json.dumps(run.warnings), run.id)


def get(db: Database, run_id: str) -> Run | None:
    return _RUN.one(db, f"{_SELECT} WHERE id = ?", run_id)


def matching(db: Database, prefix: str, limit: int) -> list[Run]:
    found = _RUN.all(
        db, f"{_SELECT} WHERE id >= ? AND id < ? ORDER BY id LIMIT ?", prefix, f"{prefix}z", limit
    )
    return [run for run in found if run.id.startswith(prefix)]


def latest(db: Database, job_id: str | None, limit: int) -> list[Run]:
    where, values = ("WHERE job_id = ?", (job_id,)) if job_id else ("", ())
    return _RUN.all(db, f"{_SELECT} {where} ORDER BY started_at DESC LIMIT ?", *values, limit)


def latest_not_urgent(db: Database, job_id: str, limit: int) -> list[Run]:
    sql = f"{_SELECT} WHERE job_id = ? AND urgent = 0 ORDER BY started_at DESC LIMIT ?"
    return _RUN.all(db, sql, job_id, limit)


def reported(db: Database, job_id: str, limit: int) -> list[Run]:
    """A job's latest runs that have a report, newest first."""
    sql = f"{_SELECT} WHERE job_id = ? AND status = 'reported' ORDER BY started_at DESC LIMIT ?"
    return _RUN.all(db, sql, job_id, limit)


def of_day(db: Database, job: Job, moment: datetime) -> list[Run]:
    """Those that began on that day of the job's time zone."""
    zone = ZoneInfo(job.spec.timezone)
    midnight = datetime.combine(moment.astimezone(zone).date(), time(), zone)
    sql = f"{_SELECT} WHERE job_id = ? AND started_at >= ? AND started_at < ?"
    return _RUN.all(db, sql, job.id, stamp(midnight), stamp(midnight + timedelta(days=1)))


def has_outside_report(db: Database, job_id: str) -> bool:
    sql = "SELECT 1 FROM runs WHERE job_id = ? AND status = 'reported' AND is_outside = 1 LIMIT 1"
    return db.one(sql, job_id) is not None


def by_ids(db: Database, run_ids: Sequence[str]) -> list[Run]:
    return _RUN.all(db, f"{_SELECT} WHERE id IN ({marks(len(run_ids))})", *run_ids)


def last_answered(db: Database, job_id: str) -> datetime | None:
    """When the job's last run began in which a model saw its prompt through."""
    sql = "SELECT MAX(started_at) FROM runs WHERE job_id = ? AND status IN ('reported', 'silent')"
    stored: int | None = db.value(f"{sql} AND model_calls > 0 AND urgent = 0", job_id)
    return moment(stored)


def last_told(db: Database, job_id: str) -> datetime | None:
    """When the job's last run began that left nothing untold."""
    sql = "SELECT started_at FROM runs WHERE job_id = ? AND status IN ('reported', 'silent', 'unchanged')"
    stored: int | None = db.value(f"{sql} AND urgent = 0 ORDER BY started_at DESC LIMIT 1", job_id)
    return moment(stored)


def running(db: Database) -> dict[str, str]:
    """The owner of each run in progress, by run id."""
    return dict(db.all("SELECT id, owner FROM runs WHERE status = 'running'"))


def note_alive(db: Database, owner: str, now: datetime) -> None:
    db.execute("UPDATE runs SET alive_at = ? WHERE owner = ? AND status = 'running'", stamp(now), owner)


def silent_since(db: Database, then: datetime) -> list[Run]:
    """The runs in progress whose owner has given no sign of life since then."""
    where = "status = 'running' AND COALESCE(alive_at, started_at) < ?"
    return _RUN.all(db, f"{_SELECT} WHERE {where}", stamp(then))


def running_of(db: Database, job_id: str) -> Run | None:
    return _RUN.one(db, f"{_SELECT} WHERE job_id = ? AND status = 'running'", job_id)


def save_transcript(db: Database, run_id: str, transcript: Transcript) -> None:
    db.execute("INSERT INTO transcripts VALUES (?, ?)", run_id, json.dumps(to_json(transcript)))


def transcript(db: Database, run_id: str) -> Transcript:
    body = json.loads(db.value("SELECT body FROM transcripts WHERE run_id = ?", run_id) or "{}")
    return Transcript(**body | {"tool_calls": tuple(ToolCall(**call) for call in body.get("tool_calls", ()))})
