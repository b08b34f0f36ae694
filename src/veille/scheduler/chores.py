"""What a scheduler does besides runs: the heartbeat, retention, and the watch over its own health."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import timedelta
from typing import Any

from veille.errors import VeilleError
from veille.runtime.context import Context, log
from veille.scheduler import pruning
from veille.scheduler.watchdog import Watchdog

CHORE_INTERVAL = timedelta(minutes=1)
WATCH_INTERVAL = timedelta(seconds=2)
HEARTBEAT_SECONDS = 10


class Chores:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.tasks: dict[object, asyncio.Task[None]] = {}
        self._due_at = self._watch_at = context.now()
        self._watchdog = Watchdog(context)

    def start(self, trouble: str | None) -> None:
        """Begin whatever is due, and return at once. `trouble` is what keeps the scheduler from its work."""
        now = self._context.now()
        self._watchdog.notice(trouble)
        if not now < self._watch_at <= now + WATCH_INTERVAL:  # the clock may have been set back
            self._watch_at = now + WATCH_INTERVAL
            self._begin(self._watchdog.look)
        if not now < self._due_at <= now + CHORE_INTERVAL:
            self._due_at = now + CHORE_INTERVAL
            self._begin(self.tidy)  # also in trouble: it may be the only write to show that this is over
            if not (trouble or self._watchdog.damage):  # the outside service then raises its own alarm
                self._begin(self.heartbeat)

    async def heartbeat(self) -> None:
        """Tell an outside service that veille is alive, so that it can notice when veille is not."""
        context = self._context
        try:
            if url := context.home.settings().get("heartbeat_url"):
                answer = await context.http.request("GET", url, timeout=HEARTBEAT_SECONDS, needs_body=False)
                answer.raise_for_status()
        except VeilleError as error:
            log.warning("The heartbeat failed: %s", context.redact(str(error)))

    async def tidy(self) -> None:
        with suppress(VeilleError):  # the scheduler meets the same error, and tells of it
            if pruning.is_due(self._context.db, self._context.now()):
                await pruning.tidy(self._context)

    def _begin(self, chore: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self.tasks = {each: task for each, task in self.tasks.items() if not task.done()}
        if chore not in self.tasks:
            self.tasks[chore] = asyncio.create_task(chore())
