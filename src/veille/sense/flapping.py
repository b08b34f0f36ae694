"""Learn which furniture comes and goes: a rotating tip, quotation or link."""

import hashlib
from collections.abc import Mapping, Sequence

from veille.sense.diff import MIN_LIKENESS, Edit
from veille.sense.links import is_download
from veille.sense.vocabulary import tells_state

FLAPS_TO_LEARN = 2  # it came and went, or went and came
MAX_LEARNED = 200
MIN_WORDS = 4  # anything shorter may be a status in words that we do not know


def quieten(edits: Sequence[Edit], flaps: Mapping[str, int]) -> tuple[list[Edit], list[Edit], dict[str, int]]:
    """The edits that count, those that only flap, and how often each text has now come or gone."""
    loud: list[Edit] = []
    quiet: list[Edit] = []
    learned = dict(flaps)
    for edit in edits:
        names = _names(edit) if _may_flap(edit) else []
        is_known = names and all(flaps.get(name, 0) >= FLAPS_TO_LEARN for name in names)
        (quiet if is_known else loud).append(edit)
        for name in names:
            learned.pop(name, None)
            learned[name] = min(flaps.get(name, 0) + 1, FLAPS_TO_LEARN)
    return loud, quiet, dict(list(learned.items())[-MAX_LEARNED:])


def _names(edit: Edit) -> list[str]:
    return [hashlib.sha256(item.text.encode()).hexdigest()[:16] for item in (edit.old, edit.new) if item]


def _may_flap(edit: Edit) -> bool:
    from rapidfuzz.fuzz import ratio

    for item in filter(None, (edit.old, edit.new)):
        if not item.marginal or len(item.text.split()) < MIN_WORDS:
            return False
        if tells_state(item.text) or is_download(item.link):
            return False
    # Furniture is swapped whole. A sentence in which a word or two go back and forth tells a state.
    return not (edit.old and edit.new and ratio(edit.old.text, edit.new.text) >= MIN_LIKENESS)
