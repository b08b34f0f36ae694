"""The deliver stage: send the outbox. Each target gets its messages in order, and waits for no other."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from veille.deliver import sending, targets
from veille.errors import StoreError, VeilleError
from veille.health import alerts
from veille.masking.redact import redact_target
from veille.outbox import requeue, retries
from veille.records import Job, Message
from veille.runtime.context import Context, log
from veille.store import jobs, outbox, telegram
from veille.util.language import speaking

# A process that has had a message for this long is suspended or hangs, and must not hold up its target.
LONGEST_SENDING = timedelta(minutes=30)
# How long `drain` waits for another process that is sending to the same target.
OTHER_SENDER_WAIT_SECONDS = 10
# Among the tasks by target, the key of the one that puts failed messages back in the queue.
_REVIVAL = ""


class Courier:
    def __init__(
        self, context: Context, on_sent: Callable[[], None] = lambda: None, *, revives: bool = True
    ) -> None:
        """One that `revives` also tries failed messages again, when due or when their target works."""
        self._context, self._on_sent, self._revives = context, on_sent, revives
        self.sending: dict[str, asyncio.Task[None]] = {}  # by target
        self._refused: set[str] = set()
        # By target: what became of a message, until the store has taken that in.
        self._unrecorded: dict[str, Message] = {}
        self._last_store_error: str | None = None

    def start(self) -> None:
        """Begin to send whatever is due, and return at once."""
        self._start_revival()
        for message in outbox.heads(self._context.db):
            if not self._is_taken(message):
                self._start(message, eager=False)

    async def drain(self) -> None:
        """Send all that is waiting. A target that refuses is not tried again."""
        self._refused.clear()
        self._start_revival()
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

    def _start_revival(self) -> None:
        context = self._context
        if (
            self._revives
            and _REVIVAL not in self.sending
            and outbox.failed_and_due(context.db, context.now())
        ):
            self.sending[_REVIVAL] = asyncio.create_task(self._revive())

    async def _revive(self) -> None:
        context, settings = self._context, self._context.home.last_resort_settings()
        try:
            await context.writer.write(lambda: requeue.when_due(context.db, settings, context.now()))
        except StoreError as error:
            self._log_once(error)
        finally:
            del self.sending[_REVIVAL]

    def _log_once(self, error: StoreError) -> None:
        if str(error) != self._last_store_error:
            log.error("%s", error)
        self._last_store_error = str(error)

    def _take(self, message: Message) -> bool:
        """Reserve the message for sending. One that has gone stale while it waited is dropped."""
        db = self._context.db
        if not outbox.take(db, message, self._context.owner, self._context.now()):
            return False
        if stale := alerts.is_stale(db, message):
            outbox.delete(db, message.id)
        return not stale

    def _is_taken(self, message: Message) -> bool:
        context = self._context
        elsewhere = (
            message.owner
            and message.owner != context.owner
            and context.owners.is_alive(message.owner)
            and not outbox.was_taken_before(context.db, message.id, context.now() - LONGEST_SENDING)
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
                if not await context.writer.write(partial(self._take, message)):
                    return
                job = jobs.get(context.db, message.job_id)
                settings = context.home.last_resort_settings()
                with speaking(settings.language(job.spec.language if job else None)):
                    self._unrecorded[target] = await self._attempt(replace(message, owner=context.owner), job)
            await context.writer.write(partial(self._record, self._unrecorded[target]))
            del self._unrecorded[target]
            self._last_store_error = None
            self._on_sent()
        except StoreError as error:
            self._refused.add(target)
            self._log_once(error)
        finally:
            del self.sending[target]

    async def _attempt(self, message: Message, job: Job | None) -> Message:
        """Send the parts that have not gone yet, and record each, so that a retry goes on from there."""
        context = self._context
        try:
            dated = sending.in_zone_of(job, message)
            plan = await sending.plan(dated, context.http, targets.settings_for(message, context.home))
            done = message.parts_sent if message.layout == plan.layout else 0
            for number, step in enumerate(plan.steps[done:], start=done + 1):
                if receipt := await step():
                    message = replace(message, receipts=(*message.receipts, receipt))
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
        settings = context.home.last_resort_settings()
        if message.state == "sent":
            if self._revives:
                requeue.after_success(context.db, settings, message)
            alerts.delivery_worked(context.db, settings, message, context.now())
        elif retries.deserves_alert(message):
            alerts.delivery_failed(context.db, settings, message, context.now())

    def _update(self, message: Message) -> bool:
        """Store the message's state. False, with just its receipts stored, if another process has it now."""
        telegram.add_receipts(self._context.db, message)
        stored = outbox.get(self._context.db, message.id)
        if is_ours := stored is not None and stored.owner == self._context.owner:
            outbox.update(self._context.db, message)
        return is_ours
