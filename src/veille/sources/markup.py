"""Parse HTML in time and memory that grow with its size, or refuse it first.

The parser cannot be interrupted, so whatever would make it slow is looked for in the text.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from veille.errors import OutsideError
from veille.util.language import phrase

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

MAX_DEPTH = 5_000
MAX_TAGS = 2_000_000
MAX_ATTRIBUTES = 1_000  # of one tag; the parser compares each with all before it
FREE_COPIES = 100_000  # of unclosed formatting tags; a page may have `COPIES_PER_TAG` more for each tag
COPIES_PER_TAG = 4
MAX_ALIKE = 3  # the HTML standard copies no more unclosed tags that are just alike

_TAG_PARTS = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*+)[^<>]*+>")
_NEED_NO_END = frozenset(
    "a area base br col dd dt embed hr img input li link meta option p source td th tr wbr".split()  # noqa: SIM905
)
_SVG_TAGS = re.compile(r"path|circle|rect|line|poly\w+|ellipse|use|stop|g|svg|image|fe\w+|animate\w*|\w+:\w+")
_FORMATTING_NAME = r"(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])"
_FORMATTING = re.compile(rf"<(/?){_FORMATTING_NAME}[^<>]*+>", re.IGNORECASE | re.ASCII)
# Those that the very next tag does not close. The first letter rules out most tags at once.
_LEFT_OPEN = re.compile(rf"<(?=[bcefinstu]){_FORMATTING_NAME}(?![^<]*+</\1>)", re.IGNORECASE | re.ASCII)
_CROWDED_TAG = re.compile(
    rf"""<[a-zA-Z](?=[^<>]{{{2 * MAX_ATTRIBUTES}}})[\w:-]*+"""
    rf"""(?:\s*+[\w:-]++(?:=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>]*+))?+){{{MAX_ATTRIBUTES + 1}}}"""
)


def parse_html(html: str) -> LexborHTMLParser:
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    if (tags := html.count("<")) > MAX_TAGS:
        raise OutsideError(
            phrase("The page is over the limit of {limit:,} tags", limit=MAX_TAGS),
            phrase("Watch a smaller page."),
        )
    if _has_crowded_tag(html):
        raise OutsideError(
            phrase("A tag on the page is over the limit of {limit:,} attributes", limit=MAX_ATTRIBUTES)
        )
    if tags > MAX_DEPTH and tags - html.count("</") > MAX_DEPTH:
        _refuse_deep_nesting(html)
    allowed = FREE_COPIES + COPIES_PER_TAG * tags
    if len(_LEFT_OPEN.findall(html)) * tags > allowed:
        html = _with_few_copies(html, allowed)
    # With events, each new <option> makes the parser go through all of its <select> again.
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def _has_crowded_tag(html: str) -> bool:
    """Such a tag is longer than a step, so it is the last to start before one of these places."""
    step = 2 * MAX_ATTRIBUTES
    starts = (html.rfind("<", at - step, at) for at in range(step, len(html), step))
    return any(start >= 0 and _CROWDED_TAG.match(html, start) for start in starts)


def _refuse_deep_nesting(html: str) -> None:
    """Parsing takes time by the square of the depth."""
    stack: list[str] = []
    opened: defaultdict[str, int] = defaultdict(int)
    for tag in _TAG_PARTS.finditer(html):
        name = tag[2].lower()
        if tag[1]:
            while opened[name]:
                opened[last := stack.pop()] -= 1
                if last == name:
                    break
        elif not (name in _NEED_NO_END or (tag[0].endswith("/>") and _SVG_TAGS.fullmatch(name))):
            stack.append(name)
            opened[name] += 1
            if len(stack) > MAX_DEPTH:
                raise OutsideError(
                    phrase("The page nests tags over the limit of {limit:,} deep", limit=MAX_DEPTH)
                )


def _with_few_copies(html: str, allowed: int) -> str:
    """The parser copies each unclosed <font> or <b> into every later block, unless they are alike.

    Where that would be too many copies, they are made alike by dropping their attributes.
    """
    if _copies(html, MAX_TAGS) <= allowed:
        return html
    if _copies(html, MAX_ALIKE) > max(allowed, MAX_TAGS):
        raise OutsideError(
            phrase("The page's unclosed tags would take it over the limit of {limit:,} tags", limit=MAX_TAGS)
        )
    return _FORMATTING.sub(r"<\1\2>", html)


def _copies(html: str, most_of_a_name: int) -> int:
    """An estimate from above: each tag may start a block that gets all the formatting tags still open."""
    opened: Counter[str] = Counter()
    copies = still_open = at = 0
    for tag in _FORMATTING.finditer(html):
        if still_open:
            copies += still_open * html.count("<", at, tag.start())
        name, at = tag[2].lower(), tag.end()
        count = min(max(opened[name] + (-1 if tag[1] else 1), 0), most_of_a_name)
        still_open += count - opened[name]
        opened[name] = count
    return copies + still_open * html.count("<", at)
