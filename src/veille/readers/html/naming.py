"""Find what a person would call a part of a page: the plan of a price, the anchor of a heading."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from veille.readers.vocabulary import is_value
from veille.util.text import clean

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_NAME_CHARS = 80
MAX_LEVELS = 5  # how far above a value its card may begin
MAX_SIBLINGS = 12  # how far before it its name may stand

_SAYS_WHAT = re.compile(r"(?:prices?|cost|status|value|prix|preis|precio):?", re.IGNORECASE)
_TITLES = ("h1", "h2", "h3", "h4", "h5", "h6", "dt", "legend", "summary")


def anchor_of(heading: LexborNode) -> str:
    """The fragment that leads to a heading: its own, a link's inside it, or that of the part it opens."""
    names = [heading.id]
    if link := next(filter(_is_anchor, heading.traverse()), None):  # a selector would be compiled each time
        href = link.attributes.get("href") or ""
        names += [href[1:] if href.startswith("#") else "", link.attributes.get("name"), link.id]
    if heading.parent and heading.parent.tag in ("section", "article") and not any(_before(heading)):
        names.append(heading.parent.id)
    return next((name for name in names if name and name.isprintable()), "").replace(" ", "%20")


def _is_anchor(node: LexborNode) -> bool:
    if node.tag != "a":
        return False
    attributes = node.attributes
    return "name" in attributes or "id" in attributes or (attributes.get("href") or "").startswith("#")


def name_of(value: LexborNode) -> str:
    """What a selected value belongs to: its row and column in a table, or the title of its card."""
    nearest = ""
    for node in islice(_upwards(value), MAX_LEVELS):
        if node.tag in ("td", "th") and (name := _cell_name(node)):
            return name
        if nearest and _has_like_sibling(node):
            break  # what stands above several cards names none of them
        siblings = list(islice(_before(node), MAX_SIBLINGS))
        for sibling in siblings:
            if sibling.tag in _TITLES and (name := _short_text(sibling)):
                return name
            if sibling.tag == "header" and (title := sibling.css_first(", ".join(_TITLES))):
                return _short_text(title)
        names = (name for name in map(_short_text, reversed(siblings)) if name)
        nearest = nearest or next(names, "")
    return nearest


def _cell_name(cell: LexborNode) -> str:
    cells = list(islice(_before(cell), 100))
    row = next((name for name in map(_short_text, reversed(cells)) if name), "")
    table = next((node for node in islice(_upwards(cell), 4) if node.tag == "table"), None)
    top = table and table.css_first("tr")
    headers = list(top.iter()) if top and cell.parent and top.mem_id != cell.parent.mem_id else []
    is_header = len(cells) < len(headers) and headers[len(cells)].tag == "th"
    column = _short_text(headers[len(cells)]) if is_header else ""
    # "Price" only says what the value is, whether it heads the column or the row.
    names = [name for name in (row, column) if name]
    return ", ".join([name for name in names if not _SAYS_WHAT.fullmatch(name)] or names)


def _has_like_sibling(node: LexborNode) -> bool:
    """Whether an element beside it has the same tag and the same first class."""
    siblings = islice(node.parent.iter(), MAX_SIBLINGS) if node.parent else ()
    return any(each.mem_id != node.mem_id and shape(each) == shape(node) for each in siblings)


def shape(node: LexborNode) -> list[str | None]:
    return [node.tag, *(node.attributes.get("class") or "").split()[:1]]


def _upwards(node: LexborNode | None) -> Iterator[LexborNode]:
    while node is not None and node.tag != "body":
        yield node
        node = node.parent


def _before(node: LexborNode) -> Iterator[LexborNode]:
    """The elements before it, nearest first."""
    sibling = node.prev
    while sibling is not None:
        if sibling.is_element_node and sibling.tag not in ("script", "style"):
            yield sibling
        sibling = sibling.prev


def _short_text(node: LexborNode) -> str:
    """Its text, if that is fit to be a name: short, and not itself a figure."""
    text = " ".join(clean(node.text(separator=" ")[: 10 * MAX_NAME_CHARS]).split())
    is_figure = is_value(text) and any(map(str.isdigit, text))
    return "" if is_figure or len(text) > MAX_NAME_CHARS else text
