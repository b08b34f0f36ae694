"""Turn what a feed's field holds into text: plain words, escaped HTML, XHTML or base64."""

import base64
import html
import re
from typing import Any

from veille.readers.records import digest
from veille.text import clean

_INLINE = "a|b|i|u|q|em|strong|span|code|small|big|font|mark|sub|sup|abbr|acronym|cite|kbd|samp|tt|wbr|blink"
_UNSEEN = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.I | re.S)
_INLINE_TAG = re.compile(rf"</?(?:{_INLINE})(?:\s[^<>]*)?>", re.I)
_STRUCK = re.compile(r"</?(?:s|del|strike)(?:\s[^<>]*)?>", re.I)
# Only tags of HTML are markup: in "Vec<u8>" or "<name@example.org>" the brackets hold content.
_BLOCK_TAG = re.compile(
    r"</?(?:p|br|hr|div|h[1-6]|[uod]l|li|d[dt]|t[rdh]|table|tbody|thead|tfoot|img|pre|blockquote|figure|figcaption"
    r"|section|article|iframe|video|audio|picture|source|svg|path|time|ins|center|details|summary|caption"
    r"|aside|header|footer|noscript|html|body|o:p)(?:\s[^<>]*|/)?>"
    r"|<(?:embed|object|param|applet|link|meta|input|form|button|col)\s[^<>]*>"
    r"|</(?:embed|object|applet|form|button)>",
    re.I,
)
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
    if "<" in markup:
        markup = _BLOCK_TAG.sub(" ", _STRUCK.sub("~~", _INLINE_TAG.sub("", _UNSEEN.sub("", markup))))
    # A reference of thousands of digits is no character, and `unescape` would refuse to convert it.
    return " ".join(clean(html.unescape(re.sub(r"&(?=#\d{10})", "&amp;", markup))).split())


def _inner_markup(node: Any, *, escapes: bool) -> str:
    def text(value: str | None) -> str:
        return html.escape(value or "") if escapes else value or ""

    parts = [text(node.text)]
    for child in node:
        name, inner = local_name(child), _inner_markup(child, escapes=escapes)
        is_html = any(tag.match(f"<{name}>") for tag in (_INLINE_TAG, _STRUCK, _UNSEEN))
        parts += f"<{name}>{inner}</{name}>" if is_html else f" {inner} ", text(child.tail)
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
