"""Lay a finding out as lines, with its links live and the words that changed marked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from veille.deliver.markup import BARE_LINK
from veille.masking.redact import MASK
from veille.records.findings import Finding
from veille.report import word_diff

MIN_LIKENESS = 0.4  # below this share of words in common, marks would only be clutter
FEW_WORDS = 3  # but so few are always marked

_LINK = re.compile(rf"<(https?://[^\s<>]+)>|{BARE_LINK.pattern}")


@dataclass(frozen=True)
class Piece:
    text: str
    is_link: bool = False
    is_changed: bool = False


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["added", "removed", "context"]
    pieces: Sequence[Piece]


def lines(finding: Finding, previous: Finding | None = None) -> list[DiffLine]:
    new, old = _words(_wording(finding)), _words(_wording(_as_it_was(finding)))
    if finding.kind == "removed":
        own = [DiffLine("removed", _joined(new))]
    elif finding.kind == "changed" and old != new:
        old, new = _marked(old, new)
        own = [DiffLine("removed", _joined(old)), DiffLine("added", _joined(new))]
    else:
        own = [DiffLine("context" if finding.kind == "moved" else "added", _joined(new))]
    before = _context(finding.before, finding.section, previous.after if previous else "")
    return [*before, *own, *_context(finding.after, finding.section, "")]


def _context(text: str, section: str, shown: str) -> list[DiffLine]:
    """Unchanged lines, without those that a heading or the finding above already shows."""
    known = {"", *section.split(" > "), *shown.split("\n")}
    return [DiffLine("context", linked(line)) for line in text.split("\n") if line not in known]


def linked(text: str) -> list[Piece]:
    """Plain text, with its addresses set apart. One that was cut short or masked leads nowhere."""
    pieces, end = [], 0
    for found in _LINK.finditer(text):
        address = found[1] or found[2]
        if MASK not in address and not text.startswith(("…", MASK), found.end()):
            pieces += [Piece(text[end : found.start()]), Piece(address, is_link=True)]
            end = found.end()
    return [piece for piece in (*pieces, Piece(text[end:])) if piece.text]


def _as_it_was(finding: Finding) -> Finding:
    return replace(
        finding,
        title=finding.title if finding.old_title is None else finding.old_title,
        text=finding.text if finding.old_text is None else finding.old_text,
        link=finding.link if finding.old_link is None else finding.old_link,
    )


def _wording(finding: Finding) -> str:
    title = "" if finding.text.startswith(finding.title.removesuffix("…")) else finding.title
    text = "\n".join(filter(None, [title, finding.text]))
    return f"{text} <{finding.link}>" if finding.link and finding.link not in text else text


def _words(text: str) -> list[Piece]:
    return [
        word
        for piece in linked(text)
        for word in ([piece] if piece.is_link else map(Piece, word_diff.split(piece.text)))
    ]


def _marked(old: list[Piece], new: list[Piece]) -> tuple[list[Piece], list[Piece]]:
    was, now = ([word.text for word in side if not word.text.isspace()] for side in (old, new))
    kept = [
        pair
        for each in word_diff.stretches(was, now)
        if each.is_same
        for pair in zip(each.old, each.new, strict=True)
    ]
    if max(len(was), len(now)) > FEW_WORDS and len(kept) < MIN_LIKENESS * min(len(was), len(now)):
        return old, new
    return _mark(old, {at for at, _ in kept}), _mark(new, {at for _, at in kept})


def _mark(side: list[Piece], kept: set[int]) -> list[Piece]:
    """Mark the words that are not `kept`, and the space between two such words."""
    places = [at for at, word in enumerate(side) if not word.text.isspace()]
    changed = {at for number, at in enumerate(places) if number not in kept}
    changed |= {at + 1 for at in changed if at + 2 in changed and side[at + 1].text == " "}
    return [replace(word, is_changed=at in changed) for at, word in enumerate(side)]


def _joined(words: Sequence[Piece]) -> list[Piece]:
    """Neighbouring words that look alike, as one piece."""
    runs = groupby(words, lambda word: (word.is_changed, word.is_link and word.text))
    return [
        Piece("".join(word.text for word in run), bool(address), is_changed)
        for (is_changed, address), run in runs
    ]
