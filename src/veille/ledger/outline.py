"""Read a report, in Markdown or plain text, as a tree of blocks that remember their lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from veille.ledger import framing
from veille.ledger.wording import is_short, links, without_link_targets, without_links

MAX_DEPTH = 20  # what is nested deeper is read as if it were at this depth
MIN_WRAPPED = 50  # a shorter line did not end for lack of room
EMPTY_CELL = "∅"

Kind = Literal["title", "heading", "lead-in", "line", "bullet", "columns", "row", "code", "rule"]

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_BOLD = re.compile(r"[^\w*]{0,4}(\*\*|__)[^*_]*[^*_.!。]\1:?")
_BULLET = re.compile(
    r"(?:[-*+–—]\s+|[•◦▪‣·・●○]\s*|\(?\d{1,3}[.)]\s+|\d{1,3}[、）]|\d\ufe0f?\u20e3\s*)(?=\S)"
)
_OPENS_JSON = re.compile(r"[{\[](?:.*[{\[,])?")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_RULE = re.compile(r"[-*_=─━—][-*_=─━— ]{2,}")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|: ]+")
_QUOTE = re.compile(r"^(?:> )+|^>$")
_LABEL = re.compile(r"[\W_]{0,8}([^\W\d_][^:：\[\]]{0,29}?)[*_ ]{0,4}(?::(?!//|\d)|：)(.*)", re.DOTALL)
_DETAIL_LABELS = re.compile(
    r"why\b.*|so what|what it means|(?:key )?takeaway|impact|implications?|sources?|links?|url|read more"
)
_FULL_STOPS = tuple(".!?。！？")
# Who may hold whom: a heading's rank is its level, and a bullet's grows with its indent.
_BOLD_RANK, _LEAD_IN_RANK, _LINE_RANK, _BULLET_RANK = 7, 8, 9, 10


@dataclass(eq=False)
class Block:
    kind: Kind
    text: str  # on one line, without its bullet or number
    lines: range
    rank: int = _LINE_RANK
    number: int | None = None  # in a numbered list
    is_detail: bool = False  # like "Why it matters: ...", which means nothing without its story
    is_field: bool = False  # like "Price: $10", right under the line that it belongs to
    children: list["Block"] = field(default_factory=list)

    def walk(self) -> Iterator["Block"]:
        yield self
        for child in self.children:
            yield from child.walk()


def parse(report: str) -> list[Block]:
    lines = [_QUOTE.sub("", line).rstrip().expandtabs(4) for line in split(report.removeprefix("\ufeff"))]
    blocks = list(_blocks(lines))
    _find_details(blocks)
    _find_plain_headings(blocks)
    roots: list[Block] = []
    path: list[Block] = []
    footer = _footer(blocks)
    for at, block in enumerate(blocks):
        if block is footer:
            path = [each for each in path if each.rank <= 1]
        while path and (len(path) >= MAX_DEPTH or not _holds(path[-1], block, blocks[at - 1])):
            path.pop()
        block.is_field = bool(path) and path[-1].kind == block.kind == "line"
        (path[-1].children if path else roots).append(block)
        path.append(block)
    return roots


def split(report: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", report)


def _blocks(lines: Sequence[str]) -> Iterator[Block]:
    at, in_table = 0, False
    while at < len(lines):
        if not lines[at]:
            at, in_table = at + 1, False
            continue
        code = _code(lines, at) or _json(lines, at)
        block = code or _table(lines, at, in_table) or _heading(lines, at) or _prose(lines, at)
        yield block
        at, in_table = block.lines.stop, block.kind in ("columns", "row")


def _code(lines: Sequence[str], at: int) -> Block | None:
    if not (fence := _FENCE.match(lines[at].lstrip())):
        return None
    ends = (end for end in range(at + 1, len(lines)) if lines[end].lstrip().startswith(fence[0]))
    end = next(ends, len(lines) - 1)
    return Block("code", "\n".join(lines[at : end + 1]).strip(), range(at, end + 1))


def _json(lines: Sequence[str], at: int) -> Block | None:
    """JSON over several lines is one block, since it cannot spare any of them."""
    if not _OPENS_JSON.fullmatch(lines[at]):
        return None
    count = 2
    while True:  # it is given ever more lines, so that a failure costs no more than what was read
        text = "\n".join(lines[at : at + count])
        try:
            _, length = json.JSONDecoder(strict=False).raw_decode(text)
        except json.JSONDecodeError as error:
            ran_out = error.pos >= len(text.rstrip()) - 1 or error.msg.startswith("Unterminated")
            if not ran_out or at + count >= len(lines):
                return None
            count *= 4
        except (ValueError, RecursionError):
            return None
        else:
            end = at + text.count("\n", 0, length) + 1
            return Block("code", "\n".join(lines[at:end]), range(at, end))


def _table(lines: Sequence[str], at: int, in_table: bool) -> Block | None:
    line = lines[at].strip()
    if "|" not in line:
        return None
    if at + 1 < len(lines) and _TABLE_RULE.fullmatch(lines[at + 1]):
        return Block("columns", line, range(at, at + 2))
    if not (in_table or line.startswith("|")):
        return None
    cells = [cell.strip() for cell in line.removeprefix("|").removesuffix("|").split("|")]
    # An empty cell keeps its place, or a tick could change columns unseen.
    text = " | ".join(cell if cell.strip("-–—") else EMPTY_CELL for cell in cells)
    return Block("row", text, range(at, at + 1))


def _heading(lines: Sequence[str], at: int) -> Block | None:
    line = lines[at]
    if _RULE.fullmatch(line.strip()):
        return Block("rule", "", range(at, at + 1))
    if heading := _HEADING.match(line):
        text, number = _unmarked(heading[2])
        return Block("heading", text, range(at, at + 1), len(heading[1]), number)
    if _BULLET.match(line.lstrip()):
        return None
    if at + 1 < len(lines) and re.fullmatch(r"={3,}|-{3,}", lines[at + 1]) and not line.endswith(_FULL_STOPS):
        return Block("heading", line, range(at, at + 2), 1 if lines[at + 1][0] == "=" else 2)
    if _BOLD.fullmatch(line):
        text, number = _unmarked(line[2:]) if line.startswith("**") else (line[2:], None)
        return Block("heading", line[:2] + text, range(at, at + 1), _BOLD_RANK, number)
    return None


def _prose(lines: Sequence[str], at: int) -> Block:
    first = lines[at].lstrip()
    indent, is_bullet = len(lines[at]) - len(first), bool(_BULLET.match(first))
    end = at + 1
    while end < len(lines) and _continues(lines[end - 1], lines[end], indent if is_bullet else None):
        end += 1
    opening, number = _unmarked(first)
    text = " ".join([opening, *map(str.strip, lines[at + 1 : end])])
    if is_bullet or indent > 1:
        rank = _BULLET_RANK + indent // 2
        return Block("bullet" if is_bullet else "line", text, range(at, end), rank, number)
    if text.rstrip("*_").endswith((":", "：")):
        return Block("lead-in", text, range(at, end), _LEAD_IN_RANK)
    return Block("line", text, range(at, end))


def _unmarked(text: str) -> tuple[str, int | None]:
    """The text after its bullet or number, and the number. That of "3. Mai" is part of the text."""
    bullet = _BULLET.match(text)
    if not bullet or framing.DAY_OF_MONTH.match(text):
        return text, None
    number = re.search(r"\d+", bullet[0])
    return text[bullet.end() :], int(number[0]) if number else None


def _continues(before: str, line: str, bullet_indent: int | None) -> bool:
    text = line.lstrip()
    is_indented = bullet_indent is not None and len(line) - len(text) > bullet_indent
    if is_indented and text.startswith("· "):
        return True  # a wrapped row of links
    if not text or text[0] in "#|" or any(each.match(text) for each in (_BULLET, _FENCE, _RULE)):
        return False
    if is_indented:
        return True
    if re.fullmatch(r"<?https?://\S+", text):
        return "://" not in before and not before.endswith(":")
    if len(before) < MIN_WRAPPED or before.endswith((*_FULL_STOPS, ":")):
        return False
    return text[0].islower() or before.endswith((",", ";"))


def _label(block: Block) -> tuple[str, str]:
    """The two halves of "Price: $10". The first is empty if there is no label."""
    found = _LABEL.match(block.text) if block.kind in ("line", "bullet") else None
    return (found[1].casefold(), found[2]) if found else ("", block.text)


def _find_details(blocks: Sequence[Block]) -> None:
    """A detail is a bare link, or has a label that a report gives to a part of each of its stories."""
    labels = [_label(block)[0] for block in blocks]
    counts = Counter(labels)
    # A label that opens two lines in a row, such as "Error", marks items and not their parts.
    of_items = {label for label, following in pairwise(labels) if label == following}
    for at, (block, label) in enumerate(zip(blocks, labels, strict=True)):
        if label:
            recurs = counts[label] > 1 and label not in of_items and at > 0
            block.is_detail = bool(_DETAIL_LABELS.fullmatch(label)) or (recurs and _may_be_part(block))
        elif block.kind == "line" and at and not links(blocks[at - 1].text) and links(block.text):
            block.is_detail = is_short(without_links(without_link_targets(block.text)), 2)


def _may_be_part(block: Block) -> bool:
    return block.kind == "line" or block.rank > _BULLET_RANK


def _find_plain_headings(blocks: Sequence[Block]) -> None:
    """Plain text has headings too: a dated first line, and the first line of each of several records."""
    if len(blocks) > 1 and blocks[0].kind in ("line", "heading") and framing.is_dated_title(blocks[0].text):
        is_sentence = blocks[0].kind == "line" and not is_short(blocks[0].text, 8)
        if not is_sentence:
            blocks[0].kind, blocks[0].rank = "title", 0
    openers = [
        (block, after)
        for at, (block, after) in enumerate(pairwise(blocks))
        if block.kind == after.kind == "line"
        and block.rank == _LINE_RANK
        and _touch(block, after)
        and not (at and _touch(blocks[at - 1], block) and blocks[at - 1].kind == "line")
        and not block.text.endswith(_FULL_STOPS)
    ]
    for block, after in openers:
        if len(openers) > 1 or after.text.endswith(_FULL_STOPS):
            block.rank, block.is_detail = _LEAD_IN_RANK, False


def _footer(blocks: Sequence[Block]) -> Block | None:
    """The rule above a report's last few lines, which belong to no section."""
    for at in range(len(blocks) - 1, max(len(blocks) - 5, 0), -1):
        if blocks[at].kind != "line":
            return blocks[at] if blocks[at].kind == "rule" and blocks[at - 1].kind != "heading" else None
    return None


def _touch(before: Block, after: Block) -> bool:
    return before.lines.stop == after.lines.start


def _holds(parent: Block, block: Block, previous: Block) -> bool:
    if parent.kind == "columns":
        return block.kind == "row"
    if parent.kind in ("row", "code", "rule"):
        return False
    if parent.kind in ("title", "heading") or block.kind == "heading":
        return parent.rank < block.rank
    if block.kind in ("code", "columns", "row"):
        return parent.kind == "lead-in" or (block.kind == "code" and not parent.is_detail)
    if block.is_detail and parent.rank >= block.rank:
        is_top = parent.rank <= _BULLET_RANK and not parent.is_detail
        return is_top and (block.kind == "line" or (parent.kind == "bullet" and block.rank == _BULLET_RANK))
    if parent.rank == _LEAD_IN_RANK and block.rank == _LINE_RANK:
        follows = _touch(previous, block) and previous.kind == "line"
        return block.kind == "line" and (follows or previous is parent or block.is_detail)
    if parent.kind == "line" and block.kind == "bullet" and block.rank == _BULLET_RANK:
        # A sentence before a list is one more item; a few words without a stop are its label.
        is_label = not parent.text.endswith(_FULL_STOPS) and is_short(parent.text, 12)
        return parent.rank < block.rank and not parent.is_detail and (block.is_detail or is_label)
    if parent.rank == block.rank and parent.kind == block.kind == "line":
        return _is_field_of(parent, block, previous)
    return parent.rank < block.rank


def _is_field_of(parent: Block, block: Block, previous: Block) -> bool:
    """Whether a line such as "Price: $10" belongs to the line that opens its block."""
    label, value = _label(block)
    is_field = bool(label) and is_short(value, 3) and _touch(previous, block)
    return is_field and label != _label(parent)[0] and not parent.is_field
