"""A page's blocks of text, and the labels that they take from their list, their term or their card."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from veille.readers.items import PATH_SEPARATOR, CardDetails, Item
from veille.readers.vocabulary import is_plain_title

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_TITLE_CHARS = 200
MAX_CARD_ITEMS = 40
MAX_PLAIN_CARD_ITEMS = 6  # more lines that all look alike are a list

_LISTS = ("ul", "ol", "menu", "table", "dl", "pre", "body")


@dataclass(slots=True)
class TextBlock:
    """An item in the making."""

    text: str
    link: str
    linked: bool  # all of its text is in links
    shape: str
    stands_alone: bool
    place: int = 0
    anchors: dict[str, str] = field(default_factory=dict)  # the words of each link
    level: int = 0  # of a heading
    title: str = ""  # the part of it whose class calls it a title
    time: tuple[str, str] | None = None  # of its first <time>: the date, and its words
    rank: int = 0
    card: CardDetails | None = None
    label: str = ""
    grouped: bool = False
    is_picture: bool = False
    name: str = ""
    card_lines: int = 0
    anchor: str = ""
    columns: str = ""
    element: "LexborNode | None" = None  # the smallest block element that holds all of it

    def item(self, section: str, zone: str = "") -> Item:
        return Item(
            self.text,
            section,
            self.link,
            label=self.label,
            stands_alone=self.stands_alone,
            zone=zone,
            rank=self.rank,
            name=self.name,
            card_lines=self.card_lines,
            anchor=self.anchor,
            card=self.card,
            place=self.place,
            columns=self.columns,
        )


def label_definition(blocks: list[TextBlock], start: int) -> None:
    if start and len(blocks) - start <= MAX_CARD_ITEMS:
        before = blocks[start - 1]
        term = before.text if before.shape.startswith("dt") else before.label
        for block in blocks[start:]:
            block.label, block.stands_alone = term[:MAX_TITLE_CHARS], True


def label_list(blocks: list[TextBlock], start: int) -> None:
    """An entry that moves from under "Open:" to under "Closed:" has changed."""
    lead = blocks[start - 1]
    if (
        start
        and len(lead.text) <= MAX_TITLE_CHARS
        and (is_plain_title(lead.text) or lead.shape.endswith(" bold"))
    ):
        for block in blocks[start:]:
            if len(block.label) < MAX_TITLE_CHARS:
                block.label = PATH_SEPARATOR.join(filter(None, (lead.text, block.label)))


def label_card(blocks: list[TextBlock], start: int, tag: str) -> None:
    """In a card the first line names the rest. In a list, whose lines are all alike, it does not."""
    if len(blocks) - start > MAX_CARD_ITEMS or tag in _LISTS:
        return
    worded = [block for block in blocks[start:] if not block.is_picture]
    if len(worded) < 2:
        return
    first, *rest = worded
    if not first.grouped:
        first.stands_alone = True
    is_pair = len(rest) == 1 and not (first.linked and rest[0].linked) and tag != "p"
    is_list = any(block.shape == first.shape for block in rest)
    if is_list and not first.grouped and first.shape.startswith("div") and len(rest) < MAX_PLAIN_CARD_ITEMS:
        first.card_lines = len(rest) + 1
    is_entry = tag in ("li", "article") and not first.grouped
    if len(first.text) <= MAX_TITLE_CHARS and (is_pair or is_entry or not is_list):
        for block in rest:
            if not block.label.startswith(first.text) and len(block.label) < 2 * MAX_TITLE_CHARS:
                block.label = f"{first.text}{PATH_SEPARATOR}{block.label}" if block.label else first.text
