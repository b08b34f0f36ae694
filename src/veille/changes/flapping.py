"""Learn to ignore text in a page's margins that comes and goes, such as a rotating tip or quotation."""

import hashlib
from collections.abc import Mapping, Sequence

from veille.changes.diff import MIN_LIKENESS, Edit
from veille.readers.links import is_download
from veille.readers.vocabulary import has_number_or_status

FLAPS_TO_LEARN = 2  # it came and went, or went and came
MAX_LEARNED = 200
MIN_WORDS = 4  # anything shorter may be a status in words that we do not know


def drop_flapping(
    edits: Sequence[Edit], flaps: Mapping[str, int]
) -> tuple[list[Edit], list[Edit], dict[str, int]]:
    """The edits that count, those that only flap, and how often each text has now come or gone."""
    kept: list[Edit] = []
    flapping: list[Edit] = []
    learned = dict(flaps)
    for edit in edits:
        hashes = _text_hashes(edit) if _may_flap(edit) else []
        is_known = hashes and all(flaps.get(text_hash, 0) >= FLAPS_TO_LEARN for text_hash in hashes)
        (flapping if is_known else kept).append(edit)
        for text_hash in hashes:
            learned.pop(text_hash, None)
            learned[text_hash] = min(flaps.get(text_hash, 0) + 1, FLAPS_TO_LEARN)
    return kept, flapping, dict(list(learned.items())[-MAX_LEARNED:])


def _text_hashes(edit: Edit) -> list[str]:
    return [hashlib.sha256(item.text.encode()).hexdigest()[:16] for item in (edit.old, edit.new) if item]


def _may_flap(edit: Edit) -> bool:
    from rapidfuzz.fuzz import ratio

    for item in filter(None, (edit.old, edit.new)):
        if not item.marginal or len(item.text.split()) < MIN_WORDS:
            return False
        if has_number_or_status(item.text) or is_download(item.link):
            return False
    # A rotating tip is replaced whole. If only a word or two go back and forth, it is a status.
    return not (edit.old and edit.new and ratio(edit.old.text, edit.new.text) >= MIN_LIKENESS)
