"""Connect to MCP servers for the length of a run, and offer their tools."""

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from tempfile import TemporaryFile
from typing import IO, Any, TextIO, cast
from urllib.parse import urlsplit

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from veille.errors import OutsideError
from veille.masking.redact import redact
from veille.net.proxies import read_proxies
from veille.settings import Settings
from veille.sources.process import KEPT_ERROR_BYTES
from veille.sources.scripts import child_environment
from veille.think.tools.kinds import NOTE_TOOLS, WORKDIR_TOOLS, SchemaTool
from veille.think.tools.mcp_config import McpServer
from veille.think.tools.outside import OutsideTextGuard
from veille.util.language import phrase, reworded
from veille.util.text import decode, shorten

START_SECONDS = 60
CALL_SECONDS = 120
STOP_SECONDS = 10
MAX_TOOLS = 100  # of one server
MAX_NAME_CHARS = 64  # what providers take
MAX_DESCRIPTION_CHARS = 2_000
MAX_SCHEMA_CHARS = 50_000
MAX_ERROR_CHARS = 500

_BUILT_IN_TOOLS = ("fetch_url", "search_reports", "web_search", "finish_job", *WORKDIR_TOOLS, *NOTE_TOOLS)

# The SDK logs tracebacks that quote addresses and messages. Failures reach the user as our own errors.
logging.getLogger("mcp").addHandler(logging.NullHandler())
logging.getLogger("mcp").propagate = False


@asynccontextmanager
async def open_servers(
    servers: Sequence[McpServer], settings: Settings, outside: OutsideTextGuard
) -> AsyncIterator[list[SchemaTool]]:
    """Every server's tools, each named `SERVER_TOOL`. Raises OutsideError if one cannot be reached."""
    async with AsyncExitStack() as stack:
        connections = []
        for server in servers:
            errors = stack.enter_context(TemporaryFile("a+b"))  # noqa: SIM115 (the stack closes it)
            connections.append(_McpConnection(server, settings, outside, errors))
            stack.push_async_callback(connections[-1].close)
        tools, taken = [], set(_BUILT_IN_TOOLS)
        for connection in connections:
            for tool in await connection.tools():
                name = _free_name(f"{connection.server.name}_{tool.name}", taken)
                taken.add(name)
                tools.append(connection.offer(name, tool))
        yield tools


class _McpConnection:
    """Lives in a task of its own: the SDK's task groups would cancel the run, and wrap its errors."""

    def __init__(
        self, server: McpServer, settings: Settings, outside: OutsideTextGuard, errors: IO[bytes]
    ) -> None:
        self.server, self._settings, self._outside, self._errors = server, settings, outside, errors
        self._ready: asyncio.Future[tuple[Client, list[types.Tool]]] = asyncio.Future()
        self._finished = asyncio.Event()
        self._status = 0  # of the latest POST, which the SDK's errors leave out
        self._task = asyncio.create_task(self._hold())

    async def tools(self) -> list[types.Tool]:
        either: list[asyncio.Future[Any]] = [self._ready, self._task]
        await asyncio.wait(either, timeout=START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if self._ready.done():
            return self._ready.result()[1]
        error = self._task.exception() if self._task.done() else None
        if self._status >= 300:
            raise self._refused()
        reason = _reason(error) if error else phrase("no answer within {seconds}s", seconds=START_SECONDS)
        self._errors.seek(max(self._errors.seek(0, os.SEEK_END) - KEPT_ERROR_BYTES, 0))
        said = self._safe(decode(self._errors.read())).strip()[-MAX_ERROR_CHARS:]
        reason = reworded(lambda text: shorten(self._safe(text), MAX_ERROR_CHARS), reason)
        cause = phrase("Cannot use the MCP server {name}: {reason}", name=self.server.name, reason=reason)
        raise OutsideError(
            phrase("{cause} (it said: {said})", cause=cause, said=said) if said else cause,
            phrase("Check [mcp.{name}] in config.toml.", name=self.server.name),
            transient=not isinstance(error, FileNotFoundError | PermissionError),
        )

    def _refused(self) -> OutsideError:
        status, table = self._status, phrase("[mcp.{name}] in config.toml", name=self.server.name)
        cause = phrase(
            "Cannot use the MCP server {name}: it answered HTTP {status}",
            name=self.server.name,
            status=status,
        )
        if status in (401, 403):
            return OutsideError(
                cause, phrase("It wants a valid token. Check the headers of {table}.", table=table)
            )
        if status in (408, 429) or status >= 500:
            return OutsideError(cause, phrase("Try again later."), transient=True)
        if status == 405 or urlsplit(self.server.url).path.rstrip("/").endswith("/sse"):
            return OutsideError(
                phrase("{cause}, as a server does that has only the old SSE transport", cause=cause),
                phrase(
                    "Give its streamable HTTP address, which often ends in /mcp, as the url of {table}.",
                    table=table,
                ),
            )
        return OutsideError(cause, phrase("Check the url of {table}.", table=table))

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code

    def offer(self, name: str, tool: types.Tool) -> SchemaTool:
        async def call(**arguments: object) -> str:
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    result = await self._ready.result()[0].call_tool(tool.name, arguments)
            except TimeoutError:
                raise OutsideError(
                    phrase("{name} did not answer within {seconds}s", name=name, seconds=CALL_SECONDS)
                ) from None
            except Exception as error:  # noqa: BLE001 (the SDK passes on errors of several libraries)
                return self._outside.show_failure(self._safe(_reason(error)))
            return (self._outside.show_failure if result.is_error else self._outside.show)(_text(result))

        description = shorten(self._outside.mask(tool.description or ""), MAX_DESCRIPTION_CHARS)
        return SchemaTool(name, description, {"properties": {}, **tool.input_schema}, call)

    async def close(self) -> None:
        self._finished.set()
        try:
            if self._ready.done():
                await asyncio.wait([self._task], timeout=STOP_SECONDS)
        finally:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

    async def _hold(self) -> None:
        server = self.server
        async with AsyncExitStack() as stack:
            if server.url:
                route = httpx2.AsyncHTTPTransport(proxy=read_proxies().choose(server.url))
                http = httpx2.AsyncClient(transport=route, headers=dict(server.headers), timeout=None)
                http.event_hooks["response"].append(self._note_status)
                transport = streamable_http_client(
                    server.url, http_client=await stack.enter_async_context(http)
                )
            else:
                program = StdioServerParameters(
                    command=os.path.expanduser(server.command),  # noqa: ASYNC240, PTH111
                    args=list(server.args),
                    env=child_environment(self._settings) | dict(server.env),
                    cwd=self._settings.home,
                )
                transport = stdio_client(program, errlog=cast(TextIO, self._errors))
            client = await stack.enter_async_context(Client(transport))
            self._ready.set_result((client, await _list_tools(client)))
            await self._finished.wait()

    def _safe(self, text: str) -> str:
        """Any part of the address may be a token."""
        text = text.replace(self.server.url, "its url") if self.server.url else text
        return redact(self._outside.mask(text), self._settings)


async def _list_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > MAX_TOOLS:
            raise OutsideError(phrase("it has over the limit of {limit} tools", limit=MAX_TOOLS))
        if any(len(json.dumps(tool.input_schema)) > MAX_SCHEMA_CHARS for tool in page.tools):
            raise OutsideError(
                phrase("a tool's schema is over the limit of {limit:,} characters", limit=MAX_SCHEMA_CHARS)
            )
        if not (page.tools and (cursor := page.next_cursor)):
            return tools


def _free_name(wanted: str, taken: set[str]) -> str:
    name = stem = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)[:MAX_NAME_CHARS]
    number = 1
    while name in taken:
        number += 1
        name = f"{stem[: MAX_NAME_CHARS - 5]}_{number}"
    return name


def _text(result: types.CallToolResult) -> str:
    lines = []
    for block in result.content:
        match block:
            case (
                types.TextContent(text=text)
                | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
            ):
                lines.append(text)
            case types.ResourceLink():
                lines.append(f"{block.name} <{block.uri}>")
            case _:
                lines.append(f"({block.type} left out)")
    if not lines and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(lines)


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or phrase("the connection ended")
