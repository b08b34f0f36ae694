"""Find the items in a report's outline: the units that are sent or dropped whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from veille.ledger import framing, outline
from veille.ledger.outline import Block
from veille.ledger.wording import is_short, links

MAX_LABEL_WORDS = 6
MAX_HEADING_CHARACTERS = 1_000


class Place(NamedTuple):
    """Where something stands in a numbered list or a table."""

    first: Block  # the list's first entry, which tells it from other lists
    number: int


@dataclass(frozen=True, eq=False)
class ReportItem:
    blocks: tuple[Block, ...]
    text: str  # without bullets or wrapping, as the ledger keeps it
    under: tuple[str, ...]  # the headings, lead-ins and parent bullets above it
    written: str  # its lines as they stand in the report, with a heading that it has to itself
    place: Place | None = None  # its own, or that of the numbered heading or bullet above it
    after: Block | None = None  # the sentence just above its list, which may say what the list is


def find(report: str, tree: Sequence[Block]) -> list[ReportItem]:
    lines = outline.split(report)
    found = list(_items(tree, (), lines, framed=True)) or list(_items(tree, (), lines, framed=False))
    places, sentences = dict(_places(tree, None)), dict(sentences_above(tree))
    return [
        replace(each, place=places[each.blocks[0]], after=sentences.get(each.blocks[0])) for each in found
    ]


def sentences_above(blocks: Sequence[Block]) -> Iterator[tuple[Block, Block]]:
    """Each bullet or table that follows a paragraph without being part of it, and that paragraph."""
    paragraph = None
    for block in blocks:
        if block.kind not in ("bullet", "columns"):
            paragraph = block if block.kind == "line" and not block.children else None
        elif paragraph:
            yield block, paragraph
        yield from sentences_above(block.children)


def _places(blocks: Sequence[Block], inherited: Place | None) -> Iterator[tuple[Block, Place | None]]:
    last: Place | None = None
    for row, block in enumerate(blocks, start=1):
        place = inherited
        if (number := row if block.kind == "row" else block.number) is not None:
            if last and number == 1 == blocks[row - 2].number:  # Markdown counts "1.", "1.", "1." up
                number = last.number + 1
            place = last = Place(last.first if last and last.number <= number else block, number)
        yield block, place
        yield from _places(block.children, place)


def _items(
    blocks: Sequence[Block], above: tuple[Block, ...], lines: Sequence[str], framed: bool
) -> Iterator[ReportItem]:
    """With `framed`, chatter is no item: it goes or stays with what it surrounds."""
    if above and len(blocks) > 1 and _is_record(above[-1]):
        yield _item([part for block in blocks if block.kind != "rule" for part in block.walk()], above, lines)
        return
    for block in blocks:
        if _is_story(block):
            yield _item(list(block.walk()), above, lines)
            continue
        below = list(_items(block.children, (*above, block), lines, framed))
        is_frame = (bool(below) and _is_label(block)) or (framed and _is_chatter(block))
        if block.kind != "rule" and not is_frame:
            yield _item([block], above, lines)
        yield from below


def _is_chatter(block: Block) -> bool:
    if block.kind in ("title", "heading", "lead-in") or block.children:
        return framing.is_chatter(block.text)
    return block.kind == "line" and framing.addresses_the_reader(block.text)


def _is_label(block: Block) -> bool:
    """Whether it only introduces what is under it."""
    if block.kind in ("title", "heading", "columns"):
        return True
    is_bold = block.text.startswith("**") and block.text.endswith("**")
    is_open = is_bold or block.text.rstrip("*_").endswith((":", "："))
    return is_open and is_short(block.text, MAX_LABEL_WORDS) and not links(block.text)


def _is_story(block: Block) -> bool:
    """Whether it and all under it tell one thing, as a headline does with its link and its summary."""
    if block.kind not in ("line", "bullet") or not block.children or framing.is_chatter(block.text):
        return False
    linked = sum(bool(links(child.text)) for child in block.children)
    if block.kind == "line" and not any(child.is_detail for child in block.children):
        return linked == 1 and all(child.kind == "line" for child in block.children)
    return bool(links(block.text)) or any(child.is_detail for child in block.children)


def _is_record(heading: Block) -> bool:
    """Whether a heading is that of one story, whose parts are the blocks under it."""
    if heading.kind != "heading" or any(child.kind == "heading" for child in heading.children):
        return False
    parts = [child for child in heading.children if child.kind != "rule"]
    if not parts or any(part.children for part in parts):
        return False
    return parts[0].is_detail or (bool(links(heading.text)) and len(parts) <= 4)


def _item(blocks: Sequence[Block], above: Sequence[Block], lines: Sequence[str]) -> ReportItem:
    start = blocks[0].lines.start
    if above and above[-1].kind == "heading" and _is_all_of(above[-1], blocks):
        start = above[-1].lines.start
    return ReportItem(
        blocks=tuple(blocks),
        text="\n".join(block.text for block in blocks),
        under=tuple(block.text[:MAX_HEADING_CHARACTERS] for block in above),
        written="".join(lines[start : blocks[-1].lines.stop]).strip(),
    )


def _is_all_of(heading: Block, blocks: Sequence[Block]) -> bool:
    if blocks[0] is not heading.children[0] or (blocks[0].kind == "bullet" and not _is_record(heading)):
        return False
    return [part for part in heading.walk() if part.kind != "rule"][1:] == list(blocks)
