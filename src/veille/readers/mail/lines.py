"""Turn a mail's body into lines, each with the type that it is set in.

A mail's tables are layout, and its headings are mostly large or bold text. So the page reader, which trusts
elements to mean what they say, does not serve.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from selectolax.lexbor import SelectolaxError

from veille.readers.links import BaseUrl
from veille.sources.markup import parse_html
from veille.util.text import clean, is_web

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

USUAL_SIZE = 16.0  # in pixels
MAX_RULES = 500  # of its style sheets
MAX_STYLED = 50_000  # elements, counted once for each rule
PICTURES_SHARE = 0.25  # where their descriptions say this much, beside its text, a mail is made of pictures
MAX_SIGNATURE_CHARS = 500
MAX_CELL_CHARS = 80  # in a row of data

_UNSEEN = ("head", "title", "script", "style", "template", "svg")
_BLOCK = re.compile(
    r"p|div|br|hr|h[1-6]|[uod]l|li|d[dt]|t[rdh]|table|blockquote|pre|center|section|article|footer|figcaption"
)
_TAG_SIZES = {"h1": 2, "h2": 1.5, "h3": 1.17, "small": 0.83}
_UNITS = {"px": 1, "": 1, "pt": 4 / 3, "rem": USUAL_SIZE}
_NAMED_SIZES = {"xx-small": 9, "x-small": 10, "small": 13, "medium": 16, "large": 18, "x-large": 24}
_LENGTH = re.compile(r"(\d{1,4}(?:\.\d+)?|\.\d+)(px|pt|r?em|%|)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
# Senders pad a preview line with these. A joiner between two letters is spelling, and stays.
_PADDING = re.compile("[\u00ad\u034f\u200b\u2060\ufeff]|(?<!\\S)[\u200c\u200d]+")
_BASE = BaseUrl("")
_PROPERTY = re.compile(
    r"(?<![\w-])(display|visibility|opacity|overflow(?:-y)?|(?:max-)?height|font-size|font-weight|text-align)"
    r"\s*:([^;!]*)"
)

Style = dict[str, str]


class Look(NamedTuple):
    """How a piece of text is set. Elements inherit it."""

    size: float = USUAL_SIZE
    is_bold: bool = False
    is_heading: bool = False
    is_hidden: bool = False
    is_centred: bool = False
    is_footer: bool = False
    link: str = ""
    cell: int = 0  # the table cell that it stands in


class Line(NamedTuple):
    text: str
    look: Look = Look()  # of most of its text
    links: tuple[str, ...] = ()
    opening: str = ""  # its first words, as far as they have one link, or are bold
    opening_look: Look = Look()
    is_all_links: bool = False

    @property
    def is_hidden(self) -> bool:
        return self.look.is_hidden


def plain_lines(text: str) -> list[Line]:
    """By RFC 3676, a line of two dashes and a space starts the signature."""
    body, separator, signature = text.rpartition("\n-- \n")
    is_signature = bool(separator) and len(signature) <= MAX_SIGNATURE_CHARS
    parts = ((body, Look()), (signature, Look(is_footer=is_signature)))
    return [Line(words, look) for part, look in parts for line in part.split("\n") if (words := _words(line))]


def html_lines(html: str) -> tuple[list[Line], list[str]]:
    """The lines, and every address in the markup."""
    tree = parse_html(html)
    lines = _lines(tree, sheet := _sheet_styles(tree), reads_pictures=False)
    described = sum(len(node.attributes["alt"] or "") for node in tree.css("img[alt]"))
    if described > sum(len(line.text) for line in lines) * PICTURES_SHARE:
        lines = _lines(tree, sheet, reads_pictures=True)
    places = (node.attributes.get(name) for name in ("href", "src") for node in tree.css(f"[{name}]"))
    return lines, [each.strip() for each in places if each]


def _lines(tree: LexborHTMLParser, sheet: dict[int, Style], *, reads_pictures: bool) -> list[Line]:
    lines: list[Line] = []
    runs: dict[bool, list[tuple[str, Look]]] = {True: [], False: []}  # hidden text is a line of its own
    waiting: list[tuple[LexborNode | str | None, Look]] = [(tree.body, Look())]  # None ends a line
    while waiting:
        node, look = waiting.pop()
        if node is None:
            lines += filter(None, map(_line, runs.values()))
            runs = {True: [], False: []}
        elif isinstance(node, str) or node.is_text_node:
            look = look._replace(is_hidden=look.is_hidden or look.size <= 1)
            runs[look.is_hidden].append((node if isinstance(node, str) else node.text_content or "", look))
        elif node.is_element_node and node.tag not in _UNSEEN:
            look = _look(node, look, sheet.get(node.mem_id, {}))
            before, after = _around(node, reads_pictures)
            inner = [*before, *node.iter(include_text=True), *after]
            waiting += ((each, look) for each in reversed(inner))
    return [*lines, *filter(None, map(_line, runs.values()))]


def body_size(lines: Iterable[Line]) -> float:
    """The size that most of the text has."""
    sizes = Counter[float]()
    for line in lines:
        sizes[line.look.size] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=USUAL_SIZE)


def _around(node: LexborNode, reads_pictures: bool) -> tuple[list[str | None], list[str | None]]:
    """What an element adds before and after its content. Short cells stay on the line of their row."""
    is_plain_cell = node.tag in ("td", "th") and node.css_first("table, p, div, br, h1, h2, h3, h4") is None
    if is_plain_cell and len(_words(node.text())) <= MAX_CELL_CHARS:
        return [" "], [" "]
    if node.tag == "img" and reads_pictures and (alt := node.attributes.get("alt")):
        return [None, alt], [None]
    if node.tag in ("s", "del", "strike"):
        return ["~~"], ["~~"]
    return ([None], [None]) if _BLOCK.fullmatch(node.tag or "") else ([], [])


def _line(runs: list[tuple[str, Look]]) -> Line | None:
    if not (text := _words("".join(words for words, _ in runs))):
        return None
    worded = [(words, look) for words, look in runs if any(map(str.isalnum, words))] or runs
    shares = Counter[Look]()
    for words, look in worded:
        shares[look._replace(link="")] += len(words.strip())
    first = worded[0][1]

    def is_like_first(run: tuple[str, Look]) -> bool:
        same = run[1].link == first.link if first.link else run[1].is_bold and first.is_bold
        return same or not any(map(str.isalnum, run[0]))

    start = runs.index(worded[0])
    opening = _words("".join(words for words, _ in takewhile(is_like_first, runs[start:])))
    links = tuple(dict.fromkeys(look.link for _, look in worded if look.link))
    is_all_links = all(look.link for _, look in worded)
    return Line(text, shares.most_common(1)[0][0], links, opening, first, is_all_links)


def _words(text: str) -> str:
    return " ".join(_PADDING.sub("", clean(text)).split())


def _look(node: LexborNode, outer: Look, from_sheet: Style) -> Look:
    tag, attributes = node.tag or "", node.attributes
    style = from_sheet | _style(attributes.get("style") or "")
    if tag == "table" and outer.size <= 1:  # a size of 0 only closes the gaps between its columns
        outer = outer._replace(size=USUAL_SIZE)
    is_heading = bool(re.fullmatch("h[1-6]", tag))
    is_bold = outer.is_bold or is_heading or tag in ("b", "strong")
    if weight := style.get("font-weight"):
        is_bold = weight.startswith(("bold", "6", "7", "8", "9"))
    is_clipped = "hidden" in (style.get("overflow"), style.get("overflow-y"))
    is_flat = is_clipped and any(style.get(name) in ("0", "0px") for name in ("height", "max-height"))
    is_gone = style.get("display") == "none" or style.get("visibility") == "hidden" or "hidden" in attributes
    align = style.get("text-align") or (attributes.get("align") if tag != "table" else "")
    link = _BASE.resolve(attributes.get("href") or "") if tag == "a" else outer.link
    return Look(
        size=_size(style["font-size"], outer.size)
        if "font-size" in style
        else outer.size * _TAG_SIZES.get(tag, 1),
        is_bold=is_bold,
        is_heading=outer.is_heading or is_heading,
        is_hidden=outer.is_hidden or is_gone or is_flat or style.get("opacity") == "0",
        is_centred=align == "center" if align else tag == "center" or (outer.is_centred and tag != "table"),
        is_footer=outer.is_footer or tag == "footer" or attributes.get("role") == "contentinfo",
        link=link if is_web(link) else "",
        cell=node.mem_id if tag == "td" else outer.cell,
    )


def _size(value: str, outer: float) -> float:
    if not (found := _LENGTH.fullmatch(value)):
        return _NAMED_SIZES.get(value, outer)
    return float(found[1]) * {**_UNITS, "em": outer, "%": outer / 100}[found[2]]


def _sheet_styles(tree: LexborHTMLParser) -> dict[int, Style]:
    """What its style sheets declare for each element, in their order. Rules for some screens are left out."""
    styles = defaultdict[int, Style](dict)
    css = _COMMENT.sub("", "".join(node.text() for node in tree.css("style:not([media])")))
    depth, selector, last, rules = 0, "", "", []
    for piece in re.split("([{}])", css):
        if piece == "{":
            depth, selector = depth + 1, selector if depth else last.rpartition(";")[2].strip()
        elif piece == "}":
            depth = max(depth - 1, 0)
            rules += [(selector, last)] if not (depth or selector.startswith("@")) else []
        last = piece
    room = MAX_STYLED
    for selector, declarations in rules[:MAX_RULES]:
        style = _style(declarations)
        with suppress(SelectolaxError):
            for node in tree.css(selector) if style and room > 0 else ():
                styles[node.mem_id] |= style
                room -= 1
    return styles


def _style(declarations: str) -> Style:
    return {name: value.strip() for name, value in _PROPERTY.findall(declarations.lower())}
