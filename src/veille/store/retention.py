"""Delete history that has had its time, a small batch at once, and always through an index.

Each `prune_` function is called inside a transaction, and deletes about `limit` rows at most.
"""

from dataclasses import dataclass
from datetime import datetime

from veille.store import runs
from veille.store.database import Database, moment, stamp
from veille.store.trash import NOT_REMOVED

# Spelled as in the partial indexes, or those would not be used.
_REPORTED = "status = 'reported'"
_UNREPORTED = "status <> 'reported'"
_GIVEN_UP = "state <> 'sent' AND state = 'failed' AND next_attempt_at IS NULL"

# The journal has the only copy of a text that a model removed or replaced, unless that was undone.
_ONLY_COPY = (
    "author = 'agent' AND text_before IS NOT NULL"
    " AND NOT EXISTS (SELECT 1 FROM memory_journal AS later WHERE later.undoes = memory_journal.id)"
)
_UNSENT = "SELECT 1 FROM outbox WHERE outbox.run_id = runs.id AND outbox.state NOT IN ('sent', 'dropped')"
_STARRED = "SELECT 1 FROM stars WHERE stars.run_id = runs.id"
_DAY = 86_400_000_000

# Without a setting, these hold for all but what would be lost: an undelivered report, and the only copy.
MESSAGE_DAYS = 30
JOURNAL_DAYS = 90


@dataclass(frozen=True)
class Policy:
    """How much to keep. Counts are for each job, and each field is the setting `keep_` + its name.

    None is a limit that the user has not set.
    """

    runs: int = 100  # without a report
    reports: int | None = None
    report_days: int | None = None
    transcripts: int = 30  # of reports; another run keeps its transcript while it is kept
    findings: int = 20_000  # that were taken or discarded; one that waits is never pruned
    finding_days: int = 365
    values: int = 50_000  # changes of followed values
    message_days: int | None = None
    incident_days: int = 90
    journal_days: int | None = None


def last_began(db: Database) -> datetime | None:
    """When tidying last began; before the first time, when history did."""
    history = "(SELECT MIN(started_at) FROM runs), (SELECT MIN(removed_at) FROM trash)"
    stored: int | None = db.value(f"SELECT COALESCE(began_at, {history}) FROM housekeeping")
    return moment(stored)


def begin(db: Database, now: datetime) -> None:
    db.execute("UPDATE housekeeping SET began_at = ?", stamp(now))


def complete_as_of(db: Database) -> datetime | None:
    stored: int | None = db.value("SELECT complete_as_of FROM housekeeping")
    return moment(stored)


def complete(db: Database, began: datetime) -> None:
    db.execute("UPDATE housekeeping SET complete_as_of = ?", stamp(began))


def job_ids(db: Database, ran_since: datetime | None) -> list[str]:
    where, values = ("AND last_run_at >= ?", (stamp(ran_since),)) if ran_since else ("", ())
    return [job_id for (job_id,) in db.all(f"SELECT id FROM jobs WHERE id {NOT_REMOVED} {where}", *values)]


def prune_job(db: Database, job_id: str, policy: Policy, now: datetime, needed: int, limit: int) -> int:
    """Prune a job's history, but no starred report, nor its last `needed`. Less than `limit` is all."""
    done = _prune_runs(db, job_id, _UNREPORTED, _edge(db, job_id, _UNREPORTED, policy.runs), limit)
    if done < limit:
        done += _prune_runs(db, job_id, _REPORTED, _report_edge(db, job_id, policy, now, needed), limit)
    if done < limit:
        done += _prune_transcripts(db, job_id, policy.transcripts, limit)
    if done < limit:
        done += _prune_findings(db, job_id, policy, now, limit)
    if done < limit:
        done += _prune_values(db, job_id, policy.values, limit)
    return done


def prune_shared(db: Database, policy: Policy, now: datetime, limit: int) -> int:
    """Prune old messages, resolved incidents and the memory journal. Less than `limit` is all."""
    done, message_days = 0, policy.message_days or MESSAGE_DAYS
    given_up = _GIVEN_UP if policy.message_days else f"{_GIVEN_UP} AND kind <> 'report'"
    changes = "TRUE" if policy.journal_days else f"NOT ({_ONLY_COPY})"
    for table, key, old, days in (
        ("outbox", "position", "state = 'sent' AND created_at < ?", message_days),
        ("outbox", "position", f"{given_up} AND COALESCE(failing_since, created_at) < ?", message_days),
        ("outbox", "position", "state <> 'sent' AND state = 'dropped' AND taken_at < ?", message_days),
        ("incidents", "id", "state = 'resolved' AND resolved_at < ?", policy.incident_days),
        ("memory_journal", "id", f"changed_at < ? AND {changes}", policy.journal_days or JOURNAL_DAYS),
    ):
        sql = f"DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM {table} WHERE {old} LIMIT ?)"
        done += db.execute(sql, stamp(now) - days * _DAY, limit - done)
    return done


def _edge(db: Database, job_id: str, kind: str, keep: int) -> int | None:
    """When the oldest of a job's last `keep` runs of a kind began, if it has so many."""
    sql = f"SELECT started_at FROM runs WHERE job_id = ? AND {kind} ORDER BY started_at DESC LIMIT 1 OFFSET ?"
    edge: int | None = db.value(sql, job_id, keep - 1)
    return edge


def _report_edge(db: Database, job_id: str, policy: Policy, now: datetime, needed: int) -> int | None:
    by_age = policy.report_days and stamp(now) - policy.report_days * _DAY
    by_count = policy.reports and _edge(db, job_id, _REPORTED, policy.reports)
    edge = max(filter(None, (by_age, by_count)), default=None)
    floor = edge and _edge(db, job_id, _REPORTED, needed)
    return min(edge, floor) if edge and floor else None


def _prune_runs(db: Database, job_id: str, kind: str, before: int | None, limit: int) -> int:
    if before is None:
        return 0
    # A report that was given up waits without end, so it must not outlast the user's limit on reports.
    unsent = f"{_UNSENT} AND NOT ({_GIVEN_UP})" if kind == _REPORTED else _UNSENT
    old = db.all(
        f"SELECT id, started_at, status, model_calls FROM runs WHERE job_id = ? AND {kind} AND started_at < ?"
        f" AND status <> 'running' AND NOT EXISTS ({unsent}) AND NOT EXISTS ({_STARRED})"
        " ORDER BY started_at LIMIT ?",
        job_id,
        before,
        limit + 1,  # one may be spared below
    )
    # The last answered run marks where a new --context-from begins. It is only quick to find if there is one.
    answered = any(calls and status in ("reported", "silent") for _, _, status, calls in old)
    spared = stamp(runs.last_answered(db, job_id)) if answered else None
    doomed = [(run_id,) for run_id, started, _, _ in old if started != spared]
    db.execute_many("DELETE FROM outbox WHERE run_id = ?", doomed)
    db.execute_many("DELETE FROM runs WHERE id = ?", doomed)
    return len(doomed)


def _prune_transcripts(db: Database, job_id: str, keep: int, limit: int) -> int:
    if (edge := _edge(db, job_id, _REPORTED, keep)) is None:
        return 0
    horizon = db.value("SELECT started_at FROM transcript_horizons WHERE job_id = ?", job_id) or 0
    old = db.all(
        f"SELECT id, started_at FROM runs WHERE job_id = ? AND {_REPORTED}"
        " AND started_at > ? AND started_at < ? ORDER BY started_at LIMIT ?",
        job_id,
        horizon,
        edge,
        limit,
    )
    if old:
        db.execute_many("DELETE FROM transcripts WHERE run_id = ?", [(run_id,) for run_id, _ in old])
        db.execute(
            "INSERT INTO transcript_horizons (job_id, started_at) VALUES (?, ?)"
            " ON CONFLICT (job_id) DO UPDATE SET started_at = excluded.started_at",
            job_id,
            old[-1][1],
        )
    return len(old)


def _prune_findings(db: Database, job_id: str, policy: Policy, now: datetime, limit: int) -> int:
    """What one run took is pruned together, or kept together."""
    taken = "FROM findings WHERE job_id = ? AND taken_at"
    sql = f"SELECT taken_at {taken} IS NOT NULL ORDER BY taken_at DESC LIMIT 1 OFFSET ?"
    before = max(stamp(now) - policy.finding_days * _DAY, db.value(sql, job_id, policy.findings - 1) or 0)
    sql = f"DELETE FROM findings WHERE position IN (SELECT position {taken} < ? LIMIT ?)"
    return db.execute(sql, job_id, before, limit)


def _prune_values(db: Database, job_id: str, keep: int, limit: int) -> int:
    own = "SELECT position FROM value_history WHERE job_id = ?"
    if (edge := db.value(f"{own} ORDER BY position DESC LIMIT 1 OFFSET ?", job_id, keep)) is None:
        return 0
    sql = f"DELETE FROM value_history WHERE position IN ({own} AND position <= ? LIMIT ?)"
    return db.execute(sql, job_id, edge, limit)


def note_tick(db: Database, now: datetime) -> None:
    db.execute("UPDATE housekeeping SET ticked_at = ?", stamp(now))


def last_tick(db: Database) -> datetime | None:
    stored: int | None = db.value("SELECT ticked_at FROM housekeeping")
    return moment(stored)
