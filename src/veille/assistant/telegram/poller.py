"""Bring the replies from Telegram into the store. Telegram is told to forget only what is stored."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from veille.deliver.destinations import ChatChannel
from veille.deliver.telegram_updates import get_updates
from veille.errors import ConflictError, OutsideError, StoreError, VeilleError
from veille.health import alerts
from veille.runtime.context import Context, log
from veille.store import incidents, telegram
from veille.util.language import phrase

# Between polls that bring nothing, in case a server answers at once instead of holding the request.
PAUSE_SECONDS = 0.25
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 60.0
LONGEST_RETRY_AFTER_SECONDS = 3600.0
# Telegram keeps updates for a day, so a short outage loses nothing and is no incident.
OUTAGE_ALERT_AFTER = timedelta(minutes=15)
# Any other poll ends ours with a conflict. Two lasting readers take turns, so one good poll proves nothing.
LASTING_CONFLICTS = 5
POLLS_TO_END_CONFLICT = 5
# While a conflict lasts, polls are rare: each may take messages away from the other program.
CONFLICT_WAIT_SECONDS = 600.0


class Poller:
    def __init__(
        self, context: Context, bot: ChatChannel, users: frozenset[int], on_stored: Callable[[], None]
    ) -> None:
        self._context, self._bot, self._users, self._on_stored = context, bot, users, on_stored
        self._failing_since: datetime | None = None
        self._wait = FIRST_WAIT_SECONDS
        self._conflicts = self._polls_since_conflict = 0

    async def poll(self) -> None:
        """Poll until cancelled."""
        # An offset is used once and never stored. After a quiet week Telegram numbers updates from
        # anywhere, and an old offset would then confirm new ones unread. What comes twice is stored once.
        offset = None
        while True:
            try:
                offset = await self._poll_once(offset)
            except ConflictError as error:
                offset = None
                await self._give_way(error)
            except VeilleError as error:
                offset = None
                await self._wait_out(error)
            except Exception as error:  # noqa: BLE001 - its words are left out, since they may quote the token
                offset = None
                await self._wait_out(OutsideError(phrase("Unexpected {kind}", kind=type(error).__name__)))

    async def _poll_once(self, offset: int | None) -> int | None:
        context, db = self._context, self._context.db
        replies, offset = await get_updates(self._bot, offset, context.http)
        for user in {each.user_id for each in replies if each.is_for_bot} - self._users:
            log.info("Ignored Telegram user %d, who is not in VEILLE_TELEGRAM_USERS.", user)
        if allowed := [each for each in replies if each.user_id in self._users]:
            await context.writer.write(lambda: telegram.receive(db, allowed, context.now()))
            self._on_stored()
        self._failing_since, self._wait = None, FIRST_WAIT_SECONDS
        self._polls_since_conflict += 1
        if self._polls_since_conflict >= POLLS_TO_END_CONFLICT:
            self._conflicts = 0
        if not self._conflicts and incidents.unresolved_of_kind(db, "replies"):
            settings = context.home.last_resort_settings()
            await context.writer.write(lambda: alerts.replies_worked(db, settings, context.now()))
        if offset is None:
            await asyncio.sleep(PAUSE_SECONDS)
        return offset

    async def _give_way(self, conflict: ConflictError) -> None:
        self._conflicts, self._polls_since_conflict = self._conflicts + 1, 0
        if self._conflicts < LASTING_CONFLICTS:
            await asyncio.sleep(FIRST_WAIT_SECONDS * 2**self._conflicts)
            return
        cause = phrase("Replies in Telegram cannot be read. {error}", error=conflict)
        if self._conflicts == LASTING_CONFLICTS:
            log.error("%s", cause)
        with suppress(StoreError):
            await self._open_incident(cause)
        await asyncio.sleep(CONFLICT_WAIT_SECONDS)

    async def _wait_out(self, error: VeilleError) -> None:
        now = self._context.now()
        cause = self._context.redact(phrase("Replies in Telegram cannot be read. {error}", error=error))
        if self._failing_since is None:
            self._failing_since = now
            log.warning("%s", cause)
        asked = 0.0
        if isinstance(error, OutsideError):
            asked = min(error.retry_after or 0, LONGEST_RETRY_AFTER_SECONDS)
            if not error.transient or now - self._failing_since >= OUTAGE_ALERT_AFTER:
                with suppress(StoreError):
                    await self._open_incident(cause)
        await asyncio.sleep(max(self._wait, asked))
        self._wait = min(self._wait * 2, LONGEST_WAIT_SECONDS)

    async def _open_incident(self, error: str) -> None:
        context, settings = self._context, self._context.home.last_resort_settings()
        await context.writer.write(lambda: alerts.replies_failed(context.db, settings, error, context.now()))
