"""The one door for outgoing HTTP: timeouts, size limits, redirects, proxies, and errors in plain words."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from veille.errors import OutsideError
from veille.net.answers import Response, explain, parse_date, proxy_failure
from veille.net.cookies import Cookies
from veille.net.proxies import Proxies, read_proxies
from veille.net.redirects import MAX_REDIRECTS, Hop, next_hop
from veille.net.tls import has_authorities, tls_context
from veille.net.urls import host_of, parse_url, same_origin

if TYPE_CHECKING:
    import aiohttp
    from yarl import URL

__all__ = ["Credentials", "Http", "Response", "host_of", "parse_date", "same_origin"]

MAX_BODY_BYTES = 20 << 20
MAX_HEADER_BYTES = 64 << 10

# Gives the IP addresses at which a host may be reached, in the order to try them, or none to go by
# its name; or raises to refuse it.
Locator = Callable[["URL"], Awaitable[Sequence[str]]]


@dataclass(frozen=True, repr=False)
class Credentials:
    """Headers that go to the origin of `url` alone, wherever a request starts or is redirected."""

    url: str
    headers: Mapping[str, str]


class Http:
    """A pool of connections, opened by the first request."""

    def __init__(self) -> None:
        self._sessions: dict[str | None, aiohttp.ClientSession] = {}  # each SOCKS proxy needs its own
        self._host_limiters: WeakValueDictionary[tuple[str, int], asyncio.Semaphore] = WeakValueDictionary()

    def host_limiter(self, host: str, limit: int) -> asyncio.Semaphore:
        """The queue for one host. Enter it first, so that waiting is not timed."""
        key = host.lower(), limit
        return self._host_limiters.get(key) or self._host_limiters.setdefault(key, asyncio.Semaphore(limit))

    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        credentials: Credentials | None = None,
        body: bytes | None = None,
        cookies: Cookies | None = None,
        timeout: float = 30,  # noqa: ASYNC109 (running out must be an OutsideError)
        max_bytes: int = MAX_BODY_BYTES,
        follow_redirects: bool = True,
        follow_refresh: bool = False,
        locate: Locator | None = None,
    ) -> Response:
        """Send one request and read the whole answer, whatever its status, within `timeout` seconds.

        `cookies` are sent and brought up to date; without them, a cookie lasts until the last redirect.
        `locate` is asked before each hop, and the host is not looked up again.
        """
        cookies = cookies or Cookies()
        try:
            hop = Hop(method, parse_url(url), body)
        except ValueError as error:
            raise explain(error, host_of(url)) from None
        try:
            async with asyncio.timeout(timeout):
                for _ in range(MAX_REDIRECTS + 1):
                    sent = _headers_for(hop, headers or {}, credentials, cookies)
                    addresses = await locate(hop.url) if locate else ()
                    response = await self._send_to_any(addresses, hop, sent, cookies, max_bytes)
                    following = follow_redirects and next_hop(hop, response, refresh=follow_refresh)
                    if not following:
                        return replace(response, refreshed=True) if hop.refreshed else response
                    hop = following
        except TimeoutError:
            raise OutsideError(f"{host_of(url)} did not answer within {timeout:g}s", transient=True) from None
        raise OutsideError(f"{host_of(url)} redirects more than {MAX_REDIRECTS} times")

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    @cached_property
    def proxies(self) -> Proxies:
        """aiohttp's `trust_env` would cost two thread hops a request, and send ~/.netrc."""
        return read_proxies()

    async def _send_to_any(
        self, addresses: Sequence[str], hop: Hop, headers: Mapping[str, str], cookies: Cookies, max_bytes: int
    ) -> Response:
        for address in addresses[:-1]:
            try:
                return await self._send(address, hop, headers, cookies, max_bytes)
            except OutsideError as error:
                if not error.transient:
                    raise
        return await self._send(addresses[-1] if addresses else None, hop, headers, cookies, max_bytes)

    async def _send(
        self, address: str | None, hop: Hop, headers: Mapping[str, str], cookies: Cookies, max_bytes: int
    ) -> Response:
        """One exchange. aiohttp sends a GET once more if a kept-alive connection turns out to be closed."""
        import aiohttp

        bare = hop.url.with_user(None) if hop.has_login else hop.url
        url = str(bare)
        proxy = self.proxies.choose(url)
        socks = proxy if proxy and proxy.startswith("socks") else None
        if socks and hop.url.scheme == "https":
            # The SOCKS connector would check the certificate against the address. Checked against the name,
            # it keeps the name from leading to another server.
            address = None
        try:
            if socks not in self._sessions:
                self._sessions[socks] = _open_session(socks)
            async with self._sessions[socks].request(
                hop.method,
                bare if "Authorization" in headers else hop.url,
                headers=headers,
                data=hop.body,
                proxy=None if socks else proxy,
                middlewares=[_connect_to(address)] if address else (),
                allow_redirects=False,
            ) as answer:
                if set_cookies := answer.headers.getall("Set-Cookie", None):
                    cookies.keep(hop.url, set_cookies)
                return Response(
                    status=answer.status,
                    headers={name.lower(): value for name, value in answer.headers.items()},
                    body=await _read(answer, max_bytes, url),
                    url=url,
                )
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise explain(error, host_of(url)) from None
        except _socks_errors(socks):
            raise proxy_failure(host_of(url)) from None


@cache
def user_agent() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        product = f"veille/{version('veille')}"
    except PackageNotFoundError:  # run from a bare source tree
        product = "veille"
    return f"{product} (self-hosted change monitor)"


def _headers_for(
    hop: Hop, headers: Mapping[str, str], credentials: Credentials | None, cookies: Cookies
) -> dict[str, str]:
    sent = dict(headers)
    if hop.left_origin:
        sent = {
            name: value for name, value in sent.items() if name.title() not in ("Authorization", "Cookie")
        }
    if credentials and credentials.headers and same_origin(credentials.url, hop.url):
        sent.update(credentials.headers)
    if cookie := cookies.header_for(hop.url, sent.get("Cookie", "")):
        sent["Cookie"] = cookie
    return sent


def _open_session(socks: str | None) -> aiohttp.ClientSession:
    import aiohttp

    # No limit: callers bound their own concurrency, and a queue here would eat into their timeouts.
    connector: aiohttp.TCPConnector
    trust = has_authorities() or tls_context()  # True stands for aiohttp's own context
    if socks:
        from aiohttp_socks import ProxyConnector

        connector = ProxyConnector.from_url(socks, rdns=True, limit=0, ssl=trust)
    else:
        connector = aiohttp.TCPConnector(limit=0, ssl=trust)
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": user_agent()},
        timeout=aiohttp.ClientTimeout(),
        max_field_size=MAX_HEADER_BYTES,
    )


def _socks_errors(socks: str | None) -> tuple[type[Exception], ...]:
    if not socks:
        return ()
    from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError

    return ProxyConnectionError, ProxyError, ProxyTimeoutError, asyncio.IncompleteReadError


def _connect_to(address: str) -> aiohttp.ClientMiddlewareType:
    """The Host header is already written, and the certificate is still checked against the name."""

    async def pin(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        request.server_hostname = request.server_hostname or request.url.raw_host
        request.url = request.url.with_host(address)
        return await send(request)

    return pin


async def _read(answer: aiohttp.ClientResponse, limit: int, url: str) -> bytes:
    """aiohttp inflates a body piece by piece as it is read, so this also stops a compression bomb."""
    chunks, size = [], 0
    async for chunk in answer.content.iter_any():
        size += len(chunk)
        if size > limit:
            raise OutsideError(
                f"The answer from {host_of(url)} is over the limit of {limit:,} bytes",
                "Use an address with less content.",
            )
        chunks.append(chunk)
    return b"".join(chunks)
