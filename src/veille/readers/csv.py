"""Read CSV and its kin: each row is a record, labelled by the header."""

import csv
import io
import re
from collections import Counter
from itertools import islice, zip_longest

from veille.jobs.source import Source
from veille.readers.items import MAX_ITEMS, Item, Reading, cut_long_items
from veille.readers.json import narrow
from veille.readers.records import MAX_VALUES, label, over_limit, read_records

SNIFF_ROWS = 50
TABLE_SNIFF_CHARS = 65_536

_DELIMITERS = "\t;,|"
_HINT = re.compile(r"sep=(.)\n")
_NUMBER = re.compile(r"[-+$€£]?\d[\d.,:/ -]*%?")


def read_table(text: str, declared: bool, spec: Source) -> Reading | None:
    """Read the text as a table, or give None if it is none. An undeclared table must be very regular."""
    hint = _HINT.match(text)
    text = text[hint.end() :] if hint else text
    shape = _shape(text[:TABLE_SNIFF_CHARS], hint[1] if hint else _DELIMITERS, declared or bool(hint))
    if shape is None or (spec.exact and not (spec.select or spec.exclude)):
        return None
    delimiter, width = shape
    if text.count(delimiter) > MAX_VALUES:
        raise over_limit(f"{MAX_VALUES:,} values")
    rows = _rows(text, delimiter, MAX_ITEMS + 1)
    if not rows:
        return None
    if len(rows) > MAX_ITEMS:
        raise over_limit(f"{MAX_ITEMS:,} rows")
    top = next((at for at, row in enumerate(rows[:SNIFF_ROWS]) if sum(map(bool, row)) * 2 > width), 0)
    titles = [Item(" ".join(filter(None, row))) for row in rows[:top]]
    # A first row with a number in it may be data, and must not vanish into labels.
    has_header = not _NUMBER.fullmatch(rows[top][0]) and not any(
        _NUMBER.fullmatch(cell) and not re.fullmatch(r"(?:19|20)\d\d", cell) for cell in rows[top]
    )
    names = _names(rows[top] if has_header else [])
    records = [_record(names, row) for row in rows[top + has_header :]]
    parts, excluded = narrow(records, spec)
    reading = read_records("csv", parts, spec)
    if has_header and not (spec.select or spec.exclude):
        titles.append(Item("Columns: " + ", ".join(sorted(filter(None, rows[top])))))
    return Reading("csv", cut_long_items([*titles, *reading.items]), [*excluded, *reading.ignored], False)


def _shape(sample: str, delimiters: str, declared: bool) -> tuple[str, int] | None:
    """The delimiter that gives the most rows of one width, and that width."""
    best, shape = 0.0, None
    for delimiter in delimiters:
        rows = _rows(sample, delimiter, SNIFF_ROWS)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        is_regular = (
            count == len(rows) >= 3
            and all(rows[0])
            and (delimiter == "\t" or f"{delimiter} " not in sample.partition("\n")[0])
        )
        if (declared or is_regular) and (score := count + width / (width + 1)) > best:
            best, shape = score, (delimiter, width)
    return shape


def _rows(text: str, delimiter: str, limit: int) -> list[list[str]]:
    """The rows that are not blank; none if the text cannot be parsed."""
    try:
        rows = (
            [cell.strip() for cell in row]
            for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        )
        return list(islice(filter(any, rows), limit))
    except (csv.Error, ValueError):
        return []


def _names(header: list[str]) -> list[str]:
    counts = Counter(header)
    return [
        label(" ".join(name.split())) if name and counts[name] == 1 else label(f"{name or 'column'} {number}")
        for number, name in enumerate(header, 1)
    ]


def _record(names: list[str], row: list[str]) -> dict[str, str]:
    cells = zip_longest(names[: len(row)], row)
    return {name or f"column {number}": cell for number, (name, cell) in enumerate(cells, 1) if cell}
