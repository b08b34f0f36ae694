"""Keep incidents up to date, and queue their alerts. Call inside the transaction that records the event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from veille.deliver import targets
from veille.health import incidents as rules
from veille.health import outages
from veille.health.inputs import missing_inputs
from veille.masking.redact import redact, redact_target
from veille.memory.draft import MemoryDraft
from veille.records import SUCCESSES, Job, Message, MessageKind, Run, ToolCall
from veille.records.incidents import Incident, IncidentKind
from veille.records.memory import parse_memory_name
from veille.settings import Settings
from veille.store import incidents, jobs, outbox
from veille.store.database import Database
from veille.think.providers import model_label
from veille.util.language import phrase, speaking, translated


def run_ended(
    db: Database,
    settings: Settings,
    job: Job,
    run: Run,
    now: datetime,
    *,
    transient: bool = False,
    host: str = "",
) -> None:
    """`host` is the one that is down, if that is why the run failed."""
    if run.urgent:
        urgency_ended(
            db, settings, job, rules.URGENT_REPORT, None if run.status in SUCCESSES else run.cause, now
        )
        return
    job_alerts = _JobAlerts(db, settings, job, run.id, now)
    model = f"{outages.MODEL}{model_label(job.spec, settings)}" if run.model_calls else ""
    if run.status not in SUCCESSES:
        job_alerts.failed(
            "run",
            run.error or run.status,
            stage=run.stage,
            transient=transient,
            outage={"sense": host, "think": model}.get(run.stage or "") if transient else None,
            is_retry=run.retries > 0,
            may_clear_itself=rules.may_clear_itself(job, run, transient=transient),
        )
        return
    if model:
        outages.answered(db, [model])
    unresolved = incidents.unresolved(db, job.id)
    if any(each.kind == "delivery" for each in unresolved):
        job_alerts.forget_replaced_targets()
    cleared = [each for each in unresolved if rules.is_cleared_by(each, job, run)]
    for kind in ("run", "quiet", "urgent"):
        job_alerts.recovered([each for each in cleared if each.kind == kind])
    if complaint := rules.quiet_source_error(job, now):
        job_alerts.failed("quiet", complaint)
    if missing := missing_inputs(db, job):
        job_alerts.failed("input", str(missing))
    else:
        job_alerts.recovered([each for each in unresolved if each.kind == "input"])


def urgency_ended(
    db: Database, settings: Settings, job: Job, step: str, error: str | None, now: datetime
) -> None:
    """A `step` towards an urgent report has worked or failed. It is soon tried again, so twice alerts."""
    job_alerts = _JobAlerts(db, settings, job, None, now)
    if not error:
        broken = incidents.unresolved(db, job.id)
        job_alerts.recovered([each for each in broken if (each.kind, each.target) == ("urgent", step)])
    elif rules.takes_step(job, step):
        job_alerts.failed("urgent", error, target=step, may_clear_itself=True)


def tools_called(
    db: Database, settings: Settings, job: Job, run: Run, calls: Sequence[ToolCall], now: datetime
) -> None:
    """A model whose tool is broken still writes a report, so no run fails. The second such run alerts."""
    if run.status not in SUCCESSES or not run.model_calls:
        return
    job_alerts, errors = _JobAlerts(db, settings, job, run.id, now), rules.tool_errors(calls)
    broken = [each for each in incidents.unresolved(db, job.id) if each.kind == "tool"]
    for incident in broken:
        if incident.target not in errors and rules.has_lapsed(incident, run):
            incidents.save(db, replace(incident, state="resolved", resolved_at=now))
    job_alerts.recovered([each for each in broken if each.target in errors and not errors[each.target]])
    for name, error in errors.items():
        if error:
            job_alerts.failed("tool", redact(error, settings), target=name, may_clear_itself=True)


def memory_used(
    db: Database, settings: Settings, job: Job, run: Run, memory: MemoryDraft | None, now: datetime
) -> None:
    """A full memory is one fault. Of the jobs that alert the same targets, the first has the incident."""
    if memory is None:
        return
    booked_on: dict[str, Job] = {}
    for incident in incidents.unresolved_of_kind(db, "memory"):
        name, first = parse_memory_name(incident.target or ""), jobs.get(db, incident.job_id) or job
        if name in memory.room_needed:
            if _alert_targets(first) == _alert_targets(job):
                booked_on[name] = first
        elif memory.room(name) >= (incident.room_needed or 0) or (
            first.id == job.id and memory.has_added_to(name)
        ):
            _JobAlerts(db, settings, first, run.id, now).recovered([incident])
    for name, needed in memory.room_needed.items():
        job_alerts = _JobAlerts(db, settings, booked_on.get(name, job), run.id, now)
        job_alerts.failed("memory", rules.full_memory_error(name), target=name, room_needed=needed)


def delivery_failed(db: Database, settings: Settings, message: Message, now: datetime) -> None:
    if job := jobs.get(db, message.job_id):
        job_alerts = _JobAlerts(db, settings, job, message.run_id, now)
        if job_alerts.has_target(message.target):
            error = phrase(
                "Delivery to {target} failed: {error}",
                target=redact_target(message.target),
                error=message.error,
            )
            job_alerts.failed("delivery", error, target=message.target)


def delivery_worked(db: Database, settings: Settings, message: Message, now: datetime) -> None:
    """A target has recovered once it has taken all that it had refused."""
    if (broken := _delivery_incidents(db, message.job_id)) and (job := jobs.get(db, message.job_id)):
        job_alerts = _JobAlerts(db, settings, job, message.run_id, now)
        job_alerts.drop_stale()
        if not outbox.is_refusing(db, job.id, message.target):
            job_alerts.recovered([each for each in broken if each.target == message.target])
        job_alerts.forget_replaced_targets()


def replies_failed(db: Database, settings: Settings, error: str, now: datetime) -> None:
    """Replies in Telegram cannot be read. That is one fault, so it is booked on one job that sends there."""
    known = [each.job_id for each in incidents.unresolved_of_kind(db, "replies")]

    def rank(job: Job) -> tuple[bool, bool, bool, datetime]:
        sends_there = any(targets.is_telegram(each, settings) for each in job.spec.every_target())
        return job.id not in known, not sends_there, job.state != "scheduled", job.created_at

    if job := min(jobs.every(db), key=rank, default=None):
        _JobAlerts(db, settings, job, None, now).failed("replies", error)


def replies_worked(db: Database, settings: Settings, now: datetime, text: str | None = None) -> None:
    for incident in incidents.unresolved_of_kind(db, "replies"):
        if job := jobs.get(db, incident.job_id):
            _JobAlerts(db, settings, job, None, now).recovered([incident], text)


def replies_turned_off(db: Database, settings: Settings, now: datetime) -> None:
    replies_worked(
        db, settings, now, phrase("Replies in Telegram are turned off, so their incident is closed.")
    )


def job_edited(db: Database, settings: Settings, job: Job, now: datetime) -> None:
    _JobAlerts(db, settings, job, None, now).forget_replaced_targets()
    for incident in incidents.unresolved(db, job.id):
        if incident.kind == "urgent" and not rules.takes_step(job, incident.target):
            incidents.save(db, replace(incident, state="resolved", resolved_at=now))


def messages_discarded(db: Database, job_id: str, now: datetime) -> None:
    """Close, without a message, the incidents that have no refused message left."""
    for incident in _delivery_incidents(db, job_id):
        if not outbox.is_refusing(db, job_id, incident.target):
            incidents.save(db, replace(incident, state="resolved", resolved_at=now))


def is_stale(db: Database, message: Message) -> bool:
    """Whether an alert or a recovery that has not been sent yet would now mislead."""
    if message.kind == "recovery":
        return outbox.has_later_alert(db, message)
    if message.kind == "alert" and (incident_id := rules.incident_named_in(message.text)):
        return all(each.id != incident_id for each in incidents.unresolved(db, message.job_id))
    return False


def _alert_targets(job: Job) -> Sequence[str]:
    return job.spec.failure_deliver or job.spec.deliver


def _delivery_incidents(db: Database, job_id: str) -> list[Incident]:
    return [each for each in incidents.unresolved(db, job_id) if each.kind == "delivery"]


@dataclass(frozen=True)
class _JobAlerts:
    """Records one job's failures and recoveries, and queues the messages about them."""

    db: Database
    settings: Settings
    job: Job
    run_id: str | None
    now: datetime

    @property
    def _language(self) -> str:
        return self.settings.language(self.job.spec.language)

    def failed(
        self,
        kind: IncidentKind,
        error: str,
        *,
        target: str | None = None,
        stage: str | None = None,
        transient: bool = False,
        outage: str | None = None,
        is_retry: bool = False,
        may_clear_itself: bool = False,
        room_needed: int | None = None,
    ) -> None:
        unresolved = incidents.unresolved(self.db, self.job.id)
        related = [each for each in unresolved if (each.kind, each.target) == (kind, target)]
        incident = rules.count_failure(
            related,
            self.job.id,
            kind,
            target,
            error,
            self.now,
            stage=stage,
            transient=transient,
            is_retry=is_retry,
        )
        incident = outages.uncovered(self.db, replace(incident, outage=outage or None))
        if rules.should_alert(incident, self.now, may_clear_itself=may_clear_itself):
            with speaking(self._language):
                alerts = self._messages(
                    "alert", rules.alert_text(self.job, incident, self.run_id), [incident]
                )
                is_covered = outages.queue_alert(self.db, alerts, [incident], self.now)
            incident = replace(incident, alerted_at=self.now, is_covered=is_covered)
        incidents.save(self.db, replace(incident, room_needed=room_needed, run_id=self.run_id))

    def recovered(self, cleared: Sequence[Incident], text: str | None = None) -> None:
        """Resolve the incidents. Send one recovery message, and only if one of them was alerted."""
        for incident in cleared:
            incidents.save(self.db, replace(incident, state="resolved", resolved_at=self.now))
        if told := [each for each in cleared if each.alerted_at]:
            self.drop_stale()
            with speaking(self._language):
                text = translated(text or rules.recovery_text(self.job, cleared, self.now))
                outages.queue_recovery(self.db, self._messages("recovery", text, cleared), told, self.now)

    def drop_stale(self) -> None:
        for message in outbox.unsent_notices(self.db, self.job.id):
            if message.owner is None and is_stale(self.db, message):
                outbox.delete(self.db, message.id)

    def forget_replaced_targets(self) -> None:
        """A target that the job no longer has is no longer broken."""
        broken = _delivery_incidents(self.db, self.job.id)
        gone = [each for each in broken if each.target and not self.has_target(each.target)]
        self.recovered(gone, rules.replaced_text(self.job))

    def has_target(self, target: str) -> bool:
        given = self.job.spec.every_target()
        return targets.is_among(target, given) or target in targets.expand(given, self.settings)

    def messages_for(self, to: Sequence[str], kind: MessageKind, text: str) -> list[Message]:
        return targets.messages_for(
            self.job, to, kind, text, run_id=self.run_id, now=self.now, settings=self.settings
        )

    def _messages(self, kind: MessageKind, text: str, about: Sequence[Incident]) -> list[Message]:
        """None goes to the target that is broken."""
        broken = {incident.target for incident in about}
        return [
            each
            for each in self.messages_for(_alert_targets(self.job), kind, text)
            if each.target not in broken
        ]
