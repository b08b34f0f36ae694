"""Fetch an address that a model or a page chose, and so from a public host only."""

import asyncio
import socket
from functools import partial
from typing import TYPE_CHECKING

from veille.errors import InvalidError, OutsideError
from veille.net import MAX_BODY_BYTES, Credentials, Http, host_of
from veille.net.cookies import Cookies
from veille.net.reach import SETTING, Reach, literal
from veille.net.urls import parse_url
from veille.settings import Settings
from veille.sources.fetched import Fetched
from veille.sources.http import ACCEPT, FETCH_SECONDS, MAX_PER_HOST, page_in
from veille.util.text import shorten

if TYPE_CHECKING:
    from yarl import URL

MAX_URL_CHARS = 8_000
MAX_ADDRESSES_TRIED = 4


async def fetch_public(
    address: str,
    http: Http,
    reach: Reach,
    settings: Settings,
    *,
    credentials: Credentials | None = None,
    cookies: Cookies | None = None,
    seconds: float = FETCH_SECONDS,
    max_bytes: int = MAX_BODY_BYTES,
) -> Fetched:
    """The page at `address`. The host of each redirect is checked before anything is sent to it."""
    _check_address(address)
    cookies = cookies or Cookies()
    async with http.host_limiter(host_of(address), settings.number("max_per_host", MAX_PER_HOST)):
        response = await http.request(
            "GET",
            address,
            headers={"Accept": ACCEPT},
            credentials=credentials,
            cookies=cookies,
            timeout=seconds,
            max_bytes=max_bytes,
            follow_refresh=True,
            locate=partial(_allowed_addresses, reach),
        )
    return page_in(response, cookies)


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(place[0]) for *_, place in found]


def _check_address(address: str) -> None:
    if len(address) > MAX_URL_CHARS:
        raise InvalidError(f"The address is over the limit of {MAX_URL_CHARS:,} characters")
    try:
        parse_url(address)
    except ValueError:
        raise InvalidError(f"{shorten(address, 80)!r} is not an http or https address") from None


async def _allowed_addresses(reach: Reach, url: "URL") -> list[str]:
    """Where the host is. One address that is not allowed refuses them all."""
    host = url.raw_host or ""
    try:
        spelt = literal(host)
        addresses = [spelt] if spelt else [found for found in map(literal, await resolve(host)) if found]
    except (OSError, ValueError):
        addresses = []
    if not addresses:
        raise OutsideError(f"Cannot find the host {host}")
    if not all(reach.allows(url.host or "", address) for address in addresses):
        raise InvalidError(
            f"{host} is not a public address", f"Only the user can allow it, with the setting {SETTING}."
        )
    # IPv4 goes first, since a broken IPv6 route tends to hang.
    ordered = sorted(dict.fromkeys(addresses), key=lambda address: address.version)
    return [str(address) for address in ordered[:MAX_ADDRESSES_TRIED]]
