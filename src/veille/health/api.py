"""`Veille().incidents` and `status`: what is broken, and what was."""

import builtins
from dataclasses import replace
from typing import get_args

from veille.jobs import options
from veille.jobs.spec import JobSpec
from veille.records import Overview
from veille.records.incidents import Incident, IncidentState, Obstacle
from veille.runtime.owners import DAEMON_ROLES
from veille.runtime.session import Session, one_by_id
from veille.store import incidents, jobs, outbox, runs

STATES = get_args(IncidentState)


class Incidents:
    def __init__(self, session: Session) -> None:
        self._session = session

    def list(self, state: str = "open") -> builtins.list[Incident]:
        """The incidents that are "open", "acknowledged" or "resolved", or "all"; the latest first."""
        state = options.Choice(*STATES, "all")(state)
        return incidents.in_states(self._session.db, *(STATES if state == "all" else [state]))

    def foreseen(self) -> builtins.list[Obstacle]:
        """The scheduled jobs that would be blocked if they ran now, and why."""
        from veille.health.preflight import blocking_errors

        db, settings, now = self._session.db, self._session.home.settings(), self._session.now()
        return [
            Obstacle(job_id=job.id, job_name=job.name, error=" ".join(map(str, errors)))
            for job in jobs.every(db)
            if job.state == "scheduled" and (errors := blocking_errors(db, job, settings, now))
        ]

    def ack(self, incident: str) -> Incident:
        """Stop the reminders for this one fault. Another fault still alerts, and recovery is still told."""
        db = self._session.db
        with db.transaction():
            found = one_by_id("incident", incident, lambda start: incidents.matching(db, start))
            after = replace(found, state="acknowledged") if found.state == "open" else found
            incidents.save(db, after)
        return after


def overview(session: Session) -> Overview:
    from veille.think.providers import model_label

    db = session.db
    states = jobs.count_by_state(db)
    return Overview(
        home=str(session.home.path),
        daemon_running=session.owners.any_alive(*DAEMON_ROLES),
        jobs=sum(states.values()),
        scheduled=states.get("scheduled", 0),
        paused=states.get("paused", 0),
        completed=states.get("completed", 0),
        running=sum(map(session.owners.is_alive, runs.running(db).values())),
        failing=jobs.count_failing(db),
        next_run_at=jobs.next_due(db),
        pending_messages=outbox.count_pending(db),
        model=model_label(JobSpec(), session.home.settings()),
    )
