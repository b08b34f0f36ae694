"""Keep an incident for each source that cannot be checked or is blind, and tell of many in one message."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from veille.deliver import targets
from veille.health import outages
from veille.health.incidents import RETRY_SOON, as_steps, how_to_acknowledge, should_alert, with_reminder
from veille.jobs.durations import duration_phrase
from veille.masking.redact import source_label
from veille.records import Job, Message, MessageKind, new_id
from veille.records.incidents import Incident, IncidentKind
from veille.settings import Settings
from veille.store import incidents, sources
from veille.store.database import Database
from veille.util.language import say, say_plural, speaking, translated
from veille.util.text import labelled, shorten

# Once this many sources were alerted, others that fail within the period belong to the same outage.
# They alert only if they still fail when the period is over.
OUTAGE_SOURCES = 3
OUTAGE_PERIOD = timedelta(hours=1)
MAX_NAMED = 10
MAX_ERROR_CHARS = 600


def open_incidents(db: Database, job_id: str, kind: IncidentKind = "source") -> dict[str, Incident]:
    """By the key of their source."""
    return {each.signature: each for each in incidents.unresolved(db, job_id) if each.kind == kind}


def sources_read(
    db: Database, settings: Settings, job: Job, now: datetime, *, worked: Collection[str]
) -> None:
    """Record which of the sources that could be checked are blind. Call inside a transaction.

    These are incidents of their own kind, so that one that is acknowledged hides no later failure.
    """
    states = sources.of_job(db, job.id)
    blind = {key: why for key in worked if key in states and (why := states[key].blindness)}
    seeing = set(worked) - blind.keys()
    sources_checked(db, settings, job, now, worked=seeing, errors=blind, transient={}, kind="blind")


def sources_checked(
    db: Database,
    settings: Settings,
    job: Job,
    now: datetime,
    *,
    worked: Collection[str],
    errors: Mapping[str, str],
    transient: Mapping[str, str],
    kind: IncidentKind = "source",
) -> None:
    """Record one round of checks, by the keys of the sources. Call inside a transaction.

    `transient` has the host of each failure that may pass.
    """
    known = open_incidents(db, job.id, kind)
    if not (known or errors):
        return
    names = {source.key: source_label(source) for source in job.spec.all_sources()}
    ended = [known.pop(key) for key in list(known) if key in worked or key not in names]
    for incident in ended:
        incidents.save(db, replace(incident, state="resolved", resolved_at=now))
    language = settings.language(job.spec.language)
    with speaking(language):
        recovery = _recovery(job, [each for each in ended if each.signature in names], known, names, now)

    failing = [
        outages.uncovered(
            db,
            replace(
                _counted(known.get(key), job, kind, key, labelled(names[key], error), now),
                outage=transient.get(key) or None,
            ),
        )
        for key, error in errors.items()
        if key in names
    ]
    recent = sum(bool(each.alerted_at and now - each.alerted_at < OUTAGE_PERIOD) for each in known.values())
    soon = _is_checked_soon(job, now)
    is_due = recent < OUTAGE_SOURCES and any(
        should_alert(each, now, may_clear_itself=soon and each.signature in transient) for each in failing
    )
    if is_due:
        told = [each for each in failing if should_alert(each, now, may_clear_itself=False)]
        with speaking(language):
            alerts = _messages(settings, job, "alert", _alert(job, told, len(names)), now)
            is_covered = outages.queue_alert(db, alerts, told, now)
        failing += [replace(each, alerted_at=now, is_covered=is_covered) for each in told]
    for incident in {each.id: each for each in failing}.values():
        incidents.save(db, incident)
    if recovery:  # last, since a recovery that an alert follows is not sent
        told = [each for each in ended if each.alerted_at]
        with speaking(language):
            outages.queue_recovery(db, _messages(settings, job, "recovery", recovery, now), told, now)


def _counted(
    known: Incident | None, job: Job, kind: IncidentKind, key: str, error: str, now: datetime
) -> Incident:
    if known:
        return replace(known, count=known.count + 1, last_seen_at=now, error=error)
    return Incident(
        id=new_id(8),
        job_id=job.id,
        kind=kind,
        signature=key,
        first_seen_at=now,
        last_seen_at=now,
        error=error,
    )


def _is_checked_soon(job: Job, now: datetime) -> bool:
    if job.spec.check_period and job.spec.check_period <= RETRY_SOON:
        return True
    return job.next_slot_at is not None and job.next_slot_at - now <= RETRY_SOON


def _alert(job: Job, failing: Sequence[Incident], total: int) -> str:
    which = say("{count:,} of its {total:,} sources", count=len(failing), total=total)
    values = {"name": job.name, "sources": say("its source") if total == 1 else which}
    headline = (
        say('"{name}" cannot see changes in {sources}.', **values)
        if failing[0].kind == "blind"
        else say('"{name}" cannot check {sources}.', **values)
    )
    errors = _listed([shorten(translated(each.error), MAX_ERROR_CHARS) for each in failing])
    steps = as_steps(
        say("`veille source {job} list` shows each source; `veille collect {job}` tries again", job=job.id),
        say("`veille incidents` lists them, to stop their reminders")
        if failing[1:]
        else how_to_acknowledge(failing[0]),
    )
    return "\n\n".join([with_reminder(headline, failing), errors, steps])


def _recovery(
    job: Job, ended: Sequence[Incident], left: Mapping[str, Incident], names: Mapping[str, str], now: datetime
) -> str | None:
    """None if nobody was alerted, or if most of the same outage goes on: its end will be told."""
    told = [each for each in ended if each.alerted_at]
    alerts = {each.alerted_at for each in told}
    if not told or sum(each.alerted_at in alerts for each in left.values()) > len(told):
        return None
    values = {
        "name": job.name,
        "sources": names[told[0].signature]
        if len(told) == 1
        else say_plural("{count:,} source", "{count:,} sources", len(told)),
        "duration": duration_phrase(now - told[0].first_seen_at, units=2),
    }
    recovery = (
        say('"{name}" can see changes in {sources} again, after {duration}.', **values)
        if told[0].kind == "blind"
        else say('"{name}" can check {sources} again, after {duration}.', **values)
    )
    rest = say_plural("Still failing: {count:,} source.", "Still failing: {count:,} sources.", len(left))
    return f"{recovery} {rest}" if left else recovery


def _listed(lines: Sequence[str]) -> str:
    more = [say("and {count:,} more", count=len(lines) - MAX_NAMED)] if len(lines) > MAX_NAMED else []
    return "\n".join(f"- {line}" for line in [*lines[:MAX_NAMED], *more])


def _messages(settings: Settings, job: Job, kind: MessageKind, text: str, now: datetime) -> list[Message]:
    to = job.spec.failure_deliver or job.spec.deliver
    return targets.messages_for(job, to, kind, text, run_id=None, now=now, settings=settings)
