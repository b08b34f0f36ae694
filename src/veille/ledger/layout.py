"""Write a report without some of its items, so that what is left still reads well."""

import re
from collections.abc import Collection, Sequence

from veille.ledger import framing, outline
from veille.ledger.items import ReportItem
from veille.ledger.outline import Block

_NUMBER = re.compile(r"([>#*_( \t]*)(\d{1,3})(?=[.)][\s*]|[、）]|\ufe0f?\u20e3)")
_ROW_NUMBER = re.compile(r"([| ]*)(\d{1,3})(?= *\|)")
_COUNTS_ROWS = re.compile(r"[| ]*(?:#|no\.?|№) *\|", re.IGNORECASE)


def gone(tree: Sequence[Block], items: Sequence[ReportItem], repeats: Collection[ReportItem]) -> set[Block]:
    """The blocks to leave out. A repeat stays if news needs it, and a heading goes with its last item."""
    is_repeat = {block: item in repeats for item in items for block in item.blocks}
    dropped: set[Block] = set()
    _prune(tree, is_repeat, dropped)
    return dropped | _idle_rules(tree, dropped)


def without(report: str, tree: Sequence[Block], dropped: Collection[Block]) -> str:
    """Lists are numbered again. Every other line stays as it was written."""
    lines = outline.split(report)
    _renumber([block for root in tree for block in root.walk()], dropped, lines)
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
    blocks = [block for root in tree for block in root.walk()]
    idle: set[Block] = set()
    last: Block | None = None
    after_gap = False
    for block in blocks:
        if block in dropped:
            after_gap = True
        elif block.kind == "rule" and after_gap and (last is None or last.kind in ("rule", "heading")):
            idle.add(block)
        else:
            last, after_gap = block, False
    return idle | {last} if last and last.kind == "rule" else idle


def _renumber(blocks: Sequence[Block], dropped: Collection[Block], lines: list[str]) -> None:
    """Only a list that counts up from 1: other numbers may be days, or places in a ranking."""
    lists: dict[tuple[str, int], tuple[int, int]] = {}  # for each level, the last number read and written
    counted_rows = {row for block in blocks if _COUNTS_ROWS.match(block.text) for row in block.children}
    for block in blocks:
        line = lines[block.lines.start]
        found = (_ROW_NUMBER if block in counted_rows else _NUMBER).match(line)
        if not found or block.kind == "code" or framing.DAY_OF_MONTH.match(line, found.start(2)):
            continue
        level, number = (block.kind, block.rank), int(found[2])
        read, written = (0, 0) if number == 1 else lists.get(level, (-1, 0))
        if number == read + 1 and number:
            written += block not in dropped
            lists[level] = number, written
            lines[block.lines.start] = f"{found[1]}{written}{line[found.end() :]}"
