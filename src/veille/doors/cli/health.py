"""The commands that tell what is broken, unsent or spent: `incidents`, `outbox` and `usage`."""

from collections.abc import Sequence

import click

from veille import Veille
from veille.cost.wording import usage_notes
from veille.doors.cli.common import Command, Group, emit, spinner, warn
from veille.doors.cli.display import Cell, State, details, section, table, when
from veille.health.api import STATES
from veille.records import Message
from veille.records.incidents import Incident
from veille.records.usage import Usage, UsageReport
from veille.util.text import counted, shorten

SHORT_ID = 12


@click.group(
    cls=Group,
    invoke_without_command=True,
    examples="""
        veille incidents
        veille incidents --state all
        veille incidents ack 3f9c1a07
    """,
)
@click.option(
    "--state",
    type=click.Choice([*STATES, "all"], case_sensitive=False),
    default="open",
    show_default=True,
    help="Which incidents to list.",
)
@click.pass_context
def incidents(ctx: click.Context, state: str) -> None:
    """List what is broken, or acknowledge it."""
    if ctx.invoked_subcommand is None:
        with Veille() as veille:
            found = veille.incidents.list(state)
            none = "No incidents." if state == "all" else f"No {state} incidents."
            emit(found, lambda: _incidents_table(veille, found) if found else none)


@incidents.command(examples="veille incidents ack 3f9c1a07")
@click.argument("incident", metavar="ID")
def ack(incident: str) -> None:
    """Stop the reminders for one incident.

    A different error still alerts, and recovery is still announced.
    """
    with Veille() as veille:
        after = veille.incidents.ack(incident)
    emit(after, f"Incident {after.id} is {after.state}.")


def _incidents_table(veille: Veille, found: list[Incident]) -> str:
    jobs = {job.id: job for job in veille.jobs.list(all=True)}
    rows = (
        (each.id, shorten(job.name, 24), State(each.state), each.count, since, each.error)
        for each in found
        if (job := jobs.get(each.job_id)) and (since := when(each.first_seen_at, job.spec.timezone))
    )
    return table(("id", "job", "state", "count", "since", "error"), rows, fit=True)


@click.command(
    cls=Command,
    examples="""
        veille outbox
        veille outbox retry
        veille outbox retry releases
        veille outbox show 7be04c1d
        veille outbox discard 7be04c1d
    """,
)
@click.argument(
    "action",
    default="list",
    type=click.Choice(["list", "show", "retry", "discard", "restore"], case_sensitive=False),
)
@click.argument("ref", required=False, metavar="[ID|JOB]")
@click.pass_context
def outbox(ctx: click.Context, action: str, ref: str | None) -> None:
    """List the messages that wait or have failed; read, send, discard or restore them."""
    if ref is None and action in ("show", "discard", "restore"):
        raise click.UsageError(f"Say which message to {action}. `veille outbox` lists their ids.")
    with Veille() as veille:
        if ref is not None and action == "show":
            shown = veille.outbox.get(ref)
            emit(shown, lambda: _message_text(shown))
            return
        if ref is not None and action == "discard":
            gone = veille.outbox.discard(ref)
            emit(gone, f"Discarded {counted(len(gone), 'message')}.")
            return
        if ref is not None and action == "restore":
            restored = veille.outbox.restore(ref)
            emit(restored, lambda: _message_text(restored))
            return
        if action == "list":
            found = veille.outbox.list(ref)
            emit(found, lambda: _messages_table(found) if found else "Nothing is waiting.")
            return
        with spinner("Sending"):
            tried = veille.outbox.retry(ref)
    for message in tried:
        about = f"Message {message.id[:SHORT_ID]} to {message.target}"
        if message.state == "dropped":
            why = "its job no longer has that target, nor a new one"
            warn(f"{about} was dropped: {why if message.kind == 'report' else 'it is out of date'}.")
        elif message.state != "sent":
            warn(f"{about} {'failed' if message.state == 'failed' else 'still waits'}: {_why(message)}")
    sent = sum(message.state == "sent" for message in tried)
    emit(tried, f"Sent {sent:,} of {counted(len(tried), 'message')}." if tried else "Nothing is waiting.")
    ctx.exit(int(any(message.state in ("pending", "failed") for message in tried)))


def _why(message: Message) -> str:
    return message.error or "not tried yet"


def _message_text(message: Message) -> str:
    due = message.next_attempt_at
    facts: list[tuple[str, Cell]] = [
        ("ID", message.id),
        ("Job", message.job_name),
        ("Kind", message.kind),
        ("Target", message.target),
        ("State", State(message.state)),
        ("Made", when(message.created_at)),
        ("Attempts", str(message.attempts)),
        ("Next try", when(due) if due else None),
        ("Error", message.error),
    ]
    return details(facts) + section("Text", message.text)


def _messages_table(messages: Sequence[Message]) -> str:
    rows = [
        (
            each.id[:SHORT_ID],
            each.job_name,
            each.target,
            each.state,
            when(each.created_at),
            _why(each),
        )
        for each in messages
    ]
    return table(("id", "job", "target", "state", "made", "error"), rows, fit=True)


@click.command(
    cls=Command,
    examples="""
        veille usage
        veille usage releases --days 7
    """,
)
@click.argument("job", required=False)
@click.option("--days", type=int, default=30, show_default=True, metavar="N", help="How far to look back.")
def usage(job: str | None, days: int) -> None:
    """Show calls, tokens and cost, and the calls that monitors saved.

    There is a line for each job; with a JOB, for each day.
    """
    with Veille() as veille:
        report = veille.usage(job, days=days)
    emit(report, lambda: _usage_text(report))


def _usage_text(report: UsageReport) -> str:
    if not report.by_day:
        return f"No model call was made or saved since {report.since}."
    if report.job_id:
        rows = [_usage_row(each.day or "", each) for each in report.by_day]
    else:
        rows = [
            _usage_row(shorten(each.job_name or f"{each.job_id} (removed)", 40), each)
            for each in report.by_job
        ]
    headings = ("day" if report.job_id else "job", "calls", "saved", "tokens in", "tokens out", "cost")
    text = table(headings, [*rows, _usage_row(f"Total since {report.since}", report)])
    return "\n".join([text, *usage_notes(report)])


def _usage_row(label: str, usage: Usage) -> tuple[Cell, ...]:
    counts = (usage.model_calls, usage.saved_calls, usage.input_tokens, usage.output_tokens)
    cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return (label, *(f"{count:,}" for count in counts), cost)
