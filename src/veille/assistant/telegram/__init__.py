"""Answer the replies that people write to reports in Telegram.

`poller` stores what arrives, and `answers` turns each stored reply into messages for the outbox. Neither
is loaded until the setting `telegram_users` names somebody.
"""

import asyncio
import re
from contextlib import suppress
from importlib import import_module

from veille.deliver.destinations import ChatChannel, telegram_bot
from veille.errors import InvalidError, VeilleError
from veille.health import alerts
from veille.runtime.context import Context, log
from veille.runtime.session import Session
from veille.settings import Settings
from veille.store import incidents, telegram
from veille.util.language import phrase
from veille.util.text import shorten

LOOK_SECONDS = 1.0  # between looks at the settings, and at whether the process that polls is alive

_Setup = tuple[ChatChannel, frozenset[int]]


async def listen(session: Session, context: Context) -> None:
    """Answer replies until cancelled, whenever they are turned on and no other process does."""
    listener = _Listener(session, context)
    try:
        while True:
            with suppress(VeilleError):  # the scheduler meets the same error, and tells of it
                await listener.look()
            await asyncio.sleep(LOOK_SECONDS)
    finally:
        await listener.stop()


def allowed_users(settings: Settings) -> frozenset[int]:
    """The ids of those who may reply. In config.toml they may be a list."""
    given = settings.variable("VEILLE_TELEGRAM_USERS") or settings.config.get("telegram_users", "")
    words = re.findall(r"[^\s,;]+", " ".join(map(str, given)) if isinstance(given, list) else str(given))
    for word in words:
        if not re.fullmatch(r"[0-9]{1,18}", word):
            raise InvalidError(
                phrase(
                    "VEILLE_TELEGRAM_USERS holds {word!r}, which is not a user's id", word=shorten(word, 10)
                ),
                phrase(
                    "Give numbers, like 12345678,87654321. A @name will not do, since it can change hands."
                ),
            )
    return frozenset(map(int, words))


def is_turned_on(settings: Settings) -> bool:
    try:
        return bool(allowed_users(settings))
    except InvalidError:
        return True


class _Listener:
    """Keeps this process's work in line with the settings, and with who has the right to poll."""

    def __init__(self, session: Session, context: Context) -> None:
        self._session, self._context = session, context
        self._tasks: list[asyncio.Task[None]] = []
        self._setup: _Setup | str | None = None  # what the tasks work with, or what is wrong with it
        self._is_off = False

    async def look(self) -> None:
        settings = self._context.home.last_resort_settings()
        if not is_turned_on(settings):
            await self._turn_off(settings)
            return
        self._is_off = False
        if not await self._take_the_right():
            await self.stop()
        elif (setup := _setup(settings)) != self._setup:
            await self.stop()
            await self._start(setup, settings)
            self._setup = setup

    async def stop(self) -> None:
        tasks, self._tasks, self._setup = self._tasks, [], None
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _start(self, setup: _Setup | str, settings: Settings) -> None:
        context = self._context
        if isinstance(setup, str):
            error = context.redact(setup)
            await context.writer.write(
                lambda: alerts.replies_failed(context.db, settings, error, context.now())
            )
            log.error("%s", error)
            return
        # They load the Markdown parser, which no job should wait for.
        await asyncio.to_thread(import_module, "veille.assistant.telegram.poller")
        from veille.assistant.telegram.answers import Answerer
        from veille.assistant.telegram.poller import Poller

        arrived = asyncio.Event()
        self._tasks = [
            asyncio.create_task(Poller(context, *setup, on_stored=arrived.set).poll()),
            asyncio.create_task(Answerer(self._session, context, *setup).answer_all(arrived)),
        ]

    async def _take_the_right(self) -> bool:
        """Telegram allows a bot one reader. The first process to ask is it, for as long as it lives."""
        context = self._context
        holder = telegram.poller(context.db)
        if holder and context.owners.is_alive(holder):
            return holder == context.owner
        return await context.writer.write(lambda: telegram.replace_poller(context.db, holder, context.owner))

    async def _turn_off(self, settings: Settings) -> None:
        """Give up the right to poll, and close the incident about replies, unless another process polls."""
        if self._is_off:
            return
        await self.stop()
        context, db = self._context, self._context.db
        if (
            telegram.poller(db) or incidents.unresolved_of_kind(db, "replies")
        ) and await self._take_the_right():
            await context.writer.write(lambda: alerts.replies_turned_off(db, settings, context.now()))
            await context.writer.write(lambda: telegram.replace_poller(db, context.owner, None))
        self._is_off = True


def _setup(settings: Settings) -> _Setup | str:
    try:
        return telegram_bot(settings), allowed_users(settings)
    except VeilleError as error:
        return phrase("Replies in Telegram are not read. {error}", error=error)
