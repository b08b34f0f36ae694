"""Decide whether two errors are one fault and when to alert, and put the alert into words. No I/O."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from veille.jobs.durations import duration_phrase, parse_duration
from veille.records import Job, Run, ToolCall, new_id
from veille.records.incidents import Incident, IncidentKind
from veille.records.memory import FILE_NAMES, MemoryName
from veille.think.tools.kinds import NOTE_TOOLS
from veille.util.language import phrase, say, say_plural, translated

REMINDER_INTERVAL = timedelta(days=3)
# If the next run is this soon, a network error alerts only when it happens a second time.
RETRY_SOON = timedelta(minutes=10)
# A job has at most this many open incidents at one stage of its runs, so that an error that is worded anew
# each time cannot flood. Further ones are counted under the newest, whose reminders tell of them.
MAX_UNRESOLVED = 5

URGENT_QUESTION, URGENT_REPORT = "question", "report"  # the steps at which urgent news can fail


MAX_CHARS = 2000

# An alert's last command, which is the same in every language.
_NAMED_INCIDENT = re.compile(r"`veille incidents ack (\w+)`[^`\n]*\Z")
# The numbers that say which fault it is. Every other one is an id, a time, a port, a size or a duration.
_CODE = re.compile(
    r"\b(?:http|answered|status|code|errno|signal|error)[ :=]{1,3}(\d{1,3})\b(?![.:]\d| ?m?s\b)"
)
_DAY_OR_MONTH = (
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?"
    r"|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_UNIT = r"[ap]m|[mµn]?s|secs?|mins?|(?:milli)?seconds?|minutes?|hours?|days?|[kmg]i?b"
_VARIABLE = re.compile(
    "|".join(
        (
            r"(?<![a-z])(?:id|uuid|trace|ray|ref|reference)[\"']?(?: ?[:=#] ?| )[\"']?[\w+/=-]{4,}",
            r"\b(?:req|request|msg|trace|chatcmpl)[_-][\w-]{6,}",
            r"/(?:tmp|var/folders)/[^\s\"':]+",
            r"\b(?=[0-9a-f]{8}-)[0-9a-f-]{36}\b|\b[0-9a-f]{8,}\b",
            rf"\b[\w-]*\d[\w-]*(?: (?:{_UNIT})\b)?",
            rf"\b(?:{_DAY_OR_MONTH})\b",
        )
    )
)


def count_failure(
    related: Sequence[Incident],
    job_id: str,
    kind: IncidentKind,
    target: str | None,
    error: str,
    now: datetime,
    *,
    stage: str | None = None,
    transient: bool = False,
    is_retry: bool = False,
) -> Incident:
    """The incident that this failure belongs to, counted once more; a new one if there is none."""
    mark = signature(error, stage, transient=transient) if kind == "run" else ""
    known = next(
        (each for each in related if mark in (each.signature, signature(each.error, each.stage))), None
    )
    alike = [each for each in related if each.state == "open" and each.stage == stage]
    if not known and related and is_retry and transient:
        known = related[-1]
    if known := known or (alike[-1] if len(alike) >= MAX_UNRESOLVED else None):
        return replace(known, count=known.count + 1, last_seen_at=now, error=error, stage=stage)
    return Incident(
        id=new_id(8),
        job_id=job_id,
        kind=kind,
        target=target,
        stage=stage,
        signature=mark,
        first_seen_at=now,
        last_seen_at=now,
        error=error,
    )


def should_alert(incident: Incident, now: datetime, *, may_clear_itself: bool) -> bool:
    """Whether to alert now.

    A failure alerts the first time, or the second time if it may clear itself. After that it sends a reminder
    every few days, until it is acknowledged.
    """
    if incident.state != "open":
        return False
    if incident.alerted_at:
        return abs(now - incident.alerted_at) >= REMINDER_INTERVAL
    return incident.count > 1 or not may_clear_itself


def may_clear_itself(job: Job, run: Run, *, transient: bool) -> bool:
    """Whether another run comes soon and may well succeed, as after a timeout on a 5-minute job."""
    if run.triggered_by and job.request and job.request.retries <= run.retries:  # it is about to be redone
        return True
    if run.scheduled_at is None:
        return run.status == "interrupted" and not run.triggered_by
    if job.slot == run.scheduled_at:  # it is about to be redone
        return True
    soon = job.next_slot_at is not None and job.next_slot_at - run.started_at <= RETRY_SOON
    return transient and soon and run.stage == "sense"


def takes_step(job: Job, step: str | None) -> bool:
    """Whether the job's settings still call for this step towards an urgent report."""
    return bool(job.spec.urgent) if step == URGENT_QUESTION else job.spec.has_urgency


def is_cleared_by(incident: Incident, job: Job, run: Run) -> bool:
    """Whether a run that succeeded shows that the fault is gone."""
    if incident.kind == "urgent":  # what could not be told at once has now been read
        return incident.target == URGENT_REPORT and run.tally.read > 0
    if incident.kind != "run":
        return incident.kind == "quiet" and quiet_since(job, run.started_at) is None
    if incident.stage == "think" and job.spec.uses_model:
        return run.model_calls > 0  # a check that found no change says nothing about the model
    return True


def tool_errors(calls: Sequence[ToolCall]) -> dict[str, str | None]:
    """For each tool that a run called, the complaint if not one call worked.

    A note that is refused leaves a model no less able to see, and is no sign that the job is broken.
    """
    worked = {call.name for call in calls if not call.failure}
    return {
        call.name: None
        if call.name in worked
        else phrase("Every call of {tool} failed. {failure}", tool=call.name, failure=call.failure)
        for call in calls
        if call.name not in NOTE_TOOLS
    }


def has_lapsed(incident: Incident, run: Run) -> bool:
    """Whether the model has done without a broken tool for so long that the job no longer needs it."""
    return run.model_calls > 0 and run.started_at - incident.last_seen_at >= REMINDER_INTERVAL


def quiet_since(job: Job, now: datetime) -> datetime | None:
    """When the source last changed, if that is longer ago than --expect-change allows."""
    expected, changed = job.spec.expect_change, job.changed_at or job.created_at
    return changed if expected and job.spec.sources and now - changed > parse_duration(expected) else None


def quiet_source_error(job: Job, now: datetime) -> str | None:
    """The complaint about a source that has not changed within --expect-change."""
    if not (changed := quiet_since(job, now)):
        return None
    return phrase(
        "The source has not changed since {when:%Y-%m-%d %H:%M %Z}, and a change was expected within "
        "{duration}. See what the monitor sees with `veille check {job}`.",
        when=_local(changed, job),
        duration=duration_phrase(parse_duration(job.spec.expect_change or "")),
        job=job.id,
    )


def full_memory_error(memory_name: MemoryName) -> str:
    return phrase(
        "{file} is full. Shorten or remove entries with `veille memory`, accept a "
        "model's shortening in `veille proposals`, or raise VEILLE_{name}_LIMIT.",
        file=FILE_NAMES[memory_name],
        name=memory_name.upper(),
    )


def alert_text(job: Job, incident: Incident, run_id: str | None) -> str:
    """What failed, since when, and what to do."""
    name, first = job.name, _local(incident.first_seen_at, job)
    headline = {
        "run": say('"{name}" is failing.', name=name),
        "input": say('"{name}" runs without a job that it names.', name=name),
        "delivery": say('"{name}" cannot deliver.', name=name),
        "quiet": say('"{name}" has gone quiet.', name=name),
        "replies": say('"{name}" cannot take replies.', name=name),
        "tool": say('"{name}" cannot use a tool.', name=name),
        "memory": say('"{name}" cannot save to memory.', name=name),
        "urgent": say('"{name}" cannot tell urgent news, which waits for the schedule.', name=name),
    }[incident.kind]
    step = {
        "run": say(
            "`veille log {run}` shows the run; `veille run {job}` tries again", run=run_id, job=job.id
        ),
        "delivery": say("`veille outbox retry` sends what waits"),
        "tool": say("`veille log {run}` shows the calls", run=run_id),
        "memory": say("`veille log {run}` shows what was not saved", run=run_id),
        "urgent": say("`veille run {job} --urgent` tries again", job=job.id),
    }.get(incident.kind)
    ending = [
        say_plural(
            "Since {when:%Y-%m-%d %H:%M %Z}.",
            "Since {when:%Y-%m-%d %H:%M %Z}, {count:,} times.",
            incident.count,
            when=first,
        )
    ]
    if incident.kind == "run" and job.request and job.request.retries:
        ending.append(
            say("The next try is at {when:%Y-%m-%d %H:%M %Z}.", when=_local(job.request.due_at, job))
        )
    ending.append(as_steps(step, how_to_acknowledge(incident)))
    return "\n\n".join([with_reminder(headline, [incident]), translated(incident.error), " ".join(ending)])


def with_reminder(headline: str, about: Sequence[Incident]) -> str:
    is_reminder = all(each.alerted_at for each in about)
    return say("Reminder: {headline}", headline=headline) if is_reminder else headline


def how_to_acknowledge(incident: Incident) -> str:
    return say("`veille incidents ack {incident}` stops reminders", incident=incident.id)


def as_steps(*steps: str | None) -> str:
    return say("; ").join(filter(None, steps)) + "."


def recovery_text(job: Job, cleared: Sequence[Incident], now: datetime) -> str:
    first, name = cleared[0], job.name
    lasted = duration_phrase(max(now - first.first_seen_at, timedelta()), units=2)
    count = sum(each.count for each in cleared)
    span = say_plural(
        "{duration} and {count:,} failure", "{duration} and {count:,} failures", count, duration=lasted
    )
    return {
        "run": say('"{name}" works again, after {span}.', name=name, span=span),
        "input": say('"{name}" no longer names a job that is missing, after {span}.', name=name, span=lasted),
        "delivery": say('"{name}" delivers again, after {span}.', name=name, span=span),
        "quiet": say('"{name}" has seen a change again, after {span}.', name=name, span=lasted),
        "replies": say('"{name}" takes replies again, after {span}.', name=name, span=span),
        "tool": say('"{name}" can use its tool again, after {span}.', name=name, span=span),
        "memory": say('"{name}" can save to memory again, after {span}.', name=name, span=span),
        "urgent": say('"{name}" can tell urgent news again, after {span}.', name=name, span=span),
    }[first.kind]


def replaced_text(job: Job) -> str:
    return phrase('"{name}" no longer has the target that it could not deliver to.', name=job.name)


def incident_named_in(alert: str) -> str | None:
    """The id of the incident that an alert's text is about."""
    return match[1] if (match := _NAMED_INCIDENT.search(alert)) else None


def _local(moment: datetime, job: Job) -> datetime:
    return moment.astimezone(ZoneInfo(job.spec.timezone))


def signature(error: str, stage: str | None = None, *, transient: bool = False) -> str:
    """A digest of an error's words and status codes, without its ids, times, ports and durations.

    An outage is one fault, though it shows as a 502, then a timeout, then a 503.
    """
    text = error.removeprefix(f"{stage}: ")[:MAX_CHARS].lower()
    if transient or any(code.startswith("5") and len(code) == 3 for code in _CODE.findall(text)):
        return f"outage in {stage}"
    words = re.findall(r"\w+", _VARIABLE.sub(" ", text))
    return hashlib.sha256(" ".join([*_CODE.findall(text), *words]).encode()).hexdigest()[:16]
