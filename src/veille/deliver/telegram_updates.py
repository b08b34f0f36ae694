"""Ask Telegram for the messages that people have sent to the bot."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from veille.deliver.chats import check_response, read_answer
from veille.deliver.destinations import ChatChannel, telegram_bot_id
from veille.errors import ConflictError, OutsideError
from veille.net import Http
from veille.records.telegram import TelegramReply
from veille.util.language import phrase
from veille.util.text import clean

POLL_SECONDS = 20  # how long Telegram holds a request while it has nothing
SPARE_SECONDS = 15  # on top of that, for the network


class Updates(NamedTuple):
    replies: list[TelegramReply]
    # The offset that confirms these updates, after which Telegram forgets them. None if there were none.
    offset: int | None


async def get_updates(bot: ChatChannel, offset: int | None, http: Http) -> Updates:
    """Confirm what lies before `offset`, and wait for more. `ConflictError` if the bot has another reader."""
    # Telegram remembers `allowed_updates`. The empty list is its default, so no other program's is narrowed.
    fields = {
        "timeout": POLL_SECONDS,
        "allowed_updates": [],
        **({} if offset is None else {"offset": offset}),
    }
    response = await http.request(
        "POST",
        bot.url,
        headers={"Content-Type": "application/json"},
        body=json.dumps(fields).encode(),
        timeout=POLL_SECONDS + SPARE_SECONDS,
        follow_redirects=False,
    )
    answer = read_answer(response)
    if response.status == 409:
        if "webhook" in str(answer.get("description")).lower():
            raise OutsideError(
                phrase("The Telegram bot has a webhook (409)"),
                phrase("Delete the webhook, or give veille a bot of its own in TELEGRAM_BOT_TOKEN."),
            )
        raise ConflictError(
            phrase("Another program reads the Telegram bot (409)"),
            phrase("Stop that program, or give veille a bot of its own in TELEGRAM_BOT_TOKEN."),
        )
    check_response(bot, response, phrase("Check TELEGRAM_BOT_TOKEN."))
    if answer.get("ok") is not True or not isinstance(result := answer.get("result"), list):
        raise OutsideError(phrase("Telegram's answer holds no list of updates"), transient=True)
    updates = [each for each in result if _number(each, "update_id") is not None]
    replies = (_read(_part(each, "message"), telegram_bot_id(bot)) for each in updates)
    last = max((each["update_id"] for each in updates), default=None)
    return Updates(list(filter(None, replies)), None if last is None else last + 1)


def _read(message: Mapping[str, Any], bot_id: int) -> TelegramReply | None:
    """None for what is not meant for the bot, such as the talk of a group."""
    chat, original = _part(message, "chat"), _part(message, "reply_to_message")
    chat_id, user_id = _number(chat, "id"), _number(message.get("from"), "id")
    if not (chat_id and user_id and (message_id := _number(message, "message_id"))):
        return None
    # In a forum, a message that replies to nothing is given as a reply to the opening of its topic.
    replied_to = None if "forum_topic_created" in original else _number(original, "message_id")
    is_private = chat.get("type") == "private"
    if not (replied_to or is_private):
        return None
    return TelegramReply(
        bot_id=bot_id,
        chat_id=chat_id,
        message_id=message_id,
        # Outside a forum the field names a chain of replies, and a message cannot be sent to that.
        topic_id=_number(message, "message_thread_id") if message.get("is_topic_message") else None,
        user_id=user_id,
        text=clean(str(message.get("text") or message.get("caption") or "")).strip(),
        replied_to=replied_to,
        is_for_bot=is_private or _number(original.get("from"), "id") == bot_id,
    )


def _part(holder: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return found if isinstance(found := holder.get(name), dict) else {}


def _number(holder: object, name: str) -> int | None:
    found = holder.get(name) if isinstance(holder, dict) else None
    return found if isinstance(found, int) and abs(found) < 2**63 else None
