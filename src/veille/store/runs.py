"""The `runs` table, and the transcript of each run."""

import json
from datetime import datetime
from typing import Any

from veille.records import Run, Suppressed, ToolCall, Transcript, to_json
from veille.store.database import Database, Row, marks, moment, stamp

_CLAIM = "id, job_id, scheduled_at, attempt, started_at, owner"
_RESULT = (
    "status, finished_at, report, error, warnings, model, model_calls, input_tokens, output_tokens, cost_usd"
    ", suppressed"
)
_SELECT = f"SELECT {_CLAIM}, {_RESULT} FROM runs"


def claim(db: Database, run: Run) -> bool:
    """Insert a run, unless its slot was taken or its job is running."""
    values: Row = (run.id, run.job_id, stamp(run.scheduled_at), run.attempt, stamp(run.started_at), run.owner)
    values += _result(run)
    sql = f"INSERT INTO runs ({_CLAIM}, {_RESULT}) VALUES ({marks(len(values))}) ON CONFLICT DO NOTHING"
    return db.execute(sql, *values) == 1


def finish(db: Database, run: Run) -> bool:
    """Write a run's result, unless its owner has lost the claim."""
    values = _result(run)
    sql = f"UPDATE runs SET ({_RESULT}) = ({marks(len(values))})"
    return (
        db.execute(f"{sql} WHERE id = ? AND owner = ? AND status = 'running'", *values, run.id, run.owner)
        == 1
    )


def set_warnings(db: Database, run: Run) -> None:
    db.execute("UPDATE runs SET warnings = ? WHERE id = ?", json.dumps(run.warnings), run.id)


def get(db: Database, run_id: str) -> Run | None:
    row = db.one(f"{_SELECT} WHERE id = ?", run_id)
    return _run(row) if row else None


def matching(db: Database, prefix: str, limit: int) -> list[Run]:
    rows = db.all(f"{_SELECT} WHERE id >= ? AND id < ? ORDER BY id LIMIT ?", prefix, f"{prefix}z", limit)
    return [run for run in map(_run, rows) if run.id.startswith(prefix)]


def latest(db: Database, job_id: str | None, limit: int) -> list[Run]:
    where, values = ("WHERE job_id = ?", (job_id,)) if job_id else ("", ())
    return [
        _run(row) for row in db.all(f"{_SELECT} {where} ORDER BY started_at DESC LIMIT ?", *values, limit)
    ]


def reported(db: Database, job_id: str, limit: int) -> list[Run]:
    """A job's latest runs that have a report, newest first."""
    sql = f"{_SELECT} WHERE job_id = ? AND status = 'reported' ORDER BY started_at DESC LIMIT ?"
    return [_run(row) for row in db.all(sql, job_id, limit)]


def inbox(db: Database, job_id: str | None, limit: int, before: Run | None) -> list[Run]:
    """The runs that have a report, newest first, from just after `before`."""
    where = ["status = 'reported'"]
    values: Row = ()
    if job_id:
        where.append("job_id = ?")
        values += (job_id,)
    if before:
        where.append("(started_at, id) < (?, ?)")
        values += (stamp(before.started_at), before.id)
    sql = f"{_SELECT} WHERE {' AND '.join(where)} ORDER BY started_at DESC, id DESC LIMIT ?"
    return [_run(row) for row in db.all(sql, *values, limit)]


def last_answered(db: Database, job_id: str) -> datetime | None:
    """When the job's last run began in which a model saw its prompt through."""
    sql = "SELECT MAX(started_at) FROM runs WHERE job_id = ? AND status IN ('reported', 'silent')"
    stored: int | None = db.value(f"{sql} AND model_calls > 0", job_id)
    return moment(stored)


def running(db: Database) -> dict[str, str]:
    """The owner of each run in progress, by run id."""
    return dict(db.all("SELECT id, owner FROM runs WHERE status = 'running'"))


def save_transcript(db: Database, run_id: str, transcript: Transcript) -> None:
    db.execute("INSERT INTO transcripts VALUES (?, ?)", run_id, json.dumps(to_json(transcript)))


def transcript(db: Database, run_id: str) -> Transcript:
    body = json.loads(db.value("SELECT body FROM transcripts WHERE run_id = ?", run_id) or "{}")
    return Transcript(**body | {"tool_calls": tuple(ToolCall(**call) for call in body.get("tool_calls", ()))})


def _result(run: Run) -> Row:
    return (
        run.status,
        stamp(run.finished_at),
        run.report,
        run.error,
        json.dumps(run.warnings) if run.warnings else None,
        run.model,
        run.model_calls,
        run.input_tokens,
        run.output_tokens,
        run.cost_usd,
        json.dumps(to_json(run.suppressed)) if run.suppressed else None,
    )


def _run(row: Row) -> Run:
    run_id, job_id, scheduled, attempt, started, owner, *result = row
    status, finished, report, error, warnings, model, calls, tokens_in, tokens_out, cost, dropped = result
    return Run(
        id=run_id,
        job_id=job_id,
        scheduled_at=moment(scheduled),
        attempt=attempt,
        started_at=moment(started),
        owner=owner,
        status=status,
        finished_at=moment(finished),
        report=report,
        error=error,
        warnings=tuple(json.loads(warnings)) if warnings else (),
        model=model,
        model_calls=calls,
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        cost_usd=cost,
        suppressed=tuple(map(_suppressed, json.loads(dropped))) if dropped else (),
    )


def _suppressed(stored: dict[str, Any]) -> Suppressed:
    stored["first_reported_at"] = datetime.fromisoformat(stored["first_reported_at"])
    return Suppressed(**stored)
