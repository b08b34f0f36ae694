"""The one door for outgoing HTTP: timeouts, size limits, redirects, proxies, and errors in plain words."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from veille.errors import OutsideError
from veille.net.answers import Response, explain, parse_date, proxy_failure
from veille.net.cookies import Cookies
from veille.net.hosts import MAX_PER_HOST, Hosts, Rests, connection_limit
from veille.net.proxies import Proxies, read_proxies
from veille.net.redirects import MAX_REDIRECTS, Hop, next_hop
from veille.net.tls import has_authorities, tls_context
from veille.net.urls import host_of, parse_url, same_origin
from veille.util.language import phrase

if TYPE_CHECKING:
    import aiohttp
    from yarl import URL

__all__ = ["Credentials", "Http", "Response", "host_of", "parse_date", "same_origin"]

MAX_BODY_BYTES = 20 << 20
MAX_HEADER_BYTES = 64 << 10
IDLE_SECONDS = 15
SPARE_BODY_SECONDS = 5  # for a body that the caller can do without

# Gives the IP addresses at which a host may be reached, in the order to try them, or none to go by
# its name; or raises to refuse it.
Locator = Callable[["URL"], Awaitable[Sequence[str]]]
_Read = Callable[["aiohttp.ClientResponse", Response], Awaitable[Response]]  # adds the body


@dataclass(frozen=True, repr=False)
class Credentials:
    """Headers that go to the origin of `url` alone, wherever a request starts or is redirected."""

    url: str
    headers: Mapping[str, str]


class Http:
    """A pool of connections, opened by the first request."""

    def __init__(self, rests: Rests | None = None) -> None:
        self.hosts = Hosts(rests or Rests())  # take a turn there first, so that waiting is not timed
        # Each SOCKS proxy needs its own, and so do connections that are not kept.
        self._sessions: dict[tuple[str | None, bool], aiohttp.ClientSession] = {}
        self._kept_open: dict[str, float] = {}  # the origins that may have idle connections, and until when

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
        needs_body: bool = True,
    ) -> Response:
        """Send one request and read the whole answer, whatever its status, within `timeout` seconds.

        `cookies` are sent and brought up to date; without them, a cookie lasts until the last redirect.
        `locate` is asked before each hop, and the host is not looked up again.
        Without `needs_body` the status is the answer, and a body that breaks off or is damaged is no error.
        """
        cookies = cookies or Cookies()
        read = partial(_read if needs_body else _read_what_comes, limit=max_bytes)
        try:
            hop = Hop(method, parse_url(url), body)
        except ValueError as error:
            raise explain(error, host_of(url)) from None
        try:
            async with asyncio.timeout(timeout):
                for _ in range(MAX_REDIRECTS + 1):
                    sent = _headers_for(hop, headers or {}, credentials, cookies)
                    addresses = await locate(hop.url) if locate else ()
                    response = await self._send_to_any(addresses, hop, sent, cookies, read)
                    following = follow_redirects and next_hop(hop, response, refresh=follow_refresh)
                    if not following:
                        if hop.has_moved is None:
                            return response
                        return replace(response, refreshed=hop.refreshed, has_moved=hop.has_moved)
                    hop = following
        except TimeoutError:
            raise OutsideError(
                phrase("{host} did not answer within {timeout:g}s", host=host_of(url), timeout=timeout),
                transient=True,
            ) from None
        raise OutsideError(
            phrase("{host} redirects more than {limit} times", host=host_of(url), limit=MAX_REDIRECTS)
        )

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    @cached_property
    def proxies(self) -> Proxies:
        """aiohttp's `trust_env` would cost two thread hops a request, and send ~/.netrc."""
        return read_proxies()

    def _keeps_open(self, origin: str) -> bool:
        """aiohttp sets no limit on idle connections, so only so many origins may have any."""
        now, most = asyncio.get_running_loop().time(), connection_limit() // MAX_PER_HOST
        if origin not in self._kept_open and len(self._kept_open) >= most:
            self._kept_open = {each: until for each, until in self._kept_open.items() if until > now}
            if len(self._kept_open) >= most:
                return False
        self._kept_open[origin] = now + 2 * IDLE_SECONDS  # aiohttp looks for idle ones only so often
        return True

    async def _send_to_any(
        self, addresses: Sequence[str], hop: Hop, headers: Mapping[str, str], cookies: Cookies, read: _Read
    ) -> Response:
        for address in addresses[:-1]:
            try:
                return await self._send(address, hop, headers, cookies, read)
            except OutsideError as error:
                if not error.transient:
                    raise
        return await self._send(addresses[-1] if addresses else None, hop, headers, cookies, read)

    async def _send(
        self, address: str | None, hop: Hop, headers: Mapping[str, str], cookies: Cookies, read: _Read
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
            if (kind := (socks, self._keeps_open(hop.url.raw_authority))) not in self._sessions:
                self._sessions[kind] = _open_session(*kind)
            async with self._sessions[kind].request(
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
                named = {name.lower(): value for name, value in answer.headers.items()}
                return await read(answer, Response(status=answer.status, headers=named, body=b"", url=url))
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


def _open_session(socks: str | None, keeps_open: bool) -> aiohttp.ClientSession:
    import aiohttp

    # No limit: callers bound their own concurrency, and a queue here would eat into their timeouts.
    connector: aiohttp.TCPConnector
    trust = has_authorities() or tls_context()  # True stands for aiohttp's own context
    keeping: dict[str, Any] = {"keepalive_timeout": IDLE_SECONDS} if keeps_open else {"force_close": True}
    if socks:
        from aiohttp_socks import ProxyConnector

        connector = ProxyConnector.from_url(socks, rdns=True, limit=0, ssl=trust, **keeping)
    else:
        connector = aiohttp.TCPConnector(limit=0, ssl=trust, **keeping)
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


async def _read(answer: aiohttp.ClientResponse, head: Response, limit: int) -> Response:
    return replace(head, body=b"".join([chunk async for chunk in _chunks(answer, limit, head.url)]))


async def _read_what_comes(answer: aiohttp.ClientResponse, head: Response, limit: int) -> Response:
    import aiohttp

    body = bytearray()
    try:
        async with asyncio.timeout(SPARE_BODY_SECONDS):
            async for chunk in _chunks(answer, limit, head.url):
                body += chunk
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, OutsideError):
        return replace(head, body=bytes(body), is_cut=True)
    return replace(head, body=bytes(body))


async def _chunks(answer: aiohttp.ClientResponse, limit: int, url: str) -> AsyncIterator[bytes]:
    """aiohttp inflates a body piece by piece as it is read, so this also stops a compression bomb."""
    size = 0
    async for chunk in answer.content.iter_any():
        size += len(chunk)
        if size > limit:
            raise OutsideError(
                phrase(
                    "The answer from {host} is over the limit of {limit:,} bytes",
                    host=host_of(url),
                    limit=limit,
                ),
                phrase("Use an address with less content."),
            )
        yield chunk
