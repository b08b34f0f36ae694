"""Read a page as the text that a person would see: one item for each block or table row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from veille.errors import OutsideError
from veille.sense.items import Item
from veille.text import clean, shorten

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_DEPTH = 5_000
MAX_ROW_CHARS = 1_000  # a longer row lays out a page, and its blocks stay apart
MAX_SECTION_CHARS = 80


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_HEADINGS = _tags("h1 h2 h3 h4 h5 h6")
_BLOCKS = _HEADINGS | _tags(
    "address article aside blockquote br button caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form header hr legend li main menu nav ol option p pre section summary "
    "table td th tr ul"
)
_UNSEEN = _tags("script style template iframe noembed noframes title desc metadata datalist -comment")
_NEED_NO_END = _tags(
    "a area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr"
)
_STYLED_AWAY = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*+)[^<>]*+>")


def read_html(html: str) -> list[Item]:
    from selectolax.lexbor import LexborHTMLParser

    _refuse_deep_nesting(html)
    page = _Page()
    if body := LexborHTMLParser(html).body:
        for node, entering in _walk(body):
            if node.is_text_node:
                page.write(node.text_content or "")
            elif (tag := node.tag) in _BLOCKS:
                page.cross(tag, entering)
    page.end_block()
    return page.items


class _Page:
    """Gathers text into items as the walk enters and leaves blocks."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._texts: list[str] = []
        self._section = ""
        self._starts: list[int] = []  # for each open block, the index of its first item
        self._open_pres = 0

    def write(self, text: str) -> None:
        if self._open_pres:
            *lines, text = text.split("\n")
            for line in lines:
                self._texts.append(line)
                self.end_block()
        self._texts.append(text)

    def end_block(self) -> None:
        if text := " ".join("".join(self._texts).split()):
            self.items.append(Item(clean(text), self._section))
        self._texts.clear()

    def cross(self, tag: str, entering: bool) -> None:
        self.end_block()
        if tag == "pre":
            self._open_pres += 1 if entering else -1
        if entering:
            self._starts.append(len(self.items))
            return
        start = self._starts.pop()
        if tag == "tr":
            self._join(start, " | ")
        elif tag in _HEADINGS and (heading := self._join(start, " ")):
            self._section = shorten(heading, MAX_SECTION_CHARS)
            self.items[start] = Item(heading, self._section)

    def _join(self, start: int, separator: str) -> str | None:
        """Make one item of those from `start` on, unless they are too long for that."""
        parts = self.items[start : start + MAX_ROW_CHARS + 1]
        if not 0 < sum(len(part.text) for part in parts) <= MAX_ROW_CHARS:
            return None
        text = separator.join(part.text for part in parts)
        self.items[start:] = [Item(text, parts[0].section)]
        return text


def _walk(root: LexborNode) -> Iterator[tuple[LexborNode, bool]]:
    """Each visible node on entering it, and each element again on leaving it. Pages outnest recursion."""
    parents: list[LexborNode] = []
    node = root.first_child
    while node is not None or parents:
        if node is None:
            node = parents.pop()
            yield node, False
        elif node.is_text_node:
            yield node, True
        elif _is_visible(node):
            yield node, True
            parents.append(node)
            node = node.first_child
            continue
        node = node.next


def _is_visible(node: LexborNode) -> bool:
    if not node.is_element_node or node.tag in _UNSEEN:
        return False
    attributes = node.attributes
    if "hidden" in attributes:
        # Folded sections open on a search, and streaming React sends content hidden, to be moved in place.
        return attributes["hidden"] == "until-found" or "S:" in (attributes.get("id") or "")
    return not _STYLED_AWAY.search(attributes.get("style") or "")


def _refuse_deep_nesting(html: str) -> None:
    """Parsing takes time by the square of the depth and cannot be interrupted, so estimate that first."""
    if html.count("<") <= MAX_DEPTH:
        return
    stack: list[str] = []
    opened: Counter[str] = Counter()
    for tag in _TAG.finditer(html):
        name = tag[2].lower()
        if tag[1]:
            while opened[name]:
                opened[last := stack.pop()] -= 1
                if last == name:
                    break
        elif name not in _NEED_NO_END and (name in _BLOCKS or not tag[0].endswith("/>")):
            stack.append(name)
            opened[name] += 1
            if len(stack) > MAX_DEPTH:
                raise OutsideError(f"The page nests tags over the limit of {MAX_DEPTH:,} deep")
