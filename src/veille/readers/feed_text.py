"""Turn what a feed's field holds into text: plain words, escaped HTML, XHTML or base64."""

import base64
import html
import re
from typing import Any

from veille.readers.records import digest
from veille.sources.markup import parse_html
from veille.util.text import clean

_INLINE = {"a", "b", "i", "u", "q", "em", "strong", "span", "code", "small", "big", "font", "mark"}
_INLINE |= {"sub", "sup", "abbr", "acronym", "cite", "kbd", "samp", "tt", "var", "wbr", "blink"}
_STRUCK = ("s", "del", "strike")
_UNSEEN = ["script", "style"]
# These are tags even where they have neither an attribute nor an end.
_BARE = re.compile(r"p|br|hr|div|h[1-6]|[uod]l|li|d[dt]|t[rdh]|table|tbody|img|pre|video|audio|center|o:p")
_BRACKET = re.compile(
    r"""<(?:(/?)([a-zA-Z][\w:-]*+)((?=[\s/>])(?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?){0,200}+>)|(!--))?"""
)
_CLOSING = re.compile(r"</([\w:-]+)")
_SURELY_HTML = re.compile(r"</[a-z]|<br\s*/?>|<[a-z]+\s+[\w-]+=", re.I)
_PLAIN_TYPES = ("text", "text/plain")


def local_name(node: Any) -> str:
    """An element's name without its namespace."""
    return str(node.tag).rpartition("}")[2].rpartition(":")[2]


def markup_of(node: Any) -> str:
    """A title or a body as HTML, by its type as in RFC 4287, section 3.1. RSS names no type."""
    kind = node.get("type", "").partition(";")[0].strip().lower()
    is_xml = kind.endswith(("xhtml", "xml")) and node.get("mode") not in ("escaped", "base64")
    if len(node):
        return _inner_markup(node, escapes=is_xml)
    text: str = node.text or ""
    is_media = "/" in kind and not (is_xml or kind.startswith("text/") or node.get("mode") == "escaped")
    if is_media or node.get("mode") == "base64":
        text = _from_base64(text)
    if kind in _PLAIN_TYPES or kind == "xhtml":
        return html.escape(text)
    if not kind and local_name(node) == "title" and not _SURELY_HTML.search(text):
        return text.replace("<", "&lt;")  # as in "Why <script> blocks"
    return text


def plain(markup: str) -> str:
    """The words of a piece of HTML, on one line."""
    if "<" in markup or "&" in markup:
        tree = parse_html(f"<body>{_as_html(markup)}")
        tree.strip_tags(_UNSEEN)
        markup = tree.text()
    return " ".join(clean(markup).split())


def links_in(markup: str) -> list[str]:
    """Where the words of a piece of HTML link to."""
    if "href" not in markup:
        return []
    links = (node for node in parse_html(f"<body>{_as_html(markup)}").css("a[href]") if node.text().strip())
    return [node.attributes["href"] or "" for node in links]


def _as_html(markup: str) -> str:
    """Feeds mix HTML with plain text. A name is a tag if it has an attribute or an end, unlike `Vec<u8>`."""
    known = {*_INLINE, *_STRUCK, *_UNSEEN, *map(str.lower, _CLOSING.findall(markup))}

    def mended(found: re.Match[str]) -> str:
        slash, name, rest, comment = found[1], (found[2] or "").lower(), found[3] or "", found[4]
        if not (comment or name in known or _BARE.fullmatch(name) or re.search(r"\w=", rest)):
            return f"&lt;{found[0][1:]}"
        if comment or name in _INLINE or name in _UNSEEN:
            return found[0]
        # Any other element only parts its words, even one whose content a browser would not parse.
        return "~~" if name in _STRUCK else f" <{slash}br{rest}"

    return _BRACKET.sub(mended, markup)


def _inner_markup(node: Any, *, escapes: bool) -> str:
    def text(value: str | None) -> str:
        return html.escape(value or "") if escapes else value or ""

    parts = [text(node.text)]
    for child in node:
        name, inner = local_name(child), _inner_markup(child, escapes=escapes)
        tag = name if name in (*_INLINE, *_STRUCK, *_UNSEEN) else "div"
        link = f' href="{html.escape(child.get("href"))}"' if child.get("href") else ""
        parts += f"<{tag}{link}>{inner}</{tag}>", text(child.tail)
    return "".join(parts)


def _from_base64(text: str) -> str:
    try:
        data = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return text
    try:
        return data.decode()
    except UnicodeDecodeError:
        return digest(text)  # a picture or the like
