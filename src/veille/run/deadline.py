"""A run's timeout. Time spent waiting behind other jobs does not count."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import TypeVar

from veille.errors import OutsideError
from veille.jobs.durations import duration_phrase, parse_duration
from veille.util.language import phrase

T = TypeVar("T")


class Deadline:
    def __init__(self, duration: str) -> None:
        self._duration = duration

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(parse_duration(self._duration).total_seconds()) as self._timeout:
                yield
        except TimeoutError:
            if not self._timeout.expired():
                raise
            raise OutsideError(
                phrase(
                    "The run timed out after {duration}",
                    duration=duration_phrase(parse_duration(self._duration)),
                ),
                phrase("Raise --timeout if it needs longer."),
            ) from None

    def seconds_left(self) -> float:
        return (self._timeout.when() or 0) - asyncio.get_running_loop().time()

    async def without_counting(self, waiting: Awaitable[T]) -> T:
        """Wait for something without using up the run's time."""
        left = self.seconds_left()
        self._timeout.reschedule(None)
        result = await waiting
        self._timeout.reschedule(asyncio.get_running_loop().time() + left)
        return result

    @asynccontextmanager
    async def holding(self, limit: asyncio.Semaphore) -> AsyncIterator[None]:
        """Hold the semaphore for the block. The wait for it does not count."""
        await self.without_counting(limit.acquire())
        try:
            yield
        finally:
            limit.release()
