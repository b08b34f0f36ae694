"""Measure how fast entries pass through a feed or a list of cards: by their dates, and by how many left."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from veille.changes import cards
from veille.changes.diff import Edit
from veille.changes.findings import entry_keys
from veille.changes.normalise import ComparableSource
from veille.changes.result import EVER
from veille.readers.feeds import EMPTY, date_of
from veille.records.findings import EntryKey
from veille.records.sources import Turnover

CLOCK_SKEW = timedelta(minutes=5)
# Some feeds call their local time UTC. A date that is further ahead is an event's, and not the entry's.
WRONG_ZONE = timedelta(hours=14)
# Dates that are closer together say when the whole feed was written, and not how fast it moves.
SAME_MOMENT = timedelta(minutes=1)
MAY_BE_PINNED = 0.2  # this share of the entries, the oldest, may stay while newer ones come and go


def measure(old: ComparableSource | None, new: ComparableSource, now: datetime) -> Turnover | None:
    """None unless `new` has entries or cards which `old` lacks."""
    before, after = _entries(old) if old else [], _entries(new)
    if not _absent(after, before):
        return None
    _, dates = _passing(after, now)
    was_passing, old_dates = _passing(before, now)
    has_span = bool(dates) and dates[0] - dates[-1] >= SAME_MOMENT
    reaches_back = has_span and bool(old_dates) and dates[-1] <= old_dates[0]
    is_replaced = min(len(before), len(after)) > 1 and _absent(was_passing, after) == len(was_passing)
    return Turnover(
        newest=min(dates[0], now) if dates else None,
        oldest=dates[-1] if has_span else None,
        span=(dates[0] - dates[-1]) / (len(dates) - 1) * len(after) if has_span else None,
        share_left=_absent(before, after) / len(before) if before else 0,
        is_replaced=is_replaced and not reaches_back,
    )


def added_since(feed: ComparableSource, since: datetime, now: datetime) -> list[Edit]:
    """The entries that are dated between then and now."""
    edits = [Edit(None, item) for item in feed.items if item.entry] or cards.as_new(feed)
    if since == EVER:
        return edits
    dates = {each: date_of(each.date) for edit in edits if (each := edit.item.entry or edit.item.card)}
    if len(dates) > 2 and all(date and abs(now - date) <= CLOCK_SKEW for date in dates.values()):
        return []  # it dates them all afresh at each request
    recent = {entry for entry, date in dates.items() if date and since <= date <= now + CLOCK_SKEW}
    return [edit for edit in edits if (edit.item.entry or edit.item.card) in recent]


def _entries(source: ComparableSource) -> list[EntryKey]:
    """Of a feed that a selector has made records of, each line stands for an entry."""
    if not source.ages_out:
        return cards.main_list(source)
    lines = zip(source.items, source.normalized, strict=True)
    return entry_keys(source) or [EntryKey("", form.text) for item, form in lines if item.text != EMPTY]


def _absent(entries: Sequence[EntryKey], others: Sequence[EntryKey]) -> int:
    """How many of the entries are not among the others, edited or not."""
    ids, digests = {each.id for each in others if each.id}, {each.digest for each in others}
    return sum(each.id not in ids and each.digest not in digests for each in entries)


def _passing(entries: Sequence[EntryKey], now: datetime) -> tuple[list[EntryKey], list[datetime]]:
    """The entries without those that may be pinned, and their dates, newest first."""
    dates = {each: date for each in entries if (date := date_of(each.date)) and date <= now + WRONG_ZONE}
    oldest_first = sorted(dates, key=dates.__getitem__)
    pinned = set(oldest_first[: int(len(dates) * MAY_BE_PINNED)])
    passing = [each for each in entries if each not in pinned]
    return passing, sorted((dates[each] for each in passing if each in dates), reverse=True)
