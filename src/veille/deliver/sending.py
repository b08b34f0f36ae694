"""Turn a message into the steps that send it. Its title and last line are in the language being spoken."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from zoneinfo import ZoneInfo

from veille.deliver import files, targets, webhooks
from veille.deliver.destinations import AppriseUrl, ChatChannel, Mailbox, Webhook
from veille.errors import OutsideError
from veille.net import Http
from veille.net.page_address import page_address
from veille.records import Job, Message, TelegramReceipt, new_id
from veille.settings import Settings
from veille.util.language import ENGLISH, phrase, speaking, spoken, translated
from veille.util.text import without_overrides

TEST_TEXT = phrase("This is a test from veille. Messages can reach you here.")

Step = Callable[[], Awaitable[TelegramReceipt | None]]


@dataclass(frozen=True)
class SendPlan:
    """One step for each part. A step raises `OutsideError` unless the target has taken its part.

    `layout` changes when the parts are cut otherwise or go elsewhere, so that none is skipped by mistake.
    """

    steps: Sequence[Step]
    layout: str | None = None


def in_zone_of(job: Job | None, message: Message) -> Message:
    """The message with its time as the job's reader has it, or as this machine does if the job is gone."""
    zone = ZoneInfo(job.spec.timezone) if job else None
    return replace(message, created_at=message.created_at.astimezone(zone))


async def plan(message: Message, http: Http, settings: Settings) -> SendPlan:
    message = replace(
        message, text=without_overrides(message.text), job_name=without_overrides(message.job_name)
    )
    if message.run_id and (page := page_address(settings)):
        message = replace(message, page_url=f"{page}/runs/{message.run_id}")
    match targets.destination(message.target, settings):
        case Webhook() as hook:
            return SendPlan([partial(webhooks.send_webhook, hook, message, http)])
        case Path() as path:
            return SendPlan([partial(files.append, path, message)])
        case destination:
            # Loading the libraries and cutting a long report would hold up every other job.
            return await asyncio.to_thread(_formatted, destination, message, http)


async def send(message: Message, http: Http, settings: Settings) -> None:
    """Send a message that is not in the outbox."""
    for step in (await plan(message, http, settings)).steps:
        await step()


async def send_test(target: str, http: Http, settings: Settings) -> None:
    """Send a short message that says it is a test. Raises `VeilleError` unless the target takes it."""
    with speaking(settings.language()):
        for each in targets.expand([target], settings):
            message = Message(
                id=new_id(32),
                kind="report",
                job_id="",
                job_name="veille",
                run_id=None,
                target=each,
                text=translated(TEST_TEXT),
                created_at=datetime.now(UTC).astimezone(),
            )
            await send(message, http, settings)


def unexpected(error: Exception) -> OutsideError:
    """A library's own error, whose words are left out since they may quote the target's secrets."""
    return OutsideError(
        phrase("Sending failed with an unexpected {kind}", kind=type(error).__name__),
        phrase("Check the target."),
    )


def _formatted(destination: ChatChannel | Mailbox | AppriseUrl, message: Message, http: Http) -> SendPlan:
    steps: list[Step]
    if isinstance(destination, Mailbox):
        from veille.deliver import mail

        return SendPlan([partial(asyncio.to_thread, mail.send_mail, destination, message)])
    if isinstance(destination, ChatChannel):
        from veille.deliver import chats

        parts = enumerate(chats.split_for_chat(destination, message))
        steps = [
            partial(chats.post_to_chat, destination, message, number, part, http) for number, part in parts
        ]
        route = f"{destination.url} {destination.place}"
    else:
        from veille.deliver import apprise_urls

        plugin, route = apprise_urls.plugin_for(destination.url, message), destination.url
        texts = apprise_urls.split_for_apprise(plugin, message)
        steps = [
            partial(asyncio.to_thread, apprise_urls.send_by_apprise, plugin, message, text) for text in texts
        ]
    if spoken() != ENGLISH:  # a title of another length moves every cut
        route += spoken()
    # Too short a hash to give away a secret in the route.
    return SendPlan(steps, f"{len(steps)}/{sha256(route.encode()).hexdigest()[:6]}")
