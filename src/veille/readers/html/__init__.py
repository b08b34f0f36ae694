"""Read an HTML page as a person sees it.

Its markup without what nobody sees costs a tenth of a reading, and two pages with the same such markup
say the same. What is left out of it is listed, so anything unknown counts.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from veille.jobs.source import Source
from veille.readers.html.furniture import without_furniture
from veille.readers.html.selection import select
from veille.readers.html.walk import PageWalker
from veille.readers.items import Item, Reading, cut_long_items
from veille.readers.links import BaseUrl
from veille.sources.markup import parse_html
from veille.util.text import clean

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser


_INVISIBLE_ELEMENTS = "script, style, meta, link, input[type=hidden]"
# As the parser writes a page back, a bare < or > can only be markup, except in these elements.
_VERBATIM = "xmp, plaintext"
_COMMENT = re.compile(r"<!--[^<>]*-->")
_UNREAD_ATTRIBUTE = re.compile(
    r" (?:nonce|action|srcset|on[a-z]+|data-(?!(?:target|bs-target|tab)=)[\w-]+)"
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
        page = PageWalker(self._tree, base, reads_pictures=self._exact)
        for root in self._roots:
            page.read(root)
        items, ignored = page.items(), page.ignored
        if not self._exact:
            items, dropped = without_furniture(items, page.regions, page.linked, page.landmarks)
            ignored += dropped
        items += [Item(text) for string in self._strings if (text := clean(" ".join(string.split())))]
        items = [item for item in items if item.text]
        return Reading("html", cut_long_items(items), ignored)


def visible_markup(tree: LexborHTMLParser) -> str:
    """The markup without its invisible parts, or "" if they cannot be removed safely."""
    if tree.css_first(_VERBATIM):
        return ""
    copy = tree.clone()
    for node in copy.css(_INVISIBLE_ELEMENTS):
        node.decompose(recursive=False)
    return _UNREAD_ATTRIBUTE.sub("", _COMMENT.sub("", copy.html or ""))
