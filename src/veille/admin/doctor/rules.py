"""The rules of `doctor`. Each yields its findings; nothing here does I/O."""

import re
import shlex
import stat
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from veille.errors import VeilleError
from veille.health.incidents import quiet_since
from veille.jobs.durations import format_duration
from veille.masking.redact import MIN_SECRET_CHARS, is_secret
from veille.records import Job, Run
from veille.records.admin import Backlog, Problem
from veille.records.incidents import Incident
from veille.util.text import counted

LATE = timedelta(minutes=5)  # for a slot, and for a message that was never tried
RECENT_TICK = timedelta(minutes=65)  # so that an hourly cron line counts
CHANGING_CHECKS = 6
NEARLY_FULL = 0.9

_HOW_TO_START = "Start `veille serve`, run `veille service install`, or call `veille tick` from cron."
_VARIABLE_OR_COOKIE_NAME = re.compile(r"\$\{\w+\}|(?:\$|\benv:)[A-Za-z_]\w*|(?:^|; *)[\w.-]+=(?=[^=])")


def finding(job: Job | None, problem: str, fix: str) -> Problem:
    return Problem(
        job_id=job.id if job else None,
        job_name=job.name if job else None,
        problem=f"{problem.rstrip('.')}.",
        fix=fix,
    )


def from_error(error: VeilleError, job: Job | None = None) -> Problem:
    return finding(job, error.cause, error.fix or "Correct that, then run `veille doctor` again.")


def ticked_recently(last_tick: datetime | None, now: datetime) -> bool:
    return last_tick is not None and now - last_tick <= RECENT_TICK


def no_scheduler(count: int) -> Iterator[Problem]:
    if count:
        yield finding(
            None,
            f"The daemon is not running, so {counted(count, 'scheduled job')} will not run",
            _HOW_TO_START,
        )


def overdue(job: Job, now: datetime, *, has_scheduler: bool) -> Iterator[Problem]:
    if job.next_run_at and now - job.next_run_at > LATE:
        behind = (
            "Read the daemon's log and restart it, or raise VEILLE_MAX_RUNS. With cron, tick every minute."
        )
        yield finding(
            job,
            f"It is overdue by {_since(job.next_run_at, now)}",
            behind if has_scheduler else _HOW_TO_START,
        )


def stalled(job: Job, run: Run, now: datetime) -> Problem:
    return finding(
        job,
        f"Its run {run.id} began {_since(run.started_at, now)} ago, and its process stands still",
        "Resume or end that process. The daemon or `veille tick` takes the run back.",
    )


def ahead_of_clock(job: Job) -> Problem:
    return finding(
        job,
        f"It was put off until {job.next_run_at:%Y-%m-%d %H:%M} UTC while the clock showed a later time",
        "Check the clock. If it is right, the daemon or `veille tick` puts the job back on its schedule.",
    )


def failing(job: Job, error: str | None, incident: Incident | None, now: datetime) -> Problem:
    problem = f"Its last run {'failed' if job.last_status == 'failed' else f'was {job.last_status}'}"
    if incident:
        problem += (
            f" (incident {incident.id}, {incident.state}: {counted(incident.count, 'time')}"
            f" in {_since(incident.first_seen_at, now)})"
        )
    fix = f"See `veille runs {job.id}`, remove the cause, then try `veille run {job.id}`; or pause the job."
    return finding(job, f"{problem}: {error}" if error else problem, fix)


def dead_sources(job: Job, incidents: Sequence[Incident]) -> Problem:
    problem = f"{counted(len(incidents), 'source')} cannot be checked. {incidents[0].error}"
    return finding(job, problem, f"See `veille source {job.id} list`, and edit or remove what is gone.")


def unread_replies(job: Job, incident: Incident) -> Problem:
    return finding(job, incident.error, "Or unset VEILLE_TELEGRAM_USERS, which turns replies off.")


def broken_tool(job: Job, incident: Incident) -> Problem:
    return finding(
        job, incident.error, f"`veille runs {job.id}` lists its runs, and `veille log` shows the calls."
    )


def quiet_monitor(job: Job, now: datetime) -> Iterator[Problem]:
    if changed := quiet_since(job, now):
        expected = job.spec.expect_change
        yield finding(
            job,
            f"Its monitor has been quiet for {_since(changed, now)}, past --expect-change {expected}",
            f"See what it reads with `veille check {job.id}`: the source may have moved. "
            "Or raise --expect-change.",
        )


def changes_every_check(job: Job, last_checks: Sequence[str]) -> Iterator[Problem]:
    if len(last_checks) >= CHANGING_CHECKS and "unchanged" not in last_checks:
        yield finding(
            job,
            f"Its monitor wakes on every check: the last {len(last_checks)} all saw a change",
            f"See what moves with `veille check {job.id}`; drop it with --select, --exclude or --ignore.",
        )


def literal_secrets(job: Job) -> Iterator[Problem]:
    for header in job.spec.every_header():
        name, _, value = header.partition(":")
        literal = _VARIABLE_OR_COOKIE_NAME.sub(" ", value.strip().replace("$$", "*"))
        is_long = any(len(word) >= MIN_SECRET_CHARS for word in literal.split())
        if is_long and is_secret(name.replace("-", "_"), literal):
            yield finding(
                job,
                f"Its header {name} holds a secret as plain text, which the store and its backups keep",
                f"Put it in .env as SECRET, then `veille edit {job.id} --header '{name}: $SECRET'`.",
            )


def stuck_messages(backlog: Backlog, target: str, now: datetime) -> Iterator[Problem]:
    """`target` is the backlog's, fit for display."""
    if backlog.state == "pending" and not backlog.error and now - backlog.since <= LATE:
        return
    fate = "given up on" if backlog.state == "failed" else f"stuck for {_since(backlog.since, now)}"
    problem = f"The outbox holds {counted(backlog.count, 'message')} for {target}, {fate}"
    yield Problem(
        job_id=backlog.job_id,
        job_name=backlog.job_name,
        problem=f"{problem}: {backlog.error.rstrip('.')}." if backlog.error else f"{problem}.",
        fix="See `veille outbox`, repair the target, then run `veille outbox retry`; or discard them.",
    )


def memory_nearly_full(file: Path, size: int, limit: int, setting: str) -> Iterator[Problem]:
    if size >= limit * NEARLY_FULL:
        yield finding(
            None,
            f"The memory {file.name} is {'over' if size > limit else 'near'} its limit: "
            f"{size:,} of {limit:,} characters",
            f"Merge or remove entries in {file}, or raise {setting}.",
        )


def loose_permissions(path: Path, mode: int, *, secret: bool) -> Iterator[Problem]:
    """A secret is for its owner alone. The rest may be read by others, but not changed."""
    if mode & (0o066 if secret else 0o002):
        yield finding(
            None,
            f"{path} has loose permissions ({stat.S_IMODE(mode):03o}): "
            f"other users may {'change' if mode & 0o022 else 'read'} it",
            f"Run `chmod {700 if stat.S_ISDIR(mode) else 600} {shlex.quote(str(path))}`.",
        )


def _since(then: datetime, now: datetime) -> str:
    return format_duration(max(now - then, timedelta()), units=2)
