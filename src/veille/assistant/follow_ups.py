"""`Veille().follow_ups`: stored conversations about a run, for the report's page and for Telegram.

Nobody waits at a prompt there. So a proposal is stored as it was shown, and is decided on later.
"""

import builtins
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from veille.assistant import wording
from veille.assistant.job_changes import to_store
from veille.assistant.proposals import Proposals
from veille.errors import BlockedError, ConflictError, NotFoundError
from veille.records import new_id
from veille.records.chat import FollowUp, Turn
from veille.records.proposals import StoredProposal
from veille.runtime.session import Session
from veille.store import follow_ups, runs

PAGE = "page"  # the place of a conversation that is not held in Telegram


class FollowUps:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, run: str) -> builtins.list[FollowUp]:
        """The conversation about a run, oldest first. What was said in Telegram is no part of it."""
        return follow_ups.of_run(self._session.db, self._session.run(run).id, PAGE)

    def ask(self, run: str, message: str) -> FollowUp:
        """Go on with the conversation. If the model fails or the budget is spent, `error` says so."""
        follow_up = answer(self._session, run, PAGE, message)
        with self._session.db.transaction():
            if runs.get(self._session.db, follow_up.run_id) is None:
                raise NotFoundError("The run was removed while the model was answering")
            follow_ups.add(self._session.db, follow_up)
        return follow_up

    def decide(self, proposal: str, *, agree: bool) -> StoredProposal:
        """Make the proposed change, or decline it. The first decision stands, and `outcome` tells it."""
        proposals = Proposals(self._session)
        return proposals.accept(proposal) if agree else proposals.decline(proposal)


def answer(session: Session, run: str, place: str, message: str) -> FollowUp:
    """The next exchange of the conversation at `place`. The caller stores it."""
    from veille.assistant.chat import Chat

    run_id, asked_at = session.run(run).id, session.now()
    earlier = [each for each in follow_ups.of_run(session.db, run_id, place) if not each.error]
    said = [(each.message, _as_remembered(each)) for each in earlier]
    try:
        chat = Chat(session, None, None, allow_scripts=False, run=run_id, said=said)
    except BlockedError as error:  # no model or key is set: the question is sound, but cannot be asked yet
        raise ConflictError(error.cause, error.fix) from error
    turn, follow_up_id = chat.say(message), new_id()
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
