"""`fetch_url`: a page that the model chose, read as a monitor would, from a public address only."""

import asyncio
import socket
from functools import partial
from typing import TYPE_CHECKING

from veille.addresses import SETTING, Address, Reach, literal
from veille.errors import InvalidError, OutsideError, VeilleError
from veille.jobs.source import Source
from veille.net import MAX_REDIRECTS, Http, Response, host_of
from veille.settings import Settings
from veille.text import shorten
from veille.think.tools.kinds import Tool
from veille.think.tools.outside import OutsideTextGuard

if TYPE_CHECKING:
    from yarl import URL

    from veille.sources.http import Fetched

MAX_URL_CHARS = 8_000
MAX_ADDRESSES_TRIED = 4
_REDIRECTS = (301, 302, 303, 307, 308)


def fetch_tool(http: Http, reach: Reach, settings: Settings, outside: OutsideTextGuard) -> Tool:
    latest: dict[str, str] = {}  # so that the parts of one page fit together

    async def fetch_url(url: str, part: int = 1) -> str:
        """Read a web page, feed, JSON or PDF as text."""
        try:
            if part == 1 or url not in latest:
                response = await _get(url, http, reach, settings)
                text = await _as_text(url, response)
                latest.clear()
                latest[url] = text
        except VeilleError as error:  # it may quote the page, or a host that the page redirected to
            return f"Error:\n{outside.show(str(error))}"
        return await asyncio.to_thread(partial(outside.show_part, latest[url], part))

    return fetch_url


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(place[0]) for *_, place in found]


async def _get(address: str, http: Http, reach: Reach, settings: Settings) -> Response:
    """Follow redirects here, so that each hop is checked."""
    from veille.sources.http import FETCH_SECONDS, MAX_PER_HOST

    url = _parse_url(address.strip())
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                addresses = await _allowed_addresses(url, reach)
                async with http.turn(host_of(str(url)), settings.number("max_per_host", MAX_PER_HOST)):
                    response = await _request(url, addresses, http)
                if response.status not in _REDIRECTS or "location" not in response.headers:
                    response.raise_for_status()
                    return response
                url = _parse_url(response.headers["location"], base=url)
    except TimeoutError:
        raise OutsideError(f"{host_of(str(url))} did not answer within {FETCH_SECONDS}s") from None
    raise OutsideError(f"{host_of(address)} redirects more than {MAX_REDIRECTS} times")


def _parse_url(address: str, base: "URL | None" = None) -> "URL":
    from yarl import URL

    if len(address) > MAX_URL_CHARS:
        raise InvalidError(f"The address is over the limit of {MAX_URL_CHARS:,} characters")
    try:
        url = base.join(URL(address)) if base else URL(address)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    except ValueError:
        pass
    raise InvalidError(f"{shorten(address, 80)!r} is not an http or https address")


async def _allowed_addresses(url: "URL", reach: Reach) -> list[Address]:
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
    return list(dict.fromkeys(addresses))


async def _request(url: "URL", addresses: list[Address], http: Http) -> Response:
    """Try the checked addresses in turn. IPv4 goes first, since a broken IPv6 route tends to hang."""
    from veille.sources.http import ACCEPT

    get = partial(http.request, "GET", str(url), headers={"Accept": ACCEPT})
    *others, last = sorted(addresses, key=lambda address: address.version)[:MAX_ADDRESSES_TRIED]
    for address in others:
        try:
            return await get(via=str(address))
        except OutsideError as error:
            if not error.transient:
                raise
    return await get(via=str(last))


async def _as_text(url: str, response: Response) -> str:
    from veille.sources.heavy import is_heavy, read_in_subprocess
    from veille.sources.http import Fetched

    if not response.body.strip():
        raise OutsideError(f"{host_of(response.url)} answered with an empty page")
    fetched = Fetched(response.body, response.headers.get("content-type", ""), url=response.url)
    if is_heavy(fetched.body):
        return await read_in_subprocess(len(fetched.body), _page_text, url, fetched)
    return await asyncio.to_thread(_page_text, url, fetched)


def _page_text(url: str, fetched: "Fetched") -> str:
    from veille.readers.formats import read_source
    from veille.sources.walls import refuse_wall

    # Not the job's own spec: its selectors are for the page that it watches.
    items = read_source(fetched, Source(monitor_url=url)).items
    refuse_wall(fetched, url, [item.text for item in items])
    if not items:
        raise OutsideError(f"The page at {host_of(fetched.url)} has no visible text")
    lines, section = [], ""
    for item in items:
        if item.section and item.section != section:
            lines.append(f"[{item.section}]")
        section = item.section
        lines.append(f"{item.text} <{item.link}>" if item.link else item.text)
    return "\n".join(lines)
