"""Changes to jobs that an agent proposes. Each is rehearsed and shown, and just what was shown is stored."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from hashlib import sha256
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from veille.assistant import wording
from veille.editing.api import Jobs
from veille.errors import ConflictError, InvalidError
from veille.records import Job
from veille.records.chat import Proposal
from veille.records.proposals import Action, StoredProposal
from veille.runtime.session import Session
from veille.store import jobs
from veille.util.text import local_time

MAX_DEFERRED = 10  # in one turn


class Editor(Protocol):
    """It holds a change to what an agent may set."""

    def create(self, settings: Mapping[str, Any], *, paused: bool = False) -> Job: ...

    def edit(self, job: str, changes: Mapping[str, Any]) -> Job: ...


class JobChanges:
    """A change that would be refused raises before the user is asked. `made` holds the others.

    Without `confirm` they are only gathered, for the user to decide on after the turn.
    """

    def __init__(
        self, session: Session, delegate: Editor, confirm: Callable[[Proposal], bool] | None = None
    ) -> None:
        self._session, self._delegate, self._confirm = session, delegate, confirm
        self._jobs = Jobs(session)
        self.made: list[Proposal] = []

    @property
    def are_deferred(self) -> bool:
        return self._confirm is None

    def propose(self, action: Action, job: str | None, request: Mapping[str, Any]) -> Proposal:
        """`request` holds the settings to create or edit with, or the `reason` to pause."""
        if self.are_deferred and len(self.made) >= MAX_DEFERRED:
            raise InvalidError(f"The limit is {MAX_DEFERRED} proposals at once", "Answer the user now.")
        proposal = self._rehearse(action, None if job is None else self._session.job(job), request)
        self.made.append(proposal)
        if self._confirm and self._confirm(proposal):
            self.made[-1] = replace(proposal, job=self._store(proposal), applied=True)
        return self.made[-1]

    def carry_out(self, action: Action, job_id: str, request: Mapping[str, Any], shown: str) -> Job:
        """Make a change that the user has agreed to. `shown` is the `fingerprint` of its rehearsal."""
        with self._session.db.transaction():
            before = self._session.job(job_id) if action == "edit" else None
            job = self._change(action, job_id, request)
            if shown not in (fingerprint(job), fingerprint(job, before)):
                raise ConflictError(
                    "The job was edited while the user was being asked, so nothing was changed",
                    "Look at it, and propose again.",
                )
        return job

    def _store(self, proposal: Proposal) -> Job:
        if proposal.action != "create":
            return self.carry_out(
                proposal.action, proposal.job.id, proposal.request, fingerprint(proposal.job)
            )
        with self._session.db.transaction():
            jobs.insert(self._session.db, proposal.job)  # with the id and the slots that were shown
        return proposal.job

    def _rehearse(self, action: Action, before: Job | None, request: Mapping[str, Any]) -> Proposal:
        """Make the real change and take it back, so that what is shown cannot differ from what is done."""
        with self._session.db.rehearsal():
            job = self._change(action, before.id if before else "", request)
        if "schedule" in request:
            # "in 30m" must mean the time that the user was shown, however long the answer takes.
            request = {**request, "schedule": job.spec.schedule}
        proposal = Proposal(action=action, job=job, before=before, request=request)
        if action in ("pause", "remove"):
            return replace(proposal, warnings=job.edit_warnings)
        return replace(
            proposal, next_runs=tuple(self._jobs.upcoming(job)), warnings=tuple(self._jobs.warnings(job))
        )

    def _change(self, action: Action, job_id: str, request: Mapping[str, Any]) -> Job:
        match action:
            case "create":
                settings = {name: value for name, value in request.items() if name != "paused"}
                return self._delegate.create(settings, paused=request.get("paused") is True)
            case "edit":
                return self._delegate.edit(job_id, request)
            case "pause":
                return self._jobs.pause(job_id, request.get("reason"))
            case "resume":
                return self._jobs.resume(job_id)
            case _:
                return self._jobs.remove(job_id)


def fingerprint(job: Job, before: Job | None = None) -> str:
    """A digest of the job's settings, and of what else the change does, such as trashing a source.

    With the job as it was `before`, it also tells if the change would overwrite a later edit.
    """
    specs = (each.spec.differences() for each in (job, before) if each)
    settings = (json.dumps(each, sort_keys=True, default=str) for each in specs)
    return sha256("".join([*settings, *job.edit_warnings]).encode()).hexdigest()


def to_store(proposal: Proposal, text: str, now: datetime) -> StoredProposal:
    job, details = proposal.job, wording.settings_shown(proposal)
    if job.paused_reason:
        details.append(("reason", job.paused_reason))
    if proposal.next_runs:
        zone = ZoneInfo(job.spec.timezone)
        details.append(("next runs", "\n".join(local_time(each, zone) for each in proposal.next_runs)))
    return StoredProposal(
        kind="job",
        action=proposal.action,
        job_id=job.id,
        job_name=job.name,
        text=text,
        question=wording.question(proposal.action),
        details=dict(details),
        warnings=proposal.warnings,
        proposed_at=now,
        request=proposal.request,
        fingerprint=fingerprint(job, proposal.before if proposal.action == "edit" else None),
    )
