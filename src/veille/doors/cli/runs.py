"""The commands about runs: `run`, `runs` and `log`."""

from collections.abc import Sequence

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, print_error, spinner, warn
from veille.doors.cli.display import Cell, State, coloured, details, safe, section, table, when
from veille.doors.outcomes import nothing_urgent, only_snapshots, sample_ending, spending
from veille.errors import InvalidError
from veille.jobs.durations import format_duration
from veille.records import MAX_LIMIT, SUCCESSES, Job, Run, Transcript, to_json
from veille.util.text import counted, shorten

EXCERPT = 200

_STARTERS = {
    None: "no, started by hand",
    "hook": "no, started by its webhook",
    "after": "no, started by another job's report",
    "urgent": "no, started by urgent news",
}


@click.command(
    "run",
    cls=Command,
    examples="""
        veille run releases
        veille run releases --dry-run --force
        veille run brief --sample
        veille run brief --urgent
    """,
)
@click.argument("job")
@click.option("--force", is_flag=True, help="Run although the source is unchanged.")
@click.option("--urgent", is_flag=True, help="Check the sources, and send only what cannot wait.")
@click.option(
    "--dry-run", is_flag=True, help="Show the prompt, tools and targets. Change, spend and send nothing."
)
@click.option(
    "--sample",
    is_flag=True,
    help="Print a report on the newest entries that the sources hold now. Store and send nothing.",
)
@click.pass_context
def run_now(ctx: click.Context, job: str, force: bool, urgent: bool, dry_run: bool, sample: bool) -> None:
    """Run a job now, in the foreground.

    It needs no daemon and leaves the schedule alone. The exit status is 1 if the run is blocked or fails.
    """
    if sample and (dry_run or force or urgent):
        raise InvalidError(
            f"--sample does not go with {'--dry-run' if dry_run else '--force' if force else '--urgent'}",
            "Leave one out. A sample reads the newest entries, changed or not, and sends nothing.",
        )
    if urgent and dry_run:
        raise InvalidError(
            "--dry-run does not go with --urgent, since only the model can say what is urgent",
            "See what waits with `veille findings JOB`, and where it would go with --dry-run alone.",
        )
    with Veille() as veille:
        found = veille.jobs.get(job)
        if dry_run:
            _preview(veille, found, force)
            return
        if sample:
            with spinner(f"Sampling {found.name}"):
                run = veille.runs.sample(found.id)
        else:
            run = run_in_foreground(veille, found, force=force, urgent=urgent)
    if sample:
        ending = sample_ending(run)
    elif said := nothing_urgent(run):
        ending = said + (f" Asking took {spending(run)}." if run.model_calls else "")
    else:
        ending = "\n".join(filter(None, (summary(run, found), only_snapshots(run), tally_text(run))))
    emit(run, f"{safe(run.report)}\n\n{ending}" if run.report else ending)
    print_problems(run)
    if run.status not in SUCCESSES:
        ctx.exit(1)


def run_in_foreground(veille: Veille, job: Job, *, force: bool = False, urgent: bool = False) -> Run:
    with spinner(f"Running {job.name}"):
        return veille.runs.now(job.id, force=force, urgent=urgent)


def _preview(veille: Veille, job: Job, force: bool) -> None:
    with spinner(f"Preparing {job.name}"):
        preview = veille.runs.preview(job.id, force=force)
    facts = [
        ("Job", f"{job.id} ({job.name})"),
        ("Model", preview.model or "none"),
        ("Tools", ", ".join(preview.tools) or "none"),
        ("Targets", "\n".join(preview.targets)),
    ]
    emit(
        preview,
        details(facts)
        + section("System prompt", preview.system_prompt)
        + section("Prompt", preview.prompt)
        + section("Notes", "\n".join(preview.notes)),
    )


def summary(run: Run, job: Job) -> str:
    """One line on how a run ended and what it cost."""
    meanings = {"silent": "nothing to report", "unchanged": _why_unchanged(job)}
    meaning = f" ({meanings[run.status]})" if run.status in meanings and not only_snapshots(run) else ""
    repeats = f"; {counted(len(run.suppressed), 'repeat')} dropped" if run.suppressed else ""
    name = "Urgent run" if run.urgent else "Run"
    return f"{name} {run.id}: {coloured(run.status)}{meaning} in {_took(run)}; {spending(run)}{repeats}."


def tally_text(run: Run) -> str | None:
    """Its tally, and the command that lists what was passed over."""
    if not (run.tally.passed_over or run.tally.earlier):
        return run.tally.line or None
    only = "" if run.tally.earlier else f" --run {run.id}"
    return f"{run.tally.line}\nList them with: veille findings {run.job_id} --passed-over{only}"


def _why_unchanged(job: Job) -> str:
    """A run is also `unchanged` if its source did change, and the job held that back."""
    sources = job.spec.all_sources()
    if any(source.when for source in sources):
        return "no condition is newly met"
    if any(source.match or source.skip for source in sources):
        return "no change passes --match and --skip"
    return "no source has changed" if len(sources) > 1 else "the source has not changed"


def print_problems(run: Run) -> None:
    """Put a run's warnings, undelivered reports and error on standard error."""
    warn(*run.warnings)
    for delivery in run.deliveries:
        if delivery.state != "sent":
            state = "is pending and will be retried" if delivery.state == "pending" else "failed"
            warn(
                f"Delivery to {delivery.target} {state}" + (f": {delivery.error}" if delivery.error else ".")
            )
    if run.error:
        print_error(run.cause)


@click.command(
    "runs",
    cls=Command,
    examples="""
        veille runs
        veille runs releases --limit 5
    """,
)
@click.argument("job", required=False)
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(1, MAX_LIMIT),
    default=20,
    metavar="N",
    show_default=True,
    help="How many runs.",
)
def list_runs(job: str | None, limit: int) -> None:
    """List past runs, newest first."""
    with Veille() as veille:
        runs = veille.runs.list(job, limit=limit)
        emit(runs, lambda: runs_table(veille, runs) if runs else "No runs yet.")


def runs_table(veille: Veille, runs: Sequence[Run]) -> str:
    jobs = _jobs(veille)
    rows: list[tuple[Cell, ...]] = []
    for run in runs:
        name, zone = _name_and_zone(jobs.get(run.job_id), run)
        started, result = when(run.started_at, zone), shorten(_result(run), EXCERPT)
        rows.append((run.id, shorten(name, 24), started, State(run.status), result or None))
    return table(("run", "job", "started", "status", "result"), rows, fit=True)


def _result(run: Run) -> str:
    unsent = {delivery.state for delivery in run.deliveries} - {"sent"}
    result = run.cause if run.error else run.report or ""
    return "[urgent] " * run.urgent + "".join(f"[delivery {state}] " for state in sorted(unsent)) + result


@click.command(cls=Command, examples="veille log 3f9c1a")
@click.argument("run")
def log(run: str) -> None:
    """Show one run with its prompt, tool calls and diff.

    RUN is an id from `veille runs`, or the start of one.
    """
    with Veille() as veille:
        found = veille.runs.get(run)
        transcript = veille.runs.transcript(found.id)
        job = _jobs(veille).get(found.job_id)
    emit(to_json(found) | to_json(transcript), _run_text(found, transcript, job))


def _run_text(run: Run, transcript: Transcript, job: Job | None) -> str:
    name, zone = _name_and_zone(job, run)
    deliveries = (
        f"{each.target}: {each.state}" + (f" ({each.error})" if each.error else "") for each in run.deliveries
    )
    facts: list[tuple[str, Cell]] = [
        ("Run", run.id),
        ("Job", f"{run.job_id} ({name})"),
        ("Status", State(run.status)),
        ("Scheduled", when(run.scheduled_at, zone) if run.scheduled_at else _STARTERS[run.triggered_by]),
        ("Urgent", "yes" if run.urgent else None),
        ("Attempt", run.attempt if run.attempt > 1 else None),
        ("Started", when(run.started_at, zone)),
        ("Took", _took(run) if run.finished_at else None),
        ("Model", run.model),
        ("Usage", spending(run)),
        ("Tally", tally_text(run)),
        ("Delivery", "\n".join(deliveries) or None),
    ]
    calls = (f"{call.name} {call.arguments}\n  -> {call.result}" for call in transcript.tool_calls)
    repeats = (
        f"{each.text}\n  first told {when(each.first_reported_at, zone)}"
        f"{f' by {each.first_job_name}' if each.first_job_id not in (None, run.job_id) else ''}"
        f"{f' in run {each.first_run_id}' if each.first_run_id else ''}; left out by "
        + ("the judge" if each.by == "judge" else "rule")
        for each in run.suppressed
    )
    return (
        details(facts)
        + section("System prompt", transcript.system_prompt)
        + section("Prompt", transcript.prompt)
        + section("Diff", transcript.diff)
        + section("Tool calls", "\n".join(calls))
        + section("Report", run.report)
        + section("Suppressed as repeats", "\n".join(repeats))
        + section("Warnings", "\n".join(run.warnings))
        + section("Error", run.error)
    )


def _jobs(veille: Veille) -> dict[str, Job]:
    return {job.id: job for job in veille.jobs.list(all=True)}


def _name_and_zone(job: Job | None, run: Run) -> tuple[str, str]:
    """A job may have been removed while it ran."""
    return (job.name, job.spec.timezone) if job else (run.job_id, "UTC")


def _took(run: Run) -> str:
    elapsed = (run.finished_at or run.started_at) - run.started_at
    return f"{elapsed.total_seconds():.1f}s" if elapsed.total_seconds() < 60 else format_duration(elapsed)
