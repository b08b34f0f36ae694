"""An answer to a request, and what went wrong with one, in plain words."""

import os
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus

from veille.errors import HostBusyError, OutsideError
from veille.net.urls import host_of
from veille.util.language import phrase
from veille.util.os_errors import reason_for

MAX_RETRY_AFTER = 24 * 3600.0

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_STATUS_FIXES = {
    401: phrase("Check the credentials in the address or the headers."),
    403: phrase("Check that it is open to programs, and any token in the address."),
    404: phrase("Check the address."),
    410: phrase("Check the address."),
    429: phrase("Ask it less often."),
}


@dataclass(frozen=True, kw_only=True)
class Response:
    """A whole answer. Header names are in lower case, and `url` is the one after redirects."""

    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)
    url: str = field(repr=False)
    refreshed: bool = False  # whether a page's refresh led here, and not redirects alone
    is_cut: bool = False  # only for a request that can do without the body
    has_moved: bool = False  # whether permanent redirects alone led here

    def raise_for_status(self) -> None:
        """Refuse any status but 2xx, saying whether and when to try again."""
        if 200 <= self.status < 300:
            return
        status = f"{self.status} {_PHRASES.get(self.status, '')}".rstrip()
        cause = phrase("{host} answered {status}", host=host_of(self.url), status=status)
        fix = _STATUS_FIXES.get(self.status, "")
        wait = parse_retry_after(self.headers.get("retry-after", ""), datetime.now(UTC))
        if self.status == HTTPStatus.TOO_MANY_REQUESTS:
            raise HostBusyError(cause, fix, retry_after=wait, refuser=host_of(self.url))
        raise OutsideError(
            cause, fix, transient=self.status in (408, 425) or self.status >= 500, retry_after=wait
        )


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


def explain(error: Exception, host: str) -> OutsideError:
    """The library's own messages hold the whole address, so they are never quoted."""
    import aiohttp

    if isinstance(error.__cause__, ssl.SSLError) and not isinstance(error, aiohttp.ClientConnectorError):
        error = error.__cause__  # behind a SOCKS proxy, it comes wrapped in a plain error of the system
    fix, transient = "", True
    match error:
        case aiohttp.ClientConnectorCertificateError() | ssl.SSLCertVerificationError():
            refusal = getattr(error, "certificate_error", error)
            reason = getattr(refusal, "verify_message", phrase("it cannot be verified"))
            cause = phrase("The certificate of {host} is not trusted: {reason}", host=host, reason=reason)
            fix = phrase("For a private authority, name its certificate in SSL_CERT_FILE.")
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return proxy_failure(host)
        case ssl.SSLError():
            cause, fix = (
                phrase("Cannot make a secure connection to {host}", host=host),
                phrase("Check that it serves https."),
            )
        case aiohttp.ClientConnectorDNSError() | socket.gaierror():
            cause, fix = (
                phrase("Cannot find the host {host}", host=host),
                phrase("Check the address and the network."),
            )
        case OSError():
            reason = (
                reason_for(OSError(error.errno, os.strerror(error.errno).lower()))
                if error.errno
                else phrase("the connection failed")
            )
            cause = phrase("Cannot reach {host}: {reason}", host=host, reason=reason)
        case ValueError() | aiohttp.NonHttpUrlClientError():
            cause, transient = (
                phrase("Cannot make a request to {host}: the address or a header is not valid", host=host),
                False,
            )
        case aiohttp.ClientConnectionError():
            cause = phrase("{host} closed the connection without an answer", host=host)
        case _:
            cause = phrase("The answer from {host} is cut short or damaged", host=host)
    return OutsideError(cause, fix, transient=transient)


def proxy_failure(host: str) -> OutsideError:
    return OutsideError(
        phrase("Cannot reach {host} through the proxy", host=host),
        phrase("Check HTTP_PROXY, HTTPS_PROXY and ALL_PROXY, or name the host in NO_PROXY."),
        transient=True,
    )
