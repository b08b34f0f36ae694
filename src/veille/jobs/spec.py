"""The typed spec of a job. Each setting is declared once: here, or in `source_options`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from veille.errors import InvalidError
from veille.jobs import options as read
from veille.jobs import source_list
from veille.jobs.durations import parse_duration
from veille.jobs.hours import parse_active_hours
from veille.jobs.mailbox_address import page_or_mailbox
from veille.jobs.options import Effect, Option, option, option_of
from veille.jobs.retries import read_retry
from veille.jobs.source_edits import Warn, edit_sources
from veille.jobs.source_list import SHORTHAND, SourceEntry
from veille.jobs.source_options import SOURCE_OPTIONS, SourceOptions
from veille.jobs.zones import parse_zone
from veille.util.language import read_language

if TYPE_CHECKING:
    from veille.jobs.source import Source

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
TARGET_WORDS = ("local", "all", "telegram", "discord", "slack", "email", "ntfy")
NEVER = "never"  # the schedule of a job that runs only by hand or by a trigger
OFF = "off"  # the --check-every of a job whose sources only its runs check
ANY = "any"  # the --fetch that allows every address
MAX_PROMPT = 100_000
MAX_NAME = 200
MAX_URGENT = 2_000
URGENT_CHECKS = timedelta(minutes=10)


def _catch_up(value: object) -> str:
    if (word := str(value).strip().lower()) in ("once", "skip"):
        return word
    try:
        return read.duration(value)
    except InvalidError as error:
        raise InvalidError(f"{value!r} is not known", "Give once, skip or a duration like 2h.") from error


def _check_every(value: object) -> str:
    if (word := str(value).strip().lower()) in ("auto", OFF, "false"):  # YAML reads a bare off as false
        return "" if word == "auto" else OFF
    try:
        return read.duration(value)
    except InvalidError as error:
        raise InvalidError(error.cause, f"{error.fix} Or give auto or off.") from error


def _fetch_prefix(value: object) -> str:
    if read.line(value).lower() == ANY:
        return ANY
    prefix = read.page_url(value)
    if re.search(r"[*#]|^\w+://[^/?]*@", prefix):
        raise InvalidError(
            "A prefix holds no *, no # and no login", "Give the start of an address, like example.com/docs/."
        )
    return prefix


def _split_targets(typed: str) -> list[str]:
    """Split at commas, but not at those inside a URL, as in `https://host/hook?tags=a,b`."""
    targets: list[str] = []
    for part in typed.split(","):
        starts_anew = re.match(r"\s|[a-z][\w+.-]*:", part, re.IGNORECASE) or part.lower() in TARGET_WORDS
        if targets and re.search(r"://.*\?", targets[-1]) and not starts_anew:
            targets[-1] += f",{part}"
        else:
            targets.append(part)
    return [_spelled_out(target.strip()) for target in targets]


def _spelled_out(target: str) -> str:
    """`me@example.com` is mail, and `example.com/hook` a webhook. A name with no slash may be a file's."""
    if mail := re.fullmatch(r"(?:mailto:)?([^\s:@/]+@[^\s:@/]+\.\w+)", target, re.IGNORECASE):
        return f"email:{mail[1]}"
    return read.with_scheme(target) if "/" in target else target


# fmt: off
@dataclass(frozen=True, kw_only=True)
class JobSpec(SourceOptions):
    """What the user asked for, in a form that can be typed back. Of the sources, only `sources` is stored."""

    schedule: str = option(
        "", "When", "Cron, 'every 2h', 'weekdays at 9:30', 'in 30m', an ISO time, or never.",
        read.line, "SCHEDULE", agent="timing", affects="slots")
    after: str | None = option(
        None, "When", "Run whenever this other job has reported.", read.line, "JOB", agent="timing")
    timezone: str = option(
        "", "When", "The schedule's time zone. Default: VEILLE_TIMEZONE, else the system's.",
        lambda value: parse_zone(read.line(value)).key, "ZONE",
        flag="--tz", agent="timing", affects="slots", label="Time zone")
    repeat: int | None = option(
        None, "When", "Complete the job after this many scheduled runs.",
        read.integer(1, 10**9), "N", agent="timing")
    stop_after: int | None = option(
        None, "When", "Complete the job after this many reports.",
        read.integer(1, 10**9), "N", agent="timing")
    catch_up: str = option(
        "once", "When", "After downtime: run once, skip, or run only if less late than DURATION.",
        _catch_up, "once|skip|DURATION", agent="timing")
    retry: str = option(
        "5m,15m,30m", "When", "After a passing failure: the wait before each further try, or off.",
        read_retry, "WAITS|off", agent="timing")
    timeout: str = option(
        "10m", "When", "The limit for one whole run.", read.duration, "DURATION", agent="timing")
    jitter: str | None = option(
        None, "When", "Start each run up to this much after its slot.",
        read.duration, "DURATION", agent="timing")
    active_hours: str | None = option(
        None, "When", "Run only between these local times.",
        lambda value: str(parse_active_hours(read.line(value))), "08:00-20:00",
        agent="timing", affects="slots")

    name: str = option(
        "", "What", "A name to call the job by. Default: made from the prompt or the source.",
        lambda value: read.line(read.text(MAX_NAME)(value)), "NAME", agent="timing", may_hold_hash=True)
    prompt: str | None = option(
        None, "What", "What to ask the model.", read.text(MAX_PROMPT), agent="harmless", may_hold_hash=True)
    script: str | None = option(
        None, "What", "Run this first and put its output in the prompt: a path, or a name under scripts/.",
        read.line, "FILE")
    no_agent: bool = option(
        False, "What", "Call no model: the script's output is the report.",
        read.switch, flag="--no-agent/--agent", agent="harmless", label="No model")

    continuity: bool = option(
        False, "Recall", "Show each run what earlier runs reported, and drop it from the report.",
        read.switch, agent="harmless")
    memory: str = option(
        "write", "Recall", "What the job may do with MEMORY.md and USER.md.",
        read.Choice("write", "read", "off"), "write|read|off", agent="harmless")
    allow_repeats: bool = option(
        False, "Recall", "With --continuity: deliver items although they were reported before.",
        read.switch, agent="harmless")
    ledger: str | None = option(
        None, "Recall", "Share one ledger with the jobs that give this name, so that none repeats another.",
        lambda value: read.line(read.text(MAX_NAME)(value)).casefold(), "NAME", agent="harmless")
    context_from: tuple[str, ...] = option(
        (), "Recall", "Show each run this other job's latest reports. May be repeated.",
        read.several(read.line), "JOB", agent="harmless")

    model: str | None = option(
        None, "Model", "provider:name, or a bare name with --provider. Default: VEILLE_MODEL.",
        read.line, "MODEL", agent="harmless")
    provider: str | None = option(
        None, "Model", "openai, anthropic, google, openrouter, ollama, custom and others.",
        lambda value: read.line(value).lower(), "PROVIDER", agent="harmless")
    reasoning_effort: str | None = option(
        None, "Model", f"{', '.join(EFFORTS)}; clamped to what the model has.",
        read.Choice(*EFFORTS), "LEVEL", agent="harmless")
    max_turns: int = option(
        12, "Model", "The most model calls in one run.", read.integer(1, 500), "N", agent="harmless")
    fallback_model: str | None = option(
        None, "Model", "The model to try when the first fails. Default: VEILLE_FALLBACK_MODEL.",
        read.line, "MODEL", agent="harmless")
    read_all: bool = option(
        False, "Model", "Have the model read every finding in full, and never choose by headlines.",
        read.switch, agent="harmless")
    no_verify: bool = option(
        False, "Model", "Leave figures as the model wrote them.",
        read.switch, flag="--no-verify/--verify", agent="harmless", label="Do not check figures")
    daily_tokens: int | None = option(
        None, "Model", "Stop calling the model once this many tokens were used today.",
        read.integer(1, 10**12), "N", agent="harmless")
    daily_cost: float | None = option(
        None, "Model", "Stop calling the model once this much was spent today.",
        read.dollars, "USD", agent="harmless")
    tools: tuple[str, ...] = option(
        (), "Model", "Grant more tools, as a comma list: web_search, files, shell, finish, an MCP server.",
        read.several(lambda name: read.line(name).lower(), read.at_commas), "A,B", agent="safe tools")
    fetch: tuple[str, ...] = option(
        (), "Model", "The model may also fetch and cite addresses that start so, or any. May be repeated.",
        read.several(_fetch_prefix), "PREFIX", agent="owner", label="May also fetch")
    skills: tuple[str, ...] = option(
        (), "Model", "Put this skill from the home's skills/ in the prompt. May be repeated.",
        read.several(read.line, read.at_commas), "NAME", flag="--skill", agent="harmless")

    monitor_url: str | None = option(
        None, "Monitor", "Run only when this page has changed.",
        page_or_mailbox, "URL", agent="harmless", secret="url", label="Page to watch", is_derived=True)
    monitor_script: str | None = option(
        None, "Monitor", "Run only when this script's output has changed.",
        read.line, "FILE", is_derived=True)
    sources: tuple[SourceEntry, ...] = option(
        (), "Monitor", "Watch this page, feed or document too, in one report. May be repeated.",
        source_list.read_sources, "URL", flag="--source", agent="safe sources", secret="source")
    check_every: str | None = option(
        None, "Monitor", "Also check the sources this often between runs, or off. Default: auto, which is as"
        " often as each feed needs.", _check_every, "DURATION|auto|off", agent="timing")
    expect_change: str | None = option(
        None, "Monitor", "Warn when the source has not changed for this long.",
        read.duration, "DURATION", agent="harmless")

    urgent: str | None = option(
        None, "Urgent", "In plain words, what must not wait for the schedule.",
        read.text(MAX_URGENT), agent="harmless", may_hold_hash=True, label="What cannot wait")
    urgent_match: tuple[str, ...] = option(
        (), "Urgent", "Tell a finding at once if it has this word. It asks no model. May be repeated.",
        read.several(read.line), "WORD", agent="harmless", may_hold_hash=True, label="Words that cannot wait")
    urgent_deliver: tuple[str, ...] = option(
        (), "Urgent", "Where urgent reports go. Default: where the others go.",
        read.several(read.line, _split_targets), "TARGETS",
        agent="safe targets", secret="target", label="Send urgent reports to")
    urgent_every: str = option(
        "15m", "Urgent", "Ask the model at most this often.", read.duration, "DURATION", agent="timing")
    max_urgent: int = option(
        5, "Urgent", "The most urgent reports in a day. Further news waits for the schedule.",
        read.integer(1, 1_000), "N", agent="harmless")

    deliver: tuple[str, ...] = option(
        ("local",), "Delivery", "Where reports go, as a comma list: file:PATH, a URL, telegram, email...",
        read.several(read.line, _split_targets), "TARGETS",
        agent="safe targets", secret="target", label="Deliver to")
    failure_deliver: tuple[str, ...] = option(
        (), "Delivery", "Where alerts go. Default: where reports go.",
        read.several(read.line, _split_targets), "TARGETS",
        agent="safe targets", secret="target", label="Send alerts to")
    language: str | None = option(
        None, "Delivery", "What veille writes reports and alerts in: en or fr. Default: VEILLE_LANGUAGE.",
        read_language, "CODE", agent="harmless")
    # fmt: on

    def __post_init__(self) -> None:
        first = self.sources[0].settings() if self.sources else {}
        for name, kind in SHORTHAND.items():
            object.__setattr__(self, name, first.get(kind))

    @property
    def has_slots(self) -> bool:
        return self.schedule.lower() != NEVER

    @property
    def check_period(self) -> timedelta | None:
        """None if the sources set their own pace, or are checked only by runs."""
        if self.check_every is None:
            return URGENT_CHECKS if self.has_urgency else None
        return None if self.check_every == OFF else parse_duration(self.check_every)

    @property
    def has_urgency(self) -> bool:
        return bool(self.urgent or self.urgent_match)

    @property
    def uses_model(self) -> bool:
        return bool(self.prompt or self.skills) and not self.no_agent

    @property
    def uses_ledger(self) -> bool:
        """A digest needs none: it holds only what changed."""
        is_wanted = self.continuity or self.has_urgency or bool(self.ledger)
        return is_wanted and (self.uses_model or bool(self.script))

    def changed(self, changes: Mapping[str, object], warn: Warn = lambda _: None) -> Self:
        """This spec with `changes` read and checked one by one. None or "" restores a default."""
        values: dict[str, Any] = {}
        for name, value in changes.items():
            if name not in OPTIONS:
                raise InvalidError(f"A job has no setting {name!r}", f"It has {', '.join(OPTIONS)}.")
            try:
                given = value is not None and str(value).strip()
                typed = OPTIONS[name].read(value) if given else ""
            except InvalidError as error:
                raise InvalidError(f"{flag(name)}: {error.cause}", error.fix) from error
            values[name] = DEFAULTS[name] if typed in ("", ()) else typed
        if values.keys() & {"sources", *SHORTHAND}:
            values |= edit_sources(vars(self), values, changes, warn)
        return replace(self, **{name: value for name, value in values.items() if name not in SHORTHAND})

    def check(self) -> None:
        """Refuse settings that do not make a job together."""
        if not self.schedule:
            raise InvalidError("The job has no schedule", "Give one, like --schedule 'every 2h'.")
        # With neither a schedule nor --after, it can only be meant to write a digest of its hook's events.
        has_input = self.script or self.sources or not (self.has_slots or self.after)
        if self.no_agent and not has_input:
            raise InvalidError("--no-agent leaves this job nothing to run", "Add --script, or use --agent.")
        if self.script and not (self.uses_model or self.no_agent):
            raise InvalidError(
                "The script's output has nowhere to go",
                "Add a --prompt for the model, or --no-agent to make the output the report.",
            )
        if not (self.uses_model or has_input):
            raise InvalidError("The job has nothing to do", "Give it a --prompt, --monitor-url or --script.")

    def all_sources(self) -> list["Source"]:
        """What the job watches, each source with the options that hold for it."""
        defaults = {name: getattr(self, name) for name in SOURCE_OPTIONS}
        return source_list.sources_of(self.sources, defaults)

    def every_target(self) -> tuple[str, ...]:
        """Those of its reports, of its urgent reports and of its alerts."""
        return (*self.deliver, *self.urgent_deliver, *self.failure_deliver)

    def every_header(self) -> list[str]:
        """The job's headers, and those that its sources have for themselves."""
        return [*self.headers, *(line for each in self.sources for line in each.options.get("headers", ()))]

    def pick(self, *effects: Effect) -> dict[str, Any]:
        """The settings that have one of these effects."""
        return {name: getattr(self, name) for name in affecting(*effects)}

    def as_typed(self) -> dict[str, Any]:
        """Every setting. A sole source with no settings of its own is in shorthand, and else none is."""
        is_short = len(self.sources) == 1 and self.sources[0].settings().keys() <= {*SHORTHAND.values()}
        return vars(self) | ({"sources": ()} if is_short else dict.fromkeys(SHORTHAND))

    def differences(self) -> dict[str, Any]:
        """The settings that are not at their default, as they would be typed."""
        typed = self.as_typed()
        return {name: typed[name] for name, usual in DEFAULTS.items() if typed[name] != usual}


# In the order of the help and of the web form.
_GROUPS = [option_of(each).group for each in fields(JobSpec) if each.name not in SOURCE_OPTIONS]
_FIELDS = sorted(
    fields(JobSpec), key=lambda each: (_GROUPS.index(option_of(each).group), each.name in SOURCE_OPTIONS)
)
OPTIONS: dict[str, Option] = {each.name: option_of(each) for each in _FIELDS}
DEFAULTS: dict[str, Any] = {each.name: each.default for each in _FIELDS}
SECRETS = {name: each.secret for name, each in OPTIONS.items() if each.secret}


def flag(name: str) -> str:
    """The command-line flag of a setting."""
    return OPTIONS[name].flag.partition("/")[0]


@cache
def affecting(*effects: Effect) -> tuple[str, ...]:
    """The names of the settings that have one of these effects."""
    return tuple(name for name, each in OPTIONS.items() if each.affects in effects)
