"""Make links absolute, and tell where one leads from how it is tracked, signed or cached.

Every part of a link counts, except those that are listed here as noise.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

TRACKING_NAMES = (
    r"utm_\w+|[a-z]{1,3}clid|[gw]braid|mc_[ce]id|_g[al]|__?hs\w+|mkt_tok|igshid|ref_src|cmpid|spm|trk"
    r"|phpsessid|jsessionid|_?wpnonce|nonce|cachebust\w*|x-(?:amz|goog)-[\w-]+|tracking_?id"
)
TRACKING = re.compile(rf"(?<=[?&])(?:{TRACKING_NAMES})=[^&#\s\"']*&?", re.IGNORECASE)


MAX_LINK_CHARS = 1_000

_FILE = re.compile(
    r"\.(?:pdf|zip|t?gz|xz|bz2|zst|7z|rar|tar|dmg|pkg|exe|msi|deb|rpm|apk|appimage|iso|img|bin|whl|jar"
    r"|csv|xlsx?|docx?|pptx?|od[tsp]|epub)(?:$|[?#& ])",
    re.IGNORECASE,
)
_OTHER_SCHEME = re.compile(r"(?:mailto|tel):[^?]|(?:s?ftp|webcal)://|magnet:\?", re.IGNORECASE)
_PARTS = re.compile(r"(?:https?://)?(?:www\d*\.)?([^/?#]*)([^?#]*)\??([^#]*)#?(.*)", re.IGNORECASE | re.S)
_NUMBERED_MIRROR = re.compile(r"^(cdn|dl|download|files?|img|media|mirror|static)-?\d+(?=\.)")
_SESSION_IN_PATH = re.compile(r";\w*(?:sessionid|sid)=[^/;]*|/\(S\(\w+\)\)|/ref=[^/]*$", re.IGNORECASE)
_NOISY_PARAMETER = re.compile(
    # Where the visitor came from, and goes back to. A `ref` with a dotted number names a release.
    rf"(?:{TRACKING_NAMES}|(?:at|ns|pk|mtm|itm|pd_rd|pf_rd)_\w+|ref(?!=v?\d+\.\d)|ref_|refid|referr?er|xtor"
    r"|campaign|srsltid|[ion]cid|return_?(?:to|url)|redirect_to"
    # The language that a site keeps for its visitor.
    r"|(?-i:L)(?==\d\d?$)|lang|language|locale|hl"
    # Sessions, guards against forged requests, and signatures.
    r"|\w*sess(?:ion)?_?id|cfid|cftoken|[\w-]*[cx]srf[\w-]*|authenticity_token|sesskey|chash"
    r"|sig|signature|hmac|expires?|key-pair-id|awsaccesskeyid|googleaccessid|hdnts|__cf_\w+"
    r"|_|cb|nocache|rand|random|rnd)=.*"
    # These are noise only with a value that cannot be a number or a name of a document.
    r"|(?:sid|session|token|auth|policy)=(?=.*\d)(?=.*[a-z]).{8,}"
    r"|(?:t|ts|time|timestamp|exp|v|ver)=1\d{9}(?:\d{3})?|(?:v|ver)=(?=\d*[a-f])[0-9a-f]{8,}",
    re.IGNORECASE,
)
_SIGNED_WITH = {"sig": ("se", "st", "skt", "ske"), "hm": ("hm", "ex", "is"), "oh": ("oh", "oe")}
_NOISY_FRAGMENT = re.compile(r":~:.*|^(?:utm_\w+|xtor|ref)=.*|^\.[\w-]{8,}.*", re.IGNORECASE)
_HIDDEN_MAIL = "/cdn-cgi/l/email-protection"  # its fragment is encrypted afresh for each request
_TOKEN = re.compile(r"(?=.*\d)(?=.*[a-z].*[a-z])[\w%+/=.~-]{8,}|0?\.?\d{10,}", re.IGNORECASE)
_READABLE = re.compile(r"(?:(?:[A-Z]?[a-z]*\d*|[A-Z]+\d*|\d+[A-Za-z]+)(?:[-_./+]|%20|$))++")
_HEX = re.compile(r"(?=.*[a-f])[0-9a-f]{8}[0-9a-f-]*|0?\.?\d{10,}")
_NAMES_DOCUMENT = re.compile(
    r"(?:(?:[\w-]*[-_])?(?:id|u?uid|key|hash)|[\w-]*(?:(?-i:I[dD])|(?:file|doc|document|media|version|url)(?:id)?)"
    r"|v|p|f|sku)=",
    re.IGNORECASE,
)


class NewToken(NamedTuple):
    """A random-looking part of a link that was swapped for another."""

    link: str  # the destination without its tokens
    old: str
    new: str
    names_document: bool  # as a folder or an id may
    is_in_file: bool  # the link leads to a download


class BaseUrl:
    """The address that a page's links are relative to."""

    def __init__(self, url: str, declared: str = "") -> None:
        self._url = bare_url(url)
        self._root = ""
        self._url = self.resolve(declared) or self._url
        self._root = "/".join(self._url.split("/", 3)[:3])

    def resolve(self, href: str) -> str:
        """The absolute link, or nothing if it leads nowhere, as to a script or a place in the page."""
        href = href.strip().replace(" ", "%20")
        if not href or href[0] == "#" or len(href) > MAX_LINK_CHARS or not href.isprintable():
            return ""
        if _OTHER_SCHEME.match(href):
            return href
        if self._root and href[0] == "/" and href[1:2] != "/":
            href = self._root + href
        elif not href.startswith(("https://", "http://")):
            try:
                href = urljoin(self._url, href)
            except ValueError:
                return ""
        return without_tracking(href) if href.startswith(("https://", "http://")) else ""


def bare_url(url: str) -> str:
    """An address without its password and its query, which may hold a token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if url else ""


def without_tracking(link: str) -> str:
    return TRACKING.sub("", link).rstrip("?&") if "?" in link else link


def is_download(link: str) -> bool:
    return bool(_FILE.search(link))


def destination(link: str) -> str:
    """What is compared of a link."""
    return " ".join(_destination_parts(link))


def without_tokens(link: str) -> str:
    return " ".join(part for part in _destination_parts(link) if not _is_token(part))


def new_tokens(old: Sequence[str], new: Sequence[str]) -> list[NewToken]:
    """The tokens that differ between two lists of links. Empty if anything else in them differs too."""
    if len(old) != len(new):
        return []
    found: list[NewToken] = []
    for was, now in zip(map(_destination_parts, old), map(_destination_parts, new), strict=True):
        if len(was) != len(now):
            return []
        changed = [at for at in range(len(now)) if was[at] != now[at]]
        if not all(_is_token(was[at]) and _is_token(now[at]) for at in changed):
            return []
        link = " ".join(part for at, part in enumerate(now) if at not in changed)
        is_file = any(map(is_download, now))
        for at in changed:
            is_name = now[at][0] == "/" or bool(_NAMES_DOCUMENT.match(now[at][1:]))
            found.append(NewToken(link, was[at], now[at], is_name, is_file))
    return found


def _destination_parts(link: str) -> list[str]:
    """The host, each "/segment", each "?parameter" in order of name, and the "#fragment"."""
    parts = _PARTS.match(link)
    assert parts, "every part is optional"
    host, path, query, fragment = parts.groups()
    fragment = "" if path == _HIDDEN_MAIL else _NOISY_FRAGMENT.sub("", fragment)
    return [
        _NUMBERED_MIRROR.sub(r"\1", host.lower()),
        *[f"/{segment}" for segment in _SESSION_IN_PATH.sub("", path).split("/") if segment],
        *(_parameters(query) if query else []),
        *([f"#{fragment}"] if fragment else []),
    ]


def _parameters(query: str) -> list[str]:
    pairs = [pair for pair in query.split("&") if pair]
    names = {pair.partition("=")[0] for pair in pairs}
    signing = {name for cue in names & _SIGNED_WITH.keys() for name in _SIGNED_WITH[cue]}
    kept = (p for p in pairs if not (_NOISY_PARAMETER.fullmatch(p) or p.partition("=")[0] in signing))
    return [f"?{pair}" for pair in sorted(kept)]


def _is_token(part: str) -> bool:
    """Whether a segment or a parameter looks random."""
    if part[:1] not in ("/", "?"):
        return False
    text = part.partition("=")[2] if part[0] == "?" and "=" in part else part[1:]
    is_random = _HEX.fullmatch(text) or not _READABLE.fullmatch(text)
    return bool(_TOKEN.fullmatch(text) and is_random) and not is_download(text)
