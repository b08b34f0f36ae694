"""Know a page again without reading it, although its clock or its request id has moved on.

A fingerprint is a digest of the markup, and the places where the last reading found such noise. There,
and only there, any hex digit stands for any other. So a page that matches says nothing new.
"""

import re
from collections.abc import Iterator, Sequence

from veille.sense import noise
from veille.sense.marks import View
from veille.sense.observation import digest_of

MAX_PLACES = 20

_Place = tuple[int, int]
# Not the counters or the build ids: whether those are noise depends on their digits.
_RULES = {rule.name for rule in noise.RULES} - {noise.BUILD_ID}
_FIGURES = re.compile(r"\b\w*\d(?:.*\d)?\w*")
_DIGITS_AS_ZERO = str.maketrans("123456789abcdef", "0" * 15)


def take(markup: str, view: View | None = None) -> str:
    """`view` is the same page as it was read. Without it, every character counts."""
    if not markup:
        return ""
    places = sorted(_noisy_places(markup, view)) if view else []
    return " ".join([_digest(markup, places), *(f"{start}-{end}" for start, end in places)])


def matches(fingerprint: str, markup: str) -> bool:
    digest, _, spans = fingerprint.partition(" ")
    places = [(int(start), int(end)) for start, end in re.findall(r"(\d+)-(\d+)", spans)]
    return bool(markup) and digest == _digest(markup, places)


def _digest(markup: str, places: Sequence[_Place]) -> str:
    parts: list[str] = []
    at = 0
    for start, end in places:
        parts += markup[at:start], markup[start:end].translate(_DIGITS_AS_ZERO)
        at = end
    return digest_of("".join([*parts, markup[at:]]).encode())


def _noisy_places(markup: str, view: View) -> Iterator[_Place]:
    """Where the figures of masked texts stand, for those that the page holds nowhere but as noise."""
    found = (_FIGURES.search(text) for text, rule in view.ignored if rule in _RULES)
    masked = list(dict.fromkeys(each[0] for each in found if each))[:MAX_PLACES]
    read = "\n".join(item.text for item in view.items) if masked else ""
    compared = "\n".join(mark.text for mark in view.marks) if masked else ""
    for figures in masked:
        start = markup.find(figures)
        is_text = markup.rfind(">", 0, start) > markup.rfind("<", 0, start)
        if markup.count(figures) == read.count(figures) == 1 and is_text and figures not in compared:
            yield start, start + len(figures)
