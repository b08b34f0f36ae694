"""The item: the unit in which sources are read, compared and shown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.util.language import phrase

MAX_ITEM_CHARS = 2_000
MAX_ITEMS = 500_000
PATH_SEPARATOR = " > "

# Where a line of a page stands, if not plainly in its main content. A box is in it, but is named like a
# carousel or a tip. The others are outside it.
BOX, MASTHEAD, MARGIN, POPUP = "box", "masthead", "margin", "pop-up"
OUTSIDE = (MASTHEAD, MARGIN, POPUP)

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
    file: str = ""  # the address of its enclosure, which may be signed afresh for each request
    is_new: bool = False  # of a mail: it has arrived since the last check


class CardDetails(NamedTuple):
    """A page's card as a whole. It is read line by line, and each line carries this."""

    number: int  # which tells it from a copy beside it
    place: int  # of its list
    shape: str
    title: str
    link: str
    date: str  # in ISO 8601, if the markup gives one
    when: str  # the same in the page's words
    siblings: int  # the number of the first card in the same element. Several lists may have one place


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
    zone: str = ""
    rank: int = 0  # its number in an ordered list
    inner_links: str = ""  # those in the text of an entry
    # These describe it to the reader of a finding, and are never compared.
    entry: EntryDetails | None = None
    part: RecordPart | None = None
    name: str = ""  # of a selected value: the plan or the row that it belongs to
    card_lines: int = 0  # of the first line of a card whose lines all look alike: how many it has
    anchor: str = ""  # of a heading: its place in the page, without the "#"
    card: CardDetails | None = None
    place: int = 0  # a hash of the elements around it
    columns: str = ""  # of a table's row: the header above it

    @property
    def links(self) -> list[str]:
        return f"{self.link} {self.inner_links}".split()

    def __repr__(self) -> str:
        """Leaves out what only describes it."""
        return repr(self[: self._fields.index("entry")])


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
    mail_links: Sequence[str] = ()  # every address in its mails, told or not


def cut_long_items(items: Iterable[Item]) -> list[Item]:
    """Cut long items, such as minified JSON, into pieces that fit any budget, and refuse too many."""
    pieces: list[Item] = []
    for item in items:
        if len(item.text) <= MAX_ITEM_CHARS:
            pieces.append(item)
        else:
            pieces += (item._replace(text=piece) for piece in _cut(item.text))
        if len(pieces) > MAX_ITEMS:
            raise OutsideError(
                phrase("The source is over the limit of {limit:,} lines", limit=MAX_ITEMS),
                phrase("Watch a part of it."),
            )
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
