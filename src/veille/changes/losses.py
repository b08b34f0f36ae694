"""Refuse a source that is no longer the kind of document that it was, or has lost nearly all its content.

These rules know no words, so they catch the error pages that `sources/walls.py` cannot name.
"""

import re
from typing import NamedTuple

from veille.changes.normalise import ComparableSource
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.net import host_of
from veille.readers.formats import DATA
from veille.sources.fetched import Fetched
from veille.sources.walls import ACCEPT_IT, title_and_headings
from veille.util.language import phrase

MIN_CHARS = 300  # a source with less text has too little to lose
MAX_LEFT = 0.2  # of its former size

_FIELD_NAME = re.compile(rb'"([^"\\]{1,80})"\s*:|<([\w:.-]+)')
_EMPTY_LIST = re.compile(rb"\[\s*\]|\A\s*\[")


class Version(NamedTuple):
    fetched: Fetched
    read: ComparableSource

    @property
    def texts(self) -> list[str]:
        return [item.text for item in self.read.items]


def refuse_loss(old: Version, new: Version, spec: Source) -> None:
    """Raise OutsideError if `new` is more likely an error than a new state of `old`."""
    host = host_of(spec.url)
    if _is_other_kind(old.read.kind, new.read.kind, spec):
        what = phrase("a web page") if new.read.kind == "html" else phrase("something else")
        raise OutsideError(
            phrase(
                "{host} answered with {what} instead of the {kind}", host=host, what=what, kind=old.read.kind
            ),
            phrase("If the document has moved, edit the job's address.") + " " + ACCEPT_IT,
            transient=True,
        )
    # A selector that still matches shows that the page is there, and its part may well be empty.
    if not spec.select and _has_collapsed(old, new) and not _is_emptied(old, new, spec):
        raise OutsideError(
            phrase("The source at {host} has lost nearly all its content", host=host),
            phrase("See it with `veille check URL`.") + " " + ACCEPT_IT,
            transient=True,
        )


def _is_other_kind(old: str, new: str, spec: Source) -> bool:
    if old == new or old not in DATA:
        return False
    # A short table may read as text, and a selector may make records of a feed.
    return new == "html" or (old != "csv" and new == "text") or (old == "feed" and not spec.select)


def _has_collapsed(old: Version, new: Version) -> bool:
    before, now = (sum(map(len, version.texts)) for version in (old, new))
    return before >= MIN_CHARS and now <= before * MAX_LEFT


def _is_emptied(old: Version, new: Version, spec: Source) -> bool:
    """Whether it is still the same feed, list or page, with few entries or none."""
    if new.read.kind in ("feed", "csv", "pdf", "calendar") or (old.read.kind, new.read.kind) == (
        "pdf",
        "binary",
    ):
        return True
    if old.read.kind == new.read.kind == "html":
        title, headings = title_and_headings(new.fetched, spec.encoding)
        old_title, old_headings = title_and_headings(old.fetched, spec.encoding)
        return title == old_title and bool(headings) and headings <= old_headings
    if old.read.kind == new.read.kind in ("json", "xml"):
        old_names, names = (set(_FIELD_NAME.findall(version.fetched.body)) for version in (old, new))
        return names <= old_names or bool(_EMPTY_LIST.search(new.fetched.body))
    return _first_line(old) == _first_line(new)


def _first_line(version: Version) -> bytes:
    return version.fetched.body.lstrip().partition(b"\n")[0].strip()
