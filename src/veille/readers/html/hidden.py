"""Tell hidden elements from collapsed ones, such as a closed tab, and put icons into words."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from veille.readers.html.furniture import furniture_kind
from veille.readers.items import POPUP
from veille.readers.vocabulary import is_value

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

Attributes = Mapping[str, str | None]

_STYLED_AWAY = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FOLDED = re.compile(
    r"(?<![a-z])tabs?(?![a-z])|tab-?(?:pane|content)|accordi|collaps|panel|faq|answer|expand|toggle|spoiler"
    r"|more|detail|pric|annual|yearly|monthly",
    re.IGNORECASE,
)
_POPUPS = "dialog, [role=dialog], [role=alertdialog], [aria-modal], .modal, .popup"
_POINTERS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "href")
_ICON = re.compile(r"(?<![a-z])(?:check(?:mark)?|tick|cross|times|xmark|yes|no(?![-_])|green|amber|red)\b")


class Visibility:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self._tree = tree

    def hides(self, node: LexborNode, attributes: Attributes) -> bool:
        style = attributes.get("style")
        if "hidden" not in attributes and not (style and _STYLED_AWAY.search(style)):
            return False
        name = attributes.get("id") or ""
        is_folded = (
            attributes.get("hidden") == "until-found"
            or "S:" in name  # streaming React sends content hidden, to be moved in place
            or attributes.get("role") in ("tabpanel", "region")
            or "aria-labelledby" in attributes
            or node.tag in ("tr", "tbody", "dd", "main", "article", "section")
            or _FOLDED.search(f"{name} {attributes.get('class')}")
            or (name and name in self._opened)
            or _follows_toggle(node)
        )
        # Some pages hide everything until their scripts have run.
        return not is_folded and node.css_first("main, h1") is None

    @cached_property
    def _opened(self) -> set[str]:
        """The ids that some button or link opens."""
        nodes = self._tree.css("[aria-controls], [data-target], [data-bs-target], [data-tab], a[href^='#']")
        values = (node.attributes.get(name) or "" for node in nodes for name in _POINTERS)
        return {word.lstrip("#") for value in values for word in value.split()}


def is_popup(node: LexborNode, attributes: Attributes) -> bool:
    """Whether a hidden element is a pop-up, or the backdrop of one. A script may show it to every visitor."""
    names = f"{attributes.get('id') or ''} {attributes.get('class') or ''}"
    kind = furniture_kind(node.tag or "", attributes.get("role") or "", names)
    return kind == POPUP or (kind is None and ("overlay" in names or node.css_first(_POPUPS) is not None))


def _follows_toggle(node: LexborNode) -> bool:
    before = node.prev
    if before is not None and before.is_text_node:
        before = before.prev
    if before is None or not before.is_element_node:
        return False
    attributes = before.attributes
    return "aria-expanded" in attributes or bool(_FOLDED.search(attributes.get("class") or ""))


def icon_words(tag: str, attributes: Attributes, *, in_cell: bool) -> str:
    """What an element without text says: a tick in a table, a status light, the face of a button."""
    if tag == "input":
        return (attributes.get("value") or "") if attributes.get("type") in ("submit", "button") else ""
    said = (attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or "").strip()
    if said:
        return said if in_cell or is_value(said) else ""
    drawn = in_cell and _ICON.search(f"{attributes.get('class')} {attributes.get('src')}")
    return f"({drawn[0]})" if drawn else ""
