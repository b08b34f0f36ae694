"""What a search finds, the inbox, and the reader's feedback."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from veille.records import PRIVATE, Run
from veille.records.findings import Fate

HitKind = Literal["report", "finding", "follow_up"]
# A sentence of the reader's own, or an item of a report of which the reader wants less or more.
FeedbackKind = Literal["wish", "less", "more"]


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A report, a finding or a follow-up, as found. Its title, excerpt and link are outside text."""

    kind: HitKind
    job_id: str
    job_name: str
    run_id: str | None  # of a finding, the run that took it: None while it waits, or once that is pruned
    at: datetime  # when the report's run ended, or the finding was seen
    title: str = ""  # only a finding has one
    fate: Fate | None = None  # of a finding: whether it was ever told
    excerpt: str
    link: str | None = None  # a finding's own, or the first in the excerpt of a report
    cursor: int  # give it as `before` for the hits after this one
    follow_up_id: str | None = field(default=None, metadata=PRIVATE)
    marks: tuple[tuple[int, int], ...] = field(default=(), metadata=PRIVATE)  # the matches in `excerpt`


@dataclass(frozen=True)
class Results:
    """One page of a search, newest first."""

    hits: tuple[Hit, ...] = ()
    next: int | None = None  # if more match, the `before` of the next page


@dataclass(frozen=True, kw_only=True)
class InboxReport(Run):
    """A run that has a report, and what the reader has done with it."""

    read: bool
    starred: bool
    top_story: str  # outside text
    follow_ups: int  # how many questions were asked on its page


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a report stands in a list that is shown in pages."""

    run_id: str
    before: str | None  # of its page


@dataclass(frozen=True, kw_only=True)
class Unread:
    """How many reports are unread."""

    count: int
    through: int  # give it to `mark_all_read`, and what arrives in the meantime stays unread


@dataclass(frozen=True, kw_only=True)
class Neighbours:
    """The ids of the reports beside one."""

    newer: str | None
    older: str | None


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """A standing wish of the reader, which only its job's model is shown."""

    id: int
    job_id: str
    kind: FeedbackKind
    text: str  # outside text, unless it is a wish
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class RatedItem:
    """An item of a report, and whether the reader wants less or more of its kind."""

    text: str
    last_line: int  # of the report, from 0
    feedback: Feedback | None
    has_link: bool = field(default=False, metadata=PRIVATE)


@dataclass(frozen=True, kw_only=True)
class SentRepeat:
    text: str
    messages: int  # that were put in the outbox: none if it was sent before, or the job has no target
