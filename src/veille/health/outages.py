"""Tell each target once of a host or a model that is down, however many jobs that breaks.

Each job keeps its own incident. Call inside a transaction.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from veille.health.incidents import REMINDER_INTERVAL
from veille.records import Message
from veille.records.incidents import Incident, Outage
from veille.store import incidents, jobs, outages, outbox
from veille.store.database import Database
from veille.util.language import say

MODEL = "The model "  # how the stored name of a model's outage starts. That of a host's is the host


def answered(db: Database, names: Iterable[str]) -> None:
    """These have worked for some job. What still fails there has a fault of its own."""
    if down := outages.names_that_are_down(db):
        outages.set_up(db, down.intersection(names))


def uncovered(db: Database, incident: Incident) -> Incident:
    """One that another's alert stood for must alert by itself, if it fails when that no longer stands."""
    if incident.is_covered and not _standing(db, incident.outage):
        return replace(incident, alerted_at=None, is_covered=False)
    return incident


def queue_alert(db: Database, messages: Sequence[Message], about: Sequence[Incident], now: datetime) -> bool:
    """Leave out each target that was told of all these outages. True if one was left out."""
    names, is_covered = {each.outage: each.id for each in about}, False
    standing = [
        each for name in names for each in _standing(db, name) if abs(now - each.told_at) < REMINDER_INTERVAL
    ]
    for message in messages:
        told = [each for each in standing if each.target == message.target]
        for outage in told:
            outages.save(db, replace(outage, is_shared=True))
        if len(told) == len(names):
            is_covered = True
            continue
        outbox.add(db, _with_note(message) if any(names) and jobs.are_several(db) else message)
        for name in filter(None, names.keys() - {each.name for each in told}):
            outages.save(db, Outage(name, message.target, names[name], now))
    return is_covered


def queue_recovery(
    db: Database, messages: Sequence[Message], about: Sequence[Incident], now: datetime
) -> None:
    """The first job to recover tells of the whole outage's end."""
    names, failed_at = {each.outage for each in about}, max(each.last_seen_at for each in about)
    for message in messages:
        known = (outages.get(db, name, message.target) for name in names if name)
        shared = [each for each in known if each and each.is_shared and not each.is_down]
        untold = [each for each in shared if not (each.end_told_at and each.end_told_at >= failed_at)]
        for outage in untold:
            outages.save(db, replace(outage, end_told_at=now))
        if untold or len(shared) < len(names):
            ends = "".join(f" {_end_of(each)}" for each in untold)
            outbox.add(db, replace(message, text=message.text + ends))


def _standing(db: Database, name: str | None) -> list[Outage]:
    """An alert stands until its host works, or its own incident ends or goes with its job."""
    down = outages.that_are_down(db, name) if name else []
    return [
        each
        for each in down
        if any(own.state != "resolved" for own in incidents.matching(db, each.incident_id))
    ]


def _end_of(outage: Outage) -> str:
    if outage.name.startswith(MODEL):
        return say(
            "The model {model} answers again, for all that it had stopped.",
            model=outage.name.removeprefix(MODEL),
        )
    return say("{host} answers again, for all that it had stopped.", host=outage.name)


def _with_note(alert: Message) -> Message:
    fault, _, steps = alert.text.rpartition("\n\n")
    note = say("Other jobs that this stops send no alert of their own. `veille incidents` lists them.")
    return replace(alert, text="\n\n".join([fault, note, steps]))
