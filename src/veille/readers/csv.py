"""Read CSV and its kin: each row is a record, labelled by the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.readers.items import MAX_ITEMS, Item, Reading, cut_long_items
from veille.readers.json import narrow, selected_fields
from veille.readers.records import MAX_VALUES, label, over_limit, read_records
from veille.readers.stamps import normalize_field_name
from veille.util.amounts import COMMA
from veille.util.language import phrase
from veille.util.text import shorten

SNIFF_ROWS = 50
TABLE_SNIFF_CHARS = 65_536
MAX_TITLE_ROWS = 5  # above a table that nothing declares
MAX_NAME_WORDS = 4

_DELIMITERS = "\t;,|"
_END = "end"
_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[$€£]? ?\d[\d.,:/ -]*[%$€£]?")
_WITH_COMMA = re.compile(r"[-+]?\d+,\d+ ?\D{0,3}")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_PROSE = re.compile(r"^(?:[-*+•#]+|\d+[.)]) |[.!?:]$")

Row = list[str]


class Table(NamedTuple):
    titles: list[Row]  # the rows above it
    header: Row  # empty if it has none
    records: list[dict[str, str]]
    delimiter: str

    def decimal_mark(self) -> str | None:
        """The one that its numbers show. Else a comma, if semicolons part a column that always has one."""
        from veille.readers.queries import mark_shown_by

        cells = [cell for record in self.records for cell in record.items()]
        if (mark := mark_shown_by(text for _, text in cells)) or self.delimiter != ";":
            return mark
        others = {name for name, text in cells if not _WITH_COMMA.fullmatch(text)}
        return COMMA if any(name not in others for name, _ in cells) else None


def read_table(text: str, declared: bool, spec: Source) -> Reading | None:
    """Read the text as a table, or give None if it is none."""
    if spec.exact and not (spec.select or spec.exclude):
        return None
    if (table := parse_table(text, declared, selected_fields(spec))) is None:
        return None
    parts, excluded = narrow(
        table.records, spec, table.decimal_mark() if spec.select or spec.exclude else None
    )
    reading = read_records("csv", parts, spec)
    titles = [] if spec.select else [Item(" ".join(" ".join(row).split())) for row in table.titles]
    if table.header and not (spec.select or spec.exclude):
        titles.append(Item("Columns: " + " ".join(", ".join(sorted(filter(None, table.header))).split())))
    return Reading("csv", cut_long_items([*titles, *reading.items]), [*excluded, *reading.ignored], False)


def parse_table(text: str, declared: bool, wanted: set[str]) -> Table | None:
    """`wanted` names the columns that it must have. An undeclared table must be regular."""
    hint = _HINT.match(text)
    text = text[hint.end() :] if hint else text
    delimiter = _delimiter(
        text[:TABLE_SNIFF_CHARS], hint[1] if hint else _DELIMITERS, declared or bool(hint), wanted
    )
    if delimiter is None:
        return None
    if text.count(delimiter) > MAX_VALUES:
        raise over_limit(phrase("{limit:,} values", limit=MAX_VALUES))
    rows = _rows(text, delimiter, MAX_ITEMS + 1)
    if not rows:
        return None
    if len(rows) > MAX_ITEMS:
        raise over_limit(phrase("{limit:,} rows", limit=MAX_ITEMS))
    top = _top(rows[:SNIFF_ROWS], wanted)
    # A first row with a number in it may be data, and must not vanish into labels.
    has_header = _is_header(rows[top]) or bool(_count_named(rows[top], wanted))
    header = rows[top] if has_header else []
    names = _names(header, max(map(len, rows)), wanted)
    return Table(rows[:top], header, [_record(names, row) for row in rows[top + has_header :]], delimiter)


def ends_inside_row(text: str) -> bool:
    """Whether a table stops inside a quoted cell, or in a row that lacks cells and a line end."""
    sample = text[:TABLE_SNIFF_CHARS]
    if (delimiter := _delimiter(sample, _DELIMITERS, declared=True, wanted=set())) is None:
        return False
    # A line that is added is a row of its own, unless a quotation is still open.
    rows = _rows(f"{text}\n{_END}", delimiter, MAX_ITEMS + 2)
    if rows[-1:] != [[_END]]:
        return bool(rows)
    return not text.endswith("\n") and len(rows) > 1 and len(rows[-2]) < _usual_width(rows)[0]


def _delimiter(sample: str, delimiters: str, declared: bool, wanted: set[str]) -> str | None:
    """The one that gives the columns that are wanted, else the most rows of one width."""
    scores = {}
    for delimiter in delimiters:
        rows = _rows(sample, delimiter, SNIFF_ROWS)
        if len(sample) == TABLE_SNIFF_CHARS and 1 < len(rows) < SNIFF_ROWS:
            rows.pop()  # the sample may end inside it
        named = max((_count_named(row, wanted) for row in rows), default=0)
        width, count = _usual_width(rows)
        is_spaced = delimiter != "\t" and f"{delimiter} " in sample.lstrip().partition("\n")[0]
        if named or (width > 1 and (declared or _is_regular(rows, width, is_spaced))):
            scores[delimiter] = named, count, width
    return max(scores, key=scores.__getitem__, default=None)


def _usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The width that most rows have, and how many have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.items(), key=lambda each: (each[1], each[0]), default=(1, 0))


def _is_regular(rows: list[Row], width: int, is_spaced: bool) -> bool:
    """Whether these rows are surely a table, and not sentences that happen to have commas."""
    top = _top(rows, set())
    header, *body = rows[top:]
    filled = _filled(header)
    if not body or top > MAX_TITLE_ROWS or len(filled) < 2 or not all(filled):
        return False
    if any(not len(_filled(row)) <= width <= len(row) + 1 or len(row) < len(filled) for row in body):
        return False
    if not (is_spaced or top) and len(body) > 1:
        return True
    has_figures = _has_number_column(body)
    cells = filled if has_figures else [cell for row in rows[top:] for cell in row]
    are_short = all(len(cell.split()) <= MAX_NAME_WORDS and not _PROSE.search(cell) for cell in cells)
    return are_short and _is_header(header) and (has_figures or not is_spaced or len(body) > 1)


def _top(rows: Sequence[Row], wanted: set[str]) -> int:
    """Where the table starts, below any titles."""
    named = [_count_named(row, wanted) for row in rows]
    if any(named):
        return named.index(max(named))
    width = _usual_width([_filled(row) for row in rows])[0]
    wide = [at for at, row in enumerate(rows) if sum(map(bool, row)) * 2 > width]
    titles = 0
    while titles < min(MAX_TITLE_ROWS, len(wide) - 2) and _is_title(rows[wide[titles]], width):
        titles += 1
        header, *body = (rows[at] for at in wide[titles:])
        is_plain = _is_header(header) and not _is_title(header, width)
        if is_plain and (_has_number_column(body) or len(_filled(header)) > len(_filled(rows[wide[0]]))):
            return wide[titles]
    return wide[0] if wide else 0


def _is_title(row: Row, width: int) -> bool:
    """Whether it may stand above the header, as `Price list,May 2026` and `Currency:,EUR` do."""
    return len(_filled(row)) < width or any(cell.endswith(":") or _YEAR.search(cell) for cell in row)


def _is_header(row: Row) -> bool:
    """Columns may be named for years, but for no other numbers."""
    numbers = [at for at, cell in enumerate(row) if _NUMBER.fullmatch(cell)]
    return all(at and _YEAR.fullmatch(row[at]) for at in numbers)


def _has_number_column(rows: Sequence[Row]) -> bool:
    columns = (list(filter(None, column)) for column in zip_longest(*rows))
    return any(column and all(map(_NUMBER.fullmatch, column)) for column in columns)


def _filled(row: Row) -> Row:
    """Without the empty cells that trailing delimiters leave."""
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]


def _count_named(row: Row, wanted: set[str]) -> int:
    return len(set(map(_spelling, row)) & set(map(_spelling, wanted))) if wanted else 0


def _spelling(name: str) -> str:
    return normalize_field_name(name) or name


def _rows(text: str, delimiter: str, limit: int) -> list[Row]:
    """The rows that are not blank; none if the text cannot be parsed."""
    try:
        rows = (
            [cell.strip() for cell in row]
            for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        )
        return list(islice(filter(any, rows), limit))
    except (csv.Error, ValueError):
        return []


def _names(header: Row, width: int, wanted: set[str]) -> list[str]:
    """A name for each column. One that a selector spells a little differently takes that spelling."""
    counts = Counter(header)
    names = [
        label(" ".join(name.split())) if name and counts[name] == 1 else label(f"{name or 'column'} {number}")
        for number, name in enumerate(header + [""] * (width - len(header)), 1)
    ]
    for field in sorted(wanted - set(names)):
        alike = [at for at, name in enumerate(names) if _spelling(name) == _spelling(field)]
        if len(alike) != 1 or names[alike[0]] in wanted:
            raise OutsideError(
                phrase("The table has no column {field!r}", field=field),
                phrase(
                    "Correct the selector. The columns are: {names}.", names=shorten(", ".join(names), 300)
                ),
            )
        names[alike[0]] = field
    return names


def _record(names: list[str], row: Row) -> dict[str, str]:
    return {name: cell for name, cell in zip(names, row, strict=False) if cell}
