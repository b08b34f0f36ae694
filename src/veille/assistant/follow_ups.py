"""`Veille().follow_ups`: stored conversations about a run, for the report's page and for Telegram.

Nobody waits at a prompt there. So a proposal is stored as it was shown, and is decided on later.
"""

import builtins
from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from veille.assistant import wording
from veille.assistant.delegate import Delegate
from veille.assistant.proposals import Proposals, fingerprint
from veille.errors import BlockedError, ConflictError, InvalidError, NotFoundError, StoreError, VeilleError
from veille.records import new_id
from veille.records.chat import CHAT, FollowUp, Proposal, StoredProposal
from veille.runtime.session import Session
from veille.store import follow_ups, runs
from veille.util.text import clean, local_time, shorten

PAGE = "page"  # the place of a conversation that is not held in Telegram
PROPOSAL_LIFE = timedelta(days=1)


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
        db = self._session.db
        with db.transaction():
            if (found := follow_ups.proposal(db, clean(proposal))) is None:
                raise NotFoundError(f"There is no proposal {shorten(clean(proposal), 80)!r}", "Ask again.")
            if found.state != "open":
                return found
            decided = self._carry_out(found) if agree else _declined(found)
            follow_ups.decide(db, decided)
        return decided

    def _carry_out(self, proposal: StoredProposal) -> StoredProposal:
        session = self._session
        try:
            if session.now() - proposal.proposed_at > PROPOSAL_LIFE:
                raise InvalidError("The proposal is more than a day old", "Ask again.")
            job = Proposals(session, Delegate(session, CHAT, allow_scripts=False)).carry_out(
                proposal.action, proposal.job_id, proposal.request, proposal.fingerprint
            )
        except StoreError:
            raise
        except VeilleError as error:
            outcome = f"{wording.not_done(proposal.action, proposal.job_name)}. {error}"
            return replace(proposal, state="failed", outcome=outcome)
        return replace(proposal, state="applied", job_id=job.id, outcome=wording.done(proposal.action, job))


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
    turn = chat.say(message)
    return FollowUp(
        id=new_id(),
        run_id=run_id,
        place=place,
        asked_at=asked_at,
        message=turn.message,
        reply=turn.reply,
        error=turn.error,
        notes=(*wording.memory_notes(turn), *turn.warnings),
        proposals=() if turn.error else tuple(_to_store(session, each) for each in turn.proposals),
    )


def _as_remembered(follow_up: FollowUp) -> str:
    """An earlier answer as the model is shown it, with what became of its proposals."""
    outcomes = (
        f"(I proposed to {each.action} a job. {each.outcome or 'The user has not decided yet.'})"
        for each in follow_up.proposals
    )
    return "\n\n".join([follow_up.reply or "(No answer.)", *outcomes])


def _to_store(session: Session, proposal: Proposal) -> StoredProposal:
    job, details = proposal.job, wording.settings_shown(proposal)
    if job.paused_reason:
        details.append(("reason", job.paused_reason))
    if proposal.next_runs:
        zone = ZoneInfo(job.spec.timezone)
        details.append(("next runs", "\n".join(local_time(each, zone) for each in proposal.next_runs)))
    return StoredProposal(
        id=new_id(32),
        action=proposal.action,
        job_id=job.id,
        job_name=job.name,
        question=wording.question(proposal.action),
        details=dict(details),
        warnings=proposal.warnings,
        proposed_at=session.now(),
        request=proposal.request,
        fingerprint=fingerprint(job),
    )


def _declined(proposal: StoredProposal) -> StoredProposal:
    return replace(proposal, state="declined", outcome=wording.not_done(proposal.action, proposal.job_name))
