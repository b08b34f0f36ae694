"""`veille outbox`: the messages that wait or have failed."""

from collections.abc import Sequence
from datetime import UTC, datetime

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, spinner, warn
from veille.doors.cli.display import table, when
from veille.records import Message
from veille.text import counted

SHORT_ID = 12


@click.command(
    cls=Command,
    examples="""
        veille outbox
        veille outbox retry
        veille outbox retry releases
    """,
)
@click.argument("action", default="list", type=click.Choice(["list", "retry"], case_sensitive=False))
@click.argument("ref", required=False, metavar="[ID|JOB]")
@click.pass_context
def outbox(ctx: click.Context, action: str, ref: str | None) -> None:
    """List the messages that wait or have failed, or send them now."""
    with Veille() as veille:
        if action == "list":
            found = veille.outbox.list(ref)
            emit(found, lambda: _messages_table(found) if found else "Nothing is waiting.")
            return
        with spinner("Sending"):
            tried = veille.outbox.retry(ref)
    for message in tried:
        about = f"Message {message.id[:SHORT_ID]} to {message.target}"
        if message.state == "dropped":
            warn(f"{about} was dropped: its job no longer has that target, nor a new one.")
        elif message.state != "sent":
            warn(f"{about} {'failed' if message.state == 'failed' else 'still waits'}: {_why(message)}")
    sent = sum(message.state == "sent" for message in tried)
    emit(tried, f"Sent {sent:,} of {counted(len(tried), 'message')}." if tried else "Nothing is waiting.")
    ctx.exit(int(any(message.state in ("pending", "failed") for message in tried)))


def _why(message: Message) -> str:
    return message.error or "not tried yet"


def _messages_table(messages: Sequence[Message]) -> str:
    now = datetime.now(UTC)
    rows = [
        (
            each.id[:SHORT_ID],
            each.job_name,
            each.target,
            each.state,
            when(each.created_at, None, now),
            _why(each),
        )
        for each in messages
    ]
    return table(("id", "job", "target", "state", "made", "error"), rows, fit=True)
