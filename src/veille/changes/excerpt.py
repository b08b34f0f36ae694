"""Take the top of a source, or the whole of a small one, to show beside its findings or in their place."""

from collections.abc import Iterator, Sequence
from typing import Literal

from veille.changes.findings import RECORD_KINDS, with_links
from veille.changes.listing import BATCH_CHARS, MAX_PLACE_CHARS, lines_that_fit
from veille.changes.normalise import ComparableSource
from veille.changes.paths import take_apart
from veille.readers.items import Item
from veille.records.findings import Excerpt
from veille.text import shorten

SMALL_CHARS = 6_000  # a source of up to this size is shown whole, beside what changed in it
PREVIEW_LINES = 5


def excerpt_of(
    source: ComparableSource,
    name: str,
    reason: Literal["first", "forced", "context"],
    selectors: Sequence[str] = (),
) -> Excerpt | None:
    """None if it is for context, and the source is too large or a feed, whose old entries are old news."""
    total, is_context = len(source.items), reason == "context"
    if is_context and source.kind == "feed":
        return None
    lines = lines_that_fit(_lines(source, selectors), SMALL_CHARS if is_context else BATCH_CHARS)
    if is_context:
        return (
            Excerpt(source=name, reason=reason, lines=lines, total=total) if 0 < total == len(lines) else None
        )
    # What comes before a page's first heading is seldom its subject.
    start = next((max(at - 1, 0) for at, item in enumerate(source.items) if item.section), 0)
    preview = [
        _readable(item, source, selectors).text for item in source.items[start : start + PREVIEW_LINES]
    ]
    more = ["…"] if start + PREVIEW_LINES < total else []
    return Excerpt(source=name, reason=reason, lines=lines, total=total, preview=[*preview, *more])


def _lines(source: ComparableSource, selectors: Sequence[str]) -> Iterator[str]:
    section = above = ""
    for item in (_readable(each, source, selectors) for each in source.items):
        line = with_links(item)
        if item.entry and item.entry.date and item.key:
            line += f" (published {shorten(item.entry.date, 40)})"
        if item.section and item.section != section and not item.section.endswith(above or "\n"):
            line = f"@@ {shorten(item.section, MAX_PLACE_CHARS)}\n{line}"
        section, above = item.section, item.text
        yield line


def _readable(item: Item, source: ComparableSource, selectors: Sequence[str]) -> Item:
    """The item with its name in place of its path."""
    if source.kind not in RECORD_KINDS:
        return item._replace(text=f"{item.name}: {item.text}") if item.name else item
    line = take_apart(item, selectors)
    is_named = line.name in line.labelled and not (line.record and line.field)
    text = line.labelled if is_named or not line.name else f"{line.name}: {line.labelled}"
    return item._replace(text=text, section=line.group)
