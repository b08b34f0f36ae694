"""`trash`: the jobs and sources that were removed."""

from collections.abc import Sequence

import click

from veille import Veille
from veille.doors.cli.common import Group, emit, warn
from veille.doors.cli.display import line, table, when
from veille.records.trash import TRASH_DAYS, Trashed
from veille.util.text import shorten


@click.group(
    cls=Group,
    invoke_without_command=True,
    examples="""
        veille trash
        veille trash restore 3f9c2a71b0de
        veille trash empty
    """,
)
@click.pass_context
def trash(ctx: click.Context) -> None:
    """List the removed jobs and sources, or put one back."""
    if ctx.invoked_subcommand is None:
        with Veille() as veille:
            items = veille.trash.list()
        hint = f"Each stays for {TRASH_DAYS} days. `veille trash restore ID` puts one back."
        emit(items, lambda: f"{_table(items)}\n\n{hint}" if items else "The trash is empty.")


@trash.command(examples="veille trash restore 3f9c2a71b0de")
@click.argument("item", metavar="ID")
def restore(item: str) -> None:
    """Put back a job with its history, or a source with its snapshot."""
    with Veille() as veille:
        back = veille.trash.restore(item)
        what = f"job: {back.id} ({back.name})" if back.kind == "job" else f"source: {back.name}"
        emit(back, f"Restored {line(what)}")
        warn(*back.warnings, *veille.jobs.warnings(veille.jobs.get(back.job_id)))


@trash.command(examples="veille trash empty")
def empty() -> None:
    """Delete all that is in the trash, for good."""
    with Veille() as veille:
        items = veille.trash.empty()
    emit(items, lambda: f"Deleted for good:\n{_table(items)}" if items else "The trash is empty.")


def _table(items: Sequence[Trashed]) -> str:
    rows = (
        (each.id, each.kind, when(each.removed_at), shorten(each.job_name, 24), each.name) for each in items
    )
    return table(("id", "kind", "removed", "job", "name"), rows, fit=True)
