"""Reduce each item to what is compared: its words, where it leads, and what it stands under."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.sense import counters, noise
from veille.sense.items import PATH_SEPARATOR, Ignored, Item, Reading
from veille.sense.links import destination, entry_address
from veille.sense.vocabulary import is_value
from veille.text import shorten

IGNORE_SECONDS = 1.0  # for all the patterns on one source, and as much again for each 10,000 items
MAX_REPEATS = 100_000  # `regex` unrolls counted repeats when it compiles
MAX_LABEL_CHARS = 200
MIN_SENTENCE_WORDS = 3
PROSE = ("html", "text", "pdf", "output")  # kinds whose items lean on their neighbours

_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[?!])(?=[A-Z])")
# A sentence with a figure, or one that points back, means something else in another place.
_BOUND = re.compile(r"\d|(?:^|[.!?] )(?:It|Its|This|That|They|These|Then|Yes|No|Status)\b")


class Mark(NamedTuple):
    """What is compared of one item."""

    text: str
    link: str
    section: tuple[str, ...]
    label: tuple[str, ...]


@dataclass(frozen=True)
class View:
    """A source under a job's rules. `items` and `marks` go side by side."""

    kind: str
    items: Sequence[Item]
    marks: Sequence[Mark]
    ignored: Sequence[Ignored] = ()
    ages_out: bool = False


def is_exact(spec: JobSpec) -> bool:
    return not spec.monitor_url if spec.exact is None else spec.exact


def view(reading: Reading, spec: JobSpec) -> View:
    exact, is_prose = is_exact(spec), reading.kind in PROSE
    ignored = list(reading.ignored)
    ignorer = _Ignorer(spec.ignore, len(reading.items), ignored)
    # A counter in a selected part was chosen by the user. Records tell theirs by the field's name.
    masks_counters = reading.kind in ("html", "feed") and not (exact or spec.select)
    address = entry_address if reading.kind == "feed" else destination
    sorts = is_prose and not (exact or spec.keep_order)

    @cache
    def words(text: str) -> str:
        text = ignorer.strip(text)
        text = text if exact else noise.mask(text, ignored)
        text = counters.mask(text, ignored) if masks_counters else text
        return _sentences_sorted(text) if sorts else text

    @cache
    def path(joined: str) -> tuple[str, ...]:
        return tuple(filter(None, map(words, joined.split(PATH_SEPARATOR)))) if joined else ()

    @cache
    def leads(links: str) -> str:
        links = ignorer.strip(links)
        return links if exact else " ".join(sorted(set(map(address, links.split()))))

    items, marks, last = [], [], ""
    read = (
        _labelled(noise.without_quiet_days(reading.items, ignored))
        if is_prose and not exact
        else reading.items
    )
    for item in read:
        text = words(item.text)
        if not exact and noise.is_time_of(last, item.text):
            ignored.append(Ignored(item.text, "update time"))
            text = noise.MASK
        last = item.text
        if text or (exact and not item.text):
            items.append(item)
            marks.append(Mark(text, leads(item.link), path(item.section), path(item.label)))
    return View(reading.kind, items, marks, ignored, reading.ages_out and not exact)


def compile_ignore(pattern: str) -> Any:
    import regex

    repeats = 1
    for count in re.findall(r"\{(\d{1,12})", pattern):
        repeats *= max(int(count), 1) if f"){{{count}" in pattern or int(count) > 100 else 1
    try:
        if repeats > MAX_REPEATS:
            raise regex.error(f"it repeats over the limit of {MAX_REPEATS:,} times")
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise InvalidError(
            f"--ignore: {shorten(pattern, 80)!r} is not a regular expression: {error}",
            "Put a backslash before a character that is meant as itself.",
        ) from error


class _Ignorer:
    """Applies the user's patterns, within one allowance of time for the whole source."""

    def __init__(self, patterns: Sequence[str], items: int, found: list[Ignored]) -> None:
        self._patterns = [compile_ignore(pattern) for pattern in patterns]
        self._seconds = IGNORE_SECONDS * (1 + items / 10_000)
        self._found = found

    def strip(self, text: str) -> str:
        for pattern in self._patterns:
            started = time.thread_time()
            try:
                if hits := [hit[0] for hit in pattern.finditer(text, timeout=self._left()) if hit[0]]:
                    self._found += (Ignored(hit, f"--ignore {pattern.pattern}") for hit in hits)
                    text = pattern.sub("", text, timeout=self._left()).strip()
            except (TimeoutError, MemoryError) as error:
                raise InvalidError(
                    f"--ignore {shorten(pattern.pattern, 80)!r} takes too long on this source",
                    "Simplify it: a repeat inside a repeat is the usual cause.",
                ) from error
            self._seconds -= time.thread_time() - started
        return text

    def _left(self) -> float:
        if self._seconds <= 0:
            raise TimeoutError
        return self._seconds


def _sentences_sorted(text: str) -> str:
    if not ("? " in text or ". " in text or "! " in text or "?" in text[:-1]):
        return text
    sentences = _SENTENCE_END.split(text)
    if any(each.count(" ") < MIN_SENTENCE_WORDS - 1 for each in sentences) or _BOUND.search(text):
        return text
    if 0 < sum(each.endswith("?") for each in sentences) < len(sentences):
        return text  # answers belong to their questions
    return " ".join(sorted(sentences))


def _labelled(items: Sequence[Item]) -> list[Item]:
    """Tie a bare value or a repeated line to the line above it, and to the last line that is unique."""
    counts = Counter(item.text for item in items)
    labelled = []
    name = above = section = ""
    for item in items:
        if item.section != section:
            name, above, section = "", "", item.section
        is_bare = is_value(item.text)
        if not is_bare and counts[item.text] == 1:
            name = above = item.text
        else:
            if not item.stands_alone:
                known = item.label.split(PATH_SEPARATOR)
                parts = dict.fromkeys([*known, name[:MAX_LABEL_CHARS], above[:MAX_LABEL_CHARS]])
                item = item._replace(label=PATH_SEPARATOR.join(filter(None, parts)))
            above = above if is_bare else item.text
        labelled.append(item)
    return labelled
