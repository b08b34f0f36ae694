"""Answer the stored replies, in order. One transaction ends a reply's wait and queues its answer."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from veille.assistant.follow_ups import FollowUps, answer
from veille.deliver.destinations import ChatChannel, telegram_bot_id
from veille.errors import StoreError, VeilleError
from veille.records import Message, new_id
from veille.records.chat import FollowUp
from veille.records.proposals import StoredProposal
from veille.records.telegram import Original, TelegramReply
from veille.runtime.context import Context, log
from veille.runtime.haltable import HaltableSession
from veille.runtime.session import Session
from veille.store import follow_ups, jobs, outbox, proposals, runs, telegram
from veille.think.prompt import fence
from veille.util.language import joined, phrase, speaking, translated

MAX_ATTEMPTS = 3
STORE_RETRY_SECONDS = 1.0
# A message is in Telegram a moment before its id is in the store, and a reply may come in between.
RECEIPT_SECONDS = 2.0

YES, NO = ("yes", "y", "oui"), ("no", "n", "non")

_NOT_A_REPLY = phrase("To ask about a report, or to decide on a proposal, use Reply on its message.")
_UNKNOWN = phrase("That message is not about a run that veille still has. Reply to a newer report.")
_NO_TEXT = phrase("Only text can be answered.")
_WRONG_MESSAGE = phrase("Nothing was changed. To decide on a proposal, reply to the message that shows it.")
_GAVE_UP = phrase(
    "veille was stopped {count} times while it was answering this. Ask again.", count=MAX_ATTEMPTS
)


_PROPOSED = phrase("Proposed")
_HEADINGS = {
    "create": phrase("Proposed: create job"),
    "edit": phrase("Proposed: edit job"),
    "pause": phrase("Proposed: pause job"),
    "resume": phrase("Proposed: resume job"),
    "remove": phrase("Proposed: remove job"),
}


class _Text(NamedTuple):
    """Something to say. It is sent under the id of the answer or proposal that it shows, if any."""

    text: str
    id: str | None = None


class Answerer:
    def __init__(self, session: Session, context: Context, bot: ChatChannel, users: frozenset[int]) -> None:
        self._session, self._context, self._db = session, context, context.db
        self._bot_id, self._users = telegram_bot_id(bot), users

    async def answer_all(self, arrived: asyncio.Event) -> None:
        while True:
            arrived.clear()
            try:
                while reply := telegram.next_waiting(self._db, self._bot_id):
                    await self._answer_or_refuse(reply)
            except StoreError:  # the scheduler meets the same error, and tells of it
                await asyncio.sleep(STORE_RETRY_SECONDS)
            else:
                await arrived.wait()

    async def _answer_or_refuse(self, reply: TelegramReply) -> None:
        try:
            await self._answer(reply)
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 - one reply must not hold up those behind it
            known = (
                str(error)
                if isinstance(error, VeilleError)
                else phrase("Unexpected {kind}", kind=type(error).__name__) + "."
            )
            log.warning("A reply in Telegram was not answered: %s", self._context.redact(known))
            await self._say(reply, _refusal(self._context.redact(known)))

    async def _answer(self, reply: TelegramReply) -> None:
        if reply.user_id not in self._users:  # the list was changed while the reply waited
            await self._settle(reply, list)
        elif original := await self._original(reply):
            await self._go_on(reply, original)
        elif reply.is_for_bot:
            await self._say(reply, _UNKNOWN if reply.replied_to else _NOT_A_REPLY)
        else:
            await self._settle(reply, list)

    async def _original(self, reply: TelegramReply) -> Original | None:
        if reply.replied_to and reply.is_for_bot and not telegram.original(self._db, reply):
            await asyncio.sleep(RECEIPT_SECONDS)
        return telegram.original(self._db, reply)

    async def _go_on(self, reply: TelegramReply, original: Original) -> None:
        word = reply.text.casefold().rstrip(".! ")
        proposal = proposals.get(self._db, original.message_id)
        beside = proposals.of_follow_up(self._db, original.message_id)
        if not reply.text:
            await self._say(reply, _NO_TEXT)
        elif proposal and word in (*YES, *NO):
            await self._settle(reply, partial(self._decide, proposal, agree=word in YES))
        elif word in (*YES, *NO) and any(each.state == "open" for each in beside):
            # The model wrote that message, and may have asked something else in it.
            await self._say(reply, _WRONG_MESSAGE)
        elif reply.attempts >= MAX_ATTEMPTS:
            await self._say(reply, _GAVE_UP)
        else:
            await self._context.writer.write(partial(telegram.count_attempt, self._db, reply))
            if proposal:  # as on a terminal, "make it 8am" is a no and the next message
                await self._context.writer.write(partial(self._decide, proposal, agree=False))
            follow_up = await self._ask_model(reply, original.run_id)
            await self._settle(reply, partial(self._store, follow_up))

    async def _ask_model(self, reply: TelegramReply, run_id: str) -> FollowUp:
        """In a thread, since the chat's tools block. A cancelled turn is asked again at the next start."""
        session = HaltableSession(self._context.home, self._context.now)
        session.database_url = self._session.database_url

        def ask() -> FollowUp:
            try:
                return answer(session, run_id, reply.target, reply.text)
            finally:
                session.close()

        try:
            return await asyncio.to_thread(ask)
        except asyncio.CancelledError:
            with suppress(RuntimeError):  # the turn's loop has just closed
                await asyncio.to_thread(session.halt)
            raise

    def _decide(self, proposal: StoredProposal, *, agree: bool) -> list[_Text]:
        decided = FollowUps(self._session).decide(proposal.id, agree=agree)
        earlier = "" if proposal.state == "open" else phrase("That was decided before.") + " "
        return [_Text(earlier + (decided.outcome or ""))]

    def _store(self, follow_up: FollowUp) -> list[_Text]:
        if runs.get(self._db, follow_up.run_id) is None:
            return [_Text(_UNKNOWN)]
        follow_ups.add(self._db, follow_up)
        said = (
            _refusal(follow_up.error)
            if follow_up.error
            else follow_up.reply or phrase("The model gave no answer.")
        )
        return [
            _Text(joined("\n\n", [said, *follow_up.notes]), follow_up.id),
            *(_Text(_proposal_text(each), each.id) for each in follow_up.proposals),
        ]

    async def _say(self, reply: TelegramReply, text: str) -> None:
        await self._settle(reply, lambda: [_Text(text)])

    async def _settle(self, reply: TelegramReply, act: Callable[[], Sequence[_Text]]) -> None:
        """End the reply's wait, call `act`, and queue what it says: all of that, or none."""

        def commit() -> None:
            if not telegram.settle(self._db, reply, now := self._context.now()):
                return
            original = telegram.original(self._db, reply)
            run = runs.get(self._db, original.run_id) if original else None
            job = jobs.get(self._db, run.job_id) if run else None
            language = self._context.home.last_resort_settings().language(job.spec.language if job else None)
            for text, message_id in act():
                with speaking(language):
                    said = translated(text)
                message = Message(
                    id=message_id or new_id(32),
                    kind="answer",
                    job_id=job.id if job else "",
                    job_name=job.name if job else "veille",
                    run_id=run.id if run else None,
                    target=reply.target,
                    text=said,
                    created_at=now,
                    reply_to=reply.message_id,
                )
                outbox.add(self._db, message)

        await self._context.writer.write(commit)


def _refusal(error: str) -> str:
    return phrase("That could not be answered. {error}", error=error)


def _proposal_text(proposal: StoredProposal) -> str:
    """The settings are in a fence, so that Markdown in them can hide nothing."""
    lines = [f"{name}: {value}".replace("\n", "\n    ") for name, value in proposal.details.items()]
    heading = _HEADINGS.get(proposal.action, _PROPOSED) if proposal.kind == "job" else _PROPOSED
    settings = fence(
        "\n".join([*(lines or [proposal.text]), *(f"warning: {each}" for each in proposal.warnings)])
    )
    question = phrase("{question} Reply yes or no to this message.", question=proposal.question)
    return joined("\n\n", ["**" + heading + "**", settings, question])
