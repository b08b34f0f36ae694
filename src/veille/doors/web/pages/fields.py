"""The form of a job, derived from its spec: settings as the text of fields, and back."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from veille.doors.web.pages.advice import BY_FLAG, FLAG, for_page, label
from veille.errors import VeilleError
from veille.jobs.options import Kept
from veille.jobs.source_list import SHORTHAND
from veille.jobs.spec import DEFAULTS, OPTIONS, SECRETS, JobSpec, flag
from veille.masking.redact import MASK, redact_spec
from veille.masking.restoring import restored, restored_prompt

MAIN = ("monitor_url", "prompt", "schedule", "deliver", "name", "urgent", "urgent_deliver")
_SOURCE_FIELDS = {"sources", *SHORTHAND}
ON, OFF = "yes", "no"

# The form opens with the MAIN fields, whose help for the command line would not do for a newcomer.
_HELP = {
    "monitor_url": "A page, a feed or a JSON address. The job runs only when it has changed.",
    "sources": "More pages, feeds or documents for the same report, one a line. A line in braces holds a"
    " source's own settings. The job's page can also add and remove them, or import an OPML file.",
    "timezone": "The schedule's time zone, like Europe/Paris. Empty, it is the one at the foot of this page.",
    "prompt": "What to ask the model. Leave it empty for a free digest of each change.",
    "deliver": "One a line: an email address, a webhook, file:PATH, telegram... 'local' keeps reports here.",
    "urgent": "The sources are then checked every 10 minutes, and the model is shown each new headline."
    " What fits these words is sent at once, and the rest waits for the schedule.",
    "urgent_deliver": "One a line, like ntfy or telegram. Empty, they go where the other reports go.",
}
_EXAMPLES = {
    "monitor_url": "https://example.com/changelog",
    "prompt": "Tell me about new features and price changes, in a few lines.",
    "urgent": "A recall, an outage or a lawsuit that names us",
}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    help: str
    group: str
    widget: str  # "line", "text", "lines", "switch" or "choice"
    example: str
    choices: Sequence[str]


def setting_at_fault(error: VeilleError, values: Mapping[str, str]) -> str | None:
    """The setting that an error is about: it starts with its flag, or quotes what only that field holds."""
    if match := FLAG.match(error.cause):
        return BY_FLAG.get(match[0])
    quoted = [name for name, text in values.items() if any(repr(x) in error.cause for x in text.split())]
    return quoted[0] if len(quoted) == 1 else None


_WIDGETS = {"prompt": "text", "urgent": "text", "body": "lines"}  # the texts that may have several lines


def _field(name: str) -> Field:
    option = OPTIONS[name]
    widget = _WIDGETS.get(name) or {"switch": "switch", "list": "lines"}.get(option.kind, "line")
    choices = option.choices
    if DEFAULTS[name] is None and (choices or widget == "switch"):
        choices = ("", *(choices or (ON, OFF)))  # the empty choice is the default
    return Field(
        name=name,
        label=label(name),
        help=_HELP.get(name) or for_page(option.help).replace("May be repeated.", "One a line."),
        group=option.group,
        widget="choice" if choices else widget,
        example=_EXAMPLES.get(name, ""),
        choices=choices,
    )


FIELDS = {name: _field(name) for name in OPTIONS}
ADVANCED_GROUPS = {
    group: [FIELDS[name] for name, option in OPTIONS.items() if option.group == group and name not in MAIN]
    for group in dict.fromkeys(option.group for option in OPTIONS.values())
}


def texts(spec: JobSpec) -> dict[str, str]:
    """What each field holds for this spec. Secrets are masked."""
    return {name: _text(name, value) for name, value in redact_spec(spec).as_typed().items()}


def version(spec: JobSpec) -> str:
    """Sent with the form, to notice that the job was changed elsewhere while the form was open."""
    return hashlib.sha256(repr(texts(spec)).encode()).hexdigest()[:16]


def typed(form: Mapping[str, str], spec: JobSpec) -> dict[str, str]:
    """What each field holds after a post. A browser leaves out a box that is not ticked."""
    return {
        name: form.get(name, "" if FIELDS[name].widget == "switch" else text).strip()
        for name, text in texts(spec).items()
    }


def changes(values: Mapping[str, str], spec: JobSpec) -> dict[str, Any]:
    """The settings whose fields no longer hold what `spec` put in them."""
    shown = texts(spec)
    changed = {name for name, text in values.items() if text != shown[name]}
    if changed & _SOURCE_FIELDS and ("sources" in changed or shown["sources"]):
        changed |= _SOURCE_FIELDS  # together they are the list
    return {name: _value(name, text, spec) for name, text in values.items() if name in changed}


def summary(spec: JobSpec) -> list[tuple[str, str]]:
    """The label and the text of each setting that is not at its default."""
    shown, chosen = texts(spec), spec.differences().keys() - {"name", "schedule"} | {"deliver"}
    chosen.discard("sources")  # the job's page lists them
    return [(label(name), shown[name]) for name in dict.fromkeys((*MAIN, *OPTIONS)) if name in chosen]


def _text(name: str, value: object) -> str:
    if isinstance(value, bool):
        return ON if value else OFF if DEFAULTS[name] is None else ""
    if isinstance(value, tuple):
        return "\n".join(map(str, value))
    return "" if value is None else str(value)


def _value(name: str, text: str, spec: JobSpec) -> object:
    kind = OPTIONS[name].kind
    if kind == "switch":
        return text == ON if text else None
    if name == "prompt" and spec.prompt:
        return restored_prompt(text, texts(spec)[name], spec.prompt)
    lines = text.split("\n")
    if kind == "list":
        lines = [line.strip() for line in lines if line.strip()]
    if name in SECRETS:
        stored = spec.as_typed()[name] or ()
        shown = texts(spec)[name].split("\n") if stored else []
        real = stored.split("\n") if isinstance(stored, str) else stored
        # One mask that stands for several lines cannot be put back.
        lines = restored(flag(name), lines, *((shown, real) if len(shown) == len(real) else ((), ())))
    if kind == "list":
        return lines
    return (Kept if MASK in text else str)("\n".join(lines))
