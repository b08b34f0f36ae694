"""The `outbox` table: messages on their way, in order for each target."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta

from veille.records import Delivery, Message
from veille.records.runs import Tally
from veille.store.database import Columns, Database, marks, stamp

_PROGRESS = Columns(
    Message,
    "target, state, attempts, next_attempt_at, not_before, error, owner, failing_since, parts_sent, layout",
)
_MESSAGE = Columns(
    Message,
    f"id, kind, job_id, job_name, run_id, text, tally, urgent, created_at, reply_to, {_PROGRESS.names}",
    urgent=(int, bool),
    tally=(
        lambda tally: tally and json.dumps(vars(tally)),
        lambda stored: stored and Tally(**json.loads(stored)),
    ),
)
_SELECT = f"SELECT {_MESSAGE.names} FROM outbox"
_HEADS = "SELECT MIN(position) FROM outbox WHERE state = 'pending' GROUP BY target"
_FAILED = "state <> 'sent' AND state = 'failed'"  # the first half lets it use the partial index
_UNSENT = "state <> 'sent' AND state <> 'dropped'"
_FARTHEST_TRY = timedelta(days=2)


def add(db: Database, message: Message) -> None:
    db.execute(f"INSERT INTO outbox ({_MESSAGE.names}) VALUES ({_MESSAGE.marks})", *_MESSAGE.row(message))


def heads(db: Database) -> list[Message]:
    """The oldest waiting message of each target. The others wait behind it."""
    return _MESSAGE.all(db, f"{_SELECT} WHERE position IN ({_HEADS}) ORDER BY position")


def unsent(db: Database) -> list[Message]:
    """Those that wait or have failed, oldest first."""
    return _MESSAGE.all(db, f"{_SELECT} WHERE {_UNSENT} ORDER BY position")


def unsent_notices(db: Database, job_id: str) -> list[Message]:
    """A job's alerts and recoveries that wait or have failed."""
    return _MESSAGE.all(db, f"{_SELECT} WHERE {_UNSENT} AND job_id = ? AND kind <> 'report'", job_id)


def is_refusing(db: Database, job_id: str, target: str | None) -> bool:
    """Whether the job has a message that this target was tried with, and has still not taken."""
    sql = f"SELECT 1 FROM outbox WHERE {_UNSENT} AND job_id = ? AND target = ? AND error IS NOT NULL"
    return bool(db.one(f"{sql} LIMIT 1", job_id, target))


def failed_and_due(db: Database, now: datetime) -> list[Message]:
    """The failed ones to try again. A time too far off was set by a wrong clock, and counts as due."""
    sql = f"{_SELECT} WHERE {_FAILED} AND (next_attempt_at <= ? OR next_attempt_at > ?) ORDER BY position"
    return _MESSAGE.all(db, sql, stamp(now), stamp(now + _FARTHEST_TRY))


def failed_before(db: Database, message: Message, still_its_own: Sequence[str]) -> list[Message]:
    """The failed ones that are older than this one, and have its target or its job.

    Its job's reports to the targets that are `still_its_own` are left out: there may be very many.
    """
    older = "position < (SELECT position FROM outbox WHERE id = ?)"
    staying = f"kind = 'report' AND target IN ({marks(len(still_its_own)) or 'NULL'})"
    related = f"target = ? OR (job_id = ? AND ({staying}) IS NOT TRUE)"
    sql = f"{_SELECT} WHERE {_FAILED} AND ({related}) AND {older} ORDER BY position"
    return _MESSAGE.all(db, sql, message.target, message.job_id, *still_its_own, message.id)


def has_later_alert(db: Database, message: Message) -> bool:
    """Whether this message's target has been sent a newer alert about its job."""
    later = "position > (SELECT position FROM outbox WHERE id = ?)"
    sql = f"SELECT 1 FROM outbox WHERE {later} AND job_id = ? AND target = ? AND kind = 'alert'"
    return bool(db.one(f"{sql} AND state = 'sent' LIMIT 1", message.id, message.job_id, message.target))


def get(db: Database, message_id: str) -> Message | None:
    return _MESSAGE.one(db, f"{_SELECT} WHERE id = ?", message_id)


def matching(db: Database, prefix: str, limit: int) -> list[Message]:
    sql = f"{_SELECT} WHERE id >= ? AND id < ? ORDER BY id LIMIT ?"
    return [each for each in _MESSAGE.all(db, sql, prefix, f"{prefix}z", limit) if each.id.startswith(prefix)]


def addressees(db: Database, message: Message) -> set[str]:
    """Every target that this message's text was addressed to, whether or not it has arrived."""
    run, run_id = ("run_id = ?", [message.run_id]) if message.run_id else ("run_id IS NULL", [])
    sql = f"SELECT target FROM outbox WHERE job_id = ? AND created_at = ? AND text = ? AND {run}"
    return {row[0] for row in db.all(sql, message.job_id, stamp(message.created_at), message.text, *run_id)}


def delete(db: Database, message_id: str) -> None:
    db.execute("DELETE FROM outbox WHERE id = ?", message_id)


def discard(db: Database, message_id: str, now: datetime) -> None:
    sql = "UPDATE outbox SET state = 'dropped', owner = NULL, taken_at = ? WHERE id = ?"
    db.execute(sql, stamp(now), message_id)


def take(db: Database, message: Message, owner: str, now: datetime) -> bool:
    """Reserve a message for sending, unless someone has touched it since it was read."""
    sql = "UPDATE outbox SET owner = ?, taken_at = ? WHERE id = ? AND state = 'pending' AND attempts = ?"
    sql += " AND parts_sent = ? AND target = ? AND COALESCE(owner, '') = ?"
    as_read = message.attempts, message.parts_sent, message.target, message.owner or ""
    return db.execute(sql, owner, stamp(now), message.id, *as_read) == 1


def was_taken_before(db: Database, message_id: str, time: datetime) -> bool:
    return bool(db.one("SELECT 1 FROM outbox WHERE id = ? AND taken_at < ?", message_id, stamp(time)))


def update(db: Database, message: Message) -> None:
    sql = f"UPDATE outbox SET ({_PROGRESS.names}) = ({_PROGRESS.marks}) WHERE id = ?"
    db.execute(sql, *_PROGRESS.row(message), message.id)


def deliveries(db: Database, run_ids: Sequence[str]) -> dict[str, list[Delivery]]:
    """How far the report of each run has got, by run id."""
    found: dict[str, list[Delivery]] = {}
    for start in range(0, len(run_ids), 500):
        some = run_ids[start : start + 500]
        sql = f"SELECT run_id, id, target, state, error FROM outbox WHERE run_id IN ({marks(len(some))})"
        for run_id, key, target, state, error in db.all(
            f"{sql} AND kind = 'report' ORDER BY position", *some
        ):
            found.setdefault(run_id, []).append(
                Delivery(target=target, state=state, error=error, message_id=key)
            )
    return found


def has_work(db: Database, now: datetime) -> bool:
    """Whether a message waits, or a failed one is due for another try."""
    return bool(count_pending(db) or failed_and_due(db, now))


def count_pending(db: Database) -> int:
    return int(db.value("SELECT COUNT(*) FROM outbox WHERE state = 'pending'"))
