"""Walk a page's elements, and gather their text into one item for each block or table row."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING
from zlib import crc32

from veille.readers.html import outline
from veille.readers.html.blocks import MAX_TITLE_CHARS, TextBlock, label_card, label_definition, label_list
from veille.readers.html.cards import CardFinder, Span
from veille.readers.html.furniture import (
    ADVERT,
    ADVERT_LABELS,
    COOKIES,
    FOOTER,
    MAIN,
    RELATED,
    RELATED_TITLE,
    FurnitureRegion,
    furniture_kind,
)
from veille.readers.html.hidden import Attributes, Visibility, icon_words, is_popup
from veille.readers.html.naming import anchor_of, name_of
from veille.readers.html.pictures import Pictures
from veille.readers.items import MASTHEAD, POPUP, Ignored
from veille.readers.links import BaseUrl
from veille.readers.vocabulary import has_price_or_trouble, is_value
from veille.util.text import clean, shorten

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_ROW_CHARS = 1_000  # a longer row lays out a page, and its blocks stay apart


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = outline.HEADINGS | _tags(
    "address article aside blockquote body button caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form header hr legend li main menu nav ol option p pre section summary "
    "table td th tr ul"
)
_SKIPPED_TAGS = _tags(
    "script style template iframe noembed noframes head title desc metadata datalist defs path"
)
_SELF_CONTAINED = _tags("article aside blockquote details figure footer li main nav section td")
_ICONS = _tags("img svg i span input")
_STRUCK = _tags("del s strike")
_TELLING_INLINE = _ICONS | _STRUCK | _tags("a area time br b strong")
_TITLE_CLASS = re.compile(
    r"(?<!sub)(?<!sub[-_])(?:title|headline|ttl)(?:line|link)?(?![a-z])|product[-_]*name", re.IGNORECASE
)
_NUMBERED_NAME = re.compile(r"\S*\d\S*")


def _on_one_line(text: str) -> str:
    text = " ".join(text.split())
    return text if text.isprintable() else clean(text)


def _is_box(node: LexborNode, tag: str) -> bool:
    """A link or a custom element is inline, unless it holds blocks, or several parts and no bare text."""
    child, parts, has_text = node.first_child, 0, False
    while child is not None:
        if (inner := child.tag) in _BLOCKS:
            return True
        if inner == "-text":
            has_text = has_text or not (child.text_content or "").isspace()
        parts += inner in ("span", "time", "strong")
        child = child.next
    if parts > 1 and not has_text and node.parent and node.parent.tag in ("div", "section", "main"):
        return True
    return tag != "a" and furniture_kind(tag, "", tag) == RELATED


@lru_cache(maxsize=4_096)
def _is_title(classes: str) -> bool:
    return bool(_TITLE_CLASS.search(classes))


@lru_cache(maxsize=4_096)
def _traits(
    tag: str, name: str | None, classes: str | None, role: str | None, label: str | None
) -> tuple[str | None, str, bytes]:
    """What furniture an element may be, its shape, and what it adds to a place."""
    names = f"{name or ''} {classes or ''}"[:MAX_TITLE_CHARS]
    rule = ADVERT if (label or "").lower() in ADVERT_LABELS else furniture_kind(tag, role or "", names)
    # Later classes, and those with figures, change with its content.
    step = " ".join([tag, *_NUMBERED_NAME.sub("", names).split()[:1]])
    return rule, f"{tag} {names if rule == COOKIES else classes or ''}", step.encode(errors="replace")


@dataclass(slots=True)
class _OpenElement:
    """An open block element."""

    tag: str
    shape: str
    start: int
    node: LexborNode | None = None
    rule: str | None = None
    place: int = 0
    contained: bool = False  # inside an article or the like, whose footer is not the page's
    in_cell: bool = False
    in_pre: bool = False
    headings: list[outline.Heading] = field(default_factory=list)
    children: list[Span] = field(default_factory=list)
    is_hidden: bool = False
    linked_children: int = 0
    holds_cards: bool = False


class PageWalker:
    def __init__(self, tree: LexborHTMLParser, base: BaseUrl, *, exact: bool = False) -> None:
        self.blocks: list[TextBlock] = []
        self.regions: list[FurnitureRegion] = []
        self.titles: list[int] = []  # where each <h1> starts
        self.pictures: list[tuple[int, str, str, bool]] = []  # the block after each, and `as_content`
        self.ignored: list[Ignored] = []
        self._base, self._visibility = base, Visibility(tree)
        self._pictures, self._exact = Pictures(tree, base), exact
        self._cards = CardFinder(self.blocks)
        self._caption = ""  # stands for a link without text, if its block has no text either
        self._headings: list[outline.Heading] = []
        self._frames = [_OpenElement("", "", 0)]
        self._texts: list[str] = []
        self._links: dict[str, str] = {}  # with their words
        self._href: str | None = None
        self._is_named = False  # an earlier link of this block has given words to `_href`
        self._title = ""
        self._columns = ""  # the header of the open table
        self._time: tuple[str, str] | None = None
        self._is_plain = self._is_bold = False
        self._last_group = (0, 0)
        self._last_linked = -1  # the index of the last block with a link

    def finish(self) -> list[str]:
        """The headings over each block, once all roots are read."""
        top = self._frames[0]
        if not self._exact:
            self._cards.look_among(top.children)
            self._cards.adopt_lone_cards(top.children)
        outline.extend_headings(top.headings, len(self.blocks), seals=True)
        return list(outline.sections(self._headings, [block.card for block in self.blocks]))

    def read(self, root: LexborNode) -> None:
        """Read an element, even a hidden one."""
        tag, attributes = root.tag or "", root.attributes
        start = len(self.blocks)
        self._open(root, tag, {})
        self._href = self._base.resolve(attributes.get("href") or "") or None
        if root.first_child is None:
            self._write(attributes.get("content") or attributes.get("value") or attributes.get("alt") or "")
        self._note_picture(root, tag)
        self._read_inside(root)
        self._close()
        if len(self.blocks) == start + 1 and root.tag != "body":
            block = self.blocks[start]
            block.name = name_of(root) if is_value(block.text) or has_price_or_trouble(block.text) else ""

    def _read_inside(self, root: LexborNode) -> None:
        """It loops, since pages can nest too deep for recursion."""
        parents: list[tuple[LexborNode, str, bool]] = []
        node = root.first_child
        while node is not None or parents:
            if node is None:
                node, tag, is_block = parents.pop()
                if is_block:
                    self._close()
                if tag in ("a", "area"):
                    self._href = None
                elif tag in _STRUCK and self._texts:
                    self._texts.append("~~")
            elif (tag := node.tag or "-") == "-text":
                text = node.text_content or ""
                if self._texts or not text.isspace():
                    self._write(text)
            elif tag[0] != "-" and tag not in _SKIPPED_TAGS:
                depth = len(self._frames)
                if self._enter(node, tag):
                    parents.append((node, tag, len(self._frames) > depth))
                    node = node.first_child
                    continue
            node = node.next

    def _enter(self, node: LexborNode, tag: str) -> bool:
        attributes = node.attributes
        is_hidden = ("style" in attributes or "hidden" in attributes) and self._visibility.hides(
            node, attributes
        )
        if is_hidden and not (tag in _BLOCKS and is_popup(node, attributes)):
            if text := shorten(clean(node.text()[:MAX_ROW_CHARS]), MAX_TITLE_CHARS):
                self.ignored.append(Ignored(text, "hidden"))
            return False
        if tag in _BLOCKS or ((tag == "a" or "-" in tag) and _is_box(node, tag)):
            self._open(node, tag, attributes)
            self._frames[-1].is_hidden = is_hidden
            if tag in ("button", "option") and "disabled" in attributes and node.text().strip():
                self._write("(disabled) ")
        elif not self._title and (classes := attributes.get("class")) and _is_title(classes):
            self._title = _on_one_line(node.text())
        if tag in _TELLING_INLINE:
            self._enter_inline(node, tag, attributes)
        return True

    def _enter_inline(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        if tag in ("a", "area"):
            self._href = self._base.resolve(attributes.get("href") or "")
            self._is_named = bool(self._links.get(self._href))
            self._note_picture(node, tag)
        elif tag == "img" and self._exact:
            self._note_picture(node, tag)
        elif tag == "time":
            if not self._time and (date := attributes.get("datetime")):
                self._time = date[:100], _on_one_line(node.text())
        elif tag == "br":
            self._end_line()
        elif tag in _STRUCK:
            self._texts.append("~~")
        elif tag in ("b", "strong"):
            self._is_bold = self._is_bold or not self._texts
        elif tag in _ICONS and attributes and (tag == "svg" or node.first_child is None):
            words = icon_words(tag, attributes, in_cell=self._frames[-1].in_cell)
            self._write(f" {words} " if words else "")
            if tag == "img" and not words:
                self._note_picture(node, tag)

    def _note_picture(self, node: LexborNode, tag: str) -> None:
        if tag == "img" and self._exact:
            words, address = self._pictures.picture(node.attributes)
            self._write(f" {words} ")
            self._add_link(address)
        elif tag == "img":
            if not self._href and (found := self._pictures.as_content(node.attributes)):
                self.pictures.append((len(self.blocks), *found))
        elif self._href and (caption := self._pictures.link_caption(node)):
            self._caption = self._caption or caption
            self._add_link(self._href)

    def _add_link(self, link: str, words: str = "") -> None:
        if link and not (self._is_named and link in self._links):
            known = self._links.get(link, "")
            self._links[link] = known + words if len(known) < MAX_ROW_CHARS else known

    def _write(self, text: str) -> None:
        if self._frames[-1].in_pre and "\n" in text:
            *lines, text = text.split("\n")
            for line in lines:
                self._write(line)
                self._end_block()
        if not text or text.isspace():
            if self._texts:
                self._texts.append(text)
                if self._href in self._links:
                    self._add_link(self._href, " ")
            return
        self._texts.append(text)
        if self._href is None:
            self._is_plain = True
        else:
            self._add_link(self._href, text)

    def _end_line(self) -> None:
        """A line with a link may be one of a list, though only breaks part it from the others."""
        frame, start = self._frames[-1], len(self.blocks)
        self._end_block()
        if self._last_linked == start < len(self.blocks):
            frame.children.append(Span("br", frame.shape, frame.place, start, start + 1, has_links=True))
            frame.linked_children += 1

    def _end_block(self) -> None:
        if not (self._texts or self._caption):
            return
        is_picture = not self._texts
        if text := _on_one_line("".join(self._texts)) or _on_one_line(self._caption):
            frame, linked = self._frames[-1], not self._is_plain
            shape = f"{frame.shape} bold" if self._is_bold and frame.tag != "li" else frame.shape
            block = TextBlock(
                text, " ".join(self._links), linked, shape, is_picture, frame.place, self._links
            )
            if self._links:
                self._last_linked = len(self.blocks)
                for link, words in self._links.items():
                    self._links[link] = _on_one_line(words)
            block.is_picture, block.element, block.time = is_picture, frame.node, self._time
            if not is_picture:
                block.title = self._title or (text if _is_title(frame.shape) else "")
            self.blocks.append(block)
        self._caption = self._title = ""
        self._time = None
        self._texts.clear()
        self._links = {}
        self._is_plain = self._is_bold = self._is_named = False

    def _open(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        if self._texts or self._caption:
            self._end_block()
        outer, start = self._frames[-1], len(self.blocks)
        get = attributes.get
        rule, shape, step = _traits(tag, get("id"), get("class"), get("role"), get("aria-label"))
        if (len(self._frames) == 1 and rule != MAIN) or (rule in (FOOTER, MASTHEAD) and outer.contained):
            rule = None
        if tag == "h1" and self._href is None:
            self.titles.append(start)
        place = crc32(step, outer.place)
        contained = outer.contained or tag in _SELF_CONTAINED
        in_cell, in_pre = outer.in_cell or tag == "td", outer.in_pre or tag == "pre"
        self._frames.append(_OpenElement(tag, shape, start, node, rule, place, contained, in_cell, in_pre))

    def _close(self) -> None:
        if self._texts or self._caption:
            earlier = self._frames[-1].children
            (self._end_line if earlier and earlier[-1].tag == "br" else self._end_block)()
        frame, blocks = self._frames.pop(), self.blocks
        tag, start = frame.tag, frame.start
        if len(blocks) == start:
            if tag == "td":
                # An empty cell keeps its place, or a tick could move to the next column unseen.
                blocks.append(TextBlock("", "", True, frame.shape, True))
            return
        has_links = self._last_linked >= start
        holds_cards = frame.holds_cards
        if frame.linked_children > 1 and not self._exact:
            holds_cards |= self._cards.look_among(frame.children)
        if tag == "tr" and not holds_cards:
            self._close_row(frame)
        elif tag in outline.HEADINGS and not holds_cards and self._join(frame, " "):
            self._note_heading(frame)
        elif tag == "dd":
            label_definition(blocks, start)
        elif tag in ("ul", "ol", "table"):
            label_list(blocks, start)
            self._number(frame)
            self._columns = "" if tag == "table" else self._columns
        elif tag == "article":
            self._cards.articles.append(start)
        outer = self._frames[-1]
        span = Span(tag, frame.shape, outer.place, start, len(blocks), frame.children, has_links, holds_cards)
        outer.children.append(span)
        outer.linked_children += has_links
        outer.holds_cards |= holds_cards
        self._classify_closed(frame)

    def _close_row(self, frame: _OpenElement) -> None:
        is_header = len(frame.children) > 1 and frame.children[-1].tag == "th"
        if self._join(frame, " | "):
            row = self.blocks[frame.start]
            self._columns = row.text[:MAX_TITLE_CHARS] if is_header else self._columns
            row.columns = self._columns

    def _number(self, frame: _OpenElement) -> None:
        if frame.tag == "ol" and frame.node and "none" not in (frame.node.attributes.get("style") or ""):
            for rank, entry in enumerate(frame.children, 1):
                self.blocks[entry.start].rank = rank

    def _note_heading(self, frame: _OpenElement) -> None:
        block, start = self.blocks[frame.start], frame.start
        block.anchor = anchor_of(frame.node) if frame.node else ""
        block.level = int(frame.tag[1])
        block.title = block.title or (block.text if _is_title(frame.shape) else "")
        heading = outline.Heading(shorten(block.text, MAX_TITLE_CHARS), block.level, start, start + 1)
        self._headings.append(heading)
        self._frames[-1].headings.append(heading)

    def _classify_closed(self, frame: _OpenElement) -> None:
        """Note what a closed element makes of its blocks: a list entry, a card or furniture."""
        blocks, tag, start, end = self.blocks, frame.tag, frame.start, len(self.blocks)
        if tag in ("li", "tr", "option", "button") and end == start + 1:
            blocks[start].stands_alone = tag != "button" or not is_value(blocks[start].text)
        if frame.headings:
            self._frames[-1].headings += outline.extend_headings(
                frame.headings, end, seals=tag in _SELF_CONTAINED
            )
        if end > start + 1 and (start, end) != self._last_group:
            self._last_group = start, end
            label_card(blocks, start, tag)
            if RELATED_TITLE.fullmatch(blocks[start].text) and not blocks[start].grouped:
                self.regions.append(FurnitureRegion(RELATED, start, end))
            blocks[start].grouped = True
        if frame.is_hidden:
            frame.rule = frame.rule if frame.rule == COOKIES else POPUP
            for block in blocks[start:]:
                block.text = f"(hidden) {block.text}"  # so that showing it is a change
        if frame.rule:
            self.regions.append(FurnitureRegion(frame.rule, start, end, frame.shape))

    def _join(self, frame: _OpenElement, separator: str) -> bool:
        """Make one item of an element's blocks, unless they are too long for that."""
        start = frame.start
        parts = self.blocks[start : start + MAX_ROW_CHARS + 1]
        if len(parts) > MAX_ROW_CHARS or sum(len(part.text) for part in parts) > MAX_ROW_CHARS:
            return False
        first = parts[0]
        first.text = separator.join(part.text for part in parts).strip() if any(p.text for p in parts) else ""
        for part in parts[1:]:
            for link, words in part.anchors.items():
                first.anchors[link] = max(first.anchors.get(link, ""), words, key=len)
            first.title, first.time = first.title or part.title, first.time or part.time
        first.link, first.is_picture = " ".join(first.anchors), all(part.is_picture for part in parts)
        first.linked, first.shape, first.label = all(part.linked for part in parts), frame.shape, ""
        first.element = frame.node
        del self.blocks[start + 1 :]
        self._last_linked = min(self._last_linked, start)
        frame.headings.clear()
        frame.children.clear()
        while self._headings and self._headings[-1].at >= start:
            self._headings.pop()
        while self.regions and self.regions[-1].start >= start:
            self.regions.pop()
        while self.titles and self.titles[-1] > start:
            self.titles.pop()
        while self._cards.articles and self._cards.articles[-1] >= start:
            self._cards.articles.pop()
        return True
