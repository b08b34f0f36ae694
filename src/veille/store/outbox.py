"""The `outbox` table: messages on their way, in order for each target."""

from collections.abc import Sequence

from veille.records import Delivery, Message
from veille.store.database import Database, Row, marks, moment, stamp

_FIXED = "id, kind, job_id, job_name, run_id, target, text, created_at"
_PROGRESS = "state, attempts, next_attempt_at, not_before, error, owner"
_SELECT = f"SELECT {_FIXED}, {_PROGRESS} FROM outbox"
_HEADS = "SELECT MIN(position) FROM outbox WHERE state = 'pending' GROUP BY target"


def add(db: Database, message: Message) -> None:
    values: Row = (message.id, message.kind, message.job_id, message.job_name, message.run_id, message.target)
    values += (message.text, stamp(message.created_at), *_progress(message))
    db.execute(f"INSERT INTO outbox ({_FIXED}, {_PROGRESS}) VALUES ({marks(len(values))})", *values)


def heads(db: Database) -> list[Message]:
    """The oldest waiting message of each target. The others wait behind it."""
    return [_message(row) for row in db.all(f"{_SELECT} WHERE position IN ({_HEADS}) ORDER BY position")]


def take(db: Database, message: Message, owner: str) -> bool:
    """Reserve a message for sending, unless someone has touched it since it was read."""
    sql = "UPDATE outbox SET owner = ? WHERE id = ? AND state = 'pending' AND attempts = ?"
    values = (owner, message.id, message.attempts, message.owner or "")
    return db.execute(f"{sql} AND COALESCE(owner, '') = ?", *values) == 1


def update(db: Database, message: Message) -> None:
    values = _progress(message)
    db.execute(f"UPDATE outbox SET ({_PROGRESS}) = ({marks(len(values))}) WHERE id = ?", *values, message.id)


def deliveries(db: Database, run_ids: Sequence[str]) -> dict[str, list[Delivery]]:
    """How far the report of each run has got, by run id."""
    found: dict[str, list[Delivery]] = {}
    for start in range(0, len(run_ids), 500):
        some = run_ids[start : start + 500]
        sql = f"SELECT run_id, target, state, error FROM outbox WHERE run_id IN ({marks(len(some))})"
        for run_id, target, state, error in db.all(f"{sql} AND kind = 'report' ORDER BY position", *some):
            found.setdefault(run_id, []).append(Delivery(target=target, state=state, error=error))
    return found


def count_pending(db: Database) -> int:
    return int(db.value("SELECT COUNT(*) FROM outbox WHERE state = 'pending'"))


def _progress(message: Message) -> Row:
    times = stamp(message.next_attempt_at), stamp(message.not_before)
    return message.state, message.attempts, *times, message.error, message.owner


def _message(row: Row) -> Message:
    message_id, kind, job_id, job_name, run_id, target, text, created, *progress = row
    state, attempts, next_attempt, not_before, error, owner = progress
    return Message(
        id=message_id,
        kind=kind,
        job_id=job_id,
        job_name=job_name,
        run_id=run_id,
        target=target,
        text=text,
        created_at=moment(created),
        state=state,
        attempts=attempts,
        next_attempt_at=moment(next_attempt),
        not_before=moment(not_before),
        error=error,
        owner=owner,
    )
