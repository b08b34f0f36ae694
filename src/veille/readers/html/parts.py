"""Find the parts of a page that hold one of its lines, from the smallest outwards."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from veille.jobs.source import Source
from veille.readers.html.naming import shape
from veille.readers.html.selection import select
from veille.readers.html.selectors import HEADINGS, SelectorWriter, ancestors
from veille.readers.html.walk import PageWalker
from veille.readers.items import Item, cut_long_items
from veille.readers.links import BaseUrl
from veille.sources.markup import parse_html

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_LEVELS = 30
MAX_SIBLINGS = 500


class Part(NamedTuple):
    selector: str
    has_like_siblings: bool  # it is one of a row of cards, entries or sections


class PageParts:
    """A page's lines as `spec` has them read, each with the element that it came from."""

    def __init__(self, html: str, url: str, spec: Source) -> None:
        tree, roots, _ = select(parse_html(html), spec)
        walker = PageWalker(tree, BaseUrl(url, ""))
        for root in roots:
            walker.read(root)
        self._writer = SelectorWriter(tree)
        self.lines: list[Item] = []
        self._elements: list[LexborNode | None] = []
        for section, block in zip(walker.finish(), walker.blocks, strict=True):
            pieces = cut_long_items([block.item(section)])
            self.lines += pieces
            self._elements += [block.element] * len(pieces)

    def around(self, line: int) -> Iterator[Part]:
        """The parts that hold this line and that a lasting selector can be written for."""
        element = self._elements[line]
        if element is None or element.tag == "body":
            return
        for node in (element, *islice(ancestors(element), MAX_LEVELS)):
            if selector := self._writer.for_element(node):
                yield Part(selector, _has_like_siblings(node))
            if (heading := _heading_over(node)) and (selector := self._writer.for_section(heading)):
                yield Part(selector, False)


def _has_like_siblings(node: LexborNode) -> bool:
    if not node.parent or (node.id and node.tag != "article") or shape(node) in (["div"], ["section"]):
        return False
    return sum(shape(each) == shape(node) for each in islice(node.parent.iter(), MAX_SIBLINGS)) > 1


def _heading_over(node: LexborNode) -> LexborNode | None:
    """The heading beside it that it stands under, if that has a peer: else the parent is the section."""
    sibling: LexborNode | None = node
    while sibling is not None and sibling.tag not in HEADINGS:
        sibling = sibling.prev
    if sibling is None or node.parent is None:
        return None
    return sibling if sum(each.tag in HEADINGS for each in node.parent.iter()) > 1 else None
