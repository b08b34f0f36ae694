"""`Veille().proposals`: what waits for the owner, and the owner's yes or no. No agent has a way here."""

import builtins
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Literal

from veille.assistant import wording
from veille.assistant.delegate import Delegate
from veille.assistant.job_changes import JobChanges
from veille.editing.api import Jobs
from veille.errors import InvalidError, StoreError, VeilleError
from veille.masking.redact import redact_known
from veille.memory.keeper import MemoryKeeper
from veille.records.chat import CHAT
from veille.records.proposals import StoredProposal
from veille.runtime.session import Session, one_by_id
from veille.store import proposals
from veille.util.language import phrase

CONVERSATION_LIFE = timedelta(days=1)  # of a proposal that came up in a conversation


class Proposals:
    """`proposal` is an id, or the start of one. The first decision stands, and `outcome` tells it."""

    def __init__(self, session: Session) -> None:
        self._session, self._memory = session, MemoryKeeper(session.home, session.db)

    def list(self) -> builtins.list[StoredProposal]:
        """Those that wait, oldest first."""
        return [each for each in proposals.waiting(self._session.db) if not self._has_lapsed(each)]

    def get(self, proposal: str) -> StoredProposal:
        """Whether or not it still waits."""
        return one_by_id("proposal", proposal, partial(proposals.matching, self._session.db))

    def accept(self, proposal: str) -> StoredProposal:
        """Make the change, as the owner's own. If that can no longer be done, the `state` is "failed"."""
        decided = self._decide(proposal, agree=True)
        if decided.kind == "memory":
            self._memory.sync(self._session.now())
        return decided

    def decline(self, proposal: str) -> StoredProposal:
        """No run or MCP client proposes the same again."""
        return self._decide(proposal, agree=False)

    def _decide(self, ref: str, *, agree: bool) -> StoredProposal:
        db = self._session.db
        with db.transaction():
            found = self.get(ref)
            if found.state != "open":
                return found
            try:
                with db.transaction():
                    decided = self._applied(found) if agree else _ended(found, "declined")
            except StoreError:
                raise
            except VeilleError as error:
                decided = _ended(found, "failed", redact_known(str(error), self._session.home.settings()))
            proposals.decide(db, decided)
        return decided

    def _has_lapsed(self, proposal: StoredProposal) -> bool:
        return bool(proposal.follow_up_id) and self._session.now() - proposal.proposed_at > CONVERSATION_LIFE

    def _applied(self, proposal: StoredProposal) -> StoredProposal:
        session, done = self._session, partial(replace, proposal, state="applied")
        if self._has_lapsed(proposal):
            raise InvalidError(phrase("The proposal is more than a day old"), phrase("Ask again."))
        if proposal.kind == "memory":
            return done(outcome=self._memory.accept(proposal.request, session.now()))
        if proposal.kind == "fetch":
            job, origin = session.job(proposal.job_id), proposal.request["origin"]
            Jobs(session).edit(job.id, fetch=[*dict.fromkeys([*job.spec.fetch, origin])])
            return done(outcome=wording.fetch_allowed(job, origin))
        changes = JobChanges(session, Delegate(session, CHAT, allow_scripts=False, is_confirmed=True))
        job = changes.carry_out(proposal.action, proposal.job_id, proposal.request, proposal.fingerprint)
        return done(job_id=job.id, outcome=wording.done(proposal.action, job))


def _ended(proposal: StoredProposal, state: Literal["declined", "failed"], why: str = "") -> StoredProposal:
    is_job = proposal.kind == "job"
    said = wording.not_done(proposal.action, proposal.job_name) if is_job else phrase("Nothing was changed")
    return replace(proposal, state=state, outcome=said + ". " + why if why else said)
