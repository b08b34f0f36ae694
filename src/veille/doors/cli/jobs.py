"""The commands that look at jobs and schedules: `list`, `show` and `next`."""

import click

from veille import Veille
from veille.doors.cli.common import Command, emit, warn
from veille.doors.cli.display import Cell, State, details, section, table, when
from veille.editing.api import MAX_TIMES
from veille.jobs.durations import format_duration
from veille.jobs.spec import flag
from veille.jobs.stored import unreadable_error
from veille.records import Job

_SHOWN_APART = ("name", "schedule", "timezone", "prompt", "deliver")


@click.command("list", cls=Command, examples="veille list --all")
@click.option("--all", "-a", "everything", is_flag=True, help="Include completed jobs.")
def list_jobs(everything: bool) -> None:
    """List the jobs, with their next run and last status."""
    with Veille() as veille:
        jobs = veille.jobs.list(all=everything)
    emit(
        jobs,
        lambda: (
            _jobs_table(jobs) if jobs else "No jobs. Make one with `veille create` or `veille watch URL`."
        ),
    )
    for job in jobs:
        if job.unreadable:
            warn(f"{job.name!r} is blocked. {unreadable_error(job.id, job.unreadable)}")


def _jobs_table(jobs: list[Job]) -> str:
    rows = (
        (
            job.id,
            job.spec.schedule,
            _next_run(job),
            State(job.last_status) if job.last_status else None,
            job.name,
        )
        for job in jobs
    )
    return table(("id", "schedule", "next run", "last run", "name"), rows, fit=True)


def _next_run(job: Job) -> Cell:
    if job.state != "scheduled":
        return State(job.state)
    return when(job.next_run_at, job.spec.timezone) if job.next_run_at else None


@click.command(cls=Command, examples="veille show releases")
@click.argument("job")
def show(job: str) -> None:
    """Show one job: its state, settings and prompt."""
    with Veille() as veille:
        found = veille.jobs.get(job)
        emit(found, lambda: _job_text(veille, found))
        warn(*veille.jobs.warnings(found))


def _job_text(veille: Veille, job: Job) -> str:
    from veille.masking.redact import redact_spec

    upcoming, forecast = veille.jobs.upcoming(job), veille.jobs.forecast(job)
    spec = redact_spec(job.spec)
    facts: list[tuple[str, Cell]] = [
        ("ID", job.id),
        ("Name", job.name),
        ("State", State(job.state)),
        ("Reason", job.paused_reason or job.ended_reason),
        ("Schedule", f"{spec.schedule} ({spec.timezone})"),
        ("Next runs", "\n".join(when(moment, spec.timezone) for moment in upcoming) or None),
        ("Last run", when(job.last_run_at, spec.timezone) if job.last_run_at else "never"),
        ("Last status", State(job.last_status) if job.last_status else None),
        ("Last tally", next(filter(None, (run.tally.line for run in veille.runs.list(job.id))), None)),
        (
            "Checks",
            f"every {format_duration(spec.check_period)}" if spec.check_period and spec.sources else None,
        ),
        ("Runs done", f"{job.completed_runs} of {spec.repeat}" if spec.repeat else None),
        ("Reports", f"{job.counted_reports} of {spec.stop_after}" if spec.stop_after else None),
        ("Cost", str(forecast) if forecast else None),
        ("Deliver", "\n".join(spec.deliver)),
    ]
    settings = [
        flag(name) if value is True else f"{flag(name)} {each}"
        for name, value in spec.differences().items()
        if name not in _SHOWN_APART
        for each in (value if isinstance(value, tuple) else [value])
    ]
    return details(facts) + section("Settings", "\n".join(settings)) + section("Prompt", spec.prompt)


@click.command(
    "next",
    cls=Command,
    examples="""
        veille next 'mon, wed and fri at 14:00'
        veille next '30 2 * * *' --tz Europe/Paris --from 2027-03-27T08:00 --count 3
    """,
)
@click.argument("schedule")
@click.option("--tz", metavar="ZONE", help="The time zone. Default: VEILLE_TIMEZONE, else the system's.")
@click.option("--from", "after", metavar="TIME", help="List the times strictly after this one. Default: now.")
@click.option(
    "--count",
    "-n",
    type=click.IntRange(1, MAX_TIMES),
    default=5,
    metavar="N",
    show_default=True,
    help="How many times.",
)
def next_times(schedule: str, tz: str | None, after: str | None, count: int) -> None:
    """Try a schedule: list the times at which it would run."""
    from veille.jobs.surprises import schedule_warnings

    with Veille() as veille:
        times = veille.next_times(schedule, timezone=tz, after=after, count=count)
    lines = (f"{moment.isoformat()}  {moment:%a %d %b %Y %H:%M %Z}" for moment in times)
    emit(times, "\n".join(lines) or "That schedule has no time left.")
    warn(*schedule_warnings(schedule))
