"""Write a report without some of its items, so that what is left reads well and means what it meant."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from veille.ledger import framing, outline
from veille.ledger.items import ReportItem, sentences_above
from veille.ledger.outline import EMPTY_CELL, Block
from veille.ledger.wording import is_short, links

MAX_INTRODUCTION_WORDS = 12

_SEPARATOR = re.compile(r"[,;](?! )")
_MARK = re.compile(r"\[[^\[\]]{1,40}\](?!\()")

# If any of the first blocks is sent, the second must be too.
_Need = tuple[Sequence[Block], Sequence[Block]]


def gone(tree: Sequence[Block], items: Sequence[ReportItem], repeats: Collection[ReportItem]) -> set[Block]:
    """The blocks to leave out. A repeat stays if news needs it, and a heading goes with its last item."""
    is_repeat = {block: item in repeats for item in items for block in item.blocks}
    for needs in (_counted, _numbered_alike, _introductions, _footnotes, _rows_continued, _csv_header):
        for dependents, support in needs(tree, items):
            if any(is_repeat.get(block) is False for block in dependents):
                is_repeat |= {block: False for block in support if block in is_repeat}
    dropped: set[Block] = set()
    _prune(tree, is_repeat, dropped)
    return dropped | _idle_rules(tree, dropped)


def without(report: str, dropped: Collection[Block]) -> str:
    """Every line that stays is as it was written, with its own number."""
    lines = outline.split(report)
    left_out = {number for block in dropped for number in block.lines}
    kept: list[str] = []
    after_gap = False
    for number, line in enumerate(lines):
        if number in left_out:
            after_gap = True
        elif line.strip("> \t\r\n") or not (after_gap and (not kept or not kept[-1].strip("> \t\r\n"))):
            kept.append(line)
            after_gap = False
    return "".join(kept).rstrip()


def _counted(tree: Sequence[Block], items: Sequence[ReportItem]) -> Iterator[_Need]:
    """A lead-in such as "3 hosts are down:" needs all three, unless their own numbers show the gaps."""
    unnumbered = {item.blocks[0] for item in items if not _shows_its_number(item.blocks[0])}
    for block in _walk(tree):
        if block.kind in ("title", "heading", "lead-in") and (counts := framing.counts(block.text)):
            below = _walk(block.children)
            if len(unnumbered.intersection(below)) in counts - {0}:
                yield below, below


def _numbered_alike(_: Sequence[Block], items: Sequence[ReportItem]) -> Iterator[_Need]:
    """In a list that is numbered "1.", "1.", "1.", an entry has its number only from those above it."""
    for above, item in reversed(list(pairwise(items))):
        if item.blocks[0].number == 1 and item.place and item.place.number > 1:
            yield item.blocks, above.blocks


def _introductions(tree: Sequence[Block], _: Sequence[ReportItem]) -> Iterator[_Need]:
    """A list needs a short sentence above it, and a paragraph that parts it from another list."""
    after_a_list = {block for before, block in pairwise(_walk(tree)) if before.kind == "bullet"}
    for entry, paragraph in sentences_above(tree):
        is_label = is_short(paragraph.text, MAX_INTRODUCTION_WORDS) and not links(paragraph.text)
        if is_label or (paragraph in after_a_list and entry.kind == "bullet"):
            yield list(entry.walk()), [paragraph]


def _footnotes(_: Sequence[Block], items: Sequence[ReportItem]) -> Iterator[_Need]:
    """An item that cites "[1]" needs the line that says what that is."""
    notes = {found[0]: item for item in items if (found := _MARK.match(item.text))}
    for item in items:
        for mark in notes.keys() & _MARK.findall(item.text, 1):
            yield item.blocks, notes[mark].blocks


def _rows_continued(tree: Sequence[Block], _: Sequence[ReportItem]) -> Iterator[_Need]:
    """A row whose first cell is empty needs the row above that has filled it."""
    named: list[Block] = []
    for block in _walk(tree):
        if block.kind == "row" and block.text.startswith(EMPTY_CELL):
            yield [block], named
        else:
            named = [block] if block.kind == "row" else []


def _csv_header(tree: Sequence[Block], _: Sequence[ReportItem]) -> Iterator[_Need]:
    """A report that opens with two lines of as many comma-separated values needs the first."""
    blocks = _walk(tree)
    separators = [len(_SEPARATOR.findall(block.text)) for block in blocks[:2] if block.kind == "line"]
    if (
        len(separators) == 2
        and separators[0] == separators[1] > 0
        and not re.search(r"\d,\d", blocks[0].text)
    ):
        yield blocks, blocks[:1]


def _shows_its_number(block: Block) -> bool:
    return block.number is not None or (block.kind == "row" and block.text[0].isdigit())


def _walk(tree: Sequence[Block]) -> list[Block]:
    return [block for root in tree for block in root.walk()]


def _prune(blocks: Sequence[Block], is_repeat: dict[Block, bool], dropped: set[Block]) -> bool:
    """Add to `dropped` what goes, and say whether any news stays."""
    any_news = False
    for block in blocks:
        is_news = is_repeat.get(block) is False
        below: set[Block] = set()
        news_below = _prune(block.children, is_repeat, below)
        if news_below and not (is_news and block.kind != "lead-in"):
            dropped |= below
        elif not (is_news or news_below) and (below or block in is_repeat):
            # The rule that closes a section still parts its neighbours.
            closing = block.children[-1:] if block.children and block.children[-1].kind == "rule" else []
            dropped.update(set(block.walk()).difference(closing))
        any_news |= is_news or news_below
    return any_news


def _idle_rules(tree: Sequence[Block], dropped: Collection[Block]) -> set[Block]:
    """The horizontal rules that no longer part anything."""
    idle: set[Block] = set()
    last: Block | None = None
    after_gap = False
    for block in _walk(tree):
        if block in dropped:
            after_gap = True
        elif block.kind == "rule" and after_gap and (last is None or last.kind in ("rule", "heading")):
            idle.add(block)
        else:
            last, after_gap = block, False
    return idle | {last} if last and last.kind == "rule" else idle
