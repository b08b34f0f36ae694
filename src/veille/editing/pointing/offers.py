"""Turn a line that a person points at into filters, and try each on the source. Nothing here writes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice

from veille.changes.compare import ParsedSource
from veille.editing.pointing.changes import filtered
from veille.editing.pointing.patterns import patterns_like
from veille.errors import InvalidError, OutsideError, VeilleError
from veille.jobs.options import MAX_LINE
from veille.jobs.source import Source
from veille.readers.formats import read_other
from veille.readers.html.parts import PageParts, Part
from veille.readers.items import PATH_SEPARATOR, Item
from veille.readers.links import destination
from veille.readers.vocabulary import has_price
from veille.records.findings import Finding
from veille.records.pointing import Filter, FilterInWords, FilterOption, Offer, Offers, PointedLine, Wish
from veille.sources.fetched import Fetched
from veille.util.text import counted, shorten

MAX_TRIED_PARTS = 8  # each one costs another reading of the page
MAX_OFFERS = 4
MAX_COMPARED = 2_000  # lines, in the search for one that has changed again
MIN_LIKENESS = 0.7

_UNTRIED: dict[FilterOption, str] = {
    "select": "Only one part",
    "exclude": "Not one part",
    "ignore": "Not one kind of line",
}


def line_of(finding: Finding) -> PointedLine:
    """The line that a finding is about; of a card or an entry, the one that changed, or else the first."""
    if finding.entry_digest and finding.title:
        lines, earlier = (text.split(" · ") for text in (finding.text, finding.old_text or ""))
        is_card = finding.entry_id == destination(finding.link)
        pairs = zip(lines, earlier, strict=False) if is_card and finding.old_text else ()
        edited = (PointedLine(now, earlier=was) for now, was in pairs if now != was)
        return next(edited, PointedLine(finding.title))
    now, was = finding.summary or finding.text, finding.old_summary or finding.old_text or ""
    return PointedLine(now.partition("\n")[0], finding.section, earlier=was.partition("\n")[0])


class Pointer:
    """`masked` hides secrets. Lines are pointed at as they were shown, and no filter holds a secret."""

    def __init__(self, spec: Source, fetched: Fetched, masked: Callable[[str], str]) -> None:
        self._spec, self._fetched, self._masked = spec, fetched, masked
        self._parsed = ParsedSource(spec, fetched)
        self._items = self._parsed.comparable.items
        self._watched = [masked(item.text) for item in self._items]

    def offers(self, line: PointedLine, wish: Wish) -> Offers:
        if not line.text.strip():
            raise InvalidError("No line is chosen", "Choose one first.")
        found = self._only(line) if wish == "only" else self._ignoring(line)
        return Offers(source=self._parsed.name, line=line.text, offers=tuple(found[:MAX_OFFERS]))

    def describe(self, chosen: Filter) -> str:
        offer = self._tried(chosen.option, chosen.value)
        if chosen.option == "select":
            return f"Only the part {_span(offer.kept)}" if offer.kept else "Only a part that is not there now"
        if chosen.option == "exclude":
            return (
                f"Not the part {_span(offer.left_out)}" if offer.left_out else "Not a part that is away now"
            )
        like = offer.left_out[:1]
        return f"Not lines like “{shorten(like[0], 60)}”" if like else "Not a kind of line that is away now"

    def _only(self, line: PointedLine) -> list[Offer]:
        if self._parsed.comparable.kind != "html":
            raise InvalidError("Only a web page has parts to point at", "Ignore lines like this one instead.")
        text, parts = self._parts_around(line)
        if text is None:
            raise InvalidError("That line is no longer on the page", "Point at one that is.")
        ranked: dict[tuple[str, ...], tuple[bool, Offer]] = {}
        for part in parts:
            offer = self._tried("select", part.selector)
            if text in offer.kept and len(offer.kept) < len(self._watched):
                offer = replace(offer, description=f"The part {_span(offer.kept)}")
                if part.has_like_siblings:
                    caveat = "It is one of several like it. A new one beside it would not be seen."
                    offer = replace(offer, warnings=(*offer.warnings, caveat))
                ranked.setdefault(offer.kept, (part.has_like_siblings or len(offer.kept) == 1, offer))
        if not ranked:
            raise InvalidError(
                "No smaller part around that line has a name or a heading by which to find it again",
                "Ignore the lines that you do not want instead.",
            )
        return [offer for _, offer in sorted(ranked.values(), key=lambda pair: pair[0])]

    def _ignoring(self, line: PointedLine) -> list[Offer]:
        at = self._find(line, self._items)
        # An entry or a record is shown in other words than it is compared in.
        is_reworded = at is not None and self._parsed.comparable.kind not in ("html", "text", "pdf", "output")
        text = self._watched[at] if at is not None and is_reworded else line.text
        patterns = [each for each in patterns_like(text, line.earlier) if len(each.pattern) <= MAX_LINE]
        offers = [
            replace(self._tried("ignore", pattern, pointed=text), description=description)
            for pattern, description in patterns
            if pattern not in self._spec.ignore
        ]
        covers_change = any(re.search(each.pattern, line.earlier or text) for each in patterns)
        place = list(islice(self._leaving_out(line), 1))
        if not (found := [*offers, *place] if covers_change else [*place, *offers]):
            raise InvalidError("Lines like this one are ignored already", "Point at another.")
        return found

    def _leaving_out(self, line: PointedLine) -> Iterator[Offer]:
        """For a line whose words all change, such as a quote of the day: the place where it stands."""
        text, parts = self._parts_around(line) if self._parsed.comparable.kind == "html" else (None, [])
        for part in parts[:2]:
            offer = self._tried("exclude", part.selector)
            if text in offer.left_out and len(offer.left_out) <= len(offer.kept):
                yield replace(
                    offer, description=f"Whatever comes to stand in the part {_span(offer.left_out)}"
                )

    def _parts_around(self, line: PointedLine) -> tuple[str | None, list[Part]]:
        """The line as the page has it now, and the parts that hold it."""
        fetched = self._fetched
        html = read_other(fetched.body, fetched.content_type, fetched.url, self._spec)
        assert isinstance(html, str), "it was read as HTML"
        page = PageParts(html, fetched.url, self._spec)
        if (at := self._find(line, page.lines)) is None:
            return None, []
        parts = (part for part in page.around(at) if self._masked(part.selector) == part.selector)
        return self._masked(page.lines[at].text), list(islice(parts, MAX_TRIED_PARTS))

    def _find(self, line: PointedLine, items: Sequence[Item]) -> int | None:
        """Where the line stands. It may have changed again since it was shown."""
        texts = [self._masked(item.text) for item in items]
        pattern = re.compile(next(patterns_like(line.text)).pattern)
        tests: list[Callable[[int], object]] = [
            lambda at: texts[at] == line.text,
            lambda at: (entry := items[at].entry) and entry.title == line.text,
            lambda at: pattern.match(texts[at]),
        ]
        # Its section counts for more than its figures: another plan may cost what this one did.
        near = [at for at, item in enumerate(items) if _is_same_section(item.section, line.section)]
        for places in (near, range(len(items))):
            for test in tests:
                if found := list(filter(test, places)):
                    return found[min(line.occurrence, len(found) - 1)]
        alike = get_close_matches(line.text, [texts[at] for at in near[:MAX_COMPARED]], 1, MIN_LIKENESS)
        return next((at for at in near if texts[at] in alike), None)

    def _tried(self, option: FilterOption, value: str, pointed: str = "") -> Offer:
        chosen = Filter(self._spec.key, option, value)
        spec = replace(self._spec, **{option: filtered(self._spec, option, value)})  # type: ignore[arg-type]
        try:
            kept = [self._masked(item.text) for item in ParsedSource(spec, self._fetched).comparable.items]
        except OutsideError:  # nothing visible is left
            kept = []
        spare, left_out = Counter(kept), []
        for text in self._watched:
            spare[text] -= 1
            left_out += [text] if spare[text] < 0 else []
        warnings = tuple(_warnings(kept, left_out or [pointed]))
        return Offer(
            filter=chosen, description="", kept=tuple(kept), left_out=tuple(left_out), warnings=warnings
        )


def in_words(source: Source, seen: Fetched | None, masked: Callable[[str], str]) -> Iterator[FilterInWords]:
    """Each filter by the lines that it keeps or leaves out. `seen` is the source as it was last read."""
    listed = [Filter(source.key, option, value) for option in _UNTRIED for value in getattr(source, option)]
    pointer = None
    with suppress(VeilleError):
        bare = replace(source, select=(), exclude=(), ignore=())
        pointer = Pointer(bare, seen, masked) if seen and listed else None
    for at, each in enumerate(listed):
        description = _UNTRIED[each.option]
        with suppress(VeilleError):
            description = pointer.describe(each) if pointer and at < MAX_TRIED_PARTS else description
        yield FilterInWords(each, description)


def _is_same_section(one: str, other: str) -> bool:
    return one.rpartition(PATH_SEPARATOR)[2] == other.rpartition(PATH_SEPARATOR)[2]


def _span(lines: Sequence[str]) -> str:
    first, last = (f"“{shorten(text, 40)}”" for text in (lines[0], lines[-1]))
    return f"from {first} to {last}" if len(lines) > 1 else f"that now says {first}"


def _warnings(kept: Sequence[str], left_out: Sequence[str]) -> Iterator[str]:
    if not kept:
        yield "Nothing would be left to watch."
    if prices := list(filter(has_price, left_out)):
        lines = counted(len(prices), "line")
        yield f"{lines} with a price would no longer be watched, such as “{shorten(prices[0], 80)}”."
