"""The commands that change jobs: `create`, `edit`, `pause`, `resume` and `remove`."""

from typing import Any

import click

from veille import Veille
from veille.doors.cli.common import NO_DAEMON, Command, emit, emit_removal, warn
from veille.doors.cli.display import State, details, line, when
from veille.doors.cli.flags import given, job_flags
from veille.records import Job


@click.command(
    cls=Command,
    examples="""
        veille create 'weekdays at 9:30' 'Teach me one new French idiom.' --continuity
        veille create '0 2 * * *' 'What did they ship?' --monitor-url https://example.com/changelog
        veille create 'every 5m' --script disk.sh --no-agent --deliver https://example.com/hook
        veille create 'in 30m' 'Remind me to call Ada.' --deliver file:reminders.md
    """,
)
@click.argument("words", nargs=-1, metavar="[SCHEDULE] [PROMPT]")
@job_flags
def create(words: tuple[str, ...], **flags: Any) -> None:
    """Make a job: a prompt, a monitor or a script on a schedule."""
    settings = given(flags)
    missing = [name for name in ("schedule", "prompt") if name not in settings]
    if len(words) > len(missing):
        raise click.UsageError(
            f"Unexpected argument {words[len(missing)]!r}. "
            "Give the schedule and the prompt once each, in quotes: veille create 'every 2h' 'Any news?'"
        )
    settings.update(zip(missing, words, strict=False))
    with Veille() as veille:
        _print_job_change(veille, "Created", veille.jobs.create(settings.pop("schedule", ""), **settings))


@click.command(
    cls=Command,
    examples="""
        veille edit releases --schedule 'every 6h' --no-continuity
        veille edit releases --monitor-url ''
    """,
)
@click.argument("job")
@job_flags
def edit(job: str, **flags: Any) -> None:
    """Change a job's settings.

    Only the flags given change. An empty string clears a setting, or restores its default.
    """
    if not (changes := given(flags)):
        raise click.UsageError("Nothing to change. Give at least one flag, like --schedule 'every 6h'.")
    with Veille() as veille:
        _print_job_change(veille, "Updated", veille.jobs.edit(job, **changes))


@click.command(cls=Command, examples="veille pause releases --reason 'On holiday'")
@click.argument("job")
@click.option("--reason", "--paused-reason", help="Why the job is paused.")
def pause(job: str, reason: str | None) -> None:
    """Stop scheduling a job until it is resumed."""
    with Veille() as veille:
        paused = veille.jobs.pause(job, reason)
    emit(paused, f"Paused job: {paused.id} ({line(paused.name)})")


@click.command(
    cls=Command,
    examples="""
        veille resume releases
        veille resume releases --at 'tomorrow at 9am'
    """,
)
@click.argument("job")
@click.option("--at", metavar="TIME", help="Make the next run due then: an ISO time, or like 'in 2h'.")
@click.option("--run-now", is_flag=True, help="Make the next run due now, for the daemon or `tick`.")
def resume(job: str, at: str | None, run_now: bool) -> None:
    """Put a job back on its schedule."""
    if at is not None and run_now:
        raise click.UsageError("Give either --at or --run-now.")
    with Veille() as veille:
        _print_job_change(veille, "Resumed", veille.jobs.resume(job, at=at, run_now=run_now))


@click.command(cls=Command, examples="veille remove releases")
@click.argument("job")
@click.option("--unlink", is_flag=True, help="Also take it out of other jobs' --context-from and --after.")
def remove(job: str, unlink: bool) -> None:
    """Move a job to the trash, with its runs and notes."""
    with Veille() as veille:
        readers = [] if unlink else veille.jobs.readers(job)
        removed = veille.jobs.remove(job, unlink=unlink)
    emit_removal(removed, f"Removed job: {removed.id} ({line(removed.name)})", removed.edit_warnings)
    for reader in readers:
        verb, flag = (
            ("reads", "--context-from")
            if removed.id in reader.spec.context_from
            else ("runs after", "--after")
        )
        warn(f"{line(reader.name)} {verb} this job, and will miss it until you change its {flag}.")


def _print_job_change(veille: Veille, verb: str, job: Job) -> None:
    """Say what was done, when the job runs next, and what would stop it."""
    zone = job.spec.timezone
    upcoming = [when(moment, zone) for moment in veille.jobs.upcoming(job)]
    facts = [
        ("Name", job.name),
        ("Schedule", f"{job.spec.schedule} ({zone})"),
        ("State", None if job.state == "scheduled" else State(job.state)),
        ("Next runs" if len(upcoming) > 1 else "Next run", "\n".join(upcoming) or None),
        ("Cost", str(forecast) if (forecast := veille.jobs.forecast(job)) else None),
    ]
    emit(job, f"{verb} job: {job.id}\n{details(facts)}")
    warn(*veille.jobs.warnings(job))
    if job.state == "scheduled" and not veille.daemon_running():
        warn(NO_DAEMON)
