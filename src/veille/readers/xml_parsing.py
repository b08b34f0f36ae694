"""Parse XML as leniently as feed readers do. A document that is cut short or loses an entry is refused."""

import re
from html.entities import html5
from typing import Any

from lxml import etree

from veille.errors import OutsideError
from veille.readers.feed_text import local_name
from veille.readers.records import MAX_DEPTH, over_limit
from veille.util.language import phrase

MAX_TAGS = 1_500_000
MAX_JUNK_CHARS = 2_000  # after the end of a document that is no feed

_VERBATIM = r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)"
_DOCTYPE = re.compile(r"(?:<!--.*?-->|<\?.*?\?>|\s)*+<!DOCTYPE", re.S)
_STRAY_SIGN = re.compile(
    rf"({_VERBATIM})|&(#\d{{1,8}};|#[xX][\da-fA-F]{{1,8}};|\w+;)?|<(?![^\W\d]|[/!?])", re.S
)
_BRACKET = re.compile(rf"({_VERBATIM})|<", re.S)
_FEED_START = re.compile(rf"{_VERBATIM}|<((?:\w+:)?(?:rss|feed|RDF))[\s>]", re.S)
_TEXT_FIELD = re.compile(
    rf"{_VERBATIM}|<(title|description|summary|content|content:encoded|author|category)(?:\s[^<>]*+)?(?<!/)>"
    rf"((?>{_VERBATIM}|[^<]++|<(?!/?(?:\1|item|entry)[\s>]))*+)</\1\s*>",
    re.S,
)
_ENTRY_START = re.compile(r"<(?:atom:)?(?:item|entry)[\s>]")


def parse_xml(text: str) -> Any:
    """The root element. Each repair is tried only if the document cannot be parsed without it."""
    if _DOCTYPE.match(text):
        if "<!ENTITY" in text:
            raise OutsideError(
                phrase("The XML declares entities, which are refused"), phrase("Ask for it without them.")
            )
        text = _escape_stray_signs(text)  # the DTD that would define "&eacute;" is never loaded
    if text.count("<") > MAX_TAGS:
        raise over_limit(phrase("{limit:,} tags", limit=MAX_TAGS))
    for repair in (str, _escape_stray_signs, _feed_alone, _escape_broken_html):
        text = repair(text)
        try:
            return etree.fromstring(text.encode(), _parser())
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                raise over_limit(phrase("{limit} levels of nesting", limit=MAX_DEPTH)) from error
            line = error.lineno
    if (root := _recover(text)) is None:
        raise OutsideError(
            phrase("The XML is cut short or broken at line {line}", line=line),
            phrase("Check the address."),
            transient=True,
        )
    return root


def feed_entries(root: Any) -> list[Any]:
    parents = root, *root.iterchildren("{*}channel")
    return [entry for parent in parents for entry in parent.iterchildren("{*}item", "{*}entry")]


def _escape_stray_signs(text: str) -> str:
    """Bare ampersands, the entities of HTML, and the sign in "a < b"."""

    def escape(found: re.Match[str]) -> str:
        verbatim, name = found[1], found[2] or ""
        if verbatim or found[0] == "<":
            return verbatim or "&lt;"
        if name in html5:
            return "".join(f"&#{ord(character)};" for character in html5[name])
        return _reference(name[1:-1]) if name.startswith("#") else f"&amp;{name}"

    return _STRAY_SIGN.sub(escape, text)


def _reference(number: str) -> str:
    """XML has no control characters and no halves of a UTF-16 pair, even by number."""
    code = int(number[1:], 16) if number[0] in "xX" else int(number)
    is_legal = code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE
    return f"&#{code};" if is_legal or 0x10000 <= code <= 0x10FFFF else ""


def _feed_alone(text: str) -> str:
    """Without what a server printed around the feed, such as a warning or a cache's signature."""
    start = next((found for found in _FEED_START.finditer(text) if found[1]), None)
    if not start:
        return text
    ends = re.compile(rf"{_VERBATIM}|(</{start[1]}\s*(?:>|\Z))", re.S).finditer(text, start.end())
    end = next((found for found in ends if found[1]), None)
    if not end:
        return text
    blank_lines = "\n" * text.count("\n", 0, start.start())  # so that an error names the right line
    return f"{blank_lines}{text[start.start() : end.start()]}</{start[1]}>"


def _escape_broken_html(text: str) -> str:
    """HTML that was put into a field as it is, with a bare <br>, becomes that field's text."""

    def escape(found: re.Match[str]) -> str:
        name, inner = found[1], found[2]
        if not name or "<" not in inner or _is_well_formed(inner):
            return found[0]
        escaped = _BRACKET.sub(lambda bracket: bracket[1] or "&lt;", inner)
        return f"<{name}>{escaped}</{name}>"

    return _TEXT_FIELD.sub(escape, text)


def _is_well_formed(content: str) -> bool:
    try:
        etree.fromstring(f"<a>{content}</a>".encode(), _parser())
    except etree.XMLSyntaxError:
        return False
    return True


def _recover(text: str) -> Any:
    """Accept a sloppy document if it reaches its end and no entry is lost on the way."""
    try:
        root = etree.fromstring(text.encode(), _parser(recover=True))
    except etree.XMLSyntaxError:
        return None
    if root is None:
        return None
    tags = re.sub(_VERBATIM, "", text, flags=re.S)
    has_end = re.search(rf"</(?:\w+:)?{re.escape(local_name(root))}\s*>", tags[-MAX_JUNK_CHARS:])
    return root if has_end and len(feed_entries(root)) == len(_ENTRY_START.findall(tags)) else None


def _parser(*, recover: bool = False) -> Any:
    return etree.XMLParser(
        encoding="utf-8",
        recover=recover,
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        remove_comments=True,
        remove_pis=True,
    )
