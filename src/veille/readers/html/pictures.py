"""Put into words what has no text: a link around a picture or an icon, and under --exact any picture."""

from __future__ import annotations

import hashlib
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from veille.readers.html.hidden import Attributes
from veille.readers.links import BaseUrl
from veille.util.text import shorten

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_CAPTION_CHARS = 200
MAX_ELEMENTS = 50  # that are looked at inside one link


class Pictures:
    def __init__(self, tree: LexborHTMLParser, base: BaseUrl) -> None:
        self._tree, self._base = tree, base

    def link_caption(self, link: LexborNode) -> str:
        """Words for a link that has none. Nothing if a link with text leads there too, as in a teaser."""
        if _has_text(link) or link.attributes.get("href") in self._linked_by_text:
            return ""
        nodes = islice(link.traverse(), MAX_ELEMENTS)
        name = next(filter(None, (_name(node.attributes) for node in nodes)), "")
        # A link with nothing in it and no name is a trap for robots.
        return _caption(name) if name or link.first_child or "class" in link.attributes else ""

    def picture(self, attributes: Attributes) -> tuple[str, str]:
        """The words and the address of an <img>. One that a script loads has its address in `data-src`."""
        source = attributes.get("data-src") or attributes.get("src") or attributes.get("srcset") or ""
        words, address = _caption(_name(attributes)), self._base.resolve(source)
        if source and not address:
            words += f" {hashlib.sha256(source.encode()).hexdigest()[:16]}"
        return words, address

    @cached_property
    def _linked_by_text(self) -> set[str | None]:
        return {link.attributes["href"] for link in self._tree.css("a[href]") if _has_text(link)}


def _has_text(link: LexborNode) -> bool:
    """The title of a drawing is no text on the page."""
    if (first := link.first_child) and (first.text_content or "").strip():
        return True
    drawing = link.css_first("svg")
    return len(link.text(strip=True)) > (len(drawing.text(strip=True)) if drawing else 0)


def _name(attributes: Attributes) -> str:
    name = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or ""
    return shorten(name, MAX_CAPTION_CHARS)


def _caption(name: str) -> str:
    return f"(picture: {name})" if name else "(picture)"
