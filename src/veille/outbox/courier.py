"""The deliver stage: send the outbox. Each target gets its messages in order, and waits for no other."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from veille.deliver import sending
from veille.errors import StoreError, VeilleError
from veille.health import alerts
from veille.outbox import retries
from veille.records import Message
from veille.redact import redact_target
from veille.runtime.context import Context, log
from veille.store import outbox

# How long `drain` waits for another process that is sending to the same target.
OTHER_SENDER_WAIT_SECONDS = 10


class Courier:
    def __init__(self, context: Context, on_sent: Callable[[], None] = lambda: None) -> None:
        self._context, self._on_sent = context, on_sent
        self.sending: dict[str, asyncio.Task[None]] = {}  # by target
        self._refused: set[str] = set()
        # By target: what became of a message, until the store has taken that in.
        self._unrecorded: dict[str, Message] = {}
        self._last_store_error: str | None = None

    def start(self) -> None:
        """Begin to send whatever is due, and return at once."""
        for message in outbox.heads(self._context.db):
            if not self._is_taken(message):
                self._start(message, eager=False)

    async def drain(self) -> None:
        """Send all that is waiting. A target that refuses is not tried again."""
        self._refused.clear()
        wait_until = asyncio.get_running_loop().time() + OTHER_SENDER_WAIT_SECONDS
        while True:
            heads = [each for each in outbox.heads(self._context.db) if each.target not in self._refused]
            taken = [message for message in heads if self._is_taken(message)]
            for message in heads:
                if message not in taken:
                    self._start(message, eager=True)
            if self.sending:
                await asyncio.wait(self.sending.values(), return_when=asyncio.FIRST_COMPLETED)
            elif taken and asyncio.get_running_loop().time() < wait_until:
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
        """Send one message and record the result.

        The target gets nothing more until that result is stored. Otherwise a full disk would send the same
        message again and again.
        """
        context, target = self._context, message.target
        try:
            if target not in self._unrecorded:
                if not await context.writer.write(lambda: outbox.take(context.db, message, context.owner)):
                    return
                self._unrecorded[target] = await self._attempt(replace(message, owner=context.owner))
            await context.writer.write(partial(self._record, self._unrecorded[target]))
            del self._unrecorded[target]
            self._last_store_error = None
            self._on_sent()
        except StoreError as error:
            self._refused.add(target)
            if str(error) != self._last_store_error:
                log.error("%s", error)
            self._last_store_error = str(error)
        finally:
            del self.sending[target]

    async def _attempt(self, message: Message) -> Message:
        """Send the parts that have not gone yet, and record each, so that a retry goes on from there."""
        context = self._context
        try:
            plan = await sending.plan(message, context.http, context.home.settings())
            done = message.parts_sent if message.layout == plan.layout else 0
            for number, step in enumerate(plan.steps[done:], start=done + 1):
                await step()
                if number < len(plan.steps):
                    message = retries.part_sent(message, number, plan.layout)
                    self._unrecorded[message.target] = message
                    if not await context.writer.write(partial(self._update, message)):
                        return message
        except StoreError:
            raise
        except VeilleError as error:
            return self._after_failure(message, error)
        except Exception as error:  # noqa: BLE001 - one target's library must not stop all delivery
            return self._after_failure(message, sending.unexpected(error))
        return retries.sent(message)

    def _after_failure(self, message: Message, error: VeilleError) -> Message:
        cause = self._context.redact(str(error))
        log.warning("Delivery to %s failed: %s", redact_target(message.target), cause)
        after = retries.refused(message, error, cause, self._context.now())
        if after.state == "pending":
            self._refused.add(message.target)
        return after

    def _record(self, message: Message) -> None:
        context = self._context
        if not self._update(message):
            return
        if message.state == "sent":
            alerts.delivery_worked(context.db, context.home.last_resort_settings(), message, context.now())
        elif retries.deserves_alert(message):
            alerts.delivery_failed(context.db, context.home.last_resort_settings(), message, context.now())

    def _update(self, message: Message) -> bool:
        """Store the message's state. False, with nothing stored, if another process has taken it over."""
        stored = outbox.get(self._context.db, message.id)
        if is_ours := stored is not None and stored.owner == self._context.owner:
            outbox.update(self._context.db, message)
        return is_ours
