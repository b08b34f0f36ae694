"""How a proposal and its outcome are put to the user, on a terminal, on the page and in Telegram."""

from veille.jobs.source_list import SourceEntry
from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_setting, redact_source, redact_spec
from veille.records import Job
from veille.records.chat import Proposal, Turn
from veille.records.proposals import MAX_OPEN, Action, StoredProposal
from veille.util.language import joined, phrase
from veille.util.text import spelled_out

MAX_UNCHANGED = 5  # entries of a list that an edit shows, though it leaves them alone

_QUESTIONS = {
    "create": phrase("Create this job?"),
    "edit": phrase("Edit this job?"),
    "pause": phrase("Pause this job?"),
    "resume": phrase("Resume this job?"),
    "remove": phrase("Remove this job, with its runs and notes?"),
}
_ALWAYS_SHOWN = ("name", "schedule", "timezone", "deliver")


def question(action: Action) -> str:
    return _QUESTIONS[action]


def done(action: Action, job: Job) -> str:
    named = f"{job.id} ({job.name})"
    outcomes = {
        "create": phrase("Created job: {job}", job=named),
        "edit": phrase("Updated job: {job}", job=named),
        "pause": phrase("Paused job: {job}", job=named),
        "resume": phrase("Resumed job: {job}", job=named),
        "remove": phrase("Removed job: {job}", job=named),
    }
    return joined("\n", [outcomes[action], *job.edit_warnings])


def not_done(action: Action, job_name: str) -> str:
    return {
        "create": phrase("Did not create job ({name})", name=job_name),
        "edit": phrase("Did not edit job ({name})", name=job_name),
        "pause": phrase("Did not pause job ({name})", name=job_name),
        "resume": phrase("Did not resume job ({name})", name=job_name),
        "remove": phrase("Did not remove job ({name})", name=job_name),
    }[action]


def way_on(proposal: StoredProposal | None) -> str:
    """What an agent is told of its proposal. There is none if too many wait."""
    if proposal is None:
        return f"{MAX_OPEN} proposals wait already. Ask the user to go through `veille proposals`."
    if proposal.state == "declined":
        return "The user has declined it before."
    return f"It waits as a proposal. The user can agree with `veille proposals accept {proposal.id[:8]}`."


def fetch_allowed(job: Job, origin: str) -> str:
    return (
        f"The model of {job.name!r} may now fetch, and link to, any address at {origin}. So that site can be"
        f" told what the job knows. `veille edit {job.id} --fetch ''` clears its list of such sites."
    )


def memory_notes(turn: Turn) -> list[str]:
    """What happened to memory is told by code, whatever the model says of it."""
    forgotten = [phrase("Forgot: {text}", text=text) for text in turn.forgotten]
    return forgotten + [phrase("Remembered: {text}", text=text) for text in turn.remembered]


def settings_shown(proposal: Proposal) -> list[tuple[str, str]]:
    """Every setting that is not at its default. What the model wrote is in full; the rest, masked."""
    job, before = proposal.job, proposal.before
    old = before.spec.as_typed() if before else {}
    masked = redact_spec((before or job).spec).as_typed()
    stated = {*_ALWAYS_SHOWN, *job.spec.differences(), *(before.spec.differences() if before else ())}
    facts: list[tuple[str, str]] = []
    for name, value in job.spec.as_typed().items():
        if name not in stated:
            continue
        if not before:
            facts.append((name, _value(value)))
        elif value == old[name]:
            facts.append((name, _beside(masked[name], value, value)))
        else:
            new = _without_stored_secrets(name, value, proposal)
            facts.append((f"{name} (was)", _beside(masked[name], old[name], value)))
            facts.append((f"{name} (new)", _beside(new, value, old[name])))
    return facts


def _beside(shown: object, real: object, other: object) -> str:
    """A long list has only the entries that the other side of the edit lacks, or they would be lost in it."""
    if not (isinstance(shown, tuple) and isinstance(real, tuple) and isinstance(other, tuple)):
        return _value(shown)
    same = set(map(str, real)) & set(map(str, other))
    if len(same) <= MAX_UNCHANGED or len(shown) != len(real):
        return _value(shown)
    changed = [each for each, entry in zip(shown, real, strict=True) if str(entry) not in same]
    return _value((*changed, f"({len(same):,} that stay as they are)"))


def _without_stored_secrets(name: str, value: object, proposal: Proposal) -> object:
    """An edit of one source also changes the list and the monitor, which hold what the model never saw."""
    if not (value and name in ("sources", "monitor_url")):
        return value
    written = [JobSpec().changed({each: proposal.request.get(each)}) for each in ("sources", "monitor_url")]
    if isinstance(value, tuple):
        held = proposal.before.spec.sources if proposal.before else ()  # a request may list them all
        entries = {str(entry) for spec in written for entry in spec.sources} - set(map(str, held))
        return tuple(each if str(each) in entries else redact_source(each) for each in value)
    return value if any(value == spec.monitor_url for spec in written) else redact_setting(name, value)


def _value(value: object) -> str:
    if value is None or value == ():
        return "(none)"
    each = value if isinstance(value, tuple) else (value,)
    return spelled_out("\n".join(_source(one) if isinstance(one, SourceEntry) else str(one) for one in each))


def _source(entry: SourceEntry) -> str:
    """Its options are quoted, so that none can pass for another, or for a source."""
    what = {"topic": f"the topic {entry.address!r}", "script": f"the script {entry.address!r}"}
    own = [
        f"{name.replace('_', ' ')}: {_quoted(value)}"
        for name, value in entry.settings().items()
        if name != entry.kind
    ]
    return what.get(entry.kind, entry.address) + (f" ({'; '.join(own)})" if own else "")


def _quoted(value: object) -> str:
    return ", ".join(map(repr, value if isinstance(value, list) else [value])) or "none"
