"""Look a host up, and hold it to the rule of reach before anything is sent to it."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from veille.errors import OutsideError
from veille.net.proxies import Proxies
from veille.net.reach import (
    Address,
    Reach,
    are_neighbours,
    is_same_host,
    literal,
    out_of_reach,
    read_reach,
)
from veille.net.urls import parse_url
from veille.settings import Settings
from veille.util.language import phrase

if TYPE_CHECKING:
    from yarl import URL

MAX_ADDRESSES_TRIED = 4
PROXIED_LOOKUP_SECONDS = 3  # behind a proxy, there may be no name server that answers


class SourceReach:
    """Where one fetch of a source may lead. Each name is looked up once, so it cannot move once checked.

    Only a source that `is_owners` may be private itself.
    """

    def __init__(self, url: str, settings: Settings, proxies: Proxies, *, is_owners: bool = True) -> None:
        self.proxies, self._is_owners = proxies, is_owners
        self._url, self._settings = url, settings
        self._found: dict[str, list[Address]] = {}

    async def locate(self, url: "URL") -> list[str]:
        """As `pin`, but the source's own host, which is all that most checks ask for, goes by its name."""
        return [] if self._is_own(url) else await self.pin(url)

    async def pin(self, url: "URL") -> list[str]:
        """The addresses to connect to; none where a proxy is given the name. Raises if it is out of reach."""
        is_proxied = self.proxies.choose(str(url)) is not None
        if not self._is_own(url):
            refuses = self._reach.refuses(url.host or "", await self._look_up(url))
            if refuses and not await self._is_neighbour(url):
                raise out_of_reach(url.raw_host or "")
        return [] if is_proxied else _to_try(url, await self._look_up(url))

    async def vouches_for(self, url: "URL") -> bool:
        """Whether a host is as much the owner's choice as the source's own, and so may be private too."""
        return self._is_own(url) or await self._is_neighbour(url)

    @cached_property
    def _source(self) -> "URL":
        return parse_url(self._url)

    @cached_property
    def _reach(self) -> Reach:
        return read_reach(self._settings)

    def _is_own(self, url: "URL") -> bool:
        return self._is_owners and is_same_host(url.host or "", self._source.host or "")

    async def _is_neighbour(self, url: "URL") -> bool:
        own, other = self._source.host or "", url.host or ""
        return self._is_owners and are_neighbours(own, await self._look_up(self._source), other)

    async def _look_up(self, url: "URL") -> list[Address]:
        host, proxy = url.raw_host or "", self.proxies.choose(str(url))
        if host not in self._found:
            found: list[Address] = []
            with suppress(TimeoutError):
                async with asyncio.timeout(PROXIED_LOOKUP_SECONDS if proxy else None):
                    found = await asyncio.to_thread(_addresses_of, host, proxy)
            self._found.setdefault(host, found)
        return self._found[host]


async def locate_public(reach: Reach, url: "URL") -> list[str]:
    """The addresses of a host that a model or a page chose. Even a proxy is given these, and not the name."""
    addresses = await asyncio.to_thread(_addresses_of, url.raw_host or "")
    if addresses and reach.refuses(url.host or "", addresses):
        raise out_of_reach(url.raw_host or "")
    return _to_try(url, addresses)


def resolve(host: str) -> list[str]:
    return [str(place[0]) for *_, place in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def _addresses_of(host: str, proxy: str | None = None) -> list[Address]:
    if spelt := literal(host):
        return [spelt]
    # As in a browser, the names under `localhost` are this machine, whatever the resolver knows of them.
    found = ["127.0.0.1", "::1"] if host.removesuffix(".").endswith(".localhost") else []
    # Whoever uses a SOCKS proxy may do so to keep names from the local resolver.
    if not (found or (proxy or "").startswith("socks")):
        with suppress(OSError, ValueError):
            found = resolve(host)
    return [address for address in map(literal, found) if address]


def _to_try(url: "URL", addresses: Sequence[Address]) -> list[str]:
    if not addresses:
        cause = phrase("Cannot find the host {host}", host=url.raw_host)
        raise OutsideError(cause, phrase("Check the address and the network."), transient=True)
    # IPv4 goes first, since a broken IPv6 route tends to hang.
    ordered = sorted(dict.fromkeys(addresses), key=lambda address: address.version)
    return [str(address) for address in ordered[:MAX_ADDRESSES_TRIED]]
