"""Post to Telegram, Discord, Slack and ntfy, each within its limits."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from html import escape
from typing import Any, NamedTuple
from urllib.parse import urlencode

from veille.deliver import dialects, webhooks
from veille.deliver.destinations import ChatChannel, telegram_bot_id
from veille.deliver.markup import Span
from veille.deliver.splitting import Size, parts_of, title, utf16_length
from veille.errors import OutsideError
from veille.net import Http, Response, user_agent
from veille.records import Message, TelegramReceipt
from veille.util.language import phrase
from veille.util.text import clean, decode, labelled, shorten

TELEGRAM_CHARS = 4096  # of visible text
TELEGRAM_STYLES = 100  # it ignores any further ones, links included
# With tags and addresses. Telegram's limit on entities is not documented, and lies near 9,500.
TELEGRAM_HTML_CHARS = 9000
TELEGRAM_GENERAL_TOPIC = 1  # a forum's first topic, which refuses to be named
DISCORD_CHARS = 2000  # with the markup
SLACK_CHARS = 3000
NTFY_BYTES = 4000  # at 4,096 a message becomes an attachment

_DISCORD_NO_EMBEDS = 1 << 2
# Slack answers 200 to most failures, and names them in the body.
_SLACK_TRANSIENT_ERRORS = {
    "ratelimited",
    "rate_limited",
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
}
_OPENS_WITH_OK = re.compile(rb'\s*\{\s*"ok"\s*:\s*true')
_FIX = phrase("Check the token, the channel, and that veille may post there.")


def _telegram_size(part: Sequence[Span]) -> int:
    html = dialects.telegram(part)
    if html.count("</") > TELEGRAM_STYLES or len(html) > TELEGRAM_HTML_CHARS:
        return TELEGRAM_CHARS + 1
    return utf16_length(dialects.visible(part))


def _telegram(chat: ChatChannel, part: Sequence[Span], _: str) -> dict[str, object]:
    chat_id, _, thread = (chat.place or "").partition(":")
    return {
        "chat_id": chat_id,
        **({"message_thread_id": int(thread)} if thread and int(thread) != TELEGRAM_GENERAL_TOPIC else {}),
        "text": dialects.telegram(part),
        "parse_mode": "HTML",
        "link_preview_options": {"is_disabled": True},
    }


def _discord(chat: ChatChannel, part: Sequence[Span], key: str) -> dict[str, object]:
    once = {"nonce": sha256(key.encode()).hexdigest()[:25], "enforce_nonce": True}
    return {
        "content": dialects.discord(part),
        "allowed_mentions": {"parse": []},
        "flags": _DISCORD_NO_EMBEDS,
        **(once if chat.place else {}),
    }


def _slack(chat: ChatChannel, part: Sequence[Span], _: str) -> dict[str, object]:
    return {
        **({"channel": chat.place} if chat.place else {}),
        "blocks": dialects.slack(part),
        "text": escape(dialects.without_pings(part), quote=False),  # what a notification shows
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


class _Format(NamedTuple):
    size: Size
    limit: int
    # The JSON for a part, given a key that is unique to it. None for plain text, titled in the address.
    fields: Callable[[ChatChannel, Sequence[Span], str], dict[str, object]] | None


_FORMATS = {
    "telegram": _Format(_telegram_size, TELEGRAM_CHARS, _telegram),
    "discord": _Format(lambda part: utf16_length(dialects.discord(part)), DISCORD_CHARS, _discord),
    "slack": _Format(lambda part: utf16_length(dialects.plain(part)), SLACK_CHARS, _slack),
    "ntfy": _Format(lambda part: len(dialects.plain(part).encode()), NTFY_BYTES, None),
}


def split_for_chat(chat: ChatChannel, message: Message) -> list[list[Span]]:
    size, limit, fields = _FORMATS[chat.service]
    return parts_of(message, size, limit, titled=fields is not None)


async def post_to_chat(
    chat: ChatChannel, message: Message, number: int, part: Sequence[Span], http: Http
) -> TelegramReceipt | None:
    response = await _post(chat, message, number, part, http)
    # A Telegram group gets a new id when it becomes a supergroup, and the old one only points there.
    new_id = _parameters(read_answer(response)).get("migrate_to_chat_id")
    if chat.service == "telegram" and isinstance(new_id, int):
        response = await _post(replace(chat, place=str(new_id)), message, number, part, http)
    check_response(chat, response)
    return _receipt(chat, read_answer(response)) if chat.service == "telegram" else None


def _receipt(chat: ChatChannel, answer: Mapping[str, Any]) -> TelegramReceipt | None:
    """The chat's id is taken from the answer, since a target may give its @name or an id that has moved."""
    match answer:
        case {"result": {"message_id": int(message_id), "chat": {"id": int(chat_id)}}}:
            return TelegramReceipt(telegram_bot_id(chat), chat_id, message_id)
    return None


def _as_reply(message: Message) -> dict[str, object]:
    """An answer quotes its question, and is still sent if that has been deleted."""
    if message.reply_to is None:
        return {}
    return {"reply_parameters": {"message_id": message.reply_to, "allow_sending_without_reply": True}}


async def _post(
    chat: ChatChannel, message: Message, number: int, part: Sequence[Span], http: Http
) -> Response:
    headers = {"Authorization": chat.authorization} if chat.authorization else {}
    if chat.service == "discord":  # it may block any other form
        name, _, version = user_agent().split()[0].partition("/")
        headers["User-Agent"] = f"DiscordBot ({name}, {version or 0})"
    if fields := _FORMATS[chat.service].fields:
        url, kind = chat.url, "application/json"
        body = json.dumps(fields(chat, part, f"{message.id}/{number}") | _as_reply(message))
    else:
        url, kind = f"{chat.url}?{urlencode({'title': title(message)})}", "text/plain"
        body = dialects.plain(part)
        if message.urgent:
            headers["X-Priority"] = "urgent"
    if chat.service == "discord" and not chat.place:
        url += f"{'&' if '?' in url else '?'}wait=true"  # else it answers before it has saved the message
    return await webhooks.post(http, url, body, {**headers, "Content-Type": f"{kind}; charset=utf-8"})


def check_response(chat: ChatChannel, response: Response, fix: str = _FIX) -> None:
    """Refuse a failure in the service's own words, with the wait that it asked for."""
    answer = read_answer(response)
    said = next((answer[key] for key in ("description", "message", "error") if answer.get(key)), "")

    def with_reason(cause: str) -> str:
        return labelled(cause, shorten(clean(str(said)), 200)) if said else cause

    try:
        response.raise_for_status()
    except OutsideError as error:
        raise OutsideError(
            with_reason(error.cause),
            "" if error.transient else fix,
            transient=error.transient,
            retry_after=_retry_after(answer) or error.retry_after,
        ) from None
    if chat.service in ("telegram", "slack") and chat.place and not _is_taken(chat, response):
        passing = "ok" not in answer or str(said) in _SLACK_TRANSIENT_ERRORS
        cause = with_reason(phrase("{service} did not take the message", service=chat.service.capitalize()))
        raise OutsideError(cause, "" if passing else _FIX, transient=passing)


def _is_taken(chat: ChatChannel, response: Response) -> bool:
    """Telegram gives a failure its own status. Slack does not, so its answer must at least begin well."""
    says_so = read_answer(response).get("ok") is True or _OPENS_WITH_OK.match(response.body)
    return bool(says_so) or (response.is_cut and chat.service == "telegram")


def read_answer(response: Response) -> Mapping[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(response.body), dict):
            return found
    text = decode(response.body).strip()[:200]
    return {"error": text} if text.isidentifier() else {}  # Slack's webhooks answer with a bare word


def _parameters(answer: Mapping[str, Any]) -> Mapping[str, Any]:
    """The details of an error. Telegram nests them, and Discord does not."""
    return nested if isinstance(nested := answer.get("parameters"), dict) else answer


def _retry_after(answer: Mapping[str, Any]) -> float | None:
    seconds = _parameters(answer).get("retry_after")
    return seconds if isinstance(seconds, int | float) and 0 < seconds < math.inf else None
