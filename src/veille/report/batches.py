"""Show a model any amount of findings: a few batches, then one report. The rest goes on waiting."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Protocol, TypeVar

from veille.errors import (
    CutOffError,
    FilteredError,
    OutsideError,
    PromptTooLongError,
    StoreError,
    VeilleError,
)
from veille.records.findings import Excerpt, Finding, News, Report
from veille.report import listing
from veille.report.listing import BATCH_CHARS, WHOLE_KINDS
from veille.report.merging import is_merge_of
from veille.report.pieces import next_lines, next_piece

MAX_BATCHES = 8
MAX_SMALL_BATCHES = 32  # where something is read in pieces, or the model can take only a few findings
MAX_REFUSALS = 20  # by a provider's filter. After so many, a refused batch is not searched any further
MAX_CUT_OFFS = 4
MIN_ROOM = 250  # characters; a model that refuses this little is not helped by less
MIN_CUT_OFF_CHARS = 4_000  # a shorter finding is not why an answer was too long
TIME_SHARE = 0.8  # of the time left, for a request whose failure must not cost what is already written

_NOT_MERGED = "The batches were not merged"

T = TypeVar("T")


@dataclass(frozen=True)
class Batch:
    """The part of the news that goes in one request."""

    news: News
    room: int = BATCH_CHARS  # what the findings were fitted to; the job's earlier reports get no more
    is_part: bool = False  # whether other findings come before or after these
    rest: Finding | None = None  # if it holds a piece of one finding, and not the last
    unread: Sequence[Excerpt] = ()  # what is left of the looks at whole sources
    is_bare: bool = False  # it goes without the job's earlier reports


class Model(Protocol):
    """The model's side of a run."""

    async def answer(self, batch: Batch) -> str | None: ...

    async def merge(self, texts: Sequence[str]) -> str | None: ...

    def fall_back(self, error: OutsideError) -> bool:
        """Turn to the other model, if there is one and it may help."""

    def spare_chars(self) -> int:
        """How much of the last request was earlier reports, which a smaller one can do without."""

    def warn(self, warning: str) -> None: ...


def first_batch(news: News) -> Batch:
    return _fit(news, _in_turn(news), looks_in(news), BATCH_CHARS, BATCH_CHARS, is_first=True)


class Batches:
    """Only a failure of the first batch fails the run. After it, the run commits what it has paid for.

    `size` is the most findings in a batch, for a model whose answer cannot hold more.
    """

    def __init__(
        self, news: News, model: Model, seconds_left: Callable[[], float], room: int, size: int | None = None
    ) -> None:
        self._news, self._model, self._seconds_left = news, model, seconds_left
        self._waiting, self._looks = _in_turn(news), looks_in(news)
        self._room = self._first_room = room
        self.size = size
        self._answers: list[str | None] = []
        self._shown: list[str] = []
        self._slowest = 0.0
        self._longest = BATCH_CHARS  # of a single finding, which shrinks only once it was refused by itself
        self._cut_offs = self._refusals = 0
        self._suspects = 0  # a filter has refused one of so many findings, which are the next to wait
        self._refused: list[str] = []
        self._is_bare = False

    async def report(self) -> Report:
        await self._next()
        while (
            (self._waiting or self._looks) and len(self._answers) < self._most_batches() and self._has_time()
        ):
            answered = len(self._answers)
            await self._or_warn(self._next, "Some findings wait for the next run")
            if len(self._answers) == answered:
                break
        for look in self._looks:
            self._model.warn(
                f"The model has read only {look.start:,} of the {look.total:,} lines of {look.source}."
            )
        texts = list(dict.fromkeys(filter(None, self._answers)))
        merged = await self._merged(texts) if len(texts) > 1 and not self.size else None
        waiting = len(self._waiting) + self._news.more
        text = merged or "\n\n".join(texts) or None
        return Report(text, self._shown, waiting, self._partly_read(), self._refused)

    def _partly_read(self) -> Finding | None:
        return self._waiting[0] if self._waiting and self._waiting[0].read_chars else None

    def _most_batches(self) -> int:
        has_shrunk = self.size or self._room < self._first_room
        are_small = has_shrunk or self._partly_read() or self._looks or self._refusals
        return MAX_SMALL_BATCHES if are_small else MAX_BATCHES

    async def _merged(self, texts: Sequence[str]) -> str | None:
        merged = await self._or_warn(lambda: self._model.merge(texts), _NOT_MERGED)
        if merged and not is_merge_of(texts, merged):
            self._model.warn(f"{_NOT_MERGED}: the model's answer kept too little of them.")
            return None
        return merged

    def _has_time(self) -> bool:
        """Whether another batch and the merge would fit, if each is as slow as the slowest so far."""
        return self._seconds_left() * TIME_SHARE > 2 * self._slowest

    async def _or_warn(self, request: Callable[[], Awaitable[T]], outcome: str) -> T | None:
        try:
            async with asyncio.timeout(self._seconds_left() * TIME_SHARE):
                return await request()
        except TimeoutError:
            self._model.warn(f"{outcome}: the run's time was nearly up.")
        except StoreError:
            raise
        except VeilleError as error:
            self._model.warn(f"{outcome}: {error.cause}")
        return None

    async def _next(self) -> None:
        """Have one batch answered. It shrinks for as long as that may help."""
        clock = asyncio.get_running_loop().time
        while True:
            batch, started = self._batch(), clock()
            try:
                answer = await self._model.answer(batch)
                break
            except OutsideError as error:
                if self._shrink(batch, error):
                    continue
                if self._model.fall_back(error):
                    self._room, self._longest = self._first_room, BATCH_CHARS
                elif not (isinstance(error, FilteredError) and (batch.news.findings or looks_in(batch.news))):
                    raise
                elif not self._narrow_down(batch):
                    self._set_aside(batch, error)
                    return
        self._slowest = max(self._slowest, clock() - started)
        self._looks = list(batch.unread)
        if batch.rest:
            self._answers.append(answer)
            self._waiting[0] = batch.rest
        else:
            self._take(batch, answer)

    def _batch(self) -> Batch:
        limits = filter(None, (self.size, self._suspects // 2 or self._suspects))
        most, is_first = min(limits, default=None), not self._answers
        batch = _fit(self._news, self._waiting, self._looks, self._room, self._longest, is_first, most)
        if not self._is_bare:
            return batch
        findings = [replace(each, told_before="") for each in batch.news.findings]
        return replace(
            batch, news=replace(batch.news, findings=findings, excerpts=looks_in(batch.news)), is_bare=True
        )

    def _take(self, batch: Batch, answer: str | None) -> None:
        count = len(batch.news.findings)
        self._answers.append(answer)
        self._shown += (finding.id for finding in batch.news.findings)
        del self._waiting[:count]
        self._longest, self._suspects = BATCH_CHARS, max(self._suspects - count, 0)

    def _narrow_down(self, refused: Batch) -> bool:
        """After a filter's refusal: try half the findings, and then one with nothing beside it."""
        findings = refused.news.findings
        self._refusals += 1
        if self._refusals > MAX_REFUSALS:
            return False
        if len(findings) > 1:
            self._suspects = len(findings)
            return True
        has_more = self._model.spare_chars() or len(refused.news.excerpts) > len(looks_in(refused.news))
        if has_more and not self._is_bare:
            self._is_bare = True
            return True
        return False

    def _set_aside(self, refused: Batch, error: OutsideError) -> None:
        """A look at a whole source goes first, since the findings beside it may pass without it."""
        self._is_bare = False
        if looks := looks_in(refused.news):
            self._model.warn(f"The model could not read {looks[0].source} as a whole: {error.cause}")
            self._looks = []
            self._answers.append(None)
        else:
            self._model.warn(f"Some findings are told only by their titles: {error.cause}")
            self._refused += (finding.id for finding in refused.news.findings)
            self._take(refused, None)
        self._suspects = 0

    def _shrink(self, batch: Batch, error: OutsideError) -> bool:
        """Make the next batch smaller, if this one was too long to read or to answer."""
        findings = batch.news.findings
        is_cut_off = isinstance(error, CutOffError) and self._cut_offs < MAX_CUT_OFFS
        self._cut_offs += is_cut_off
        if is_cut_off and len(findings) > 1:
            self.size = (len(findings) + 1) // 2
            return True
        is_long = is_cut_off and listing.size_of(findings) > MIN_CUT_OFF_CHARS
        smaller = self._smaller(batch) if is_long or isinstance(error, PromptTooLongError) else None
        self._room, self._longest = smaller or (self._room, self._longest)
        return bool(smaller)

    def _smaller(self, refused: Batch) -> tuple[int, int] | None:
        """The next room to try, for a batch and for a single finding. None if nothing can be spared."""
        findings, longest = refused.news.findings, self._longest
        size = listing.size_of(findings)
        looks = sum(len(line) + 1 for excerpt in refused.news.excerpts for line in excerpt.lines)
        around = min(max(looks, self._model.spare_chars()), self._room)
        if len(findings) > 1:
            return max(size, around) // 2, longest
        size = min(size, longest)
        if around > max(size // 2, MIN_ROOM):
            return around // 2, longest
        return (self._room, size * 2 // 3) if size > MIN_ROOM else None


def _in_turn(news: News) -> list[Finding]:
    """What was asked for, the chosen stories, and then the oldest. What takes many requests holds up none."""
    ranks = {story[0]: rank for rank, story in enumerate(news.chosen)}

    def turn(story: Sequence[Finding]) -> tuple[bool, int, datetime]:
        is_pressing = any(f.is_called_back or (ranks and f.kind in WHOLE_KINDS) for f in story)
        rank = -1 if is_pressing else ranks.get(story[0].id, len(ranks))
        return listing.size_of(story[:1]) > BATCH_CHARS, rank, min(each.news_since for each in story)

    stories = [list(story) for _, story in groupby(news.findings, lambda each: each.story or each.id)]
    return [finding for story in sorted(stories, key=turn) for finding in story]


def looks_in(news: News) -> list[Excerpt]:
    """The sources that are to be read whole."""
    return [each for each in news.excerpts if each.reason != "context"]


def _fit(
    news: News,
    waiting: Sequence[Finding],
    looks: Sequence[Excerpt],
    room: int,
    longest: int,
    is_first: bool,
    most: int | None = None,
) -> Batch:
    findings, rest = listing.findings_that_fit(waiting, room, most), None
    is_begun = bool(findings and findings[0].read_chars)
    if len(findings) == 1 or is_begun:
        piece, rest = next_piece(findings[0], longest)
        findings = [piece]
    cut = [next_lines(each, room // (len(looks) + bool(findings))) for each in looks]
    excerpts, unread = [now for now, _ in cut], [later for _, later in cut if later]
    excerpts += _context(news.excerpts, {finding.source for finding in findings}, room // 2)
    is_part = not is_first or is_begun or bool(rest or unread) or len(findings) < len(waiting)
    in_order = sorted(findings, key=lambda each: each.mark)
    return Batch(replace(news, findings=in_order, excerpts=excerpts), room, is_part, rest, unread)


def _context(excerpts: Sequence[Excerpt], sources: set[str], room: int) -> list[Excerpt]:
    """The small sources that these findings come from, as many of them as fit whole."""
    kept = []
    for excerpt in excerpts:
        size = sum(len(line) + 1 for line in excerpt.lines)
        if excerpt.reason == "context" and excerpt.source in sources and size <= room:
            kept.append(excerpt)
            room -= size
    return kept
