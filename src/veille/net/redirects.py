"""Where an answer sends a request next: by a redirect, or by a page's refresh."""

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from veille.errors import OutsideError
from veille.net.answers import Response
from veille.net.urls import host_of, parse_url, same_origin
from veille.util.language import phrase
from veille.util.text import decode

if TYPE_CHECKING:
    from yarl import URL

MAX_REDIRECTS = 10
# A refresh after a longer wait ends a session or turns a slide, unless the page has next to nothing to say.
MAX_REFRESH_SECONDS = 5
MAX_STUB_REFRESH_SECONDS = 30
MAX_STUB_CHARS = 300
REFRESH_WITHIN_BYTES = 32 << 10

_REDIRECTS = (301, 302, 303, 307, 308)
_META_REFRESH = re.compile(rb"http-equiv\s{0,20}=\s{0,20}[\"']?refresh")
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style|template)\b.*?(?:</\1|\Z)", re.I | re.S)
_NOSCRIPT = re.compile(r"<noscript\b.*?(?:</noscript|\Z)", re.I | re.S)
_META_OR_BASE = re.compile(r"<(?:meta|base)\s[^<>]{1,8000}>", re.I)
_TAG = re.compile(r"<[^<>]*>")
_REFRESH = re.compile(r"(\d{1,9})(?:\.\d*)?[\s;,]+(?:url\s*=\s*)?(\S.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Hop:
    """One request on the way to a page."""

    method: str
    url: "URL" = field(repr=False)
    body: bytes | None = field(repr=False)
    left_origin: bool = False
    refreshed: bool = False
    has_moved: bool | None = None  # for good, by every redirect so far. None before the first

    @property
    def has_login(self) -> bool:
        return "@" in self.url.raw_authority


def next_hop(hop: Hop, response: Response, *, refresh: bool) -> Hop | None:
    """The request that `response` asks for, or None if it is the page."""
    if response.status in _REDIRECTS and (location := response.headers.get("location")):
        return _redirected(hop, response, location)
    if refresh and response.status == 200 and (url := _refresh_target(hop, response)):
        return replace(_moved(hop, url), method="GET", body=None, refreshed=True, has_moved=False)
    return None


def _redirected(hop: Hop, response: Response, location: str) -> Hop:
    host = host_of(response.url)
    try:
        moved = _moved(hop, parse_url(location, response.url))
    except ValueError:
        cause = phrase(
            "{host} redirects to something that is not a web address (not an http or https one)", host=host
        )
        raise OutsideError(cause) from None
    moved = replace(moved, has_moved=hop.has_moved is not False and response.status in (301, 308))
    if response.status == 303 or (response.status in (301, 302) and hop.method == "POST"):
        return replace(moved, method="GET", body=None)
    if moved.body and moved.left_origin:
        raise OutsideError(
            phrase(
                "{host} redirects to {scheme}://{other_host}, where the body is not sent",
                host=host,
                scheme=moved.url.scheme,
                other_host=host_of(str(moved.url)),
            ),
            phrase("Give the final address."),
        )
    return moved


def _moved(hop: Hop, url: "URL") -> Hop:
    if not same_origin(hop.url, url):
        return replace(hop, url=url, left_origin=True)
    if hop.has_login and not url.raw_user:
        url = url.with_user(hop.url.user).with_password(hop.url.password)
    return replace(hop, url=url)


def _refresh_target(hop: Hop, response: Response) -> "URL | None":
    """Where a page's refresh leads, if the page has moved there and does not just reload."""
    head = response.body[:REFRESH_WITHIN_BYTES]
    header = response.headers.get("refresh")
    if not (header or _META_REFRESH.search(head.lower())):
        return None
    if "html" not in response.headers.get("content-type", "html").lower():
        return None
    instruction, base, is_stub = _read_page(head, is_whole=len(response.body) == len(head))
    if not (found := _REFRESH.fullmatch((header or instruction).strip())):
        return None
    seconds, address = int(found[1]), found[2]
    if address[0] in "'\"":
        address = address[1:].partition(address[0])[0]
    try:
        url = parse_url(address, str(parse_url(base, response.url)))
    except ValueError:
        return None
    is_same_page = same_origin(url, hop.url) and url.raw_path == hop.url.raw_path
    if is_same_page and (url.raw_query_string == hop.url.raw_query_string or hop.refreshed or not is_stub):
        return None
    return url if seconds <= (MAX_STUB_REFRESH_SECONDS if is_stub else MAX_REFRESH_SECONDS) else None


def _read_page(head: bytes, *, is_whole: bool) -> tuple[str, str, bool]:
    """A page's refresh instruction, its base address, and whether it has next to no text."""
    from selectolax.lexbor import LexborHTMLParser

    markup = _UNSEEN.sub("", decode(head))
    is_stub = is_whole and len("".join(_TAG.sub("", markup).split())) <= MAX_STUB_CHARS
    if not is_stub:
        markup = _NOSCRIPT.sub("", markup)  # a page with content sends readers without scripts to a notice
    # Only these tags are parsed: this runs on the event loop, and a whole page can take long.
    tags = LexborHTMLParser("".join(_META_OR_BASE.findall(markup)))
    meta, base = tags.css_first("meta[http-equiv=refresh i]"), tags.css_first("base[href]")
    instruction = meta.attributes.get("content") if meta else None
    return instruction or "", (base.attributes["href"] if base else None) or "", is_stub
