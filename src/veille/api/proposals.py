"""Try a change to a job in a transaction, show the result to the user, and store it on a yes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from veille.api.delegate import Delegate
from veille.api.jobs import Jobs
from veille.api.session import Session
from veille.errors import ConflictError
from veille.records import Job
from veille.records.chat import Action, Proposal
from veille.store import jobs


class _PreviewRollbackError(Exception):
    """Rolls a rehearsal's transaction back."""


class Proposals:
    """A change that would be refused raises before the user is asked. `made` holds those that were asked."""

    def __init__(self, session: Session, delegate: Delegate, confirm: Callable[[Proposal], bool]) -> None:
        self._session, self._delegate, self._confirm = session, delegate, confirm
        self._jobs = Jobs(session)
        self.made: list[Proposal] = []

    def create(self, settings: Mapping[str, Any]) -> Proposal:
        proposal = self._rehearse("create", None, lambda: self._delegate.create(settings))

        def store() -> Job:
            jobs.insert(self._session.db, proposal.job)
            return proposal.job

        return self._ask(proposal, store)

    def edit(self, job: str, changes: Mapping[str, Any]) -> Proposal:
        before = self._session.job(job)
        proposal = self._rehearse("edit", before, lambda: self._delegate.edit(before.id, changes))
        # "in 30m" must mean the time that the user was shown, however long the answer takes.
        shown = {"schedule": proposal.job.spec.schedule} if "schedule" in changes else {}
        return self._ask(proposal, lambda: self._delegate.edit(before.id, {**changes, **shown}))

    def pause(self, job: str, reason: str | None) -> Proposal:
        return self._propose("pause", job, lambda job_id: self._jobs.pause(job_id, reason))

    def resume(self, job: str) -> Proposal:
        return self._propose("resume", job, self._jobs.resume)

    def remove(self, job: str) -> Proposal:
        return self._propose("remove", job, self._jobs.remove)

    def _propose(self, action: Action, job: str, change: Callable[[str], Job]) -> Proposal:
        before = self._session.job(job)
        return self._ask(self._rehearse(action, before, lambda: change(before.id)), lambda: change(before.id))

    def _rehearse(self, action: Action, before: Job | None, change: Callable[[], Job]) -> Proposal:
        """Make the real change and take it back, so that what is shown cannot differ from what is done."""
        with suppress(_PreviewRollbackError), self._session.db.transaction():
            job = change()
            raise _PreviewRollbackError
        proposal = Proposal(action=action, job=job, before=before)
        if action in ("pause", "remove"):
            return proposal
        return replace(
            proposal, next_runs=tuple(self._jobs.upcoming(job)), warnings=tuple(self._jobs.warnings(job))
        )

    def _ask(self, proposal: Proposal, change: Callable[[], Job]) -> Proposal:
        self.made.append(proposal)
        if self._confirm(proposal):
            with self._session.db.transaction():
                job = change()
                if job.spec != proposal.job.spec:
                    raise ConflictError(
                        "The job was edited while the user was being asked, so nothing was changed",
                        "Look at it, and propose again.",
                    )
            self.made[-1] = replace(proposal, job=job, applied=True)
        return self.made[-1]
