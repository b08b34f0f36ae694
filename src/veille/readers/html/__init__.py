"""Read an HTML page as a person sees it.

Its markup without what nobody sees costs a tenth of a reading, and two pages with the same such markup
say the same. What is left out of it is listed, so anything unknown counts.
"""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from veille.jobs.source import Source
from veille.readers.html.blocks import TextBlock
from veille.readers.html.furniture import Layout
from veille.readers.html.pictures import MAX_UNSIZED
from veille.readers.html.selection import select
from veille.readers.html.walk import PageWalker
from veille.readers.items import BOX, MAX_ITEM_CHARS, OUTSIDE, Ignored, Item, Reading, cut_long_items
from veille.readers.links import BaseUrl
from veille.sources.markup import parse_html
from veille.util.text import clean

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser


_INVISIBLE_ELEMENTS = "script, style, meta, link, input[type=hidden]"
# As the parser writes a page back, a bare < or > can only be markup, except in these elements.
_VERBATIM = ("<xmp", "<plaintext")
_COMMENT = re.compile(r"<!--[^<>]*-->")
_UNREAD_ATTRIBUTE = re.compile(
    r" (?:nonce|action|srcset|on[a-z]+|data-(?!(?:target|bs-target|tab|src)=)[\w-]+)"
    r'="[^"<>]*+"(?=[^<>]{0,2000}+>)'
)


class ParsedPage:
    """An HTML page that is parsed but not yet read. Reading is slow, and an unchanged page skips it."""

    def __init__(self, html: str, url: str, spec: Source, *, exact: bool) -> None:
        self._tree, self._roots, self._strings = select(parse_html(html), spec)
        self._url, self._exact, self._is_whole = url, exact, not spec.select

    def markup(self) -> str:
        """Empty under --select, which can make anything count, even a script, and under --exact."""
        return visible_markup(self._tree) if self._is_whole and not self._exact else ""

    def read(self) -> Reading:
        declared = self._tree.css_first("base[href]")
        base = BaseUrl(self._url, (declared and declared.attributes["href"]) or "")
        page = PageWalker(self._tree, base, exact=self._exact)
        for root in self._roots:
            page.read(root)
        sections, blocks = page.finish(), page.blocks
        layout = Layout(blocks, () if self._exact else page.regions, page.titles)
        items: list[Item] = []
        for at, block in enumerate(blocks):
            if block.text and at not in layout.rules:
                item = block.item(sections[at], layout.zones[at] if self._is_whole else "")
                items += [item] if len(block.text) <= MAX_ITEM_CHARS else _pieces(item, block)
        ignored = page.ignored + [Ignored(blocks[at].text, rule) for at, rule in sorted(layout.rules.items())]
        items += _pictures(page, layout) if items else ()
        items += [Item(text) for string in self._strings if (text := clean(" ".join(string.split())))]
        return Reading("html", cut_long_items(items), ignored)


def _pictures(page: PageWalker, layout: Layout) -> list[Item]:
    """The large pictures of the main content, such as a menu. That of a card only illustrates it."""
    found, blocks = [], page.blocks
    for at, words, address, is_large in page.pictures:
        near = {min(max(each, 0), len(blocks) - 1) for each in (at - 1, at)}
        is_aside = all(layout.zones[each] in (BOX, *OUTSIDE) or each in layout.rules for each in near)
        if not (is_aside or any(blocks[each].card for each in near)):
            found.append((Item(words, link=address, stands_alone=True, zone=BOX), is_large))
    has_few = sum(not is_large for _, is_large in found) <= MAX_UNSIZED
    return list(dict.fromkeys(item for item, is_large in found if is_large or has_few))


def _pieces(item: Item, block: TextBlock) -> Iterator[Item]:
    """The pieces of a long block, each with the links that start in it."""
    pieces = cut_long_items([item])
    ends, start = list(accumulate(len(piece.text) for piece in pieces)), 0
    links: list[list[str]] = [[] for _ in pieces]
    for link, words in block.anchors.items():
        start = max(item.text.find(words, start, start + 50 * MAX_ITEM_CHARS), start)
        links[min(bisect(ends, start), len(pieces) - 1)].append(link)
    yield from (piece._replace(link=" ".join(own)) for piece, own in zip(pieces, links, strict=True))


def visible_markup(tree: LexborHTMLParser) -> str:
    """The markup without its invisible parts, or "" if they cannot be removed safely."""
    copy = tree.clone()
    for node in copy.css(_INVISIBLE_ELEMENTS):
        node.decompose(recursive=False)
    markup = copy.html or ""
    if any(tag in markup for tag in _VERBATIM):
        return ""
    return _UNREAD_ATTRIBUTE.sub("", _COMMENT.sub("", markup))
