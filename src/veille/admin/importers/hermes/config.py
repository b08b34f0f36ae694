"""hermes' `config.yaml` and `.env`."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

import yaml
from dotenv.parser import parse_stream

from veille.admin.importers.fields import LenientFields
from veille.admin.importers.foreign_files import SourceFolder
from veille.errors import InvalidError
from veille.jobs.zones import parse_zone, system_zone
from veille.records.imports import ForeignModel
from veille.settings import MAX_FILE_BYTES

_PROVIDERS = {"auto": "", "openai-api": "openai", "gemini": "google", "claude": "anthropic", "x-ai": "xai"}
_OWN_SERVERS = ("custom", "local", "lmstudio", "vllm", "llamacpp", "ollama")
# With no provider named, hermes goes by the keys that it finds.
_BY_KEY = {"OPENROUTER_API_KEY": "openrouter", "ANTHROPIC_API_KEY": "anthropic", "OPENAI_API_KEY": "openai"}
_SKILL_SETTINGS = {
    "config": "Write these values into each skill's SKILL.md",
    "external_dirs": "Copy or link the skills that your jobs need into veille's skills/",
    "inline_shell": "veille runs no command that stands in a skill; give the job a --script",
}


@dataclass(frozen=True)
class HermesConfig:
    zone: ZoneInfo
    model: ForeignModel
    reasoning_effort: str
    variables: Mapping[str, str] = field(repr=False)


def read_config(folder: SourceFolder) -> HermesConfig:
    variables = _variables(folder)
    config = LenientFields(_yaml(folder), lambda name, why: folder.omit(f"config.yaml: {name}", why))
    if config.values.get("mcp_servers"):
        config.complain("mcp_servers", "Add those that your jobs need to config.toml, as [mcp.NAME]")
    for name, fix in _SKILL_SETTINGS.items():
        if config.table("skills").values.get(name):
            config.complain(f"skills.{name}", fix)
    effort = config.table("agent").text("reasoning_effort")
    return HermesConfig(_zone(config, variables), _model(config, variables), effort, variables)


def model_of(name: str, provider: str, base_url: str, default: ForeignModel) -> ForeignModel:
    """A choice of model, with what it leaves open taken from `default`."""
    provider = _PROVIDERS.get(provider.lower(), provider.lower())
    if not provider and base_url:
        provider = "openrouter" if "//openrouter.ai/" in base_url else "custom"
    if provider in _OWN_SERVERS and (base_url or default.provider == "custom"):
        provider = "custom"
    if provider in ("", default.provider) and base_url in ("", default.base_url):
        return replace(default, name=name or default.name)
    return ForeignModel(name or default.name, provider, base_url)


def _model(config: LenientFields, variables: Mapping[str, str]) -> ForeignModel:
    def expanded(text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1].upper(), ""), text)

    main, cron = config.table("model", "default"), config.table("cron")
    guess = ForeignModel(provider=next((name for key, name in _BY_KEY.items() if key in variables), ""))
    name = main.text("default") or main.text("model") or variables.get("HERMES_MODEL", "")
    model = model_of(expanded(name), main.text("provider"), expanded(main.text("base_url")), guess)
    model = replace(model, key=expanded(main.text("api_key")))
    return model_of(expanded(cron.text("model")), cron.text("model_provider"), "", model)


def _zone(config: LenientFields, variables: Mapping[str, str]) -> ZoneInfo:
    name = variables.get("HERMES_TIMEZONE") or os.environ.get("HERMES_TIMEZONE") or config.text("timezone")
    try:
        return parse_zone(name or system_zone())
    except InvalidError as error:
        config.complain("timezone", f"{error.cause}, so the jobs take the system's, as in hermes")
        return parse_zone(system_zone())


def _yaml(folder: SourceFolder) -> dict[str, object]:
    try:
        found = yaml.safe_load(folder.text("config.yaml", MAX_FILE_BYTES) or "") or {}
    except (yaml.YAMLError, RecursionError, ValueError):
        found = None  # the parser's message quotes the line, which may hold a key
    if isinstance(found, dict):
        return found
    folder.omit("config.yaml", "It is not a YAML mapping, so its model and time zone are unknown")
    return {}


def _variables(folder: SourceFolder) -> dict[str, str]:
    variables = {}
    for binding in parse_stream(io.StringIO(folder.text(".env", MAX_FILE_BYTES) or "")):
        if binding.error:
            folder.omit(f".env, line {binding.original.line}", "It is not NAME=value")
        elif binding.key and binding.value:
            variables[binding.key.upper()] = binding.value
    return variables | _home_channels(variables, folder)


def _home_channels(theirs: Mapping[str, str], folder: SourceFolder) -> dict[str, str]:
    """Our variables for the places to which hermes sends a job's report, where it has more than one."""
    ours = {}
    thread = theirs.get("TELEGRAM_CRON_THREAD_ID") or theirs.get("TELEGRAM_HOME_CHANNEL_THREAD_ID")
    if thread and (chat := theirs.get("TELEGRAM_HOME_CHANNEL")):
        ours["TELEGRAM_HOME_CHANNEL"] = f"{chat.partition(':')[0]}:{thread}"
    if thread := theirs.get("DISCORD_HOME_CHANNEL_THREAD_ID"):  # on Discord, a thread is a channel
        ours["DISCORD_HOME_CHANNEL"] = thread
    # Its NTFY_TOPIC is where it listens.
    if topic := theirs.get("NTFY_HOME_CHANNEL") or theirs.get("NTFY_PUBLISH_TOPIC"):
        ours["NTFY_TOPIC"] = topic
    if "SLACK_HOME_CHANNEL_THREAD_ID" in theirs:
        folder.omit(".env: SLACK_HOME_CHANNEL_THREAD_ID", "Messages go to its channel")
    first, _, others = theirs.get("SLACK_BOT_TOKEN", "").partition(",")
    if others.strip():
        ours["SLACK_BOT_TOKEN"] = first.strip()
        folder.omit(".env: SLACK_BOT_TOKEN after the first", "Reach other workspaces by incoming webhooks")
    return ours
