"""A session for a server's threads. Signals do not reach them, so their runs are stopped by a call."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from veille.errors import BlockedError
from veille.runtime.session import Session
from veille.settings import Home
from veille.store.opening import Upgrade
from veille.util.language import phrase

if TYPE_CHECKING:
    from veille.runtime.context import Context


T = TypeVar("T")

HALT_SECONDS = 10  # handing a run back takes one write; this is for a store that does not answer


class HaltableSession(Session):
    def __init__(self, home: Home, clock: Callable[[], datetime], upgrade: Upgrade | None = None) -> None:
        super().__init__(home, clock, upgrade)
        self._changed = threading.Condition()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._calls = 0
        self._halted = False

    def with_engine(self, role: str | None, work: Callable[["Context"], Awaitable[T]]) -> T:
        with self._changed:
            self._calls += 1
        try:
            return super().with_engine(role, lambda context: self._until_halted(work, context))
        finally:
            with self._changed:
                self._calls -= 1
                self._changed.notify_all()

    async def _until_halted(self, work: Callable[["Context"], Awaitable[T]], context: "Context") -> T:
        task = asyncio.current_task()
        assert task
        try:
            with self._changed:
                self._tasks.add(task)
            with suppress(asyncio.CancelledError):
                if not self._halted:
                    return await work(context)
            raise BlockedError(phrase("veille is stopping"), phrase("Try again once it is back."))
        finally:
            with self._changed:
                self._tasks.remove(task)

    def halt(self) -> None:
        with self._changed:
            self._halted = True
            for task in self._tasks:
                task.get_loop().call_soon_threadsafe(task.cancel)
            self._changed.wait_for(lambda: not self._calls, HALT_SECONDS)
