"""The item: the unit in which sources are read, compared and shown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from veille.errors import OutsideError
from veille.jobs.source import Source

MAX_ITEM_CHARS = 2_000
MAX_ITEMS = 500_000
PATH_SEPARATOR = " > "

# Where to cut a long item, best first. Cuts follow the content, so one edit does not move all later ones.
_CUT_POINTS = (
    re.compile(r"(?<=[.!?] )|(?<=。)|(?<=[}\]],)|(?<=>)(?=<[^/])"),
    re.compile(r"(?<=[,;])"),
    re.compile(r"(?<= )"),
)


class EntryDetails(NamedTuple):
    """A feed's entry as a whole. A long one is read as several items, which all carry it."""

    id: str
    title: str
    body: str  # its words, and then its details
    date: str  # as the feed writes it
    words: str
    details: str  # its other fields, such as its author


class RecordPart(NamedTuple):
    """An item of a JSON, XML or CSV source, by its fields and not by its path."""

    record: str  # the path of the outermost record with a key that it is part of, if there is one
    name: str  # that record's title or key, or else what the item itself is called
    group: str  # the list or the object that it stands in
    field: str  # which part of that record it is, if not the top
    text: str  # without its path
    fields: tuple[tuple[str, str], ...] = ()  # none for a bare value
    empty_lists: tuple[str, ...] = ()  # the paths of those that it shows

    @property
    def labelled(self) -> str:
        return f"{self.field}: {self.text}" if self.field else self.text


class Item(NamedTuple):
    """A block, a table row, an entry, a record or a line. Snapshots store a digest of its `repr`."""

    text: str
    section: str = ""  # the headings above it, joined by `PATH_SEPARATOR`
    link: str = ""  # absolute; several are separated by spaces
    key: str = ""  # pairs an old record or entry with its new version, and is never compared
    label: str = ""  # what names it within its section, such as the first line of its card
    stands_alone: bool = False  # the line above is a sibling, as in a list, and not its label
    marginal: bool = False  # in a sidebar, a carousel or the like, where furniture may rotate
    # These describe it to the reader of a finding, and are never compared.
    entry: EntryDetails | None = None
    part: RecordPart | None = None
    name: str = ""  # of a selected value: the plan or the row that it belongs to
    card_lines: int = 0  # of the first line of a card whose lines all look alike: how many it has
    anchor: str = ""  # of a heading: its place in the page, without the "#"

    def __repr__(self) -> str:
        """Leaves out what only describes it, so that stored digests still match."""
        return (
            f"Item(text={self.text!r}, section={self.section!r}, link={self.link!r}, key={self.key!r}, "
            f"label={self.label!r}, stands_alone={self.stands_alone!r}, marginal={self.marginal!r})"
        )


class Ignored(NamedTuple):
    """Text that does not count, and the name of the rule that says so."""

    text: str
    rule: str


class Reading(NamedTuple):
    """The items that a reader found in a source, and the text that it ignored."""

    kind: str
    items: Sequence[Item]
    ignored: Sequence[Ignored] = ()
    ages_out: bool = False  # a feed: its old entries drop off, and that is no change
    title: str = ""  # what a feed calls itself


def cut_long_items(items: Iterable[Item]) -> list[Item]:
    """Cut long items, such as minified JSON, into pieces that fit any budget, and refuse too many."""
    pieces: list[Item] = []
    for item in items:
        if len(item.text) <= MAX_ITEM_CHARS:
            pieces.append(item)
        else:
            pieces += (item._replace(text=piece) for piece in _cut(item.text))
        if len(pieces) > MAX_ITEMS:
            raise OutsideError(f"The source is over the limit of {MAX_ITEMS:,} lines", "Watch a part of it.")
    return pieces


def _cut(text: str, level: int = 0) -> Iterator[str]:
    if len(text) <= MAX_ITEM_CHARS:
        yield text
    elif level == len(_CUT_POINTS):
        yield from (text[at : at + MAX_ITEM_CHARS] for at in range(0, len(text), MAX_ITEM_CHARS))
    else:
        for piece in filter(None, _CUT_POINTS[level].split(text, MAX_ITEMS)):
            yield from _cut(piece, level + 1)


def is_exact(spec: Source) -> bool:
    return spec.kind == "script" if spec.exact is None else spec.exact
