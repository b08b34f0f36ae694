"""Recognise an unchanged page without reading it, even if its clock or request id has moved on.

A fingerprint is a digest of the markup, plus the positions where the last reading found such noise. Hex
digits at those positions are left out of the digest, so "Updated 10:41" matches "Updated 10:42".
"""

import re
from collections.abc import Iterator, Sequence

from veille.changes import noise
from veille.changes.normalise import ComparableSource
from veille.changes.result import digest_of

MAX_PLACES = 20

_NoiseSpan = tuple[int, int]
# Not the counters or the build ids: whether those are noise depends on their digits.
_MASKABLE_RULES = {rule.name for rule in noise.RULES} - {noise.BUILD_ID}
_FIGURES = re.compile(r"\b\w*\d(?:.*\d)?\w*")
_DIGITS_AS_ZERO = str.maketrans("123456789abcdef", "0" * 15)


def fingerprint_of(markup: str, comparable: ComparableSource | None = None) -> str:
    """`comparable` is the same page as it was read. Without it, every character counts."""
    if not markup:
        return ""
    places = sorted(_noisy_places(markup, comparable)) if comparable else []
    return " ".join([_masked_digest(markup, places), *(f"{start}-{end}" for start, end in places)])


def matches(fingerprint: str, markup: str) -> bool:
    digest, _, spans = fingerprint.partition(" ")
    places = [(int(start), int(end)) for start, end in re.findall(r"(\d+)-(\d+)", spans)]
    return bool(markup) and digest == _masked_digest(markup, places)


def _masked_digest(markup: str, places: Sequence[_NoiseSpan]) -> str:
    parts: list[str] = []
    at = 0
    for start, end in places:
        parts += markup[at:start], markup[start:end].translate(_DIGITS_AS_ZERO)
        at = end
    return digest_of("".join([*parts, markup[at:]]).encode())


def _noisy_places(markup: str, comparable: ComparableSource) -> Iterator[_NoiseSpan]:
    """The position of each masked figure that occurs only once in the page, and only as noise."""
    found = (_FIGURES.search(text) for text, rule in comparable.ignored if rule in _MASKABLE_RULES)
    masked = list(dict.fromkeys(each[0] for each in found if each))[:MAX_PLACES]
    read = "\n".join(item.text for item in comparable.items) if masked else ""
    compared = "\n".join(form.text for form in comparable.normalized) if masked else ""
    for figures in masked:
        start = markup.find(figures)
        is_text = markup.rfind(">", 0, start) > markup.rfind("<", 0, start)
        if markup.count(figures) == read.count(figures) == 1 and is_text and figures not in compared:
            yield start, start + len(figures)
