"""`source`, `collect` and `findings`: what a job watches, and what was found there."""

from collections.abc import Sequence
from typing import Any

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, emit_removal, spinner, warn
from veille.doors.cli.display import line, table, when
from veille.doors.cli.flags import given, setting_flags
from veille.jobs.source_options import SOURCE_OPTIONS
from veille.records.findings import Finding
from veille.records.sources import SourceStatus
from veille.util.text import counted, shorten

ACTIONS = ("list", "add", "edit", "remove")
FINDING_CHARS = 120
ID_CHARS = 10  # of a finding's id, which are enough to name it


@click.command(
    cls=Command,
    examples="""
        veille source brief list
        veille source brief add https://example.com/pricing --name Acme --select '#plans'
        veille source brief add --script stock.sh
        veille source brief edit Acme --url https://example.com/plans
        veille source brief remove Acme
    """,
)
@click.argument("job")
@click.argument("action", default="list", type=click.Choice(ACTIONS, case_sensitive=False))
@click.argument("which", required=False, metavar="[URL|SOURCE]")
@click.option("--name", metavar="NAME", help="What reports call the source. Default: its address.")
@click.option("--url", metavar="URL", help="With edit: its new address.")
@click.option("--script", metavar="FILE", help="Watch this script's output, in place of an address.")
@setting_flags(*SOURCE_OPTIONS)
@click.pass_context
def source(ctx: click.Context, /, job: str, action: str, which: str | None, **flags: Any) -> None:
    """List, add, edit or remove the sources of a job.

    SOURCE is a name, an address, an id or a number from the list. A flag holds for this source alone,
    in place of the job's.
    """
    settings = given(flags)
    if action in ("list", "remove") and settings:
        ctx.fail(f"`{action}` takes no settings.")
    if action in ("edit", "remove") and not which:
        ctx.fail(f"After `{action}`, give the source's name, address or number.")
    if action == "edit" and not settings:
        ctx.fail("Nothing to change. Give at least one flag, like --select main.")
    with Veille() as veille:
        if action == "list":
            listed = veille.sources.list(job)
            emit(listed, lambda: _sources_text(listed))
            return
        if action == "remove":
            removed = veille.sources.remove(job, str(which))
            emit_removal(removed, f"Removed source: {line(removed.name)}", removed.warnings)
            warn(*veille.jobs.warnings(veille.jobs.get(job)))
            return
        if action == "add":
            verb, changed = "Added", veille.sources.add(job, **{"url": which} | settings)
        else:
            verb, changed = "Updated", veille.sources.edit(job, str(which), **settings)
        emit(changed, f"{verb} source: {line(changed.name)}")
        warn(*changed.warnings, *veille.jobs.warnings(veille.jobs.get(job)))


@click.command(cls=Command, examples="veille collect brief")
@click.argument("job")
def collect(job: str) -> None:
    """Check a job's sources now, and keep what is found.

    No model is called and no report is made: the findings wait for the job's next run.
    """
    with Veille() as veille:
        with spinner("Checking"):
            found = veille.findings.collect(job)
        emit(found, lambda: _findings_text(found, "new finding"))
        listed = veille.sources.list(job)
        warn(*(f"{each.name} could not be checked: {each.error}" for each in listed if each.error))
        if waiting := sum(bool(each.waiting_since and not each.error) for each in listed):
            warn(f"{counted(waiting, 'source')} got no turn at a busy host, and will be first next time.")


@click.command(
    cls=Command,
    examples="""
        veille findings brief
        veille findings brief --all --json
        veille findings brief --passed-over --run 3f9c1a
        veille findings brief --again 7be04c1d
    """,
)
@click.argument("job")
@click.option("--all", is_flag=True, help="Also list those that runs have taken.")
@click.option("--passed-over", is_flag=True, help="List those that runs have read and never told.")
@click.option("--run", metavar="RUN", help="List only those that this run took.")
@click.option("--again", metavar="ID", help="Call one back: it waits again, and the next report tells it.")
@click.option("--discard", metavar="ID", help="Let one wait no longer.")
@click.pass_context
def findings(ctx: click.Context, /, job: str, again: str | None, discard: str | None, **only: Any) -> None:
    """List what waits for a job's next run, oldest first.

    ID is a finding's id from the list, or the start of one.
    """
    if (again is not None) + (discard is not None) + any(only.values()) > 1:
        ctx.fail("Give --again or --discard alone, with no other flag.")
    with Veille() as veille:
        if again is not None:
            changed = veille.findings.again(job, again)
            emit(changed, f"The next report will tell: {line(_what(changed))}")
            if (state := veille.jobs.get(job).state) != "scheduled":
                warn(f"The job is {state}, so this waits until you run it.")
        elif discard is not None:
            changed = veille.findings.discard(job, discard)
            emit(changed, f"Discarded: {line(_what(changed))}")
        else:
            found = veille.findings.list(job, **only)
            kind = "passed-over " if only["passed_over"] else "" if any(only.values()) else "waiting "
            emit(found, lambda: _findings_text(found, f"{kind}finding"))


def _sources_text(listed: Sequence[SourceStatus]) -> str:
    rows = [
        (
            str(number),
            each.id,
            each.name,
            f"every {each.pace}" if each.pace else "at each run",
            when(each.last_checked_at) if each.last_checked_at else "never",
            each.error or ("waits its turn" if each.waiting_since else "ok" if each.last_checked_at else ""),
        )
        for number, each in enumerate(listed, start=1)
    ]
    return (
        table(("#", "id", "source", "pace", "last checked", "state"), rows, fit=True)
        if rows
        else "It has no sources."
    )


def _findings_text(found: Sequence[Finding], noun: str) -> str:
    if not found:
        return f"No {noun}s."
    rows = [
        (
            each.id[:ID_CHARS],
            f"{each.seen_at.astimezone():%Y-%m-%d %H:%M}",
            shorten(each.source, 50),
            each.kind,
            each.fate.replace("_", " "),
            _what(each),
        )
        for each in found
    ]
    listed = table(("id", "seen", "source", "kind", "fate", "what"), rows, fit=True)
    return f"{listed}\n\n{counted(len(found), noun)}."


def _what(finding: Finding) -> str:
    text = finding.text if finding.old_text is None else f"{shorten(finding.old_text, 40)} → {finding.text}"
    return shorten(": ".join(filter(None, (finding.title, text))), FINDING_CHARS)
