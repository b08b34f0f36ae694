"""The deliver stage: drain the outbox, each target in order and apart from the others."""

import asyncio
from collections.abc import Callable

from veille.deliver import retries
from veille.deliver.sending import send
from veille.engine.context import Context, log
from veille.errors import OutsideError, StoreError
from veille.records import Message
from veille.redact import redact_url
from veille.store import outbox

# How long `drain` waits for another process that is sending to the same target.
PATIENCE_SECONDS = 10


class Courier:
    def __init__(self, context: Context, on_sent: Callable[[], None] = lambda: None) -> None:
        self._context, self._on_sent = context, on_sent
        self.sending: dict[str, asyncio.Task[None]] = {}  # by target
        self._refused: set[str] = set()

    def start(self) -> None:
        """Begin to send whatever is due, and return at once."""
        for message in outbox.heads(self._context.db):
            if not self._is_taken(message):
                self._start(message, eager=False)

    async def drain(self) -> None:
        """Send all that is waiting. A target that refuses is not tried again."""
        self._refused.clear()
        patience = asyncio.get_running_loop().time() + PATIENCE_SECONDS
        while True:
            heads = [each for each in outbox.heads(self._context.db) if each.target not in self._refused]
            taken = [message for message in heads if self._is_taken(message)]
            for message in heads:
                if message not in taken:
                    self._start(message, eager=True)
            if self.sending:
                await asyncio.wait(self.sending.values(), return_when=asyncio.FIRST_COMPLETED)
            elif taken and asyncio.get_running_loop().time() < patience:
                await asyncio.sleep(0.05)
            else:
                return

    def _is_taken(self, message: Message) -> bool:
        context = self._context
        elsewhere = (
            message.owner and message.owner != context.owner and context.owners.is_alive(message.owner)
        )
        return message.target in self.sending or bool(elsewhere)

    def _start(self, message: Message, *, eager: bool) -> None:
        if retries.is_ready(message, self._context.now(), eager=eager):
            self.sending[message.target] = asyncio.create_task(self._deliver(message))

    async def _deliver(self, message: Message) -> None:
        context = self._context
        try:
            if await context.writer.write(lambda: outbox.take(context.db, message, context.owner)):
                after = await self._attempt(message)
                await context.writer.write(lambda: outbox.update(context.db, after))
                self._on_sent()
        except StoreError as error:
            self._refused.add(message.target)
            log.error("%s", error)
        finally:
            del self.sending[message.target]

    async def _attempt(self, message: Message) -> Message:
        context = self._context
        try:
            await send(message, context.http)
        except OutsideError as error:
            self._refused.add(message.target)
            cause = context.redact(str(error))
            log.warning("Delivery to %s failed: %s", redact_url(message.target), cause)
            return retries.postponed(message, cause, error.retry_after, context.now())
        return retries.sent(message)
