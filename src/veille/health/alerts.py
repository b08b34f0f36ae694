"""Keep incidents up to date, and queue their alerts. Call inside the transaction that records the event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from veille.deliver import targets
from veille.health import incidents as rules
from veille.records import SUCCESSES, Job, Message, MessageKind, Run
from veille.records.incidents import Incident, IncidentKind
from veille.redact import redact_target
from veille.settings import Settings
from veille.store import incidents, jobs, outbox
from veille.store.database import Database


def run_ended(
    db: Database, settings: Settings, job: Job, run: Run, now: datetime, *, transient: bool = False
) -> None:
    job_alerts = _JobAlerts(db, settings, job, run.id, now)
    if run.status not in SUCCESSES:
        job_alerts.failed(
            "run",
            run.error or run.status,
            may_clear_itself=rules.may_clear_itself(job, run, transient=transient),
        )
        return
    cleared = [each for each in incidents.unresolved(db, job.id) if rules.is_cleared_by(each, job, run)]
    for kind in ("run", "quiet"):
        job_alerts.recovered([each for each in cleared if each.kind == kind])
    if complaint := rules.quiet_source_error(job, now):
        job_alerts.failed("quiet", complaint)


def delivery_failed(db: Database, settings: Settings, message: Message, now: datetime) -> None:
    if job := jobs.get(db, message.job_id):
        error = f"Delivery to {redact_target(message.target)} failed: {message.error}"
        _JobAlerts(db, settings, job, message.run_id, now).failed("delivery", error, target=message.target)


def delivery_worked(db: Database, settings: Settings, message: Message, now: datetime) -> None:
    broken = [each for each in incidents.unresolved(db, message.job_id) if each.target]
    if broken and (job := jobs.get(db, message.job_id)):
        job_alerts = _JobAlerts(db, settings, job, message.run_id, now)
        # A target that the job no longer has is no longer broken.
        kept = {
            each.target
            for each in job_alerts.messages_for((*job.spec.deliver, *job.spec.failure_deliver), "alert", "")
        }
        job_alerts.recovered(
            [each for each in broken if each.target == message.target or each.target not in kept]
        )


@dataclass(frozen=True)
class _JobAlerts:
    """Records one job's failures and recoveries, and queues the messages about them."""

    db: Database
    settings: Settings
    job: Job
    run_id: str | None
    now: datetime

    def failed(
        self, kind: IncidentKind, error: str, *, target: str | None = None, may_clear_itself: bool = False
    ) -> None:
        unresolved = incidents.unresolved(self.db, self.job.id)
        related = [each for each in unresolved if (each.kind, each.target) == (kind, target)]
        incident = rules.count_failure(related, self.job.id, kind, target, error, self.now)
        if rules.should_alert(incident, self.now, may_clear_itself=may_clear_itself):
            self._queue("alert", rules.alert_text(self.job, incident, self.run_id), [incident])
            incident = replace(incident, alerted_at=self.now)
        incidents.save(self.db, incident)

    def recovered(self, cleared: Sequence[Incident]) -> None:
        """Resolve the incidents. Send one recovery message, and only if one of them was alerted."""
        for incident in cleared:
            incidents.save(self.db, replace(incident, state="resolved", resolved_at=self.now))
        if any(incident.alerted_at for incident in cleared):
            self._queue("recovery", rules.recovery_text(self.job, cleared, self.now), cleared)

    def messages_for(self, to: Sequence[str], kind: MessageKind, text: str) -> list[Message]:
        return targets.messages_for(
            self.job, to, kind, text, run_id=self.run_id, now=self.now, settings=self.settings
        )

    def _queue(self, kind: MessageKind, text: str, about: Sequence[Incident]) -> None:
        spec = self.job.spec
        for message in self.messages_for(spec.failure_deliver or spec.deliver, kind, text):
            if all(message.target != incident.target for incident in about):  # not to the broken target
                outbox.add(self.db, message)
