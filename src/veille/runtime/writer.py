"""Write to the store from the event loop without blocking it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from veille.errors import StoreError
from veille.store.database import Database

T = TypeVar("T")
Work = Callable[[], Any]


class StoreWriter:
    """Runs each piece of work atomically, on one thread.

    Work that arrives while the disk is busy shares the next transaction, each piece in its own
    savepoint, so a thousand commits cost a few flushes. Nobody is answered before the flush.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._thread = ThreadPoolExecutor(1, "veille-writer")
        self._waiting: list[tuple[Work, asyncio.Future[Any]]] = []
        self._durable = False  # whether any work that waits is
        self._flusher: asyncio.Task[None] | None = None
        self._is_wanted = asyncio.Event()  # by work that cannot wait
        self.gather_seconds = 0.0  # for how long work that can wait does so, to share a transaction
        self.trouble: str | None = None  # why the last transaction failed

    async def write(self, work: Callable[[], T], *, durable: bool = True, can_wait: bool = False) -> T:
        """Do `work` in a transaction. It is done even if the caller is cancelled meanwhile.

        A transaction is flushed to the disk unless none of its work is `durable`.
        """
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((work, answer))
        self._durable |= durable
        if not (can_wait and self.gather_seconds):
            self._is_wanted.set()
        if self._flusher is None or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        return await answer

    async def close(self) -> None:
        self._is_wanted.set()
        if self._flusher:
            await self._flusher
        self._thread.shutdown()

    async def _flush(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            if not self._is_wanted.is_set():
                timer = loop.call_later(self.gather_seconds, self._is_wanted.set)
                await self._is_wanted.wait()
                timer.cancel()
            self._is_wanted.clear()
            batch, self._waiting = self._waiting, []
            durable, self._durable = self._durable, False
            results = await loop.run_in_executor(
                self._thread, self._commit, [work for work, _ in batch], durable
            )
            for (_, answer), result in zip(batch, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)

    def _commit(self, batch: list[Work], durable: bool) -> list[Any]:
        try:
            with self._db.transaction(durable=durable):
                results = [self._attempt(work) for work in batch]
        except StoreError as error:
            self.trouble = str(error)
            return [error] * len(batch)
        self.trouble = None
        return results

    def _attempt(self, work: Work) -> Any:
        try:
            with self._db.transaction():
                return work()
        except StoreError:
            raise  # the database may have dropped the whole transaction, so the batch fails as one
        except Exception as error:  # noqa: BLE001 - raised again in the task that asked
            return error
