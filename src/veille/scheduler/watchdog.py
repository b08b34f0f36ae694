"""Alert when the daemon itself cannot run jobs: its settings cannot be read, or its store fails.

The outbox and the jobs' targets are in the store. So the targets are remembered while it works, and these
messages are sent without the outbox.
"""

import asyncio
from datetime import datetime, timedelta

from veille.deliver import sending, targets
from veille.errors import InvalidError, OutsideError, StoreError, VeilleError
from veille.masking.redact import redact_target
from veille.records import Job, Message, MessageKind
from veille.runtime.context import Context, log
from veille.store import checkup, jobs
from veille.util.language import phrase, speaking, translated

RESEND_INTERVAL = timedelta(minutes=1)
# The store counts as recovered after this long without an error. A nearly full disk fails on and off.
STORE_RECOVERY_DELAY = timedelta(minutes=5)

_RECOVERIES = {
    "settings": phrase("veille can read its settings again, and jobs have gone on."),
    "store": phrase("veille's store works again, and jobs have gone on."),
}


class Watchdog:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.damage: str | None = None  # what the last look found wrong with the store
        self._trouble: str | None = None
        self._failed_at: dict[str, datetime] = {}  # by what failed
        self._unsent: dict[tuple[str, str], tuple[Message, str]] = {}  # and its language, by fault and target
        self._sent_at: datetime | None = None
        self._recipients: dict[tuple[str, ...], Job] = {}  # a job for each list of alert targets
        self._fingerprint: object = None

    def notice(self, trouble: str | None) -> None:
        """Keep what the scheduler ran into for the next look. The settings are looked at apart."""
        if trouble and trouble != self._settings_fault():
            self._trouble = trouble

    async def look(self) -> None:
        """Tell of what has begun to fail, or works again."""
        earlier, self.damage = self.damage, await asyncio.to_thread(self._store_fault)
        if self.damage and not (earlier or self._trouble):  # the scheduler logs its own
            log.error("%s", self.damage)
        trouble, self._trouble = self._trouble, None
        self._note("settings", self._settings_fault(), timedelta())
        self._note("store", trouble or self.damage, STORE_RECOVERY_DELAY)
        now = self._context.now()
        if self._unsent and (self._sent_at is None or abs(now - self._sent_at) >= RESEND_INTERVAL):
            self._sent_at = now
            await asyncio.gather(*map(self._send, list(self._unsent)))

    def _settings_fault(self) -> str | None:
        try:
            self._context.home.settings()
        except InvalidError as error:
            return str(error)
        return None

    def _store_fault(self) -> str | None:
        """Read the store, and bring the recipients up to date."""
        db = self._context.db
        try:
            # The hour is in it, for the edits that leave the fingerprint as it was.
            fingerprint = checkup.jobs_fingerprint(db), self._context.now().hour
            if fingerprint != self._fingerprint:
                self._recipients = {
                    job.spec.failure_deliver or job.spec.deliver: job for job in jobs.scheduled(db)
                }
                self._fingerprint = fingerprint
            checkup.check_file_in_use(db)
        except StoreError as error:
            return str(error)
        return None

    def _note(self, subject: str, fault: str | None, recovery_delay: timedelta) -> None:
        now, failed_at = self._context.now(), self._failed_at.get(subject)
        if fault:
            self._failed_at[subject] = now
            if failed_at is None:
                self._queue(
                    subject,
                    "alert",
                    phrase("veille cannot run jobs. {fault}", fault=self._context.redact(fault)),
                )
        elif failed_at and abs(now - failed_at) >= recovery_delay:
            del self._failed_at[subject]
            self._queue(subject, "recovery", _RECOVERIES[subject])

    def _queue(self, subject: str, kind: MessageKind, text: str) -> None:
        """One message for each target. It replaces an earlier one that the target has not taken."""
        now, settings = self._context.now(), self._context.home.last_resort_settings()
        for to, job in self._recipients.items():
            with speaking(language := settings.language(job.spec.language)):
                said = translated(text)
            for message in targets.messages_for(job, to, kind, said, run_id=None, now=now, settings=settings):
                self._unsent[subject, message.target] = sending.in_zone_of(job, message), language
        self._sent_at = None

    async def _send(self, key: tuple[str, str]) -> None:
        context, (message, language) = self._context, self._unsent[key]
        try:
            with speaking(language):
                await sending.send(message, context.http, targets.settings_for(message, context.home))
        except Exception as error:  # noqa: BLE001 - one target's library must not keep it from the others
            known = error if isinstance(error, VeilleError) else sending.unexpected(error)
            log.warning(
                "Delivery to %s failed: %s", redact_target(message.target), context.redact(str(known))
            )
            if not isinstance(known, OutsideError) or known.transient:
                return
        del self._unsent[key]
