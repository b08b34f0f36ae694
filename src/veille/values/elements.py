"""The text of a page's element, kept apart where joining it would make another number."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from veille.readers.html.selectors import ancestors

STRUCK_LEVELS = 4  # how far above a price the element that strikes it out may be
MAX_STRUCK_CHARS = 80

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# Style sheets are not loaded, so a class has to say what they would draw.
_STRUCK_CLASS = re.compile(
    r"(?:.*[-_])?(?:strike(?:d|-?through|-?out)?|line-?through|crossed(?:-?out)?)"
    r"|.*(?:(?<![a-z])(?:old|was)[-_]*price|price[-_]*(?:old|was))",
    re.IGNORECASE,
)
_STATE_CLASS = re.compile(r"(?:^|[-_])(?:has|with|no|not|without)[-_]", re.IGNORECASE)


def text_of(element: LexborNode, *, is_price: bool = False) -> str:
    """`299<sup>99</sup>` is not 29999, and `<s>399</s> <b>299</b>` is not 399 299. As a price, it is 299."""
    if element.tag in ("meta", "input", "data", "meter", "progress"):
        given = element.attributes.get("content") or element.attributes.get("value")
        if given:
            return given.strip()
    pieces: list[str] = []
    last = ""  # the last character that is no space
    for node in element.traverse(include_text=True):
        holder = node.parent.tag if node.parent else ""
        if node.tag != "-text" or (holder in ("script", "style") and holder != element.tag):
            continue
        if is_price and is_struck(node):
            continue
        piece = (node.text_content or "").translate(_RAISED if holder == "sup" else {})
        if last.isdecimal() and piece.lstrip()[:1].isdecimal():
            pieces.append(" | ")
        pieces.append(piece)
        last = piece.rstrip()[-1:] or last
    return " ".join("".join(pieces).split())


def is_struck(node: LexborNode) -> bool:
    """Whether this text or element is struck out, as a price is that no longer holds."""
    return any(map(_strikes, (node, *islice(ancestors(node), STRUCK_LEVELS))))


def _strikes(node: LexborNode) -> bool:
    if not node.is_element_node:
        return False
    attributes = node.attributes
    names = (attributes.get("class") or "").split()
    is_named = any(_STRUCK_CLASS.fullmatch(name[:80]) and not _STATE_CLASS.search(name) for name in names)
    return (
        node.tag in ("s", "del", "strike")
        or "line-through" in (attributes.get("style") or "")
        or (is_named and _is_one_price(node))
    )


def _is_one_price(node: LexborNode) -> bool:
    """A box around both prices, or around a product that is tagged "strike", may have such a class too."""
    marked = (each for each in node.css("s, del, strike") if each.text(strip=True))
    text = node.text(strip=True)
    return len(text) <= MAX_STRUCK_CHARS and all(
        not re.search(r"\d", text.replace(each.text(strip=True), "")) for each in marked
    )
