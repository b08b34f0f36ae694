"""Turn a message into the steps that send it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from pathlib import Path

from veille.deliver import files, targets, webhooks
from veille.deliver.destinations import AppriseUrl, Chat, Mailbox, Webhook
from veille.errors import OutsideError
from veille.net import Http
from veille.records import Message, new_id
from veille.settings import Settings

TEST_TEXT = "This is a test from veille. Messages can reach you here."

Step = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Plan:
    """One step for each part. A step raises `OutsideError` unless the target has taken its part.

    `layout` changes when the parts are cut otherwise or go elsewhere, so that none is skipped by mistake.
    """

    steps: Sequence[Step]
    layout: str | None = None


async def plan(message: Message, http: Http, settings: Settings) -> Plan:
    match targets.destination(message.target, settings):
        case Webhook(url):
            return Plan([partial(webhooks.send, url, message, http)])
        case Path() as path:
            return Plan([partial(asyncio.to_thread, files.append, path, message)])
        case place:
            # Loading the libraries and cutting a long report would hold up every other job.
            return await asyncio.to_thread(_formatted, place, message, http)


async def send(message: Message, http: Http, settings: Settings) -> None:
    """Send a message that is not in the outbox."""
    for step in (await plan(message, http, settings)).steps:
        await step()


async def send_test(target: str, http: Http, settings: Settings) -> None:
    """Send a short message that says it is a test. Raises `VeilleError` unless the target takes it."""
    for each in targets.expand([target], settings):
        message = Message(
            id=new_id(32),
            kind="report",
            job_id="",
            job_name="veille",
            run_id=None,
            target=each,
            text=TEST_TEXT,
            created_at=datetime.now(UTC),
        )
        await send(message, http, settings)


def unexpected(error: Exception) -> OutsideError:
    """A library's own error, whose words are left out since they may quote the target's secrets."""
    return OutsideError(f"Sending failed with an unexpected {type(error).__name__}", "Check the target.")


def _formatted(place: Chat | Mailbox | AppriseUrl, message: Message, http: Http) -> Plan:
    steps: list[Step]
    if isinstance(place, Mailbox):
        from veille.deliver import mail

        return Plan([partial(asyncio.to_thread, mail.send, place, message)])
    if isinstance(place, Chat):
        from veille.deliver import chats

        parts = enumerate(chats.split(place, message))
        steps = [partial(chats.post, place, message, number, part, http) for number, part in parts]
        route = f"{place.url} {place.place}"
    else:
        from veille.deliver import apprise_urls

        plugin, route = apprise_urls.load(place.url), place.url
        texts = apprise_urls.split(plugin, message)
        steps = [partial(asyncio.to_thread, apprise_urls.send, plugin, message, text) for text in texts]
    # Too short a hash to give away a secret in the route.
    return Plan(steps, f"{len(steps)}/{sha256(route.encode()).hexdigest()[:6]}")
