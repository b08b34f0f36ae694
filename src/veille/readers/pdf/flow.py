"""Put a PDF's lines together again into the rows and paragraphs that they were cut from."""

import math
import re
from collections.abc import Iterator, Sequence
from statistics import median

from veille.readers.pdf.drawing import Line

MAX_CELL_WORDS = 4  # columns whose lines are longer hold prose, and are read one after the other
BASELINE_POINTS = 2
FULL_SHARE = 0.75  # of the longest line nearby; letters differ in width
NEARBY_LINES = 3
PARAGRAPH_GAP = 1.3  # times the distance between the lines above

_HAS_SENTENCE_END = re.compile(r"[.!?:;][\"'”’)]?(?: |$)|[。！？]")
_BULLET = re.compile(r"[•◦▪●■*] ?|[-–] |\(?(?:\d{1,2}|[a-z])\) ")
_ENDS_IN_FIGURE = re.compile(r"\d ?[%€$£]?$")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]")


def rows_joined(lines: Sequence[Line]) -> list[Line]:
    """A page's lines, where a table that was drawn column by column is read row by row."""
    rows: list[list[Line]] = []
    by_height: dict[int, list[Line]] = {}
    for column in _columns(lines):
        beside = [_row_at(by_height, line) for line in column]
        pairs = [(row[-1], line) for row, line in zip(beside, column, strict=True) if row]
        is_table = any(
            median(len(line.text.split()) for line in side) <= MAX_CELL_WORDS
            for side in zip(*pairs, strict=True)
        )
        for row, line in zip(beside, column, strict=True):
            if row and is_table:
                row.append(line)
            else:
                rows.append([line])
                by_height[_step(line)] = rows[-1]
    return [row[0] if len(row) == 1 else _row(row) for row in rows]


def _columns(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """The stretches of lines that go down the page."""
    start = 0
    for at in range(1, len(lines) + 1):
        if at == len(lines) or lines[at].height >= lines[at - 1].height:
            yield lines[start:at]
            start = at


def _step(line: Line) -> int:
    return round(line.height) if math.isfinite(line.height) else 0


def _row_at(by_height: dict[int, list[Line]], line: Line) -> list[Line] | None:
    """The row on this line's baseline. Text that is drawn over other text, as a stamp is, has none."""
    for offset in sorted(range(-BASELINE_POINTS, BASELINE_POINTS + 1), key=abs):
        if (row := by_height.get(_step(line) + offset)) and row[-1].across != line.across:
            return row
    return None


def _row(cells: list[Line]) -> Line:
    text = " ".join(cell.text for cell in sorted(cells, key=lambda cell: cell.across))
    return cells[0]._replace(text=text, is_row=True)


def paragraphs(lines: Sequence[Line]) -> list[str]:
    """The lines' text, joined wherever a line ended only for lack of room."""
    wraps = [False] * len(lines)
    in_sentence = False  # whether the line below is part of a sentence; the rows of a table are not
    for at in reversed(range(len(lines))):
        wraps[at] = at + 1 < len(lines) and _wraps(lines, at, in_sentence=in_sentence)
        in_sentence = (wraps[at] and in_sentence) or bool(_HAS_SENTENCE_END.search(lines[at].text))
    parts = (
        _before(line.text, lines[at + 1].text) if wraps[at] else f"{line.text}\n"
        for at, line in enumerate(lines)
    )
    return "".join(parts).splitlines()


def _wraps(lines: Sequence[Line], at: int, *, in_sentence: bool) -> bool:
    line, below = lines[at], lines[at + 1]
    are_rows = _ENDS_IN_FIGURE.search(line.text[-4:]) and _ENDS_IN_FIGURE.search(below.text[-4:])
    if line.is_row or below.is_row or _BULLET.match(below.text):
        return False
    if below.text[0].islower() and (in_sentence or not are_rows):
        return True
    if are_rows or not in_sentence or not math.isclose(line.size, below.size, rel_tol=0.12):
        return False
    above = lines[at - 1].height - line.height if at else 0
    if 0 < above * PARAGRAPH_GAP < line.height - below.height:
        return False
    longest = max(len(each.text) for each in lines[max(at - NEARBY_LINES, 0) : at + NEARBY_LINES + 1])
    next_word = "" if _UNSPACED.match(below.text) else below.text.partition(" ")[0]
    return len(line.text) + 1 + len(next_word) >= FULL_SHARE * longest


def _before(text: str, following: str) -> str:
    """A wrapped line, with what stands between it and the next."""
    if text.endswith("-") and text[-2:-1].isalpha() and following[0].islower():
        return text[:-1]
    is_cut_word = text[-1] in "-/–—" and text[-2:-1].strip()
    return text if is_cut_word or _UNSPACED.match(text[-1]) else f"{text} "
