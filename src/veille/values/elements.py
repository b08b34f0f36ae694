"""The text of a page's element, kept apart where joining it would make another number."""

from selectolax.lexbor import LexborNode

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def text_of(element: LexborNode) -> str:
    """`299<sup>99</sup>` is not 29999, and `<s>399</s> <b>299</b>` is not 399 299."""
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
        piece = (node.text_content or "").translate(_RAISED if holder == "sup" else {})
        if last.isdecimal() and piece.lstrip()[:1].isdecimal():
            pieces.append(" | ")
        pieces.append(piece)
        last = piece.rstrip()[-1:] or last
    return " ".join("".join(pieces).split())
