"""`veille reported`: what a job has reported, and so will not report again."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, warn
from veille.doors.cli.display import table, when
from veille.util.text import counted

DEFAULT_LIMIT = 50


@click.command(
    cls=Command,
    examples="""
        veille reported releases
        veille reported releases forget 12 'dark mode'
        veille reported releases forget --all
    """,
)
@click.argument("job")
@click.argument("words", nargs=-1, metavar="[list | forget ID|TEXT...]")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="List only the latest N.")
@click.option("--all", "everything", is_flag=True, help="List every item, or forget all of the job's own.")
@click.pass_context
def reported(
    ctx: click.Context, job: str, words: tuple[str, ...], limit: int | None, everything: bool
) -> None:
    """List what a job has reported, or forget some of it."""
    action, *items = words or ("list",)
    action = action.lower()
    if action not in ("list", "forget") or (action == "list" and items):
        ctx.fail("After the job, give `list`, or `forget` and what to forget.")
    if action == "forget" and bool(items) == everything:
        ctx.fail("After `forget`, give either ids or some words of an item, or --all.")
    with Veille() as veille:
        if action == "forget":
            forgotten = veille.ledger.forget(job, *items, all=everything)
            emit(forgotten, f"Forgot {counted(len(forgotten), 'item')}.")
            return
        found, job_id = veille.ledger.list(job, limit), veille.jobs.get(job).id
    shown = found if limit or everything else found[:DEFAULT_LIMIT]

    def text() -> str:
        if len(shown) < len(found):
            warn(f"These are the latest {len(shown)} of {len(found):,}. See the rest with --all.")
        by = any(item.job_id != job_id for item in shown)
        rows = [(str(e.id), when(e.first_reported_at), *[e.job_name] * by, e.text) for e in shown]
        columns = ("id", "first reported", *["by"] * by, "item")
        return table(columns, rows, fit=True) if rows else "Nothing reported yet."

    emit(found, text)
