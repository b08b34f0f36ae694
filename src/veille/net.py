"""The one door for outgoing HTTP: timeouts, size limits, proxies, and errors in plain words."""

from __future__ import annotations

import asyncio
import os
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from veille.errors import OutsideError

if TYPE_CHECKING:
    import aiohttp

MAX_BODY_BYTES = 20 << 20
MAX_HEADER_BYTES = 64 << 10
MAX_REDIRECTS = 10
MAX_RETRY_AFTER = 24 * 3600.0

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_STATUS_FIXES = {
    401: "Check the credentials in the address or the headers.",
    403: "Check that it is open to programs, and any token in the address.",
    404: "Check the address.",
    410: "Check the address.",
    429: "Ask it less often.",
}


@dataclass(frozen=True, kw_only=True)
class Response:
    """A whole answer. Header names are in lower case, and `url` is the one after redirects."""

    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)
    url: str = field(repr=False)

    def raise_for_status(self) -> None:
        """Refuse any status but 2xx, saying whether and when to try again."""
        if 200 <= self.status < 300:
            return
        raise OutsideError(
            f"{host_of(self.url)} answered {self.status} {_PHRASES.get(self.status, '')}".rstrip(),
            _STATUS_FIXES.get(self.status, ""),
            transient=self.status in (408, 425, 429) or self.status >= 500,
            retry_after=parse_retry_after(self.headers.get("retry-after", ""), datetime.now(UTC)),
        )


class Http:
    """A pool of connections, opened by the first request."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._routing: list[aiohttp.ClientMiddlewareType] = []
        self._turns: WeakValueDictionary[tuple[str, int], asyncio.Semaphore] = WeakValueDictionary()

    def turn(self, host: str, limit: int) -> asyncio.Semaphore:
        """The queue for one host. Enter it first, so that waiting is not timed."""
        return self._turns.setdefault((host.lower(), limit), asyncio.Semaphore(limit))

    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        private_headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        timeout: float = 30,  # noqa: ASYNC109 (running out must be an OutsideError)
        max_bytes: int = MAX_BODY_BYTES,
        follow_redirects: bool = True,
        via: str | None = None,
    ) -> Response:
        """Send one request and read the whole answer, whatever its status, within `timeout` seconds.

        `private_headers` go to the origin of `url` alone, wherever it redirects. aiohttp sends a GET once
        more if a kept-alive connection turns out to be closed.

        `via` is the IP address to connect to, or to ask the proxy for, so that the host is not looked up
        again. Redirects are then left to the caller.
        """
        import aiohttp

        if self._session is None:
            self._session, self._routing = _open_session(), _proxy_middlewares()
        pin = [_connect_to(via)] if via else []
        private = [_add_at_origin(url, private_headers)] if private_headers else []
        try:
            async with (
                asyncio.timeout(timeout),
                self._session.request(
                    method,
                    url,
                    headers=headers,
                    data=body,
                    middlewares=[*self._routing, *private, *pin],
                    allow_redirects=follow_redirects and not via,
                    max_redirects=MAX_REDIRECTS + 1,  # aiohttp counts the one that it refuses
                ) as answer,
            ):
                return Response(
                    status=answer.status,
                    headers={name.lower(): value for name, value in answer.headers.items()},
                    body=await _read(answer, max_bytes),
                    url=url if via else str(answer.url),
                )
        # The library's own messages hold the whole URL, so they are neither quoted nor chained.
        except TimeoutError:
            raise OutsideError(f"{host_of(url)} did not answer within {timeout:g}s", transient=True) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise _explain(error, host_of(url)) from None

    async def close(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            await session.close()


@cache
def user_agent() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        product = f"veille/{version('veille')}"
    except PackageNotFoundError:  # run from a bare source tree
        product = "veille"
    return f"{product} (self-hosted change monitor)"


def same_origin(one: str, other: str) -> bool:
    """Whether two addresses have the same scheme, host and port."""
    from yarl import URL

    try:
        first, second = URL(one), URL(other)
        return (first.scheme, first.raw_host, first.port) == (second.scheme, second.raw_host, second.port)
    except ValueError:
        return False


def host_of(url: str) -> str:
    """The host and port of an address: the part that is safe to name in an error."""
    try:
        return urlsplit(url).netloc.rpartition("@")[2] or "the address"
    except ValueError:
        return "the address"


def parse_date(value: str) -> datetime | None:
    """The time in an HTTP header, if it is one."""
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_retry_after(value: str, now: datetime) -> float | None:
    """The seconds that a Retry-After header asks for, which it gives as a number or as a date."""
    if value.strip().isdecimal():
        return min(float(value), MAX_RETRY_AFTER)
    if moment := parse_date(value):
        return min(max((moment - now).total_seconds(), 0.0), MAX_RETRY_AFTER)
    return None


def _open_session() -> aiohttp.ClientSession:
    import aiohttp

    return aiohttp.ClientSession(
        # Callers bound their own concurrency; a queue here would eat into their timeouts.
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": user_agent()},
        timeout=aiohttp.ClientTimeout(),
        max_field_size=MAX_HEADER_BYTES,
    )


def _add_at_origin(url: str, headers: Mapping[str, str]) -> aiohttp.ClientMiddlewareType:
    """aiohttp drops only Authorization and Cookie at a redirect, but any header may hold a token."""

    async def add(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if same_origin(url, str(request.url)):
            request.headers.update(headers)
        return await send(request)

    return add


def _connect_to(address: str) -> aiohttp.ClientMiddlewareType:
    """The Host header is already written, and the certificate is still checked against the name."""

    async def pin(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        request.server_hostname = request.server_hostname or request.url.raw_host
        request.url = request.url.with_host(address)
        return await send(request)

    return pin


def _proxy_middlewares() -> list[aiohttp.ClientMiddlewareType]:
    """Choose the proxy for each hop. `trust_env` would cost two thread hops a request, and send ~/.netrc."""
    from urllib import request as urllib

    from yarl import URL

    proxies = urllib.getproxies_environment()

    async def route(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        proxy = proxies.get(request.url.scheme)
        host = f"{request.url.host}:{request.url.port}"
        if proxy and not urllib.proxy_bypass_environment(host, proxies):  # type: ignore[attr-defined]
            request.update_proxy(URL(proxy if "://" in proxy else f"http://{proxy}"), None, None)
        return await send(request)

    return [route] if proxies.keys() & {"http", "https"} else []


async def _read(answer: aiohttp.ClientResponse, limit: int) -> bytes:
    """aiohttp inflates a body piece by piece as it is read, so this also stops a compression bomb."""
    chunks, size = [], 0
    async for chunk in answer.content.iter_any():
        size += len(chunk)
        if size > limit:
            raise OutsideError(
                f"The answer from {host_of(str(answer.url))} is over the limit of {limit:,} bytes",
                "Use an address with less content.",
            )
        chunks.append(chunk)
    return b"".join(chunks)


def _explain(error: Exception, host: str) -> OutsideError:
    import aiohttp

    fix, transient = "", True
    match error:
        case aiohttp.TooManyRedirects():
            cause, transient = f"{host} redirects more than {MAX_REDIRECTS} times", False
        case aiohttp.RedirectClientError():
            cause, transient = f"{host} redirects to something that is not a web address", False
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "it cannot be verified")
            cause = f"The certificate of {host} is not trusted: {reason}"
            fix = "For a private authority, name its certificate in SSL_CERT_FILE."
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            cause, fix = f"Cannot reach {host} through the proxy", "Check HTTP_PROXY and HTTPS_PROXY."
        case ssl.SSLError():
            cause, fix = f"Cannot make a secure connection to {host}", "Check that it serves https."
        case aiohttp.ClientConnectorDNSError() | socket.gaierror():
            cause, fix = f"Cannot find the host {host}", "Check the address and the network."
        case OSError():
            reason = os.strerror(error.errno) if error.errno else "the connection failed"
            cause = f"Cannot reach {host}: {reason.lower()}"
        case ValueError() | aiohttp.NonHttpUrlClientError():
            cause, transient = f"Cannot make a request to {host}: the address or a header is not valid", False
        case aiohttp.ClientConnectionError():
            cause = f"{host} closed the connection without an answer"
        case _:
            cause = f"The answer from {host} is cut short or damaged"
    return OutsideError(cause, fix, transient=transient)
