"""Walk a page's elements, and gather their text into one item for each block or table row."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from veille.readers.html import outline
from veille.readers.html.blocks import MAX_TITLE_CHARS, TextBlock, label_card, label_definition, label_list
from veille.readers.html.furniture import (
    ADVERT,
    ADVERT_LABELS,
    COOKIES,
    FOOTER,
    MARGIN,
    NOTICE,
    RELATED,
    RELATED_TITLE,
    FurnitureRegion,
    furniture_kind,
)
from veille.readers.html.hidden import Attributes, Visibility, icon_words
from veille.readers.html.naming import anchor_of, name_of
from veille.readers.html.pictures import Pictures
from veille.readers.items import Ignored, Item
from veille.readers.links import BaseUrl
from veille.readers.vocabulary import has_price_or_trouble, is_value
from veille.util.text import clean, shorten

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_ROW_CHARS = 1_000  # a longer row lays out a page, and its blocks stay apart
MAX_LINKS = 20  # in one item


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_HEADINGS = _tags("h1 h2 h3 h4 h5 h6")
_BLOCKS = _HEADINGS | _tags(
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


def _is_block(tag: str) -> bool:
    """A custom element is inline, unless its own name tells of furniture."""
    return tag in _BLOCKS or ("-" in tag and furniture_kind(tag, "", tag) == RELATED)


@dataclass(slots=True)
class _OpenElement:
    """An open block element."""

    tag: str
    shape: str
    start: int
    node: LexborNode | None = None
    rule: str | None = None
    marginal: bool = False
    contained: bool = False  # inside an article or the like, whose footer is not the page's
    in_cell: bool = False
    in_pre: bool = False
    headings: list[outline.Heading] = field(default_factory=list)


class PageWalker:
    def __init__(self, tree: LexborHTMLParser, base: BaseUrl, *, reads_pictures: bool = False) -> None:
        self.regions: list[FurnitureRegion] = []
        self.landmarks: list[int] = []
        self.ignored: list[Ignored] = []
        self._base, self._visibility = base, Visibility(tree)
        self._pictures, self._reads_pictures = Pictures(tree, base), reads_pictures
        self._caption = ""  # stands for a link without text, if its block has no text either
        self._blocks: list[TextBlock] = []
        self._headings: list[outline.Heading] = []
        self._frames = [_OpenElement("", "", 0)]
        self._texts: list[str] = []
        self._links: list[str] = []
        self._href: str | None = None
        self._is_plain = self._is_bold = False
        self._last_group = (0, 0)

    @property
    def linked(self) -> list[bool]:
        return [block.linked for block in self._blocks]

    @property
    def elements(self) -> list[LexborNode | None]:
        return [block.element for block in self._blocks]

    def items(self) -> list[Item]:
        outline.extend_headings(self._frames[0].headings, len(self._blocks), seals=True)
        sections = outline.sections(self._headings, len(self._blocks))
        return [
            Item(
                block.text,
                section,
                block.link,
                label=block.label,
                stands_alone=block.stands_alone,
                marginal=block.marginal,
                name=block.name,
                card_lines=block.card_lines,
                anchor=block.anchor,
            )
            for block, section in zip(self._blocks, sections, strict=True)
        ]

    def read(self, root: LexborNode) -> None:
        """Read an element, even a hidden one. It loops, since pages can nest too deep for recursion."""
        tag, attributes = root.tag or "", root.attributes
        start = len(self._blocks)
        self._open(root, tag, {})
        self._href = self._base.resolve(attributes.get("href") or "") or None
        if root.first_child is None:
            self._write(attributes.get("content") or attributes.get("value") or attributes.get("alt") or "")
        self._note_picture(root, tag)
        parents: list[tuple[LexborNode, str]] = []
        node = root.first_child
        while node is not None or parents:
            if node is None:
                node, tag = parents.pop()
                self._leave(tag)
                if tag in _HEADINGS and self._headings and self._headings[-1].at == len(self._blocks) - 1:
                    self._blocks[-1].anchor = anchor_of(node)
            elif (tag := node.tag or "-") == "-text":
                self._write(node.text_content or "")
            elif tag[0] != "-" and tag not in _SKIPPED_TAGS and self._enter(node, tag):
                parents.append((node, tag))
                node = node.first_child
                continue
            node = node.next
        self._close()
        if len(self._blocks) == start + 1 and root.tag != "body":
            block = self._blocks[start]
            block.anchor = anchor_of(root) if root.tag in _HEADINGS else block.anchor
            block.name = name_of(root) if is_value(block.text) or has_price_or_trouble(block.text) else ""

    def _enter(self, node: LexborNode, tag: str) -> bool:
        attributes = node.attributes
        if attributes and self._visibility.hides(node, attributes):
            if text := shorten(clean(node.text()[:MAX_ROW_CHARS]), MAX_TITLE_CHARS):
                self.ignored.append(Ignored(text, "hidden"))
            return False
        if _is_block(tag):
            self._open(node, tag, attributes)
            if tag in ("button", "option") and "disabled" in attributes and node.text().strip():
                self._write("(disabled) ")
        else:
            self._enter_inline(node, tag, attributes)
        return True

    def _enter_inline(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        if tag in ("a", "area"):
            self._href = self._base.resolve(attributes.get("href") or "")
            self._note_picture(node, tag)
        elif tag == "img" and self._reads_pictures:
            self._note_picture(node, tag)
        elif tag == "br":
            self._end_block()
        elif tag in _STRUCK:
            self._texts.append("~~")
        elif tag in ("b", "strong"):
            self._is_bold = self._is_bold or not self._texts
        elif tag in _ICONS and attributes and (tag == "svg" or node.first_child is None):
            words = icon_words(tag, attributes, in_cell=self._frames[-1].in_cell)
            self._write(f" {words} " if words else "")

    def _leave(self, tag: str) -> None:
        if _is_block(tag):
            self._close()
        elif tag in ("a", "area"):
            self._href = None
        elif tag in _STRUCK and self._texts:
            self._texts.append("~~")

    def _note_picture(self, node: LexborNode, tag: str) -> None:
        if tag == "img" and self._reads_pictures:
            words, address = self._pictures.picture(node.attributes)
            self._write(f" {words} ")
            self._add_link(address)
        elif self._href and (caption := self._pictures.link_caption(node)):
            self._caption = self._caption or caption
            self._add_link(self._href)

    def _add_link(self, link: str) -> None:
        if link and len(self._links) < MAX_LINKS and link not in self._links:
            self._links.append(link)

    def _write(self, text: str) -> None:
        if self._frames[-1].in_pre and "\n" in text:
            *lines, text = text.split("\n")
            for line in lines:
                self._write(line)
                self._end_block()
        if not text or text.isspace():
            if self._texts:
                self._texts.append(text)
            return
        self._texts.append(text)
        if self._href is None:
            self._is_plain = True
        else:
            self._add_link(self._href)

    def _end_block(self) -> None:
        if not (self._texts or self._caption):
            return
        is_picture = not self._texts
        text = " ".join("".join(self._texts).split()) or self._caption
        if text := text if text.isprintable() else clean(text):
            frame, linked = self._frames[-1], not self._is_plain
            shape = f"{frame.shape} bold" if self._is_bold and frame.tag != "li" else frame.shape
            block = TextBlock(text, " ".join(self._links), linked, shape, frame.marginal, False)
            block.is_picture = block.stands_alone = is_picture
            block.element = frame.node
            self._blocks.append(block)
        self._caption = ""
        self._texts.clear()
        self._links.clear()
        self._is_plain = self._is_bold = False

    def _open(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        self._end_block()
        outer, start = self._frames[-1], len(self._blocks)
        classes, role = attributes.get("class") or "", attributes.get("role") or ""
        names = f"{attributes.get('id') or ''} {classes}"[:MAX_TITLE_CHARS]
        is_advert = (attributes.get("aria-label") or "").lower() in ADVERT_LABELS
        rule = ADVERT if is_advert else furniture_kind(tag, role, names)
        shape = f"{tag} {names if rule == COOKIES else classes}"
        if len(self._frames) == 1 or (rule == FOOTER and outer.contained):
            rule = None
        is_main = tag == "main" or role == "main"
        if is_main or (tag == "h1" and self._href is None):
            self.landmarks.append(start)
        marginal = (outer.marginal or rule == MARGIN) and not (is_main or rule == NOTICE)
        contained = outer.contained or tag in _SELF_CONTAINED
        in_cell, in_pre = outer.in_cell or tag == "td", outer.in_pre or tag == "pre"
        self._frames.append(_OpenElement(tag, shape, start, node, rule, marginal, contained, in_cell, in_pre))

    def _close(self) -> None:
        self._end_block()
        frame, blocks = self._frames.pop(), self._blocks
        tag, start = frame.tag, frame.start
        if len(blocks) == start:
            if tag == "td":
                # An empty cell keeps its place, or a tick could move to the next column unseen.
                blocks.append(TextBlock("", "", True, frame.shape, False, True))
            return
        if tag == "tr":
            self._join(frame, " | ")
        elif tag in _HEADINGS and self._join(frame, " "):
            heading = outline.Heading(
                shorten(blocks[start].text, MAX_TITLE_CHARS), int(tag[1]), start, start + 1
            )
            self._headings.append(heading)
            self._frames[-1].headings.append(heading)
        elif tag == "dd":
            label_definition(blocks, start)
        elif tag in ("ul", "ol", "table"):
            label_list(blocks, start)
        self._classify_closed(frame)

    def _classify_closed(self, frame: _OpenElement) -> None:
        """Note what a closed element makes of its blocks: a list entry, a card or furniture."""
        blocks, tag, start, end = self._blocks, frame.tag, frame.start, len(self._blocks)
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
        if frame.rule and frame.rule not in (MARGIN, NOTICE):
            self.regions.append(FurnitureRegion(frame.rule, start, end, frame.shape))

    def _join(self, frame: _OpenElement, separator: str) -> bool:
        """Make one item of an element's blocks, unless they are too long for that."""
        start = frame.start
        parts = self._blocks[start : start + MAX_ROW_CHARS + 1]
        if len(parts) > MAX_ROW_CHARS or sum(len(part.text) for part in parts) > MAX_ROW_CHARS:
            return False
        first = parts[0]
        first.text = separator.join(part.text for part in parts).strip() if any(p.text for p in parts) else ""
        first.link = " ".join(dict.fromkeys(part.link for part in parts if part.link))
        first.linked, first.shape, first.label = all(part.linked for part in parts), frame.shape, ""
        first.element = frame.node
        del self._blocks[start + 1 :]
        frame.headings.clear()
        while self._headings and self._headings[-1].at >= start:
            self._headings.pop()
        while self.regions and self.regions[-1].start >= start:
            self.regions.pop()
        while self.landmarks and self.landmarks[-1] > start:
            self.landmarks.pop()
        return True
