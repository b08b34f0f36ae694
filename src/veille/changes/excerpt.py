"""Take the top of a source, or the whole of a small one, to show beside its findings or in their place."""

from collections.abc import Iterator
from typing import Literal

from veille.changes.diff import heading_path
from veille.changes.findings import with_links
from veille.changes.normalise import ComparableSource
from veille.readers.items import Item
from veille.records.findings import Excerpt
from veille.util.text import lines_that_fit, shorten

SMALL_CHARS = 6_000  # a source of up to this size is shown whole, beside what changed in it
TOP_CHARS = 60_000  # of a feed, whose further entries are old
WHOLE_CHARS = 1_800_000  # of any other source: what a run can read in parts
SECTION_CHARS = 300
PREVIEW_LINES = 5


def excerpt_of(
    source: ComparableSource,
    name: str,
    reason: Literal["first", "forced", "context"],
) -> Excerpt | None:
    """None if it is for context, and the source is too large or a feed, whose old entries are old news."""
    total, is_context = len(source.items), reason == "context"
    if is_context and source.kind == "feed":
        return None
    room = SMALL_CHARS if is_context else TOP_CHARS if source.kind == "feed" else WHOLE_CHARS
    lines = lines_that_fit(_lines(source), room)
    if is_context:
        return (
            Excerpt(source=name, reason=reason, lines=lines, total=total) if 0 < total == len(lines) else None
        )
    # What comes before a page's first heading is seldom its subject.
    start = next((max(at - 1, 0) for at, item in enumerate(source.items) if item.section), 0)
    preview = [_readable(item).text for item in source.items[start : start + PREVIEW_LINES]]
    more = ["…"] if start + PREVIEW_LINES < total else []
    headings = [heading_path(item) for item in source.items[: len(lines)]]
    return Excerpt(
        source=name, reason=reason, lines=lines, total=total, preview=[*preview, *more], headings=headings
    )


def _lines(source: ComparableSource) -> Iterator[str]:
    section = above = ""
    for item in map(_readable, source.items):
        line = with_links(item)
        if item.entry and item.entry.date and item.key:
            line += f" (published {shorten(item.entry.date, 40)})"
        if item.section and item.section != section and not item.section.endswith(above or "\n"):
            line = f"@@ {shorten(item.section, SECTION_CHARS)}\n{line}"
        section, above = item.section, item.text
        yield line


def _readable(item: Item) -> Item:
    """The item with its name in place of its path."""
    if (part := item.part) is None:
        return item._replace(text=f"{item.name}: {item.text}") if item.name else item
    is_named = part.name in part.labelled and not (part.record and part.field)
    return item._replace(
        text=part.labelled if is_named else f"{part.name}: {part.labelled}", section=part.group
    )
