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
_OFTEN_UNCLOSED = _INLINE | {"br", "hr", "p", "li", "img", "div", "td", "tr", "dd", "dt", "script", "style"}
_OPENING = re.compile(r"<(?:([a-zA-Z][\w:-]*+)(?=[\s/>])(?=([^<>=]{0,200}+=)?)|(?=/[a-zA-Z]|!--)(?=(.)))?")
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
        tree = parse_html(f"<body>{_with_only_tags(markup)}")
        tree.strip_tags(["script", "style"])
        for node in tree.css("body *"):
            if node.tag not in _INLINE:
                edge = "~~" if node.tag in _STRUCK else " "
                node.insert_before(edge)
                node.insert_after(edge)
        markup = tree.text()
    return " ".join(clean(markup).split())


def _with_only_tags(markup: str) -> str:
    """Feeds mix HTML with plain text. A name is a tag if it has an attribute or an end, unlike `Vec<u8>`."""
    known = _OFTEN_UNCLOSED | {name.lower() for name in _CLOSING.findall(markup)}

    def escaped(found: re.Match[str]) -> str:
        is_tag = found[2] or found[3] or (found[1] or "").lower() in known
        return found[0] if is_tag else f"&lt;{found[0][1:]}"

    return _OPENING.sub(escaped, markup)


def _inner_markup(node: Any, *, escapes: bool) -> str:
    def text(value: str | None) -> str:
        return html.escape(value or "") if escapes else value or ""

    parts = [text(node.text)]
    for child in node:
        name, inner = local_name(child), _inner_markup(child, escapes=escapes)
        tag = name if name in (*_INLINE, *_STRUCK, "script", "style") else "div"
        parts += f"<{tag}>{inner}</{tag}>", text(child.tail)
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
