"""Normalize each item for comparing: mask its noise, simplify its links, and note its headings."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from veille.changes import noise
from veille.changes.counters import mask_counters
from veille.errors import InvalidError
from veille.jobs.conditions import parse_value
from veille.jobs.source import Source
from veille.jobs.source_options import SourceOptions
from veille.masking.redact import address_masker
from veille.readers.formats import PROSE
from veille.readers.html.selection import is_selector
from veille.readers.items import PATH_SEPARATOR, Ignored, Item, Reading, is_exact
from veille.readers.json import check_json_selector
from veille.readers.links import destination
from veille.readers.vocabulary import is_value
from veille.util.language import phrase
from veille.util.text import shorten

IGNORE_SECONDS = 1.0  # for all the patterns on one source, and as much again for each 10,000 items
MAX_REPEATS = 100_000  # `regex` unrolls counted repeats when it compiles
MAX_LABEL_CHARS = 200
MIN_SENTENCE_WORDS = 3


_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[?!])(?=[A-Z])")
# A sentence with a figure, or one that points back, means something else in another place.
_DEPENDS_ON_POSITION = re.compile(r"\d|(?:^|[.!?] )(?:It|Its|This|That|They|These|Then|Yes|No|Status)\b")


class NormalizedItem(NamedTuple):
    """What is compared of one item."""

    text: str
    link: str
    section: tuple[str, ...]
    label: tuple[str, ...]
    inner_links: str = ""

    def for_digest(self) -> str:
        """The text that is hashed. Snapshots store those hashes, so this form must not change."""
        mark = f"Mark(text={self.text!r}, link={self.link!r}, section={self.section!r}, label={self.label!r})"
        return f"{mark}{self.inner_links}"


@dataclass(frozen=True)
class ComparableSource:
    """A source's items, and at the same index the normalized form of each."""

    kind: str
    items: Sequence[Item]
    normalized: Sequence[NormalizedItem]
    ignored: Sequence[Ignored] = ()
    ages_out: bool = False


class Normalizer:
    """Applies one job's rules to the old and the new source. A text that both hold is normalized once."""

    def __init__(self, spec: Source) -> None:
        self.spec = spec
        self._mask_secrets = address_masker(spec.url)
        self._by_kind: dict[str, _TextNormalizer] = {}

    def without_secrets(self, value: Any) -> Any:
        """Mask every text in a reading or an edit. A private feed often repeats the token of its address."""
        if not (self._mask_secrets and isinstance(value, str | list | tuple)):
            return value
        if isinstance(value, str):
            return self._mask_secrets(value)
        parts = [self.without_secrets(part) for part in value]
        return type(value)(*parts) if hasattr(value, "_fields") else type(value)(parts)

    def normalize(self, reading: Reading) -> ComparableSource:
        exact = is_exact(self.spec)
        reading = self.without_secrets(reading)
        if reading.kind not in self._by_kind:
            self._by_kind[reading.kind] = _TextNormalizer(self.spec, reading.kind)
        normalizer = self._by_kind[reading.kind]
        ignored = list(reading.ignored)
        normalizer.begin(len(reading.items), ignored)
        read = reading.items
        if reading.kind in PROSE and not exact:
            read = _labelled(noise.without_quiet_days(read, ignored))
        items, normalized, last = [], [], ""
        for item in read:
            text = normalizer.words(item.text)
            if not exact and noise.is_time_of(last, item.text):
                ignored.append(Ignored(item.text, "update time"))
                text = noise.MASK
            last = item.text
            if text or (exact and not item.text):
                items.append(item)
                link, inner = normalizer.destinations(item.link), normalizer.destinations(item.inner_links)
                paths = normalizer.path(item.section), normalizer.path(item.label)
                normalized.append(NormalizedItem(text, link, *paths, inner))
        return ComparableSource(reading.kind, items, normalized, ignored, reading.ages_out and not exact)


class _TextNormalizer:
    """Normalizes and caches the texts of one kind of source. Ignored text is listed only the first time."""

    def __init__(self, spec: Source, kind: str) -> None:
        self._patterns, self._exact = spec.ignore, is_exact(spec)
        # A counter in a selected part was chosen by the user. Records tell theirs by the field's name.
        self._masks_counters = kind in ("html", "feed") and not (self._exact or spec.select)
        self._sorts = kind in PROSE and not (self._exact or spec.keep_order)
        self._words: dict[str, str] = {}
        self._paths: dict[str, tuple[str, ...]] = {"": ()}
        self._destinations = {"": ""}

    def begin(self, items: int, ignored: list[Ignored]) -> None:
        self._ignored = ignored
        self._ignore_patterns = _IgnorePatterns(self._patterns, items, ignored)

    def words(self, text: str) -> str:
        if text not in self._words:
            kept = self._ignore_patterns.strip(text)
            kept = kept if self._exact else noise.mask(kept, self._ignored)
            kept = mask_counters(kept, self._ignored) if self._masks_counters else kept
            self._words[text] = _sentences_sorted(kept) if self._sorts else kept
        return self._words[text]

    def path(self, joined: str) -> tuple[str, ...]:
        if joined not in self._paths:
            self._paths[joined] = tuple(filter(None, map(self.words, joined.split(PATH_SEPARATOR))))
        return self._paths[joined]

    def destinations(self, links: str) -> str:
        if links not in self._destinations:
            kept = self._ignore_patterns.strip(links)
            self._destinations[links] = (
                kept if self._exact else " ".join(sorted(set(map(destination, kept.split()))))
            )
        return self._destinations[links]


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
            phrase(
                "--ignore: {pattern!r} is not a regular expression: {error}",
                pattern=shorten(pattern, 80),
                error=error,
            ),
            phrase("Put a backslash before a character that is meant as itself."),
        ) from error


class _IgnorePatterns:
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
                    phrase(
                        "--ignore {pattern!r} takes too long on this source",
                        pattern=shorten(pattern.pattern, 80),
                    ),
                    phrase("Simplify it: a repeat inside a repeat is the usual cause."),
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
    if any(each.count(" ") < MIN_SENTENCE_WORDS - 1 for each in sentences) or _DEPENDS_ON_POSITION.search(
        text
    ):
        return text
    if 0 < sum(each.endswith("?") for each in sentences) < len(sentences):
        return text  # answers belong to their questions
    return " ".join(sorted(sentences))


def _labelled(items: Sequence[Item]) -> list[Item]:
    """Label a bare value or a repeated line with the line above it, and with the last unique line.

    Below "Pro plan", the line "$10" gets the label "Pro plan", so two plans cannot swap prices unseen.
    """
    counts = Counter(item.text for item in items)
    labelled = []
    name = above = section = ""
    for item in items:
        if item.section != section or item.card:
            name, above, section = "", "", item.section
        if item.card:  # which is compared whole
            labelled.append(item)
            continue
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


def check_filters(spec: SourceOptions) -> None:
    """Raise InvalidError for a selector or a pattern that could work on no source."""
    for flag, selectors in (("--select", spec.select), ("--exclude", spec.exclude)):
        for selector in selectors:
            if not (is_selector(selector) or check_json_selector(selector)):
                raise InvalidError(
                    phrase(
                        "{flag}: {selector!r} is not CSS, XPath or JMESPath",
                        flag=flag,
                        selector=shorten(selector, 80),
                    ),
                    phrase("Write it like '#prices', '//table[1]' or 'items[].name'."),
                )
    for pattern in spec.ignore:
        compile_ignore(pattern)
    if spec.values:
        from veille.values.document import check_selector

        for value in spec.values:
            check_selector(parse_value(value)[1])
