"""Recognise a table, a text or a page that was read while it was being written, and wait for the rest.

These formats need no end mark, so one that is cut short may be right, and must not fail its check.
"""

import re
from dataclasses import replace

from veille.changes.result import digest_of
from veille.changes.snapshot import Baseline
from veille.jobs.source import Source
from veille.readers.csv import ends_inside_row
from veille.readers.formats import document_text, unpacked
from veille.readers.items import is_exact
from veille.sources.fetched import Fetched

MAX_WAITS = 3  # for a source that is cut in another place at each check
TAIL_CHARS = 200

_CUT = "cut at "  # sets these apart from the edits that await --confirm


def awaiting_rest(baseline: Baseline, kind: str, fetched: Fetched, spec: Source) -> Baseline | None:
    """The baseline to keep if `fetched` is cut short. None if it is whole, or if it has stayed so."""
    if kind not in _IS_CUT or is_exact(spec) or spec.confirm > 1:  # --confirm waits by itself
        return None
    cuts = {name: 1 for name in baseline.times_seen if name.startswith(_CUT)}
    if len(cuts) >= MAX_WAITS or not _IS_CUT[kind](baseline.source, fetched, spec):
        return None
    name = _CUT + digest_of(fetched.body)[:16]
    return None if name in cuts else replace(baseline, times_seen={**cuts, name: 1})


def _is_table_cut(old: Fetched, new: Fetched, spec: Source) -> bool:
    before, now = _text(old, spec), _text(new, spec)
    if ends_inside_row(now) and not ends_inside_row(before):
        return True
    # Its last row has all its cells, but the last of them may be cut.
    has_lost_ending = before.endswith("\n") and not now.endswith("\n")
    has_lost_rows = now.count("\n") < before.rstrip("\n").count("\n")
    return (has_lost_ending and has_lost_rows) or _stops_inside_old_line(before, now)


def _is_text_cut(old: Fetched, new: Fetched, spec: Source) -> bool:
    return _stops_inside_old_line(_text(old, spec), _text(new, spec))


def _is_page_cut(old: Fetched, new: Fetched, _: Source) -> bool:
    """Pages may leave out end tags, so one counts as missing only if the page had it before."""
    if new.body[-TAIL_CHARS:].rstrip().lower().endswith(b"</html>"):
        return False
    if _unclosed(new.body, b"table") > _unclosed(old.body, b"table"):
        return True
    return (
        _unclosed(new.body, b"html") > _unclosed(old.body, b"html")
        and len(new.body) < old.body.lower().rfind(b"</body")
        and new.body[-TAIL_CHARS:] in old.body
    )


_IS_CUT = {"csv": _is_table_cut, "text": _is_text_cut, "html": _is_page_cut}


def _stops_inside_old_line(before: str, now: str) -> bool:
    """Whether its last line has no line end, and is only the start of a line that had one."""
    last = now.rpartition("\n")[2].removesuffix("\N{REPLACEMENT CHARACTER}")  # half a character
    lines = before.split("\n")
    return bool(last.strip()) and last not in lines and any(line.startswith(last) for line in lines[:-1])


def _unclosed(body: bytes, tag: bytes) -> int:
    return sum(-1 if slash else 1 for slash in re.findall(rb"(?i)<(/?)%b[\s>]" % tag, body))


def _text(fetched: Fetched, spec: Source) -> str:
    return document_text(replace(fetched, body=unpacked(fetched.body)), spec) or ""
