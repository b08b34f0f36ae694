"""Find the addresses in a text, and tell when two spellings are the same address."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, unquote, unquote_plus

from veille.jobs.options import with_scheme
from veille.net.urls import parse_url, same_origin
from veille.readers.links import without_tracking
from veille.util.text import is_web

# Characters of the last private plane. `unlinking` lets them stand for what it has already checked.
PLACEHOLDERS = "\U00100000-\U0010fffd"
# The punctuation of other scripts, which needs no space before it.
STOPS = "«»“”،؛؟।、。〈-】\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"

_CHAR = rf"[^\s<>|`()\"{STOPS}{PLACEHOLDERS}]"
# It holds brackets only in pairs, and ends before the next address of a list.
_REST = rf"(?:(?![,;]https?://){_CHAR}|\({_CHAR}*+\))"
# These end the names of files and libraries, as in Node.js/Deno, and no top-level domain is spelt so.
_NO_DOMAIN = r"(?:jsx?|tsx?|cpp|json|ya?ml|toml|txt|csv|html?|css|xml|php|pdf|exe|dll|lock|conf)\b"
_HOST = (
    r"(?:(?:[a-z0-9][a-z0-9_-]{0,62}+\.){1,12}(?!" + _NO_DOMAIN + r")(?:xn--[a-z0-9-]+|[a-z]{2,})"
    r"|(?:[^\W_][\w-]{0,62}+\.){1,12}[^\W\d_a-z]{2,24}+(?=/[a-z0-9%?])"  # in another script
    r"|\d{1,3}(?:\.\d{1,3}){3}(?!/\d\d?\b)"  # but no network, such as 10.0.0.0/8
    r"|localhost)(?::\d{1,5})?"
)
_STARTS = r"(?<![a-z0-9])(?<![^\W_](?=[^\W_a-z0-9]))"  # at the start of a name
# A browser needs no slashes after "https:", and JSON may escape them.
_OPENING = r"(?:https?:(?=[/\\]|[\w-]{1,63}+[.:@]\w)|mailto:|(?<![a-z0-9])[a-z][a-z0-9+]{1,15}:(?:\\?/){2})"
# One with a scheme, or a host with a path. Repeats are bounded, so that no page can make the search slow.
ADDRESS = re.compile(
    rf"{_OPENING}{_REST}{{1,4000}}|(?://)?{_STARTS}(?P<host>{_HOST})(?:\\?/|[?#](?=\w)){_REST}{{0,4000}}",
    re.IGNORECASE,
)
_NAME = re.compile(rf"{_STARTS}(?<![@/])(?<![a-z0-9][._-]){_HOST}(?![a-z0-9@/-]|[.:][a-z0-9])", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"<(https?://[^\s<>]+)>")  # as veille itself lists a link
_SCHEME = re.compile(r"[a-z][a-z0-9+]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_ESCAPE = re.compile(r"\\u(00[0-7][0-9a-f])|\\([!-/:-@\[-`{-~])|&#\w+;?|&\w+;", re.IGNORECASE)
_ENDING = ".,;:!?'’]}*_~…\\"
# Where words may begin that follow an address without a space, as they do in Chinese and Korean.
_SEAM = re.compile(r"[\[\]*'(,;]|\\[nrt]|(?<=[!-~])[^\x00-\x7f]")
MAX_SEAMS = 4


def addresses_in(text: str, *, names: bool = False) -> Iterator[str]:
    """Each address, in every way that it can be read. With `names`, `example.com` is one too."""
    found = [*_IN_BRACKETS.findall(text), *(each for match in _matches(text) for each in readings(match))]
    for each in dict.fromkeys([*found, *(_NAME.findall(text) if names else ())]):
        address = unescaped(each)
        yield whole(address)
        if not _SCHEME.match(address):  # it may be served either way
            yield from (f"{scheme}://{address.removeprefix('//')}" for scheme in ("https", "http"))


def _matches(text: str) -> Iterator[str]:
    """A Markdown link's label may be an address too, and must not run into the link's own."""
    return (match[0] for match in ADDRESS.finditer(text.replace("](", "] (")))


def readings(found: str) -> list[str]:
    """Where a match of `ADDRESS` may end, likeliest first: nothing but a space surely ends an address."""
    seams = [seam.start() for seam in _SEAM.finditer(found)][:MAX_SEAMS]
    trimmed = found.rstrip(_ENDING)
    longer = [found[: len(trimmed) + 1]] if found[len(trimmed) :].startswith(("_", "]", "~")) else []
    return list(dict.fromkeys([trimmed, *longer, *(found[:end].rstrip(_ENDING) for end in reversed(seams))]))


def unescaped(text: str) -> str:
    """Without the escapes of Markdown, HTML and JSON."""
    return _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else m[2] or html.unescape(m[0]), text)


def whole(address: str) -> str:
    return address if _SCHEME.match(address) else with_scheme(address)


def markdown_address(link: str) -> str:
    """Fit to be the target of a link, also in a table."""
    return re.sub(r"[\s<>()\\`\"|]", lambda found: quote(found[0]), link)


def without_login(address: str) -> str:
    return re.sub(r"^(\w+://)[^/?#]*@", r"\1", address)


def key_of(address: str) -> str:
    """The same for spellings that differ in scheme, login, `www.`, escapes, a last slash or tracking."""
    if is_web(address):
        with suppress(ValueError):
            url = parse_url(without_tracking(address.partition("#")[0]))
            port = "" if url.is_default_port() else f":{url.port}"
            host = (url.host or "").removeprefix("www.").removesuffix(".")
            query = sorted(map(unquote_plus, filter(None, url.raw_query_string.split("&"))))
            return f"{host}{port}{unquote(url.raw_path).rstrip('/')}?{'&'.join(query)}"
    return address


def is_under(address: str, prefix: str) -> bool:
    """At the prefix's own origin, and in a spelling that no browser or server reads as somewhere else."""
    if address != without_login(address) or re.search(r"[\\\x00-\x1f]", address):
        return False
    if not same_origin(address, prefix):
        return False
    url = parse_url(address)
    climbs = re.search(r"(?:^|[/\\])\.\.(?:$|[/\\;])", unquote(url.raw_path))
    return not climbs and url.raw_path_qs.startswith(parse_url(prefix).raw_path_qs)
