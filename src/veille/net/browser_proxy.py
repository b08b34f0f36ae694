"""A proxy on loopback, through which a browser makes every connection for one page.

A browser's own hooks miss websockets, workers and some redirects, and it looks a name up again after it was
checked. A proxy sees them all, and connects to the very address that it checked.
"""

import asyncio
import re
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from veille.errors import VeilleError
from veille.net.answers import explain, proxy_failure
from veille.net.lookup import SourceReach
from veille.net.reach import OutOfReachError
from veille.net.tls import tls_context
from veille.net.urls import host_of, parse_url

if TYPE_CHECKING:
    from yarl import URL

MAX_HEAD_BYTES = 4 << 20  # Chromium's addresses have up to 2 MiB
CHUNK_BYTES = 64 << 10
CONNECT_SECONDS = 10  # for each of a host's addresses

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_FOR_THIS_HOP = re.compile(r"(?:proxy-[\w-]+|connection):", re.IGNORECASE)
_LENGTH = re.compile(r"\r\ncontent-length: *(\d+)", re.IGNORECASE)


class BrowserProxy:
    """It hangs up on what it refuses or cannot reach, and keeps the reason."""

    def __init__(self, reach: SourceReach) -> None:
        self._reach = reach
        self._errors: dict[tuple[str | None, int | None], VeilleError] = {}
        self._connections: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        """Yields the proxy's address."""
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=MAX_HEAD_BYTES)
        try:
            yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            server.close()
            for connection in self._connections:
                connection.cancel()
            await asyncio.gather(*self._connections, return_exceptions=True)

    def error_at(self, address: str) -> VeilleError | None:
        """Why the latest connection for this address was not made."""
        try:
            url = parse_url(address)
        except ValueError:
            return None
        return self._errors.get((url.raw_host, url.port))

    def refused_hosts(self) -> list[str]:
        refused = (host for (host, _), error in self._errors.items() if isinstance(error, OutOfReachError))
        return sorted(set(filter(None, refused)))

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError, VeilleError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
            request_line, *lines = head.removesuffix("\r\n\r\n").split("\r\n")
            method, target, version = request_line.split(" ")
            is_tunnel = method == "CONNECT"
            url = parse_url(f"https://{target}" if is_tunnel else target)
            proxy = self._reach.proxies.choose(str(url))
            far_reader, far_writer = await self._connect(url, proxy)
            with closing(far_writer):
                headers = [line for line in lines if not _FOR_THIS_HOP.match(line)]
                headers += [] if is_tunnel else ["Connection: close"]
                if proxy and not proxy.startswith("socks"):
                    far_writer.write(_head(request_line, *headers, *_login_for(proxy)))
                elif is_tunnel:
                    writer.write(_head("HTTP/1.1 200 OK"))
                else:
                    path = target.partition("://")[2].partition("/")[2]
                    far_writer.write(_head(f"{method} /{path} {version}", *headers))
                length = int(found[1]) if (found := _LENGTH.search(head)) else 0
                sending = _copy(reader, far_writer) if is_tunnel else _copy_body(reader, far_writer, length)
                async with asyncio.TaskGroup() as both:
                    up, down = both.create_task(sending), both.create_task(_copy(far_reader, writer))
                    up.add_done_callback(lambda _: down.cancel())
                    down.add_done_callback(lambda _: up.cancel())

    async def _connect(self, url: "URL", proxy: str | None) -> _Streams:
        place = url.raw_host, url.port
        try:
            addresses = await self._reach.pin(url)
            streams = await (_through(proxy, url) if proxy else _directly(addresses, url))
        except VeilleError as error:
            self._errors[place] = error
            raise
        self._errors.pop(place, None)
        return streams


async def _directly(addresses: list[str], url: "URL") -> _Streams:
    failure: OSError = ConnectionError()
    for address in addresses:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await asyncio.open_connection(address, url.port)
        except OSError as error:
            failure = error
    raise explain(failure, host_of(str(url)))


async def _through(proxy: str, url: "URL") -> _Streams:
    """A connection to an HTTP proxy, or through a SOCKS proxy to the host."""
    from python_socks import ProxyError
    from python_socks.async_.asyncio import Proxy

    parts = urlsplit(proxy)
    try:
        if parts.scheme == "socks5":
            tunnel = await Proxy.from_url(proxy, rdns=True).connect(url.raw_host or "", url.port or 0)
            return await asyncio.open_connection(sock=tunnel)
        trust = tls_context() if parts.scheme == "https" else None
        return await asyncio.open_connection(parts.hostname, parts.port or (443 if trust else 80), ssl=trust)
    except (OSError, EOFError, ProxyError):
        raise proxy_failure(host_of(str(url))) from None


def _login_for(proxy: str) -> list[str]:
    parts = urlsplit(proxy)
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return [f"Proxy-Authorization: Basic {b64encode(login.encode()).decode()}"] if parts.username else []


def _head(*lines: str) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(CHUNK_BYTES):
            writer.write(data)
            await writer.drain()


async def _copy_body(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, length: int) -> None:
    """End at the first byte of a next request, which may be for another host. The browser sends it anew."""
    with suppress(OSError):
        while length and (data := await reader.read(min(length, CHUNK_BYTES))):
            length -= len(data)
            writer.write(data)
            await writer.drain()
        await reader.read(1)
