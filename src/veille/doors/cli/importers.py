"""The `import` command."""

from collections.abc import Callable
from typing import BinaryIO

import click

from veille import Veille
from veille.doors.cli.common import Group, emit, spinner, wants_json, warn
from veille.doors.cli.display import line, safe, table
from veille.records.imports import Bundle, Imported, ImportedFeeds, ImportedJob
from veille.util.text import counted

STOP_HERMES = (
    "Stop hermes' own scheduler, or each job runs twice: `hermes gateway stop`, or `hermes cron pause ID`"
    " for each job. Then start `veille serve`."
)
STOP_OTHER = "Stop {}, or each change is reported twice. Then start `veille serve`."

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show what would be carried over, and change nothing."
)


@click.group("import", cls=Group, examples="veille import hermes --dry-run")
def import_() -> None:
    """Bring jobs, watches or feeds over from another program."""


@import_.command(
    examples="""
        veille import hermes --dry-run
        veille import hermes /mnt/old/.hermes
    """
)
@click.argument("folder", metavar="[DIR]", required=False)
@dry_run_option
def hermes(folder: str | None, dry_run: bool) -> None:
    """Carry over Hermes Agent's jobs, notepads, memories, scripts, skills and last reports.

    DIR is $HERMES_HOME, else ~/.hermes. It is only read. Importing again adds only what is new.
    """
    from veille.admin.importers.hermes import read_hermes

    _carry_over(lambda: read_hermes(folder), STOP_HERMES, dry_run=dry_run, has_memory=True)


@import_.command(
    examples="""
        veille import urlwatch --dry-run
        veille import urlwatch jobs.yaml --schedule 'every 6h'
    """
)
@click.argument("file", required=False)
@click.option("--schedule", metavar="SCHEDULE", help="When the jobs are to run. Default: every 1h.")
@dry_run_option
def urlwatch(file: str | None, schedule: str | None, dry_run: bool) -> None:
    """Carry over the jobs of urlwatch or webchanges, with their filters and reporters.

    FILE is their list of jobs, by default in its usual place. It is only read. Importing again adds only
    what is new.
    """
    from veille.admin.importers.urlwatch import read_urlwatch

    next_step = STOP_OTHER.format("running urlwatch or webchanges")
    _carry_over(lambda: read_urlwatch(file, schedule), next_step, dry_run=dry_run)


@import_.command(
    examples="""
        veille import changedetection ./datastore --dry-run
        veille import changedetection changedetection-backup.zip
    """
)
@click.argument("path", metavar="DIR|ZIP")
@dry_run_option
def changedetection(path: str, dry_run: bool) -> None:
    """Carry over the watches of changedetection.io, with their filters, targets and last pages.

    Give its data folder or a backup, which is only read. Importing again adds only what is new.
    """
    from veille.admin.importers.changedetection import read_changedetection

    _carry_over(lambda: read_changedetection(path), STOP_OTHER.format("changedetection.io"), dry_run=dry_run)


@import_.command(examples="veille import opml feeds.opml --job brief --schedule 'every day at 7:00'")
@click.argument("file", type=click.File("rb"))
@click.option("--job", required=True, metavar="JOB", help="The job that is to watch them.")
@click.option(
    "--schedule", metavar="SCHEDULE", help="Make the job, with this schedule, if it does not exist."
)
@click.option("--dry-run", is_flag=True, help="Show what would be added, and change nothing.")
def opml(file: BinaryIO, job: str, schedule: str | None, dry_run: bool) -> None:
    """Add the feeds that a feed reader has exported to a job's sources.

    FILE may be - for standard input. Importing again adds only what is new.
    """
    from veille.admin.importers.opml import MAX_OPML_BYTES

    with Veille() as veille:
        done = veille.import_opml(file.read(MAX_OPML_BYTES + 1), job, schedule=schedule, dry_run=dry_run)
    emit(done, lambda: _feeds_summary(done))
    warn(*done.warnings)


def _carry_over(
    read: Callable[[], Bundle], next_step: str, *, dry_run: bool, has_memory: bool = False
) -> None:
    with Veille() as veille, spinner("Importing"):
        done = veille.carry_over(read(), dry_run=dry_run)
    emit(done, lambda: _summary(done, has_memory=has_memory))
    warn(*done.warnings)
    click.echo("\nNothing was changed." if dry_run else f"\n{next_step}", err=wants_json())


def _feeds_summary(done: ImportedFeeds) -> str:
    verb = "Would add" if done.dry_run else "Added"
    had = f" It already had {len(done.kept):,}." if done.kept else ""
    job = "the new job " * done.is_new_job + line(done.job_name)
    parts = [f"{verb} {counted(len(done.added), 'feed')} to {job}.{had}"]
    if done.added:
        parts.append(table(("Name", "Address"), ((each.name, each.url) for each in done.added)))
    if done.skipped:
        lines = (f"  {line(each.what)}: {line(each.reason)}." for each in done.skipped)
        parts.append("\n".join(["Skipped:", *lines]))
    if done.added and not done.dry_run:
        parts.append(
            f"`veille collect {done.job_id}` takes the first look. What appears after that is news."
            f" `veille run {done.job_id} --sample` shows a report now."
        )
    return "\n\n".join(parts)


def _summary(done: Imported, *, has_memory: bool) -> str:
    added = sum(each.outcome == "added" for each in done.jobs)
    what = counted(added, "job")
    if has_memory:
        what += f", {counted(len(done.files), 'file')} and {counted(done.memories, 'memory item')}"
    parts = [safe(f"{'Would import' if done.dry_run else 'Imported'} {what} from {done.source}.")]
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
