"""The form of a job, derived from its spec: settings as the text of fields, and back."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from veille.doors.web.pages.advice import BY_FLAG, FLAG, for_page, label
from veille.errors import ConflictError, VeilleError
from veille.jobs.options import Kept
from veille.jobs.source_list import SHORTHAND
from veille.jobs.spec import DEFAULTS, OPTIONS, SECRETS, JobSpec, flag
from veille.masking.redact import MASK, redact_spec
from veille.masking.restoring import restored, restored_prompt
from veille.records.chat import Proposal
from veille.util.language import LANGUAGES

MAIN = ("monitor_url", "prompt", "schedule", "timezone", "deliver", "name", "urgent", "urgent_deliver")
ON, OFF = "yes", "no"

# The form opens with the MAIN fields, whose help for the command line would not do for a newcomer.
_HELP = {
    "monitor_url": "The address of a page or a feed. You hear of it only when it has changed.",
    "sources": "More pages, feeds or documents for the same report, one a line.",
    "schedule": "In words, like “every 2 hours” or “first Monday of the month at 9am”.",
    "timezone": "",
    "name": "Optional.",
    "prompt": "What to ask the model. Leave it empty for a free digest of each change.",
    "model": "",
    "language": "For what veille itself writes in reports and alerts.",
    "deliver": "Every report is also kept here, under Reports.",
    "urgent": "The sources are then checked every 10 minutes, and the model is shown each new headline."
    " What fits these words is sent at once, and the rest waits for the schedule.",
    "urgent_deliver": "If you choose nothing, they go where the other reports go.",
    "match": "Only what mentions one of these is kept. One a line.",
    "skip": "Whatever mentions one of these is left out. One a line.",
    "when": "Like “price under 300”, “in stock” or “contains Tickets”. One a line, and all must hold.",
    "only_added": "Say nothing of what was only taken away.",
    "follow_links": "The model also reads the page behind each new entry.",
    "render": "For a page that looks empty or incomplete without a browser.",
    "failure_deliver": "If you choose nothing, they go where reports go.",
}
# What pickers.js puts in the place of a field's text.
_PICKERS = {"schedule": "schedule", "model": "model", "fallback_model": "model"} | {
    name: "targets" for name, kind in SECRETS.items() if kind == "target"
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
    picker: str | None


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
    choices = tuple(LANGUAGES) if name == "language" else option.choices
    if DEFAULTS[name] is None and (choices or widget == "switch"):
        choices = ("", *(choices or (ON, OFF)))  # the empty choice is the default
    return Field(
        name=name,
        label=label(name),
        help=_HELP.get(name, for_page(option.help).replace("May be repeated.", "One a line.")),
        group=option.group,
        widget="choice" if choices else widget,
        example=_EXAMPLES.get(name, ""),
        choices=choices,
        picker=_PICKERS.get(name),
    )


FIELDS = {name: _field(name) for name in OPTIONS}
_SWITCHES = {name for name, each in FIELDS.items() if each.widget == "switch"}
ADVANCED_GROUPS = {
    group: [FIELDS[name] for name, option in OPTIONS.items() if option.group == group and name not in MAIN]
    for group in dict.fromkeys(option.group for option in OPTIONS.values())
}


def texts(spec: JobSpec) -> dict[str, str]:
    """What each field holds for this spec. Secrets are masked."""
    return {name: _text(name, value) for name, value in _in_fields(redact_spec(spec)).items()}


def proposed(proposal: Proposal) -> dict[str, str]:
    """What each field holds for a job that a model proposes. It was shown no secret, so none is masked."""
    left_open = {"name", "timezone"} - proposal.request.keys()
    settings = proposal.job.spec.as_typed() | dict.fromkeys(left_open)
    return {name: _text(name, value) for name, value in settings.items()}


def left_out(spec: JobSpec) -> set[str]:
    """The fields that the form of a stored job lacks, since its sources have pages of their own."""
    has_one_at_most = not spec.sources or (len(spec.sources) == 1 and spec.sources[0].kind != "topic")
    return {"sources"} if has_one_at_most else {"sources", *SHORTHAND}


def version(shown: Mapping[str, str]) -> str:
    """Sent with the form: a digest of what each field held, to tell later which ones were changed in it."""
    return " ".join(f"{name}:{_digest(text)}" for name, text in shown.items())


def edited(form: Mapping[str, str], now: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The fields that were changed in the form; and those of them that were also changed elsewhere."""
    was = dict(each.partition(":")[::2] for each in form.get("version", "").split())
    changed = {
        name: text
        for name, text in typed(form, now).items()
        if was.get(name) != _digest(text) and text != now[name].strip()
    }
    return changed, [name for name in changed if was.get(name) != _digest(now[name])]


def clash_error(labels: Iterable[str]) -> ConflictError:
    return ConflictError(
        f"{', '.join(f'“{each}”' for each in labels)} changed elsewhere while this form was open",
        "Nothing was saved. Check the form, and save again to overwrite that.",
    )


def merged(form: Mapping[str, str], spec: JobSpec) -> tuple[dict[str, str], list[str]]:
    """The job as it is now, with what was changed in the form; and the fields that were changed in both."""
    changed, clashes = edited(form, now := texts(spec))
    return now | {name: changed[name] for name in changed.keys() - left_out(spec)}, clashes


def typed(form: Mapping[str, str], shown: Mapping[str, str]) -> dict[str, str]:
    """What each field holds after a post. A browser leaves out a box that is not ticked."""
    return {name: form.get(name, "" if name in _SWITCHES else text).strip() for name, text in shown.items()}


def changes(values: Mapping[str, str], spec: JobSpec) -> dict[str, Any]:
    """The settings whose fields no longer hold what `spec` put in them."""
    shown = texts(spec)
    return {name: _value(name, text, spec) for name, text in values.items() if text != shown[name]}


def summary(spec: JobSpec) -> list[tuple[str, str]]:
    """The label and the text of each setting that is not at its default."""
    shown, chosen = texts(spec), spec.differences().keys() - {"name", "schedule"} | {"deliver"}
    shown["deliver"] = "Only here" if shown["deliver"] == "local" else shown["deliver"]
    chosen.discard("sources")  # the job's page lists them
    return [(label(name), shown[name]) for name in dict.fromkeys((*MAIN, *OPTIONS)) if name in chosen]


def _in_fields(spec: JobSpec) -> dict[str, Any]:
    """A sole source is in its own field, even if it has a name or options."""
    sole = {name: getattr(spec, name) for name in SHORTHAND} if len(spec.sources) == 1 else {}
    return spec.as_typed() | sole


def _digest(text: str) -> str:
    return hashlib.sha256(text.strip().encode()).hexdigest()[:12]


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
        stored = _in_fields(spec)[name] or ()
        shown = texts(spec)[name].split("\n") if stored else []
        real = stored.split("\n") if isinstance(stored, str) else stored
        # One mask that stands for several lines cannot be put back.
        lines = restored(flag(name), lines, *((shown, real) if len(shown) == len(real) else ((), ())))
    if kind == "list":
        return lines
    return (Kept if MASK in text else str)("\n".join(lines))
