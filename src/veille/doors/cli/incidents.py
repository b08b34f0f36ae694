"""The `incidents` command."""

from datetime import UTC, datetime

import click

from veille import Veille
from veille.api.incidents import STATES
from veille.doors.cli.common import Group, emit
from veille.doors.cli.display import State, table, when
from veille.records.incidents import Incident
from veille.text import shorten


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
    now, jobs = datetime.now(UTC), {job.id: job for job in veille.jobs.list(all=True)}
    rows = (
        (each.id, shorten(job.name, 24), State(each.state), each.count, since, each.error)
        for each in found
        if (job := jobs.get(each.job_id)) and (since := when(each.first_seen_at, job.spec.timezone, now))
    )
    return table(("id", "job", "state", "count", "since", "error"), rows, fit=True)
