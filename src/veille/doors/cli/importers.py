"""The `import` command."""

from typing import BinaryIO

import click

from veille import Veille
from veille.doors.cli.common import Group, emit, spinner, wants_json, warn
from veille.doors.cli.display import line, safe, table
from veille.records.imports import Imported, ImportedFeeds, ImportedJob
from veille.text import counted

STOP_HERMES = (
    "Stop hermes' own scheduler, or each job runs twice: `hermes gateway stop`, or `hermes cron pause ID`"
    " for each job. Then start `veille serve`."
)


@click.group("import", cls=Group, examples="veille import hermes --dry-run")
def import_() -> None:
    """Bring jobs or feeds over from another program."""


@import_.command(
    examples="""
        veille import hermes --dry-run
        veille import hermes /mnt/old/.hermes
    """
)
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--dry-run", is_flag=True, help="Show what would be carried over, and change nothing.")
def hermes(folder: str | None, dry_run: bool) -> None:
    """Carry over Hermes Agent's jobs, notepads, memories, scripts, skills and last reports.

    DIR is $HERMES_HOME, else ~/.hermes. It is only read. Importing again adds only what is new.
    """
    from veille.admin.importers.hermes import read_hermes

    with Veille() as veille, spinner("Importing"):
        done = veille.carry_over(read_hermes(folder), dry_run=dry_run)
    emit(done, lambda: _summary(done))
    for warning in done.warnings:
        warn(warning)
    click.echo("\nNothing was changed." if dry_run else f"\n{STOP_HERMES}", err=wants_json())


@import_.command(examples="veille import opml feeds.opml --job brief")
@click.argument("file", type=click.File("rb"))
@click.option("--job", required=True, metavar="JOB", help="The job that is to watch the feeds.")
@click.option("--dry-run", is_flag=True, help="Show what would be added, and change nothing.")
def opml(file: BinaryIO, job: str, dry_run: bool) -> None:
    """Add the feeds that a feed reader has exported to a job's sources.

    FILE may be - for standard input. Importing again adds only what is new.
    """
    from veille.admin.importers.opml import MAX_OPML_BYTES

    with Veille() as veille:
        done = veille.import_opml(file.read(MAX_OPML_BYTES + 1), job, dry_run=dry_run)
    emit(done, lambda: _feeds_summary(done))


def _feeds_summary(done: ImportedFeeds) -> str:
    verb = "Would add" if done.dry_run else "Added"
    had = f" It already had {len(done.kept):,}." if done.kept else ""
    parts = [f"{verb} {counted(len(done.added), 'feed')} to {line(done.job_name)}.{had}"]
    if done.added:
        parts.append(table(("Name", "Address"), ((each.name, each.url) for each in done.added)))
    if done.skipped:
        lines = (f"  {line(each.what)}: {line(each.reason)}." for each in done.skipped)
        parts.append("\n".join(["Skipped:", *lines]))
    return "\n\n".join(parts)


def _summary(done: Imported) -> str:
    added = sum(each.outcome == "added" for each in done.jobs)
    parts = [
        safe(
            f"{'Would import' if done.dry_run else 'Imported'} {counted(added, 'job')},"
            f" {counted(len(done.files), 'file')} and {counted(done.memories, 'memory item')}"
            f" from {done.source}."
        )
    ]
    if done.jobs:
        parts.append(table(("ID", "Name", "Schedule", "State", "Carried"), map(_imported_row, done.jobs)))
    if done.variables:
        parts.append(f"{'Would add' if done.dry_run else 'Added'} to .env: {', '.join(done.variables)}.")
    if done.not_carried:
        lines = (f"  {line(each.what)}: {line(each.reason)}." for each in done.not_carried)
        parts.append("\n".join(["Not carried over:", *lines]))
    return "\n\n".join(parts)


def _imported_row(arrived: ImportedJob) -> tuple[str, ...]:
    job = arrived.job
    carried = (
        "job" if arrived.outcome == "added" else "",
        counted(arrived.reports, "report") if arrived.reports else "",
        counted(arrived.notes, "note") if arrived.notes else "",
        "baseline" if arrived.baseline else "",
    )
    return job.id, job.name, job.spec.schedule, job.state, ", ".join(filter(None, carried)) or "nothing new"
