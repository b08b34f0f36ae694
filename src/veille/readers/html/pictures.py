"""Put into words what has no text: a link around a picture or an icon, and a picture that may be content."""

from __future__ import annotations

import hashlib
import re
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from veille.readers.html.hidden import Attributes
from veille.readers.items import Item
from veille.readers.links import BaseUrl
from veille.util.text import shorten

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_CAPTION_CHARS = 200
MAX_ELEMENTS = 50  # that are looked at inside one link
MIN_LARGE_PIXELS = 300
MAX_UNSIZED = 3  # where more pictures give no size, they are taken for decoration

_PHOTO = re.compile(r"\.(?:jpe?g|png|webp|avif)(?=$|\?)", re.IGNORECASE)
_DECORATION = re.compile(r"\.svg|logo|icon|avatar|badge|spinner|captcha|pixel", re.IGNORECASE)


class Pictures:
    def __init__(self, tree: LexborHTMLParser, base: BaseUrl) -> None:
        self._tree, self._base = tree, base

    def link_caption(self, link: LexborNode) -> str:
        """Words for a link that has none. Nothing if a link with text leads there too, as in a teaser."""
        if _has_text(link) or any(map(_has_text, self._links.get(link.attributes.get("href"), ()))):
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

    def as_content(self, attributes: Attributes) -> tuple[str, str, bool] | None:
        """The words and the address of an <img> that is not small, and whether it is known to be large."""
        sizes = [(attributes.get(name) or "").removesuffix("px")[:9] for name in ("width", "height")]
        size = max((int(each) for each in sizes if each.isdecimal()), default=None)
        if size is not None and size < MIN_LARGE_PIXELS:
            return None
        words, address = self.picture(attributes)
        is_photo = _PHOTO.search(address)
        if not (address and (size or is_photo)) or _DECORATION.search(address.rpartition("/")[2]):
            return None
        # The query of a file only sets its size, or gets it past a cache.
        return words, address.partition("?")[0] if is_photo else address, bool(size)

    @cached_property
    def _links(self) -> dict[str | None, list[LexborNode]]:
        """The first few that have each address."""
        links: dict[str | None, list[LexborNode]] = {}
        for link in self._tree.css("a[href]"):
            if len(alike := links.setdefault(link.attrs["href"], [])) < MAX_ELEMENTS:
                alike.append(link)
        return links


def is_picture(item: Item) -> bool:
    return item.text.startswith("(picture") and item.text.endswith(")")


def _has_text(link: LexborNode) -> bool:
    """The title of a drawing is no text on the page."""
    if (first := link.first_child) and (first.text_content or "").strip():
        return True
    if not (text := link.text(strip=True)):
        return False
    drawing = next((node for node in islice(link.traverse(), MAX_ELEMENTS) if node.tag == "svg"), None)
    return drawing is None or len(text) > len(drawing.text(strip=True))


def _name(attributes: Attributes) -> str:
    name = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or ""
    return shorten(name, MAX_CAPTION_CHARS)


def _caption(name: str) -> str:
    return f"(picture: {name})" if name else "(picture)"
