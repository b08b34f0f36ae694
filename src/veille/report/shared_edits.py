"""Tell once, with its count, an edit that many rows share: the same new date in 120 prices."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from veille.readers.items import PATH_SEPARATOR
from veille.records import new_id
from veille.records.findings import Finding
from veille.report.bullets import linked, new_value, short
from veille.util.language import say

MIN_ROWS = 5
# The rows are all named, since it matters which of them sold out. Only a date may name fewer.
MAX_NAMED_FOR_DATE = 20
EXAMPLES = 3
MAX_NAMES_CHARS = 20_000  # past this each row keeps its own bullet, so that a report can end between two

_DATE = (
    r"(?<![\d.,])(?:\d{4}-\d\d-\d\d|\d{4}/\d\d?/\d\d?|\d\d?[./-]\d\d?[./-](?:\d{4}|\d\d)"
    r"|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]|\d\d?\S{0,2}(?: [^\W\d]{2,12}\.?){1,3} (?:19|20)\d\d"
    r"|[^\W\d]{3,12}\.? \d\d?\w{0,2}, (?:19|20)\d\d)(?![.,]?\d)"
)
# A row's pieces are its cells, their labels, its clauses and its dates. Joined, they are the row again.
_PIECE_END = re.compile(rf"({_DATE}| [|·—–-] |[,;:] | \(|\n)")
_CELL_END = " | "


class _Edit(NamedTuple):
    label: str  # the field or the column's header, if there is one
    column: int  # tells apart the columns of a table that has no header
    old: str | None
    new: str | None


class SharedEdit(NamedTuple):
    bullet: str
    finding_ids: list[str]  # of those that have nothing else to tell


def fold_shared_edits(findings: Sequence[Finding]) -> tuple[list[Finding], dict[str, SharedEdit]]:
    """The findings, with a stand-in for each shared edit, and what each stand-in tells, by its id.

    A row that has other edits too stays, with those alone. Only what one check of one source saw is folded.
    """
    folded: list[Finding] = []
    told: dict[str, SharedEdit] = {}
    for _, group in groupby(findings, lambda each: (each.source, each.source_id, each.seen_at)):
        edits = {finding: list(_edits(finding)) for finding in group}
        shared: dict[_Edit, SharedEdit] = {}
        for edit, rows in _rows_by_edit(edits).items():
            if len(rows) >= MIN_ROWS and len(bullet := _bullet(edit, rows)) <= MAX_NAMES_CHARS:
                section = rows[0].section if len({row.section for row in rows}) == 1 else ""
                folded.append(replace(rows[0], id=new_id(), section=section))
                told[folded[-1].id] = shared[edit] = SharedEdit(bullet, [])
        order = {edit: at for at, edit in enumerate(shared)}
        for finding, own in edits.items():
            if own and all(edit in shared for _, edit in own):
                # With the last of its bullets, so that it still waits if the report has no room for that.
                last = max((edit for _, edit in own), key=order.__getitem__)
                shared[last].finding_ids.append(finding.id)
            else:
                folded.append(_without(finding, {place for place, edit in own if edit in shared}))
    return folded, told


def _rows_by_edit(edits: dict[Finding, list[tuple[str | int, _Edit]]]) -> dict[_Edit, list[Finding]]:
    """A line that lists many values is there once for each."""
    rows: defaultdict[_Edit, list[Finding]] = defaultdict(list)
    for finding, own in edits.items():
        for _, edit in own:
            rows[edit].append(finding)
    return rows


def _edits(finding: Finding) -> Iterator[tuple[str | int, _Edit]]:
    """Each with its field, or the place of its piece. None if more than its words has changed."""
    if finding.kind != "changed" or {finding.old_title, finding.old_link, finding.old_section} != {None}:
        return
    if fields := _fields(finding):
        was, now = fields
        for name in {**was, **now}:
            if was.get(name) != now.get(name):
                yield name, _Edit(name, 0, was.get(name), now.get(name))
        return
    old, new = _pieces(finding)
    if len(old) != len(new):
        return
    column = 0
    for at, (before, after) in enumerate(zip(old, new, strict=True)):
        column += after == _CELL_END
        if before != after:
            yield at, _Edit(_label(new, at), column, before, after)


def _fields(finding: Finding) -> tuple[dict[str, str], dict[str, str]] | None:
    old, new = finding.old_fields, finding.fields
    return (old, new) if old and new and len(new) > 1 else None


def _pieces(finding: Finding) -> tuple[list[str], list[str]]:
    """Of the old text and of the new one, as a bullet would show them."""
    new = (finding.summary if finding.old_summary else None) or finding.text
    old = finding.old_summary or (new if finding.old_text is None else finding.old_text)
    return list(filter(None, _PIECE_END.split(old))), list(filter(None, _PIECE_END.split(new)))


def _label(pieces: list[str], at: int) -> str:
    """What opens a row is its name, as in "Tea: sold out", and no label."""
    return pieces[at - 2] if at > 2 and pieces[at - 1] == ": " else ""


def _without(finding: Finding, places: set[str | int]) -> Finding:
    """The finding, as if these fields or pieces had been so before."""
    if not places:
        return finding
    if fields := _fields(finding):
        was, now = fields
        sides = {name: now if name in places else was for name in {**was, **now}}
        old_fields = {name: side[name] for name, side in sides.items() if name in side}
        old_text = "; ".join(f"{name}: {value}" for name, value in old_fields.items())
        return replace(finding, old_fields=old_fields, old_text=old_text)
    old, new = _pieces(finding)
    text = "".join(new[at] if at in places else piece for at, piece in enumerate(old))
    return replace(finding, old_summary=text) if finding.old_summary else replace(finding, old_text=text)


def _bullet(edit: _Edit, rows: list[Finding]) -> str:
    own = list(dict.fromkeys(rows))
    is_scattered = len({row.section for row in own}) > 1
    titles = Counter(row.title for row in own)
    names = [_name(row, edit, is_scattered, has_own_title=titles[row.title] == 1) for row in own]
    names = list(dict.fromkeys(filter(None, names)))
    if len(names) > MAX_NAMED_FOR_DATE and all(re.search(_DATE, each or "") for each in edit[2:]):
        names = [*names[:EXAMPLES], say("and {count:,} more", count=len(own) - EXAMPLES)]

    label = f"{short(edit.label)}: " if edit.label else ""
    which = f" — {'; '.join(names)}" if names else ""
    change = f"{label}{new_value(edit.old, edit.new)}{which}"
    if len(own) == len(rows):
        return "- " + say("Changed in {count:,} rows: {change}", count=len(rows), change=change)
    return "- " + say("Changed in {count:,} places: {change}", count=len(rows), change=change)


def _name(row: Finding, edit: _Edit, with_heading: bool, *, has_own_title: bool) -> str:
    """What tells a row from the others: its title, or else what has not changed in it."""
    heading = row.section.rpartition(PATH_SEPARATOR)[2] if with_heading else ""
    rest = [] if row.title and has_own_title and (_fields(row) or row.entry_digest) else _unchanged(row)
    name = ", ".join(dict.fromkeys(filter(None, (heading, row.title, *rest))))
    return linked(name, row.link) if name else ""


def _unchanged(row: Finding) -> list[str]:
    if fields := _fields(row):
        return [value for name, value in fields[1].items() if fields[0].get(name) == value]
    old, new = _pieces(row)
    return [
        piece.strip()
        for at, piece in enumerate(new)
        if piece == old[at] and re.search(r"\w", piece) and not _is_label(new, at)
    ]


def _is_label(pieces: list[str], at: int) -> bool:
    return pieces[at + 1 : at + 2] == [": "] and (at > 0 or _CELL_END in pieces)
