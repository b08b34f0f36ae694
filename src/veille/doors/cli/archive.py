"""`search`, `reports`, `read`, `star` and `feedback`: find what was told, and answer it."""

from collections.abc import Sequence
from typing import Any

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, warn
from veille.doors.cli.display import line, section, table, when
from veille.records.archive import Feedback, FeedbackKind, Hit, InboxReport
from veille.records.findings import FATE_WORDS
from veille.util.text import counted

_since = click.option(
    "--since", metavar="TIME", help="From this time on: 2027-01-31, 2027-01, yesterday or 7d."
)
_until = click.option("--until", metavar="TIME", help="Up to this time. A day or a month counts whole.")
_limit = click.option("--limit", type=click.IntRange(min=1), default=20, metavar="N", help="Default: 20.")


@click.command(
    cls=Command,
    examples="""
        veille search acme pricing --since 90d
        veille search '"free tier"' --job brief --kind report
    """,
)
@click.argument("words", nargs=-1, required=True)
@click.option("--job", metavar="JOB", help="Only in this job.")
@_since
@_until
@click.option(
    "--kind", type=click.Choice(["report", "finding", "follow_up"], case_sensitive=False), help="Only these."
)
@_limit
@click.option("--before", type=int, metavar="CURSOR", help="Go on after the hit that has this cursor.")
def search(words: tuple[str, ...], **scope: Any) -> None:
    """Search all reports, findings and follow-ups, newest first."""
    with Veille() as veille:
        results = veille.archive.search(" ".join(words), **scope)
    emit(results.hits, lambda: "\n\n".join(map(_hit_text, results.hits)) or "Nothing holds all these words.")
    if results.next:
        warn(f"Older ones match too. See them with --before {results.next}.")


@click.command(
    cls=Command,
    examples="""
        veille reports --unread
        veille reports brief --since 7d
    """,
)
@click.argument("job", required=False)
@click.option("--unread", is_flag=True, help="Only those that are not marked as read.")
@click.option("--starred", is_flag=True, help="Only those that have a star.")
@click.option("--oldest-first", is_flag=True, help="Start with the oldest.")
@_since
@_until
@_limit
@click.option("--before", metavar="RUN", help="Go on after this report.")
def reports(job: str | None, limit: int, **only: Any) -> None:
    """Print the latest reports. This marks none as read."""
    with Veille() as veille:
        found = veille.inbox.list(job, limit=limit + 1, **only)
        shown, which = found[:limit], "unread " * only["unread"] + "starred " * only["starred"]
        emit(shown, lambda: _reports_text(veille, shown) or f"No {which}reports.")
    if len(found) > limit:
        others = "newer" if only["oldest_first"] else "older"
        warn(f"There are {others} ones. See them with --before {shown[-1].id}.")


@click.command(
    cls=Command,
    examples="""
        veille read 3f9a 07c2
        veille read --all --job brief
    """,
)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@click.option("--all", "everything", is_flag=True, help="Every report.")
@click.option("--job", metavar="JOB", help="With --all: only this job's.")
@click.option("--undo", is_flag=True, help="Mark these runs as unread, or undo the last --all.")
@click.pass_context
def read(ctx: click.Context, runs: tuple[str, ...], everything: bool, job: str | None, undo: bool) -> None:
    """Mark reports as read."""
    if bool(runs) == everything:
        ctx.fail("Give either the ids of runs, or --all.")
    if job is not None and (runs or undo):
        ctx.fail("--job goes only with --all, and not with --undo.")
    with Veille() as veille:
        inbox = veille.inbox
        if undo:
            marked = inbox.undo_mark_all_read() if everything else inbox.mark_unread(*runs)
        else:
            marked = inbox.mark_all_read(job) if everything else inbox.mark_read(*runs)
        left = inbox.unread().count
    done = f"Marked {counted(marked, 'report')} as {'unread' if undo else 'read'}."
    emit({"marked": marked, "unread": left}, f"{done} Unread: {left:,}.")


@click.command(cls=Command, examples="veille star 3f9a")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--undo", is_flag=True, help="Take the star away.")
def star(runs: tuple[str, ...], undo: bool) -> None:
    """Star reports, which keeps them from being pruned."""
    with Veille() as veille:
        marked = veille.inbox.unstar(*runs) if undo else veille.inbox.star(*runs)
    emit({"marked": marked}, f"{'Unstarred' if undo else 'Starred'} {counted(marked, 'report')}.")


@click.command(
    cls=Command,
    examples="""
        veille feedback brief
        veille feedback brief add 'Leave out funding rounds.'
        veille feedback brief add --less 'Acme names a new head of sales'
        veille feedback brief remove 3
    """,
)
@click.argument("job")
@click.argument("action", default="list", type=click.Choice(["list", "add", "remove"], case_sensitive=False))
@click.argument("words", nargs=-1, metavar="[TEXT|ID]")
@click.option("--less", is_flag=True, help="With add: the text is an item, and you want fewer like it.")
@click.option("--more", is_flag=True, help="With add: the text is an item, and you want more like it.")
@click.pass_context
def feedback(
    ctx: click.Context, job: str, action: str, words: tuple[str, ...], less: bool, more: bool
) -> None:
    """List, add or remove what you want of a job's reports."""
    if (action == "list") == bool(words):
        ctx.fail("After the job, give `list`, `add TEXT` or `remove ID`.")
    if less + more > (action == "add"):
        ctx.fail("Give --less or --more, and only with `add`.")
    with Veille() as veille:
        if action == "list":
            listed = veille.feedback.list(job)
            emit(listed, lambda: _feedback_text(listed))
        elif action == "remove":
            removed = veille.feedback.remove(job, " ".join(words))
            emit(removed, f"Removed feedback {removed.id}: {line(removed.text)}")
        else:
            kind: FeedbackKind = "less" if less else "more" if more else "wish"
            added = veille.feedback.add(job, " ".join(words), kind=kind)
            emit(added, f"Added feedback {added.id}: {line(added.text)}")
            if not veille.jobs.get(job).spec.uses_model:
                warn("This job uses no model, so nobody reads its feedback. --skip and --match filter it.")


def _hit_text(hit: Hit) -> str:
    facts = [when(hit.at), line(hit.job_name), hit.kind, *([FATE_WORDS[hit.fate]] if hit.fate else [])]
    heading = click.style(" · ".join(facts + [f"run {hit.run_id}"] * bool(hit.run_id)), bold=True)
    return "\n  ".join([heading, *(line(each) for each in (hit.excerpt, hit.link) if each)])


def _reports_text(veille: Veille, found: Sequence[InboxReport]) -> str:
    names = {job_id: line(veille.jobs.get(job_id).name) for job_id in {run.job_id for run in found}}
    blocks = []
    for run in found:
        facts = [
            when(run.finished_at or run.started_at),
            names[run.job_id],
            f"run {run.id}",
            *["urgent"] * run.urgent,
            *["starred"] * run.starred,
        ]
        blocks.append(section(" · ".join(facts + ["unread"] * (not run.read)), run.report).strip())
    return "\n\n".join(blocks)


def _feedback_text(listed: Sequence[Feedback]) -> str:
    rows = [(str(each.id), each.kind, each.text) for each in listed]
    return table(("id", "kind", "feedback"), rows) if rows else "It has no feedback."
