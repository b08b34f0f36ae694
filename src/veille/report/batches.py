"""Show a model any amount of findings: a few batches, then one report. The rest goes on waiting."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from veille.errors import OutsideError, PromptTooLongError, StoreError, VeilleError
from veille.records.findings import Excerpt, Finding, News, Report
from veille.report import listing
from veille.report.listing import BATCH_CHARS
from veille.report.merging import is_merge_of
from veille.report.pieces import next_piece
from veille.util.text import lines_that_fit

MAX_BATCHES = 8
MAX_BATCHES_TO_FINISH = 32  # a finding that the run has begun to read in pieces
MIN_ROOM = 250  # characters; a model that refuses this little is not helped by less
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


class Model(Protocol):
    """The model's side of a run."""

    async def answer(self, batch: Batch) -> str | None: ...

    async def merge(self, texts: Sequence[str]) -> str | None: ...

    def fall_back(self, error: OutsideError) -> bool:
        """Turn to the fallback model, if there is one that has not been tried."""

    def spare_chars(self) -> int:
        """How much of the last request was earlier reports, which a smaller one can do without."""

    def warn(self, warning: str) -> None: ...


def first_batch(news: News) -> Batch:
    return _fit(news, news.findings, BATCH_CHARS, BATCH_CHARS, is_first=True)


class Batches:
    """Only a failure of the first batch fails the run. After it, the run commits what it has paid for."""

    def __init__(self, news: News, model: Model, seconds_left: Callable[[], float], room: int) -> None:
        self._news, self._model, self._seconds_left = news, model, seconds_left
        self._waiting = list(news.findings)
        self._room = self._first_room = room
        self._answers: list[str | None] = []
        self._shown: list[str] = []
        self._slowest = 0.0
        self._longest = BATCH_CHARS  # of a single finding, which shrinks only once it was refused by itself

    async def report(self) -> Report:
        await self._next()
        while self._waiting and len(self._answers) < self._most_batches() and self._has_time():
            answered = len(self._answers)
            await self._or_warn(self._next, "Some findings wait for the next run")
            if len(self._answers) == answered:
                break
        texts = list(dict.fromkeys(filter(None, self._answers)))
        merged = await self._merged(texts) if len(texts) > 1 else None
        waiting = len(self._waiting) + self._news.more
        return Report(merged or "\n\n".join(texts) or None, self._shown, waiting, self._partly_read())

    def _partly_read(self) -> Finding | None:
        return self._waiting[0] if self._waiting and self._waiting[0].read_chars else None

    def _most_batches(self) -> int:
        return MAX_BATCHES_TO_FINISH if self._partly_read() else MAX_BATCHES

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
        """Have one batch answered. It shrinks for as long as the model says that it is too long."""
        while True:
            batch = _fit(self._news, self._waiting, self._room, self._longest, is_first=not self._answers)
            findings, started = batch.news.findings, time.monotonic()
            try:
                answer = await self._model.answer(batch)
                break
            except OutsideError as error:
                smaller = self._smaller(batch) if isinstance(error, PromptTooLongError) else None
                if not (smaller or self._model.fall_back(error)):
                    raise
                self._room, self._longest = smaller or (self._first_room, BATCH_CHARS)
        self._slowest = max(self._slowest, time.monotonic() - started)
        self._answers.append(answer)
        if batch.rest:
            self._waiting[0] = batch.rest
            return
        self._longest = BATCH_CHARS
        self._shown += (finding.id for finding in findings)
        del self._waiting[: len(findings)]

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


def _fit(news: News, waiting: Sequence[Finding], room: int, longest: int, *, is_first: bool) -> Batch:
    findings, rest = listing.findings_that_fit(waiting, room), None
    is_begun = bool(findings and findings[0].read_chars)
    if len(findings) == 1 or is_begun:
        piece, rest = next_piece(findings[0], longest)
        findings = [piece]
    looks = [each for each in news.excerpts if each.reason != "context"] if is_first else []
    share = room // (len(looks) + bool(findings) or 1)
    excerpts = [replace(each, lines=lines_that_fit(each.lines, share)) for each in looks]
    excerpts += _context(news.excerpts, {finding.source for finding in findings}, room // 2)
    is_part = not is_first or is_begun or bool(rest) or len(findings) < len(waiting)
    return Batch(replace(news, findings=list(findings), excerpts=excerpts), room, is_part, rest)


def _context(excerpts: Sequence[Excerpt], sources: set[str], room: int) -> list[Excerpt]:
    """The small sources that these findings come from, as many of them as fit whole."""
    kept = []
    for excerpt in excerpts:
        size = sum(len(line) + 1 for line in excerpt.lines)
        if excerpt.reason == "context" and excerpt.source in sources and size <= room:
            kept.append(excerpt)
            room -= size
    return kept
