"""Choose the proxy for an address from HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from veille.errors import OutsideError
from veille.util.language import phrase

SCHEMES = ("http", "https", "socks5", "socks5h")
SOCKS_PORT = 1080

_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*):(\d{1,5})")


@dataclass(frozen=True)
class Proxies:
    by_scheme: Mapping[str, str] = field(repr=False)  # "http", "https" and "all"; each may hold a password
    exceptions: tuple[str, ...]

    def choose(self, url: str) -> str | None:
        """The proxy's address, or None to connect directly. A SOCKS proxy comes as socks5://HOST:PORT."""
        if not self.by_scheme or self._is_excepted(url):
            return None
        for scheme in (url.partition(":")[0].lower(), "all"):
            if scheme in self.by_scheme:
                return _proxy_address(self.by_scheme[scheme], f"{scheme.upper()}_PROXY")
        return None

    def _is_excepted(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
            port = parts.port or (80 if parts.scheme == "http" else 443)
        except ValueError:
            return False
        return any(_covers(each, (parts.hostname or "").rstrip("."), port) for each in self.exceptions)


def read_proxies() -> Proxies:
    """The proxies in the environment. As in curl, a name in lower case comes before one in capitals."""
    from urllib.request import getproxies_environment

    found = getproxies_environment()
    return Proxies(
        {scheme: found[scheme] for scheme in ("http", "https", "all") if found.get(scheme, "").strip()},
        tuple(found.get("no", "").lower().replace(",", " ").split()),
    )


def _covers(exception: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY names this host. A range covers addresses only: no name is looked up."""
    if exception == "*":
        return True
    name = exception.rpartition("://")[2]
    if with_port := _HOST_AND_PORT.fullmatch(name):
        if int(with_port[2]) != port:
            return False
        name = with_port[1]
    with suppress(ValueError):
        return ip_address(host) in ip_network(name.replace("[", "").replace("]", ""), strict=False)
    name = name.lstrip("*").strip(".")
    return host == name or host.endswith(f".{name}")


def _proxy_address(given: str, variable: str) -> str:
    scheme, _, rest = given.strip().rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    try:
        parts = urlsplit(f"//{rest}")
        if scheme in SCHEMES and parts.hostname and parts.port != 0:
            if scheme.startswith("socks"):
                return f"socks5://{parts.netloc}" + ("" if parts.port else f":{SOCKS_PORT}")
            return f"{scheme}://{parts.netloc}"
    except ValueError:
        pass
    # The value is not quoted: it may hold a password.
    raise OutsideError(
        phrase("{variable} is not a proxy that veille can use", variable=variable),
        phrase("Write it like http://HOST:PORT or socks5://HOST:PORT, or unset it."),
    )
