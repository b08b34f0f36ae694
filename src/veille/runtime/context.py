"""What the runs of one process share, and the event loop that they run on."""

import asyncio
import logging
import signal
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from veille.errors import VeilleError
from veille.masking.redact import redact
from veille.memory.keeper import MemoryKeeper
from veille.net import Http
from veille.runtime.event_loop import WakingTimeLoop
from veille.runtime.owners import Owners
from veille.runtime.stored_rests import StoredRests
from veille.runtime.writer import StoreWriter
from veille.settings import Home, Settings
from veille.store.database import Database

if TYPE_CHECKING:
    from veille.think.agent import Agents


log = logging.getLogger("veille")
log.addHandler(logging.NullHandler())  # silent unless the program asks for logs

# How many runs may be at each stage at once, unless the setting of that name says otherwise.
LIMITS = {"max_runs": 1000, "max_model_runs": 16, "max_script_runs": 16}

T = TypeVar("T")


def read_limits(settings: Settings) -> dict[str, int]:
    return {name: settings.number(name, size) for name, size in LIMITS.items()}


class Context:
    def __init__(self, home: Home, db: Database, owners: Owners, clock: Callable[[], datetime]) -> None:
        self.home, self.db, self.owners, self.now = home, db, owners, clock
        limits = read_limits(self.home.last_resort_settings())
        self.max_runs = limits["max_runs"]
        self.model_runs = asyncio.Semaphore(limits["max_model_runs"])
        self.script_runs = asyncio.Semaphore(limits["max_script_runs"])
        self.owner = ""
        self.writer = StoreWriter(db)
        self.http = Http(StoredRests(db, self.writer, clock))
        self.memory = MemoryKeeper(home, db)
        self._agents: Agents | None = None

    @asynccontextmanager
    async def open(self, role: str | None) -> AsyncIterator["Context"]:
        """Own runs under `role` until the block ends. Without a role, opening writes nothing."""
        try:
            if role:
                self.owner = self.owners.join(role)
                await self.sync_memory()
            yield self
        finally:
            await self.writer.close()
            if self.owner:
                self.owners.leave(self.owner)
            await self.http.close()
            if self._agents:
                await self._agents.close()

    async def agents(self) -> "Agents":
        if self._agents is None:
            # The model libraries take a second or two to load, which no other job should wait for.
            module = await asyncio.to_thread(import_module, "veille.think.agent")
            self._agents = self._agents or module.Agents()
        return self._agents

    async def sync_memory(self) -> str | None:
        """Bring the memory files in line with the store. What fails is a warning, and is tried again."""
        try:
            await asyncio.to_thread(self.memory.sync, self.now())
        except VeilleError as error:
            warning = f"The memory files are not up to date: {error}"
            log.warning("%s", warning)
            return warning
        return None

    def redact(self, text: str) -> str:
        return redact(text, self.home.last_resort_settings())


def run_to_end(main: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run `main`. SIGTERM stops it as Ctrl-C does, so that its runs are handed back in good order."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook, or a program with a loop of its own
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: run_to_end(main)).result()

    async def guarded() -> T:
        task = asyncio.current_task()
        assert task
        on_signal(task.cancel, signal.SIGTERM)
        return await main()

    try:
        with asyncio.Runner(loop_factory=WakingTimeLoop) as runner:
            return runner.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


@asynccontextmanager
async def in_background(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Do `work` beside the block, and cancel it when the block ends."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


def on_signal(action: Callable[[], object], *signals: signal.Signals) -> None:
    """Handle signals until the loop closes. Only the main thread receives any."""
    if threading.current_thread() is threading.main_thread():
        for each in signals:
            asyncio.get_running_loop().add_signal_handler(each, action)
