"""What checks find, and what a run is given to tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from veille.records import PRIVATE, new_id

# The first four happen to a part of a source. The others arrive whole: the report of another job, the
# payload of a webhook, and a value that crosses a condition.
FindingKind = Literal["added", "changed", "moved", "removed", "report", "payload", "crossing"]
# What became of a finding. It is unknown if the report cited nothing at all.
Fate = Literal["waiting", "told", "repeat", "passed_over", "discarded", "unknown"]
# As every door says it, to a person or to a model.
FATE_WORDS: dict[Fate, str] = {
    "waiting": "waiting for the next run",
    "told": "told in a report",
    "repeat": "left out as a repeat",
    "passed_over": "passed over, never told",
    "discarded": "discarded by the reader",
    "unknown": "perhaps never reported",
}
MAIL_ID = "mid:"  # starts the `entry_id` of a mail, or of a story in one


class EntryKey(NamedTuple):
    """The identity of a feed's entry. See `changes.entries` for when two are the same."""

    id: str  # empty if the feed gives none, or gives the same one to several entries
    digest: str  # of its link, title and text, without their noise
    date: str = ""  # as the feed writes it


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a check saw: an entry, a card, a record or a line. All its text is outside text."""

    id: str = field(default_factory=new_id)
    source: str  # the name of the source or of the reporting job, fit for display
    source_id: str | None = None  # None for a report or a payload
    kind: FindingKind
    title: str = ""  # what names it; a plain line has none
    link: str = ""
    text: str = ""  # what it says besides its title; of a removed one, what it said
    section: str = ""  # the headings that it stands under
    published_at: datetime | None = None
    seen_at: datetime
    fate: Fate = "waiting"
    source_link: str = field(default="", metadata=PRIVATE)  # the source's address, unless it holds a secret
    is_called_back: bool = field(default=False, metadata=PRIVATE)  # by the reader, after a run had taken it
    read_chars: int = field(default=0, metadata=PRIVATE)  # of one that a model reads in pieces: how far it is
    is_partly_told: bool = field(default=False, metadata=PRIVATE)  # a report has cited one of those pieces

    # What a changed or moved one replaces. Each is None where it is the same as before.
    old_title: str | None = None
    old_link: str | None = None
    old_text: str | None = None
    old_section: str | None = None

    # The unchanged lines around it, in a page.
    before: str = field(default="", metadata=PRIVATE)
    after: str = field(default="", metadata=PRIVATE)
    columns: str = field(default="", metadata=PRIVATE)  # of a table's row that has changed: its header

    # What --follow-links read behind its link, or why it could not.
    page: str = field(default="", metadata=PRIVATE)
    page_error: str = field(default="", metadata=PRIVATE)

    # What a digest shows in the place of the text, where they differ: an entry's words without its author and
    # tags, or a page's lines without their further links.
    summary: str | None = field(default=None, metadata=PRIVATE)
    old_summary: str | None = field(default=None, metadata=PRIVATE)
    # A record's fields by their names, and what they were.
    fields: dict[str, str] | None = field(default=None, hash=False, metadata=PRIVATE)
    old_fields: dict[str, str] | None = field(default=None, hash=False, metadata=PRIVATE)
    is_card: bool = field(default=False, metadata=PRIVATE)  # its title is its own first line

    is_json: bool = field(default=False, metadata=PRIVATE)  # a payload whose text is JSON, or a part of it
    # A payload's share of its event's items, for a digest.
    items: list[str] | None = field(default=None, hash=False, metadata=PRIVATE)
    # The title and text of the whole event, if the payload is less. Only the last of several parts has them.
    event: dict[str, str] | None = field(default=None, hash=False, metadata=PRIVATE)

    # From its `EntryKey`. Only a feed's entry has a digest.
    entry_id: str = field(default="", metadata=PRIVATE)
    entry_digest: str = field(default="", metadata=PRIVATE)

    # What a run adds for the model that writes. None of it is stored.
    mark: int = field(default=0, metadata=PRIVATE)  # the number by which the model cites it
    story: int = field(default=0, metadata=PRIVATE)  # shared by those that are listed as one story
    is_past: bool = field(default=False, metadata=PRIVATE)  # a crossing after which the values have moved on
    told_before: str = field(default="", metadata=PRIVATE)  # what the ledger has told of its story

    @property
    def body(self) -> str:
        """Its summary if it has one, and else its text."""
        return self.text if self.summary is None else self.summary

    @property
    def leads_to(self) -> str:
        """Its own link, or else its source's."""
        return self.link or self.source_link

    @property
    def words(self) -> str:
        """What names it in a list: an entry's title, or else all that it says."""
        is_named = self.title and (self.entry_digest or self.is_card)
        whole = self.text if self.text.startswith(self.title) else f"{self.title} {self.text}"
        return (self.title if is_named else whole).strip() or self.leads_to

    @property
    def news_since(self) -> datetime:
        """When it was published, if it is new and says so, and else when it was seen."""
        published_at = self.published_at if self.kind == "added" else None
        return min(published_at or self.seen_at, self.seen_at)


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """The top of a source as it stands now. It is small, whatever the source's size."""

    source: str
    # A first look, a run that was asked for, a sample, or findings.
    reason: Literal["first", "forced", "sample", "context"]
    lines: Sequence[str] = ()  # with their headings and links
    total: int = 0  # how many lines the source has
    preview: Sequence[str] = ()  # a few lines that show a person what it is about
    start: int = 0  # how many lines earlier requests have shown
    is_filtered: bool = False  # --match or --skip took some of the lines away
    headings: Sequence[str] = ()  # those above each line of a first look, for --match


@dataclass(frozen=True)
class Unchecked:
    """A source whose last check failed."""

    source: str
    error: str


@dataclass(frozen=True, kw_only=True)
class News:
    """All that a run has to tell."""

    findings: Sequence[Finding] = ()  # in the order in which they were found
    more: int = 0  # how many others wait behind these
    chosen: Sequence[Sequence[str]] = ()  # the ids in each story that the model chose, the weightiest first
    passed_over: Sequence[Finding] = ()  # those that it was asked about, and did not choose
    excerpts: Sequence[Excerpt] = ()
    unchecked: Sequence[Unchecked] = ()
    sources: int = 1  # how many the job has
    since: datetime | None = None  # the start of the period that the findings cover


@dataclass(frozen=True)
class Report:
    """What a model or the digest made of the news. `text` is None if there was nothing to say."""

    text: str | None
    shown: Sequence[str] = ()  # the ids of the findings that no longer wait, once the run commits
    waiting: int = 0  # how many still do
    partly_read: Finding | None = None  # one of those, with how far the model has read it
    refused: Sequence[str] = ()  # the ids of those among `shown` that the provider would not read
    # Each line of the text that cites findings, without its indent, and those findings.
    cited: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
