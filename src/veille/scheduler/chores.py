"""What a scheduler does besides runs: the heartbeat, retention, and alerts about a failing store."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from veille.deliver import sending, targets
from veille.errors import VeilleError
from veille.records import Job, Message, MessageKind
from veille.runtime.context import Context, log
from veille.scheduler import pruning
from veille.store import jobs

CHORE_INTERVAL = timedelta(minutes=1)
HEARTBEAT_SECONDS = 10
# The store counts as recovered after this long without an error. A nearly full disk fails on and off.
STORE_RECOVERY_DELAY = timedelta(minutes=5)


class Chores:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.tasks: dict[object, asyncio.Task[None]] = {}
        self._due_at = context.now()
        self._failed_at: datetime | None = None
        self._alerted_jobs: list[Job] = []

    def start(self, trouble: str | None) -> None:
        """Begin whatever is due, and return at once. `trouble` is what is wrong with the store."""
        now = self._context.now()
        if trouble:
            if self._failed_at is None:
                self._begin(lambda: self._alert_store_failure(trouble))
            self._failed_at = now
        elif self._failed_at and now - self._failed_at > STORE_RECOVERY_DELAY:
            self._failed_at = None
            self._begin(lambda: self._send("recovery", "veille's store works again, and jobs have gone on."))
        if not now < self._due_at <= now + CHORE_INTERVAL:  # the clock may have been set back
            self._due_at = now + CHORE_INTERVAL
            self._begin(self.tidy)  # also in trouble: it may be the only write to show that this is over
            if not trouble:  # without a heartbeat, the outside service raises its own alarm
                self._begin(self.heartbeat)

    async def heartbeat(self) -> None:
        """Tell an outside service that veille is alive, so that it can notice when veille is not."""
        context = self._context
        try:
            if url := context.home.settings().get("heartbeat_url"):
                (await context.http.request("GET", url, timeout=HEARTBEAT_SECONDS)).raise_for_status()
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

    async def _alert_store_failure(self, trouble: str) -> None:
        with suppress(VeilleError):
            self._alerted_jobs = [job for job in jobs.every(self._context.db) if job.state == "scheduled"]
        await self._send("alert", f"veille cannot run jobs. {self._context.redact(trouble)}")

    async def _send(self, kind: MessageKind, text: str) -> None:
        """Try each target once, without the outbox, which is in the store."""
        context, settings = self._context, self._context.home.last_resort_settings()
        messages: dict[str, Message] = {}
        for to, job in {
            job.spec.failure_deliver or job.spec.deliver: job for job in self._alerted_jobs
        }.items():
            found = targets.messages_for(
                job, to, kind, text, run_id=None, now=context.now(), settings=settings
            )
            messages |= {message.target: message for message in found}
        sends = (sending.send(message, context.http, settings) for message in messages.values())
        await asyncio.gather(*sends, return_exceptions=True)
