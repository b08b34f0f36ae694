"""`Veille().outbox`: the messages that wait or have failed."""

import builtins
from dataclasses import replace

from veille.deliver import targets
from veille.errors import InvalidError, NotFoundError
from veille.outbox import retries
from veille.records import Message, new_id
from veille.redact import redact_target
from veille.runtime.session import Session
from veille.settings import Settings
from veille.store import jobs, outbox
from veille.text import clean, shorten


class Outbox:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, ref: str | None = None) -> builtins.list[Message]:
        """Oldest first. `ref` is a job, or a message's id or the start of one."""
        return [_shown(message) for message in self._unsent(ref)]

    def retry(self, ref: str | None = None) -> builtins.list[Message]:
        """Send those messages now, and return them as they then stand.

        One whose target its job no longer has goes to the job's targets that have not had it.
        If there is none, it is dropped.
        """
        db, settings = self._session.db, self._session.home.settings()
        with db.transaction():
            chosen = [each for message in self._unsent(ref) for each in self._requeue(message, settings)]
        if chosen:
            from veille.outbox.courier import Courier

            self._session.with_engine("retry", lambda context: Courier(context).drain())
        return [_shown(outbox.get(db, message.id) or message) for message in chosen]

    def _unsent(self, ref: str | None) -> builtins.list[Message]:
        unsent = outbox.unsent(self._session.db)
        if ref is None:
            return unsent
        typed = clean(ref).strip().lower()
        try:
            job_id = self._session.job(ref).id
        except NotFoundError:
            job_id = typed  # messages outlive their job
            by_id = [message for message in unsent if typed and message.id.startswith(typed)]
            if len(by_id) > 1:
                raise InvalidError(
                    f"{typed!r} matches {len(by_id)} messages", "Give more of the id."
                ) from None
            if by_id:
                return by_id
            if all(message.job_id != job_id for message in unsent):
                raise NotFoundError(
                    f"There is no job or unsent message {shorten(typed, 80)!r}",
                    "See the messages with 'veille outbox'.",
                ) from None
        return [message for message in unsent if message.job_id == job_id]

    def _requeue(self, message: Message, settings: Settings) -> builtins.list[Message]:
        db = self._session.db
        if message.owner and self._session.owners.is_alive(message.owner):
            return [message]  # it is being sent right now
        job = jobs.get(db, message.job_id)
        places = [message.target]
        if job and (current := targets.replacement_targets(message, job.spec, settings)) is not None:
            served = outbox.addressees(db, message)
            places = [target for target in current if target not in served]
        if not places:
            outbox.delete(db, message.id)
            return [replace(message, state="dropped")]
        first, *others = (retries.reset_for_retry(message, target) for target in places)
        outbox.update(db, first)
        copies = [replace(other, id=new_id(32)) for other in others]
        for copy in copies:
            outbox.add(db, copy)
        return [first, *copies]


def _shown(message: Message) -> Message:
    return replace(message, target=redact_target(message.target))
