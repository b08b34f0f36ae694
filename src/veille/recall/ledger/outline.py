"""Split a report into a tree of items, and write it back without some of them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal

from veille.recall.ledger import framing
from veille.recall.ledger.claims import Claim, claim

MAX_DEPTH = 20  # what is nested deeper is read as if it were at this depth
MIN_WRAPPED = 50  # a shorter line did not end for lack of room

Kind = Literal["heading", "lead-in", "line", "bullet", "columns", "row", "code", "rule"]

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_BOLD = re.compile(r"[^\w*]{0,4}(\*\*|__)[^*_]*[^*_.!。]\1:?")
_BULLET = re.compile(
    r"(?:[-*+–—]\s+|[•◦▪‣·・●○]\s*|\(?\d{1,6}[.)]\s+|\d{1,3}[、）]|\d\ufe0f?\u20e3\s*)(?=\S)"
)
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_RULE = re.compile(r"[-*_=─━—][-*_=─━— ]{2,}")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|: ]+")
_QUOTE = re.compile(r"^(?:> )+|^>$")
_FULL_STOPS = tuple(".!?。！？")
# Who may hold whom: a heading's rank is its level, and a bullet's grows with its indent.
_BOLD_RANK, _LEAD_IN_RANK, _LINE_RANK, _BULLET_RANK = 7, 8, 9, 10


@dataclass(eq=False)
class Node:
    kind: Kind
    text: str
    lines: range
    rank: int = _LINE_RANK
    children: list["Node"] = field(default_factory=list)

    @cached_property
    def claim(self) -> Claim:
        return claim(self.text, literal=self.kind == "code")


def parse(report: str) -> list[Node]:
    lines = [_QUOTE.sub("", line).rstrip().expandtabs(4) for line in split(report.removeprefix("\ufeff"))]
    nodes = list(_blocks(lines))
    _find_titles(nodes)
    roots: list[Node] = []
    path: list[Node] = []
    for at, node in enumerate(nodes):
        while path and (len(path) >= MAX_DEPTH or not _holds(path[-1], node, nodes[at - 1])):
            path.pop()
        (path[-1].children if path else roots).append(node)
        path.append(node)
    return roots


def split(report: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", report)


def without(report: str, dropped: Collection[Node], shortened: Mapping[Node, str]) -> str:
    """The report less some nodes and some sentences. Every other line stays as it was written."""
    gone = {number for node in dropped for number in node.lines}
    lines = split(report)
    for node, text in shortened.items():
        first, last = lines[node.lines[0]], lines[node.lines[-1]]
        margin = first[: len(first) - len(first.lstrip("> "))]
        lines[node.lines[0]] = margin + text + last[len(last.rstrip("\r\n")) :]
        gone.update(node.lines[1:])
    kept: list[str] = []
    after_gap = False
    for number, line in enumerate(lines):
        if number in gone:
            after_gap = True
        elif line.strip() or not (after_gap and (not kept or not kept[-1].strip())):
            kept.append(line)
            after_gap = False
    return "".join(kept).rstrip()


def _blocks(lines: Sequence[str]) -> Iterator[Node]:
    at, in_table = 0, False
    while at < len(lines):
        if not lines[at]:
            at, in_table = at + 1, False
            continue
        node = _code(lines, at) or _table(lines, at, in_table) or _heading(lines, at) or _prose(lines, at)
        yield node
        at, in_table = node.lines.stop, node.kind in ("columns", "row")


def _code(lines: Sequence[str], at: int) -> Node | None:
    if not (fence := _FENCE.match(lines[at].lstrip())):
        return None
    ends = (end for end in range(at + 1, len(lines)) if lines[end].lstrip().startswith(fence[0]))
    end = next(ends, len(lines))
    return Node("code", "\n".join(lines[at + 1 : end]), range(at, end + 1))


def _table(lines: Sequence[str], at: int, in_table: bool) -> Node | None:
    line = lines[at].strip()
    if "|" not in line:
        return None
    if at + 1 < len(lines) and _TABLE_RULE.fullmatch(lines[at + 1]):
        return Node("columns", line, range(at, at + 2))
    if not (in_table or line.startswith("|")):
        return None
    cells = [cell.strip() for cell in line.removeprefix("|").removesuffix("|").split("|")]
    # An empty cell keeps its place, or a tick could change columns unseen.
    return Node("row", " | ".join(cell if cell.strip("-–—") else "∅" for cell in cells), range(at, at + 1))


def _heading(lines: Sequence[str], at: int) -> Node | None:
    line = lines[at]
    if _RULE.fullmatch(line.strip()):
        return Node("rule", "", range(at, at + 1))
    if heading := _HEADING.match(line):
        return Node(
            "heading",
            _BULLET.sub("", heading[2], 1) if _BULLET.match(heading[2]) else heading[2],
            range(at, at + 1),
            len(heading[1]),
        )
    if _BULLET.match(line.lstrip()):
        return None
    if at + 1 < len(lines) and re.fullmatch(r"={3,}|-{3,}", lines[at + 1]) and not line.endswith(_FULL_STOPS):
        return Node("heading", line, range(at, at + 2), 1 if lines[at + 1][0] == "=" else 2)
    return Node("heading", line, range(at, at + 1), _BOLD_RANK) if _BOLD.fullmatch(line) else None


def _prose(lines: Sequence[str], at: int) -> Node:
    first = lines[at].lstrip()
    indent, bullet = len(lines[at]) - len(first), _BULLET.match(first)
    end = at + 1
    while end < len(lines) and _continues(lines[end - 1], lines[end], indent if bullet else None):
        end += 1
    text = " ".join([first[bullet.end() if bullet else 0 :], *map(str.strip, lines[at + 1 : end])])
    if bullet or indent > 1:
        return Node("bullet" if bullet else "line", text, range(at, end), _BULLET_RANK + indent // 2)
    if text.rstrip("*_").endswith((":", "：")):
        return Node("lead-in", text, range(at, end), _LEAD_IN_RANK)
    return Node("line", text, range(at, end))


def _continues(before: str, line: str, bullet_indent: int | None) -> bool:
    text = line.lstrip()
    if not text or text[0] in "#|" or any(each.match(text) for each in (_BULLET, _FENCE, _RULE)):
        return False
    if bullet_indent is not None and len(line) - len(text) > bullet_indent:
        return True
    if before.endswith(",") and len(before) < MIN_WRAPPED and bullet_indent is None:
        return framing.is_chatter(claim(before)) and len(text.split()) <= 2  # a signature
    if re.fullmatch(r"<?https?://\S+", text):
        return "://" not in before and not before.endswith(":")
    return len(before) >= MIN_WRAPPED and text[0].islower() and before[-1] not in (*_FULL_STOPS, ":")


def _find_titles(nodes: Sequence[Node]) -> None:
    """Plain text has headings too: a dated first line, and the first line of each of several records."""
    if len(nodes) > 1 and nodes[0].kind == "line" and framing.is_title(nodes[0].claim):
        nodes[0].kind, nodes[0].rank = "heading", 0
    openers = [
        (node, after)
        for at, (node, after) in enumerate(pairwise(nodes))
        if node.kind == after.kind == "line"
        and node.rank == _LINE_RANK
        and _touch(node, after)
        and not (at and _touch(nodes[at - 1], node))
        and not node.text.endswith(_FULL_STOPS)
        and not framing.is_chatter(node.claim)
    ]
    for node, after in openers:
        if len(openers) > 1 or after.text.endswith(_FULL_STOPS):
            node.rank = _LEAD_IN_RANK


def _touch(before: Node, after: Node) -> bool:
    return before.lines.stop == after.lines.start


def _holds(parent: Node, node: Node, previous: Node) -> bool:
    if parent.kind == "columns":
        return node.kind == "row"
    if parent.kind in ("row", "code", "rule"):
        return False
    if parent.kind == "heading" or node.kind == "heading":
        return parent.rank < node.rank
    if node.kind in ("code", "columns", "row"):
        return parent.kind != "bullet" or node.kind == "code"
    if parent.rank == _LEAD_IN_RANK and node.rank == _LINE_RANK:
        follows = _touch(previous, node) and previous.kind == "line"
        return node.kind == "line" and (follows or previous is parent)
    if parent.kind == "line" and node.kind == "bullet":
        # A sentence before a list may be one more item; a few words without a stop are its label.
        return parent.rank < node.rank and (not parent.text.endswith(_FULL_STOPS) or _touch(parent, node))
    if parent.rank == node.rank and parent.kind == node.kind != "lead-in":
        return framing.is_field(node.claim) and not framing.is_field(parent.claim)
    return parent.rank < node.rank
