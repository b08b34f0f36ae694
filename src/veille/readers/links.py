"""Make links absolute, and tell where one leads from how it is tracked, signed or cached."""

import re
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
_PARTS = re.compile(r"(?:\w+://)?(?:www\.)?([^/?#]*)([^?#;]*)[^?#]*\??([^#]*)")
_LOCALE = re.compile(r"^/[a-z]{2}(?:[-_][a-zA-Z]{2})?(?=/|$)")
_OPAQUE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(?=[a-z]*\d)\w{20,}|\bref=[^/]*", re.I)
_NAMING = re.compile(
    r"(?:id|p|v|ver|version|release|tag|file|filename|doc|sku)=[^&]{1,60}"
    r"|(?:job|story|article|item|post|news|event|product|notice|doc|document)(?:[_-]?id)?=\d+",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"[a-z][\w-]*=\d{1,9}|[\w-]*(?:slug|article|story|item|post|incident)[\w-]*=.+", re.I)
_STAMP = re.compile(r"v(?:er)?=(?:\d{9,}|[0-9a-f]{8,})", re.IGNORECASE)


class BaseUrl:
    """The address that a page's links are relative to."""

    def __init__(self, url: str, declared: str = "") -> None:
        self._url = bare_url(url)
        self._root = ""
        self._url = self.resolve(declared) or self._url
        self._root = "/".join(self._url.split("/", 3)[:3])

    def resolve(self, href: str) -> str:
        """The absolute link, or nothing if it does not lead to another document on the web."""
        href = href.strip().replace(" ", "%20")
        if not href or href[0] == "#" or len(href) > MAX_LINK_CHARS or not href.isprintable():
            return ""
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


def entry_address(link: str) -> str:
    """What is compared of a feed entry's link. It keeps opaque ids, since two entries may share a title."""
    page, _, query = without_tracking(link).partition("#")[0].partition("?")
    if is_download(page):
        return destination(link)
    return " ".join(
        [destination(link), *_OPAQUE.findall(page), *sorted(filter(_NUMBERED.fullmatch, query.split("&")))]
    )


def destination(link: str) -> str:
    """What is compared of a link: host, path, and the parameters that name a document or a version."""
    parts = _PARTS.match(link)
    assert parts, "every part is optional"
    host, path, query = parts.groups()
    folder, _, name = _LOCALE.sub("", path).rstrip("/").rpartition("/")
    named = sorted(
        pair
        for pair in query.split("&")
        if (_NAMING.fullmatch(pair) and not _STAMP.fullmatch(pair)) or _FILE.search(pair)
    )
    if is_download(name):
        # Mirrors take turns, and signed folders expire.
        return f"{_OPAQUE.sub('', folder)}/{name}?{'&'.join(named)}"
    return f"{host.lower()}{_OPAQUE.sub('', f'{folder}/{name}')}?{'&'.join(named)}"
