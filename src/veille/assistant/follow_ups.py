"""`Veille().follow_ups`: stored conversations about a run, for the report's page and for Telegram.

Nobody waits at a prompt there. So a proposal is stored as it was shown, and is decided on later.
"""

import builtins
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from veille.assistant import wording
from veille.assistant.job_changes import to_store
from veille.assistant.proposals import Proposals
from veille.errors import BlockedError, ConflictError, InvalidError, NotFoundError
from veille.masking.redact import redact_known
from veille.records import new_id
from veille.records.chat import MAX_MESSAGE, PAGE, FollowUp, Turn
from veille.records.proposals import StoredProposal
from veille.runtime.session import Session
from veille.store import follow_ups, runs
from veille.util.text import clean

LONGEST_WAIT = timedelta(minutes=15)  # longer than a chat waits for its model
NO_ANSWER = "No answer came, since veille was stopped. Ask again."


class FollowUps:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, run: str) -> builtins.list[FollowUp]:
        """The conversation about a run, oldest first. What was said in Telegram is no part of it."""
        found = follow_ups.of_run(self._session.db, self._session.run(run).id, PAGE)
        lapsed = self._session.now() - LONGEST_WAIT
        return [_unanswered(each) if each.waiting and each.asked_at < lapsed else each for each in found]

    def ask(self, run: str, message: str) -> FollowUp:
        """Go on with the conversation. If the model fails or the budget is spent, `error` says so.

        Until the answer comes, `list` has the question as `waiting`.
        """
        session, db = self._session, self._session.db
        shown = redact_known(clean(message[:MAX_MESSAGE]).strip(), session.home.settings())
        run_id, now = session.run(run).id, session.now()
        question = FollowUp(id=new_id(), run_id=run_id, place=PAGE, asked_at=now, message=shown, waiting=True)
        self._store(question)
        try:
            follow_up = answer(session, run_id, PAGE, message, question.id)
        except (InvalidError, ConflictError):  # it could not be asked, and is still the caller's
            follow_ups.delete(db, question.id)
            raise
        except BaseException:
            self._store(_unanswered(question))
            raise
        self._store(follow_up := replace(follow_up, asked_at=now))
        return follow_up

    def decide(self, proposal: str, *, agree: bool) -> StoredProposal:
        """Make the proposed change, or decline it. The first decision stands, and `outcome` tells it."""
        proposals = Proposals(self._session)
        return proposals.accept(proposal) if agree else proposals.decline(proposal)

    def _store(self, follow_up: FollowUp) -> None:
        with self._session.db.transaction():
            if runs.get(self._session.db, follow_up.run_id) is None:
                raise NotFoundError("The run was removed while the model was answering")
            follow_ups.add(self._session.db, follow_up)


def _unanswered(question: FollowUp) -> FollowUp:
    return replace(question, waiting=False, error=NO_ANSWER)


def answer(session: Session, run: str, place: str, message: str, follow_up_id: str = "") -> FollowUp:
    """The next exchange of the conversation at `place`. The caller stores it."""
    from veille.assistant.chat import Chat

    run_id, asked_at = session.run(run).id, session.now()
    earlier = [
        each for each in follow_ups.of_run(session.db, run_id, place) if not (each.error or each.waiting)
    ]
    said = [(each.message, _as_remembered(each)) for each in earlier]
    try:
        chat = Chat(session, None, None, allow_scripts=False, run=run_id, said=said)
    except BlockedError as error:  # no model or key is set: the question is sound, but cannot be asked yet
        raise ConflictError(error.cause, error.fix) from error
    turn, follow_up_id = chat.say(message), follow_up_id or new_id()
    return FollowUp(
        id=follow_up_id,
        run_id=run_id,
        place=place,
        asked_at=asked_at,
        message=turn.message,
        reply=turn.reply,
        error=turn.error,
        notes=(*wording.memory_notes(turn), *turn.warnings),
        proposals=() if turn.error else tuple(_to_store(turn, follow_up_id, session.now())),
    )


def _as_remembered(follow_up: FollowUp) -> str:
    """An earlier answer as the model is shown it, with what became of its proposals."""
    outcomes = (
        f"(I proposed {f'to {each.action} a job' if each.kind == 'job' else 'a change to memory'}. "
        f"{each.outcome or 'The user has not decided yet.'})"
        for each in follow_up.proposals
    )
    return "\n\n".join([follow_up.reply or "(No answer.)", *outcomes])


def _to_store(turn: Turn, follow_up_id: str, now: datetime) -> Iterator[StoredProposal]:
    for each in turn.proposals:
        text = f"The chat would {each.action} the job {each.job.name!r}."
        yield replace(to_store(each, text, now), follow_up_id=follow_up_id)
    yield from (replace(each, follow_up_id=follow_up_id) for each in turn.waiting)
