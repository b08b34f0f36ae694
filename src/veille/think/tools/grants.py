"""Read a job's `--tools`, and the settings that they need, into what the job may use."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.net.reach import Reach, read_reach
from veille.settings import Settings
from veille.sources.searxng import configured_address
from veille.think.providers import model_label
from veille.think.tools.kinds import has_native_search
from veille.think.tools.mcp_config import McpServer, read_server, server_tables
from veille.util.language import phrase
from veille.util.text import shorten

OPT_IN_TOOLS = ("web_search", "files", "shell", "finish")
DEFAULT_TOOLS = ("fetch_url", "search_reports")
TOOLS_THAT_RUN_NOTHING = (*DEFAULT_TOOLS, "web_search", "finish")  # all but a shell, files and MCP servers
TOOL_ALIASES = {"web": "web_search", "file": "files", "terminal": "shell", "finish_job": "finish"}


@dataclass(frozen=True, kw_only=True)
class Grants:
    reach: Reach
    searxng: str | None = field(repr=False)
    native_search: bool
    workdir: Path | None
    files: Path | None  # the folder, if the file tools are granted
    shell: bool
    servers: tuple[McpServer, ...]


def granted_names(spec: JobSpec) -> dict[str, None]:
    return dict.fromkeys(TOOL_ALIASES.get(name, name) for name in spec.tools)


def read_grants(spec: JobSpec, settings: Settings) -> Grants:
    """Raises InvalidError unless the job can have every tool that it names. Nothing is started."""
    names = granted_names(spec)
    searxng = configured_address(settings)
    if "web_search" in names and not searxng:
        _check_native_search(spec, settings)
    if "files" in names and not spec.workdir:
        raise InvalidError(phrase("The files tool needs a folder"), phrase("Add --workdir DIR."))
    workdir = _folder(spec.workdir) if spec.workdir and names.keys() & {"files", "shell"} else None
    return Grants(
        reach=read_reach(settings),
        searxng=searxng,
        native_search="web_search" in names,
        workdir=workdir,
        files=workdir if "files" in names else None,
        shell="shell" in names,
        servers=tuple(_server(name, settings) for name in names if name not in OPT_IN_TOOLS + DEFAULT_TOOLS),
    )


def _check_native_search(spec: JobSpec, settings: Settings) -> None:
    """Refuse a model without web search. A job that has no model yet is refused later, by preflight."""
    label = model_label(spec, settings)
    if label and not has_native_search(*label.split(":", 1)):
        raise InvalidError(
            phrase("{label} has no web search of its own", label=label),
            phrase("Set searxng_url in config.toml, or use a model of anthropic, openai or openrouter."),
        )


def _folder(workdir: str) -> Path:
    folder = os.path.realpath(os.path.expanduser(workdir))  # noqa: PTH111 (Path raises for an unknown ~user)
    if not os.path.isdir(folder):  # noqa: PTH112 (unlike Path.is_dir, it never raises)
        raise InvalidError(
            phrase("The working folder {folder} does not exist", folder=folder),
            phrase("Make it, or change --workdir."),
        )
    return Path(folder)


def _server(name: str, settings: Settings) -> McpServer:
    tables = server_tables(settings)
    if name not in tables:
        raise InvalidError(
            phrase("There is no tool {name!r}", name=shorten(name, 60)),
            phrase(
                "The tools are {names}. For an MCP server, add [mcp.{name}] to {path}.",
                names=", ".join([*OPT_IN_TOOLS, *tables]),
                name=shorten(name, 60),
                path=settings.home / "config.toml",
            ),
        )
    return read_server(name, tables[name], settings)
