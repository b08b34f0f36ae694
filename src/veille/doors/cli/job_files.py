"""Jobs as a file: `export` and `apply`."""

import json
from collections import Counter

import click

from veille import Veille
from veille.doors.cli.common import NO_DAEMON, Command, emit, wants_json, warn
from veille.doors.cli.display import line
from veille.records.admin import Applied
from veille.util.text import shorten

VALUE_WIDTH = 60


@click.command(
    cls=Command,
    examples="""
        veille export > jobs.yaml
        veille export releases --json
    """,
)
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
def export(jobs: tuple[str, ...]) -> None:
    """Print jobs as a file for `apply`, without their secrets."""
    with Veille() as veille:
        if wants_json():
            emit(veille.job_files.document(*jobs), "")
        else:
            click.echo(veille.job_files.export(*jobs).encode(), nl=False)  # UTF-8, whatever the locale


@click.command(
    cls=Command,
    examples="""
        veille apply jobs.yaml --dry-run
        veille apply jobs.yaml --prune
    """,
)
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--prune", is_flag=True, help="Move the jobs that are not in the file to the trash.")
def apply(file: str, dry_run: bool, prune: bool) -> None:
    """Make the jobs what a file says.

    FILE is YAML, JSON or TOML; - is standard input. A job is found by its id, else by its name, and keeps
    its runs, notes and ledger. A setting that is left out goes back to its default.
    """
    with Veille() as veille:
        source = click.open_file(file, "rb") if file == "-" else file
        results = veille.job_files.apply(source, dry_run=dry_run, prune=prune)  # type: ignore[arg-type]
        emit(results, lambda: _applied_text(results, dry_run))
        for each in results:
            for warning in each.warnings:
                warn(f"{line(each.name)}: {warning}")
        touched = [each.id for each in results if each.action in ("created", "updated") and not dry_run]
        jobs = [veille.jobs.get(each) for each in touched]
        for job in jobs:
            for warning in veille.jobs.warnings(job):
                warn(f"{line(job.name)}: {warning}")
        if any(job.state == "scheduled" for job in jobs) and not veille.daemon_running():
            warn(NO_DAEMON)


def _applied_text(results: list[Applied], dry_run: bool) -> str:
    lines = []
    for each in results:
        lines.append(f"{each.action:<9}  {each.id}  {line(each.name)}")
        lines += [f"    {one.setting}: {_shown(one.old)} → {_shown(one.new)}" for one in each.changes]
        lines += [f"    {line(note)}" for note in each.notes]
    counts = Counter(each.action for each in results)
    total = ", ".join(f"{count:,} {action}" for action, count in counts.items()) or "No jobs"
    return "\n".join(
        [*lines, f"{total}. Nothing was changed: this is a dry run." if dry_run else f"{total}."]
    )


def _shown(value: object) -> str:
    entries = value if isinstance(value, list) else [] if value is None else [value]
    text = ", ".join(each if isinstance(each, str) else json.dumps(each) for each in entries)
    return line(shorten(text, VALUE_WIDTH)) or "(none)"
