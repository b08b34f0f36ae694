"""What a model can call, beyond its notepad and memory. No SDK is imported here."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from veille.addresses.shown import ShownAddresses
from veille.jobs.spec import JobSpec
from veille.masking.job_secrets import Masker, header_secrets, header_variables
from veille.net import Http
from veille.records.proposals import Ask
from veille.settings import Settings
from veille.think.tools.fetch import fetch_tool
from veille.think.tools.grants import read_grants
from veille.think.tools.kinds import NativeSearch, Tool
from veille.think.tools.outside import OutsideTextGuard
from veille.think.tools.search import FirstTold, PastReports, reports_tool, searxng_tool
from veille.think.tools.workdir import file_tools, shell_tool

__all__ = ["open_tools", "tool_names"]


def tool_names(spec: JobSpec, settings: Settings) -> list[str]:
    """What `open_tools` would yield. An MCP server's tools are not known until it starts: `NAME_*`."""
    grants = read_grants(spec, settings)
    names = ["fetch_url", "search_reports"]
    names += ["web_search"] if grants.native_search or grants.searxng else []
    names += ["read_file", "write_file", "list_files"] if grants.files else []
    names += ["shell"] if grants.shell else []
    return names + [f"{server.name}_*" for server in grants.servers]


@asynccontextmanager
async def open_tools(
    spec: JobSpec,
    settings: Settings,
    *,
    http: Http,
    past_reports: PastReports,
    on_outside_text: Callable[[], None],
    shown: ShownAddresses,
    propose: Callable[[Ask], None],
    first_told: FirstTold | None = None,
) -> AsyncIterator[list[Tool]]:
    """One run's tools. Its MCP servers run until the block ends; `past_reports` is called in a thread."""
    grants = read_grants(spec, settings)
    secrets = header_secrets(spec, settings).union(*(server.secrets for server in grants.servers))
    outside = OutsideTextGuard(Masker(settings, secrets).text, on_outside_text)
    tools = [
        fetch_tool(http, grants.reach, spec.all_sources(), settings, outside, shown, propose),
        reports_tool(past_reports, spec, outside, shown),
    ]
    searxng = searxng_tool(grants.searxng, http, outside, first_told) if grants.searxng else None
    if search := NativeSearch(searxng, on_outside_text) if grants.native_search else searxng:
        tools.append(search)
    if grants.files:
        tools += file_tools(grants.files, settings.home, outside)
    if grants.shell:
        tools.append(shell_tool(grants.workdir, settings, header_variables(spec), outside))
    async with AsyncExitStack() as stack:
        if grants.servers:
            from veille.think.tools.mcp_client import open_servers

            tools += await stack.enter_async_context(open_servers(grants.servers, settings, outside))
        yield tools
