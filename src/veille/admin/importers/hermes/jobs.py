"""One hermes job in veille's words, with what it has said and seen under `cron/output/ID`."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from veille.admin.importers.fields import LenientFields
from veille.admin.importers.foreign_files import SourceFolder
from veille.admin.importers.hermes.config import HermesConfig, model_of
from veille.admin.importers.hermes.cron import same_times
from veille.errors import InvalidError
from veille.jobs.spec import MAX_NAME
from veille.jobs.zones import parse_zone
from veille.records import JobState
from veille.records.imports import ForeignFile, ForeignJob, Omission
from veille.util.text import clean, decode, shorten

HOME_CHANNELS = {
    "telegram": "TELEGRAM_HOME_CHANNEL",
    "discord": "DISCORD_HOME_CHANNEL",
    "slack": "SLACK_HOME_CHANNEL",
    "email": "EMAIL_HOME_ADDRESS",
    "ntfy": "NTFY_TOPIC",
}
LABEL_WIDTH = 50

# The fields that are read here, and hermes' own bookkeeping.
_KNOWN = re.compile(
    r"id|name|prompt|skills?|model|provider|base_url|reasoning_effort|script|no_agent|workdir"
    r"|monitor_(?:script|url|state)|context_from|continuity|enabled(?:_toolsets)?|state|paused_reason"
    r"|(?:failure_)?deliver|origin|repeat|schedule(?:_display)?|timezone|catch_up"
    r"|last_\w+|\w+_(?:at|claim|snapshot|streak)"
)
_UNITS = ((1440, "d"), (60, "h"), (1, "m"))
_TOOLS = {"web": "web_search", "search": "web_search", "file": "files"}
_SHELLS = ("terminal", "shell", "code_execution")
_FOLDER_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".cursorrules")  # hermes adds them to the prompt
_BUILT_IN = ("memory", "skills", "no_mcp")
_PLAIN_FIRST_LINE = {"bash": r"#!\s*/(?:usr/)?bin/(?:env )?bash", "python3": r"#!\s*/usr/bin/env python3"}

MAX_REPORTS = 50
MAX_OUTPUTS_READ = 5_000
MAX_OUTPUT_BYTES = 2_000_000
PAGE_CUT_AT = 262_144  # bytes; hermes keeps no more of a monitored page

_SILENCE = ("SILENT", "NO_REPLY", "NO REPLY", "[SILENT]", "(NO RESPONSE GENERATED)")
_BODY = re.compile(r"^(?:## Prompt|---)[ \t]*$", re.MULTILINE)
_RESPONSE = re.compile(r"^## Response[ \t]*$", re.MULTILINE)


def id_of(foreign_id: str) -> str:
    """hermes' own id where it has the form of ours, else one that is the same at each import."""
    if re.fullmatch(r"[0-9a-f]{12}", foreign_id.lower()):
        return foreign_id.lower()
    return hashlib.sha256(foreign_id.encode()).hexdigest()[:12]


def _skill_name(typed: str) -> str:
    """A full path leads to the copy that veille has under its own `skills/`."""
    is_path = typed.startswith(("/", "~")) and "/skills/" in typed
    return re.sub(r"(?i)/skill\.md$", "", typed.rpartition("/skills/")[2]) if is_path else typed


class HermesJobReader:
    def __init__(
        self,
        values: Mapping[str, object],
        folder: SourceFolder,
        config: HermesConfig,
        files: Mapping[str, ForeignFile],
    ) -> None:
        self._folder, self._config, self._files = folder, config, files
        self._lost: dict[str, str] = {}
        self._job = job = LenientFields(values, self._lost.__setitem__)
        self._foreign_id = job.text("id")
        essence = [values.get(name) for name in ("name", "prompt", "script", "monitor_url", "schedule")]
        self.id = id_of(self._foreign_id or json.dumps(essence))
        name = job.text("name") or job.text("prompt")
        self.label = f"job {self.id}" + (f" ({shorten(name, LABEL_WIDTH)})" if name else "")

    def read(self) -> ForeignJob:
        """Raises `InvalidError` if the job cannot be carried over at all."""
        job, zone = self._job, self._zone()
        if self._foreign_id and self._foreign_id.lower() != self.id:
            self._lost["id"] = f"{shorten(self._foreign_id, LABEL_WIDTH)!r} is not 12 hex digits"
        for name, value in job.values.items():
            if value and not _KNOWN.fullmatch(name):
                self._lost[shorten(clean(name), LABEL_WIDTH)] = "veille has no such setting"
        for name in _FOLDER_INSTRUCTIONS if job.text("workdir") else ():
            if os.path.lexists(Path(job.text("workdir"), name)):
                self._lost[f"{name} in its working folder"] = "Put what the job needs of it in its prompt"
        schedule, period = self._schedule(zone)
        following, last = job.time("next_run_at", zone), job.time("last_run_at", zone)
        sources, repeat = job.texts("context_from"), job.table("repeat", "times")
        others = [each for each in sources if each.lower() not in ("self", self._foreign_id.lower())]
        choice = job.text("model"), job.text("provider"), job.text("base_url")
        return ForeignJob(
            id=self.id,
            foreign_id=self._foreign_id,
            label=self.label,
            core={
                "schedule": schedule,
                "timezone": zone.key,
                "prompt": job.text("prompt"),
                "no_agent": bool(job.switch("no_agent")),
                "monitor_url": job.text("monitor_url"),
                "continuity": len(others) < len(sources) or bool(job.switch("continuity")),
                **self._scripts(),
            },
            extras={
                "name": shorten(job.text("name"), MAX_NAME),
                "repeat": repeat.count("times") or None,
                "catch_up": self._catch_up(),
                "workdir": job.text("workdir"),
                "reasoning_effort": job.text("reasoning_effort"),
            },
            lists={
                "skills": tuple(map(_skill_name, job.texts("skills") or job.texts("skill"))),
                "tools": self._tools(),
                "deliver": self._targets("deliver"),
                "failure_deliver": self._targets("failure_deliver"),
            },
            context_from=tuple(map(id_of, others)),
            model=model_of(*choice, self._config.model) if any(choice) else None,
            state=self._state(),
            paused_reason=job.text("paused_reason") or None,
            completed_runs=repeat.count("completed") or 0,
            created_at=job.time("created_at", zone),
            anchor=following - period if following and period else last,
            reports=self._reports(),
            baseline=self._baseline(),
            omissions=tuple(Omission(f"{self.label}: {name}", why) for name, why in self._lost.items()),
        )

    def _zone(self) -> ZoneInfo:
        name = self._job.text("timezone") or self._job.table("schedule", "display").text("timezone")
        try:
            return parse_zone(name) if name else self._config.zone
        except InvalidError as error:
            self._lost["timezone"] = f"{error.cause}, so the job takes {self._config.zone.key}"
            return self._config.zone

    def _catch_up(self) -> str:
        value = self._job.values.get("catch_up")
        if isinstance(value, bool):
            return "once" if value else "skip"
        return self._job.text("catch_up")

    def _schedule(self, zone: ZoneInfo) -> tuple[str, timedelta | None]:
        schedule = self._job.table("schedule", "display")
        kind = schedule.text("kind").lower()
        if kind in ("interval", "") and (minutes := schedule.count("minutes")):
            size, unit = next((size, unit) for size, unit in _UNITS if minutes % size == 0)
            return f"every {minutes // size}{unit}", timedelta(minutes=min(minutes, 10**8))
        if kind in ("cron", "") and (expression := schedule.text("expr")):
            return same_times(expression), None
        if kind in ("once", "") and (moment := schedule.time("run_at", zone)):
            return moment.isoformat(timespec="seconds"), None
        if not kind and (typed := schedule.text("display")):
            return typed, None
        raise InvalidError("Its schedule is not an interval, a cron expression or a time")

    def _state(self) -> JobState:
        state = self._job.text("state").lower()
        if state == "completed":
            return "completed"
        is_on = self._job.switch("enabled") or self._job.values.get("enabled") is None
        return "scheduled" if is_on and state != "paused" else "paused"

    def _scripts(self) -> dict[str, str]:
        """hermes goes by a script's ending alone, where veille would follow its #! line."""
        scripts = {name: self._script(name) for name in ("script", "monitor_script") if self._job.text(name)}
        programs, overruled = set(), False
        for name in scripts.values():
            text = decode(self._files[f"scripts/{name}"].data)
            programs.add(program := "bash" if name.lower().endswith((".sh", ".bash")) else "python3")
            first = text.partition("\n")[0].strip()
            overruled |= first.startswith("#!") and not re.fullmatch(_PLAIN_FIRST_LINE[program], first)
            if re.search(r"\.hermes\b|HERMES_HOME|\bhermes cron\b", text):
                self._lost[f"scripts/{name}"] = "It was copied as it is, and still refers to hermes"
        if overruled and len(programs) > 1:
            self._lost["interpreter"] = "Its scripts are in two languages, so each runs by its #! line"
        elif overruled:
            scripts["interpreter"] = programs.pop()
        return scripts

    def _script(self, field: str) -> str:
        typed, root = self._job.text(field), self._folder.root
        path = Path(os.path.normpath(root / "scripts" / os.path.expanduser(typed)))  # noqa: PTH111
        names = [path.relative_to(root).as_posix()] if path.is_relative_to(root) else []
        if typed.startswith(("/", "~")) and "/scripts/" in typed:  # the home has moved, or is behind a link
            names.append(f"scripts/{typed.rpartition('/scripts/')[2]}")
        for name in names:
            if name.startswith("scripts/") and name in self._files:
                return name.removeprefix("scripts/")
        raise InvalidError(f"Its script {shorten(typed, 200)!r} is not a file under hermes' scripts/")

    def _tools(self) -> tuple[str, ...]:
        tools = []
        for name in map(str.lower, self._job.texts("enabled_toolsets")):
            what = f"toolset {shorten(name, LABEL_WIDTH)}"
            if name in _TOOLS:
                tools.append(_TOOLS[name])
            elif name in _SHELLS:
                self._lost[what] = f"Only you can grant a shell: add it with 'veille edit {self.id} --tools'"
            elif name not in _BUILT_IN:
                self._lost[what] = "veille has no such tool"
        return tuple(tools)

    def _targets(self, field: str) -> tuple[str, ...]:
        targets = []
        for typed in self._job.texts(field):
            target = self._origin() if typed.lower() == "origin" else typed
            service, _, place = target.lower().partition(":")
            if service in ("discord", "slack") and ":" in place:
                _, channel, thread = target.split(":", 2)  # on Discord, a thread is a channel
                target = f"{service}:{thread if service == 'discord' else channel}"
                if service == "slack":
                    self._lost[f"{field} to a Slack thread"] = "Messages go to its channel"
            if service in (*HOME_CHANNELS, "local", "all"):
                targets.append(target)
            else:
                why = "veille has no such target" if service else "The job names no chat that it came from"
                self._lost[f"{field} to {shorten(service or typed, LABEL_WIDTH)}"] = (
                    f"{why}; give one with 'veille edit {self.id} --{field.replace('_', '-')}'"
                )
        return tuple(targets)

    def _origin(self) -> str:
        origin = self._job.table("origin")
        platform, chat = origin.text("platform").lower(), origin.text("chat_id")
        if platform and chat:
            thread = origin.text("thread_id") if platform in ("telegram", "discord", "slack") else ""
            return ":".join(filter(None, (platform, chat, thread)))
        return next((name for name, key in HOME_CHANNELS.items() if key in self._config.variables), "")

    def _output_folder(self) -> str | None:
        """The folder of its outputs, if its id can name one."""
        is_plain = re.fullmatch(r"\w[\w. -]{0,200}", self._foreign_id)
        return f"cron/output/{self._foreign_id}" if is_plain else None

    def _reports(self) -> tuple[tuple[datetime, str], ...]:
        place = self._output_folder()
        found = reports(self._folder, place, self._config.zone) if place else []
        if found and self._job.values.get("last_delivery_error"):
            self._lost["last report"] = "hermes could not deliver it, so it does not count as said"
            found.pop()
        return tuple(found)

    def _baseline(self) -> str | None:
        job, place = self._job, self._output_folder()
        if not (place and (job.text("monitor_url") or job.text("monitor_script"))):
            return None
        if (text := self._folder.text(f"{place}/monitor_last_output.txt")) is None:
            return None
        flaw = why_copy_differs(text) if job.text("monitor_url") else None
        if job.text("last_status").lower() == "error":
            flaw = "Its last run failed, and may have left a change unreported"
        if flaw:
            self._lost["monitor's last text"] = f"{flaw}; the first run starts afresh"
        return None if flaw else clean(text)


def reports(folder: SourceFolder, place: str, zone: tzinfo) -> list[tuple[datetime, str]]:
    """The latest replies that said something, oldest first."""
    found: list[tuple[datetime, str]] = []
    names = [name for name in folder.names(place) if name.endswith(".md")]
    for name in reversed(names[-MAX_OUTPUTS_READ:]):
        if not (reply := _reply(folder.text(f"{place}/{name}", MAX_OUTPUT_BYTES) or "")):
            continue
        if when := _time(name, zone):
            found.append((when, reply))
        else:
            folder.omit(f"{place}/{name}", "Its name is not a time")
        if len(found) == MAX_REPORTS:
            break
    return sorted(found)


def why_copy_differs(text: str) -> str | None:
    """Why hermes' copy of a page would differ from the page itself, if it would."""
    if len(text.encode()) + text.count("\n") >= PAGE_CUT_AT:  # each line may have lost a CR
        return "hermes kept only the start of the page"
    return "hermes misread the page's encoding" if "\ufffd" in text else None


def _time(name: str, zone: tzinfo) -> datetime | None:
    digits = re.sub(r"\D", "", name)[:14]
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=zone).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _reply(output: str) -> str | None:
    # Only the head tells how the run ended: a prompt may quote an earlier output, headings and all.
    head = _BODY.split(_RESPONSE.split(output, 1)[0], 1)[0]
    if head.strip().partition("\n")[0].rstrip().endswith("(FAILED)") or "\n**Status:**" in head:
        return None
    if "\n**Mode:** no_agent" in head:
        reply = output[len(head) :].partition("\n")[2].strip()
    else:
        _, *replies = _RESPONSE.split(output)
        reply = replies[-1].strip() if replies else ""
    lines = reply.upper().split("\n")
    return None if lines[0].strip() in _SILENCE or lines[-1].strip() in _SILENCE else reply
