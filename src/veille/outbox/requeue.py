"""Put messages back in the queue, at the user's wish or by themselves. Call inside a transaction."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from veille.deliver import targets
from veille.health import alerts
from veille.outbox import retries
from veille.records import Message, new_id
from veille.settings import Settings
from veille.store import jobs, outbox
from veille.store.database import Database


def on_request(db: Database, settings: Settings, message: Message) -> list[Message]:
    """Make the message due at once. It is dropped if it is stale, or has no target left to go to."""
    if places := [] if alerts.is_stale(db, message) else _places(db, settings, message):
        return _store(db, [retries.reset_for_retry(message, target) for target in places])
    outbox.delete(db, message.id)
    return [replace(message, state="dropped")]


def when_due(db: Database, settings: Settings, now: datetime) -> None:
    for message in outbox.failed_and_due(db, now):
        _revive(db, message, _places(db, settings, message))


def after_success(db: Database, settings: Settings, sent: Message) -> None:
    """The target works, so give it the earlier messages that it, or a target that it replaced, refused."""
    job = jobs.get(db, sent.job_id)
    for message in outbox.failed_before(db, sent, job.spec.deliver if job else ()):
        if sent.target in (places := _places(db, settings, message)):
            _revive(db, message, places)


def _revive(db: Database, message: Message, places: Sequence[str]) -> None:
    if alerts.is_stale(db, message):
        outbox.delete(db, message.id)
    elif places:
        _store(db, [retries.revived(message, target) for target in places])
    else:  # it stays on view until the user discards it
        outbox.update(db, replace(message, next_attempt_at=None))


def _places(db: Database, settings: Settings, message: Message) -> list[str]:
    """The message's target; or, if its job no longer has that, the job's targets that have not had it."""
    job = jobs.get(db, message.job_id)
    if job is None or job.unreadable:
        return [message.target]
    if (current := targets.replacement_targets(message, job.spec, settings)) is None:
        return [message.target]
    served = outbox.addressees(db, message)
    return [target for target in current if target not in served]


def _store(db: Database, versions: Sequence[Message]) -> list[Message]:
    """The first takes the place of the stored message, and the others are added."""
    first, *others = versions
    outbox.update(db, first)
    copies = [replace(other, id=new_id(32)) for other in others]
    for copy in copies:
        outbox.add(db, copy)
    return [first, *copies]
