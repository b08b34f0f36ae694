"""Write a selector for an element that will still find it after the page's ordinary changes.

It goes by a name or by a heading, and never by position, by a figure or by a state. An element that has
nothing else gets no selector.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from veille.readers.vocabulary import has_number_or_status

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
MAX_TITLE_CHARS = 80
MAX_NAMES = 6  # of one element: each costs a search of the page
MAX_LEVELS = 12
MAX_WRAPPERS = 4  # between a heading and its part: more are layout, which changes

_TITLES = ", ".join((*HEADINGS, "caption", "legend", "summary"))
_TELLING_TAGS = ("main", "article", "table", "ul", "ol", "dl", "pre", "aside", "form")
_NAMING_ATTRIBUTES = ("data-testid", "data-test", "itemprop", "aria-label")
_WORDS = re.compile(r"[A-Za-z][a-z]+(?:(?:[-_]{1,2}[A-Za-z]|[A-Z](?=[a-z]{2}))[a-z]+)*")
# Made by a build tool; or about how it looks or what state it is in, and not about what it is.
_PASSING = re.compile(
    r"^(?:css|sc|jsx|svelte|emotion|astro|is|has|js|text|bg|font|border|items|justify|col|rounded|shadow"
    r"|overflow|flex|grid|[mp][xytblr]?|max|min)(?:-|$)|^(?:block|inline|relative|absolute|clearfix|row)$"
    r"|(?:^|[-_])(?:active|current|selected|featured|popular|highlight\w*|new|latest|first|last|odd|even|sale"
    r"|open|closed|up|down|ok|success|warning|danger|error|green|red|amber|yellow|operational|degraded"
    r"|outage|(?:un)?available|(?:in|out|of)-?stock|sold-?out|loaded|visible|hidden|show|dark|light)(?:[-_]|$)",
    re.IGNORECASE,
)
_RANDOM_LETTERS = re.compile(r"(?=.{5,7}$)[A-Za-z][a-z]*[A-Z][A-Za-z]*")
_XML_SPACE = re.compile(r"[ \t\r\n]+")


class SelectorWriter:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self._tree = tree
        self._titles = Counter((node.tag, _normalized(node)) for node in tree.css(f"{_TITLES}, th, td"))

    def for_element(self, node: LexborNode) -> str | None:
        return self._by_name(node) or self._by_title(node) or self._by_ancestor(node)

    def for_section(self, heading: LexborNode) -> str | None:
        """A heading and what follows it up to the next of its rank, where no element holds just those."""
        if not (title := self._title(heading)):
            return None
        ranks = " or ".join(f"self::{tag}" for tag in HEADINGS[: HEADINGS.index(str(heading.tag)) + 1])
        is_under = f"preceding-sibling::*[{ranks}][1][normalize-space()={_literal(heading)}]"
        return f"{title} | {title}/following-sibling::*[not({ranks})][{is_under}]"

    def _by_name(self, node: LexborNode) -> str | None:
        return next((name for name in lasting_names(node) if len(self._tree.css(name)) == 1), None)

    def _by_title(self, node: LexborNode) -> str | None:
        """By the heading that it opens with, or a row by its first cell."""
        first = node.css_first("th, td" if node.tag == "tr" else _TITLES)
        if not (first and str(node.tag).isalnum() and (title := self._title(first))):
            return None
        if first.mem_id == node.mem_id:
            return title
        between = takewhile(lambda each: each.mem_id != node.mem_id, ancestors(first))
        level = 1 + sum(each.tag == node.tag for each in between)
        return f"{title}/ancestor::{node.tag}[{level}]" if level <= MAX_WRAPPERS else None

    def _by_ancestor(self, node: LexborNode) -> str | None:
        if not (names := lasting_names(node)):
            return None
        for above in islice(ancestors(node), MAX_LEVELS):
            if scope := self._by_name(above):
                inside = (f"{scope} {name}" for name in names)
                return next((each for each in inside if len(self._tree.css(each)) == 1), None)
        return None

    def _title(self, node: LexborNode) -> str | None:
        """An XPath for a heading or a cell by its words, if they are its own and hold no figure."""
        text = _normalized(node)
        is_lasting = 0 < len(text) <= MAX_TITLE_CHARS and not any(map(str.isdigit, text))
        is_state = (
            len(text.split()) <= 3 and has_number_or_status(text) and _PASSING.search(text.replace(" ", "-"))
        )
        is_writable = not ('"' in text and "'" in text) and text.replace("\xa0", " ").isprintable()
        if is_lasting and is_writable and not is_state and self._titles[node.tag, text] == 1:
            return f"//{node.tag}[normalize-space()={_literal(node)}]"
        return None


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    """The elements around it, nearest first, short of the body."""
    above = node.parent
    while above is not None and above.tag not in ("body", "html"):
        yield above
        above = above.parent


def lasting_names(node: LexborNode) -> list[str]:
    """The CSS selectors that name it, the most lasting first. Others may match them too."""
    attributes, tag = node.attributes, str(node.tag)
    names = [f"#{node.id}"] if _is_lasting(node.id or "") else []
    for attribute in _NAMING_ATTRIBUTES:
        words = (attributes.get(attribute) or "").split(" ")
        if all(map(_is_lasting, words)):
            names.append(f'[{attribute}="{" ".join(words)}"]')
    names += ["main"] if tag == "main" else []
    classes = (attributes.get("class") or "").split()
    if any(name.startswith("sc-") or "-sc-" in name for name in classes):
        classes = [name for name in classes if not name.isalpha()]  # styled-components adds random letters
    names += (f".{name}" for name in classes if _is_lasting(name) and not _RANDOM_LETTERS.fullmatch(name))
    names += [tag] if tag in _TELLING_TAGS else []
    return names[:MAX_NAMES]


def _is_lasting(name: str) -> bool:
    return bool(len(name) <= MAX_TITLE_CHARS and _WORDS.fullmatch(name)) and not _PASSING.search(name)


def _normalized(node: LexborNode) -> str:
    return _XML_SPACE.sub(" ", node.text()).strip(" ")


def _literal(node: LexborNode) -> str:
    text = _normalized(node)
    return f"'{text}'" if '"' in text else f'"{text}"'
