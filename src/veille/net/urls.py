"""Web addresses: how one is sent, its origin, and the part of it that an error may name."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote, urljoin, urlsplit

from veille.util.language import phrase

if TYPE_CHECKING:
    from yarl import URL

_LEFT_AS_GIVEN = "%/:@!$&'()*+,;=?[]"
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def parse_url(address: str, base: str = "") -> "URL":
    """An http or https address as it is sent, or ValueError.

    Only what HTTP forbids is escaped, and nothing is unescaped: a signed link breaks if `%2F` becomes `/`.
    """
    from yarl import URL

    parts = urlsplit(urljoin(base, address.strip()))
    path = _escape(parts.path) or "/"
    if "/." in path:
        path = urlsplit(urljoin("http://host", f"/.{path}")).path  # resolves . and ..
    query = f"?{_escape(parts.query)}" if parts.query else ""
    return URL(f"{_origin(parts.scheme, parts.netloc)}{path}{query}", encoded=True)


@lru_cache(maxsize=1024)
def _origin(scheme: str, authority: str) -> str:
    from yarl import URL

    site = URL(f"{scheme}://{authority}")
    if site.scheme not in ("http", "https") or not site.host or not site.port:
        raise ValueError("not a web address")
    return f"{site.scheme}://{str(site).split('/')[2]}"


def same_origin(one: "str | URL", other: "str | URL") -> bool:
    """Whether two addresses have the same scheme, host and port."""
    try:
        first, second = (parse_url(each) if isinstance(each, str) else each for each in (one, other))
    except ValueError:
        return False
    return (first.scheme, first.raw_host, first.port) == (second.scheme, second.raw_host, second.port)


def host_of(url: str) -> str:
    """The host and port of an address: the part that is safe to name in an error."""
    try:
        return urlsplit(url).netloc.rpartition("@")[2] or phrase("the address")
    except ValueError:
        return phrase("the address")


def _escape(text: str) -> str:
    return quote(_LONE_PERCENT.sub("%25", text), safe=_LEFT_AS_GIVEN, errors="surrogateescape")
