"""How a proposal and its outcome are put to the user, on a terminal, on the page and in Telegram."""

from veille.records import Job
from veille.records.chat import Action, Proposal, Turn
from veille.redact import redact_spec

_DONE = {"create": "Created", "edit": "Updated", "pause": "Paused", "resume": "Resumed", "remove": "Removed"}
_ALWAYS_SHOWN = ("name", "schedule", "timezone", "deliver")


def question(action: Action) -> str:
    also = ", with its runs and notes" if action == "remove" else ""
    return f"{action.capitalize()} this job{also}?"


def done(action: Action, job: Job) -> str:
    return f"{_DONE[action]} job: {job.id} ({job.name})"


def not_done(action: Action, job_name: str) -> str:
    return f"Did not {action} job ({job_name})"


def memory_notes(turn: Turn) -> list[str]:
    """What happened to memory is told by code, whatever the model says of it."""
    forgotten = [f"Forgot: {text}" for text in turn.forgotten]
    return forgotten + [f"Remembered: {text}" for text in turn.remembered]


def settings_shown(proposal: Proposal) -> list[tuple[str, str]]:
    """Every setting that is not at its default. What the model wrote is in full; the rest, masked."""
    job, before = proposal.job, proposal.before
    old = vars(before.spec) if before else {}
    masked = vars(redact_spec((before or job).spec))
    stated = {*_ALWAYS_SHOWN, *job.spec.differences(), *(before.spec.differences() if before else ())}
    facts: list[tuple[str, str]] = []
    for name, value in vars(job.spec).items():
        if name not in stated:
            continue
        if not before:
            facts.append((name, _value(value)))
        elif value == old[name]:
            facts.append((name, _value(masked[name])))
        else:
            facts += [(f"{name} (was)", _value(masked[name])), (f"{name} (new)", _value(value))]
    return facts


def _value(value: object) -> str:
    if value is None or value == ():
        return "(none)"
    text = "\n".join(value) if isinstance(value, tuple) else str(value)
    # A model reads characters that a terminal does not show, so they are spelled out.
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)
