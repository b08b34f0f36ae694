"""`Veille().outbox`: the messages that wait or have failed."""

import builtins
from dataclasses import replace

from veille.errors import ConflictError, InvalidError, NotFoundError
from veille.health import alerts
from veille.masking.redact import redact_target
from veille.outbox import requeue
from veille.records import Message
from veille.runtime.session import MAX_CANDIDATES, MIN_ID_CHARS, Session, one_by_id
from veille.settings import Settings
from veille.store import outbox
from veille.util.text import clean, shorten


class Outbox:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, ref: str | None = None) -> builtins.list[Message]:
        """Oldest first. `ref` is a job, or a message's id or the start of one."""
        return [_shown(message) for message in self._unsent(ref)]

    def get(self, message: str) -> Message:
        """A message by its id, or the start of it, whether or not it has been sent."""
        return _shown(self._find(message))

    def discard(self, ref: str) -> builtins.list[Message]:
        """Give up an unsent message, or all of a job's, and return them. `restore` undoes that."""
        db = self._session.db
        with db.transaction():
            chosen = self._unsent(ref)
            if any(map(self._is_being_sent, chosen)):
                raise ConflictError("A message is being sent right now", "Try again in a moment.")
            for message in chosen:
                outbox.discard(db, message.id, self._session.now())
            for job_id in {message.job_id for message in chosen}:
                alerts.messages_discarded(db, job_id, self._session.now())
        return [_shown(replace(message, state="dropped")) for message in chosen]

    def restore(self, message: str) -> Message:
        """Let a discarded message wait again. It is kept for 30 days, or for `keep_message_days`."""
        db = self._session.db
        with db.transaction():
            found = self._find(message, or_discarded=True)
            if found.state == "dropped":
                found = replace(found, state="failed" if found.attempts else "pending")
                outbox.update(db, found)
        return _shown(found)

    def retry(self, ref: str | None = None) -> builtins.list[Message]:
        """Send those messages now, and return them as they then stand.

        One whose target its job no longer has goes to the job's targets that have not had it.
        If there is none, it is dropped, as is an alert about what works again.
        """
        db, settings = self._session.db, self._session.home.settings()
        with db.transaction():
            chosen = [each for message in self._unsent(ref) for each in self._requeue(message, settings)]
        if chosen:
            from veille.outbox.courier import Courier

            self._session.with_engine("retry", lambda context: Courier(context, revives=False).drain())
        return [_shown(outbox.get(db, message.id) or message) for message in chosen]

    def _find(self, ref: str, *, or_discarded: bool = False) -> Message:
        def matching(prefix: str) -> builtins.list[Message]:
            found = outbox.matching(self._session.db, prefix, MAX_CANDIDATES)
            return [each for each in found if or_discarded or each.state != "dropped"]

        return one_by_id("message", ref, matching, "outbox")

    def _unsent(self, ref: str | None) -> builtins.list[Message]:
        unsent = outbox.unsent(self._session.db)
        if ref is None:
            return unsent
        typed = clean(ref).strip().lower()
        try:
            job_id = self._session.job(ref).id
        except NotFoundError:
            job_id = typed  # messages outlive their job
            by_id = [each for each in unsent if len(typed) >= MIN_ID_CHARS and each.id.startswith(typed)]
            if len(by_id) > 1:
                raise InvalidError(
                    f"{typed!r} matches {len(by_id)} messages", "Give more of the id."
                ) from None
            if by_id:
                return by_id
            if all(message.job_id != job_id for message in unsent):
                raise NotFoundError(
                    f"There is no job or unsent message {shorten(typed, 80)!r}",
                    f"See them with 'veille outbox', and give at least {MIN_ID_CHARS} characters of an id.",
                ) from None
        return [message for message in unsent if message.job_id == job_id]

    def _requeue(self, message: Message, settings: Settings) -> builtins.list[Message]:
        if self._is_being_sent(message):
            return [message]
        return requeue.on_request(self._session.db, settings, message)

    def _is_being_sent(self, message: Message) -> bool:
        return bool(message.owner and self._session.owners.is_alive(message.owner))


def _shown(message: Message) -> Message:
    return replace(message, target=redact_target(message.target))
