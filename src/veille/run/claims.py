"""Start runs, and take back those whose process died or stalled. Call each writer inside a transaction."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from veille.errors import ConflictError, NotFoundError
from veille.health import alerts
from veille.jobs.durations import parse_duration
from veille.jobs.slots import GRACE
from veille.records import Job, Run, RunRequest, new_id
from veille.run import progress
from veille.settings import Settings
from veille.store import jobs, runs
from veille.store.database import Database
from veille.util.frozen import replace
from veille.util.language import phrase

# Why a run is interrupted.
STOPPED = "veille was stopped during the run"
UNRECORDED = phrase("the store failed during the run. The log of veille has its error")
DIED = phrase(
    "its process died during the run. Look for a lack of memory or disk space, or for what killed it"
)
STALLED = phrase("its process stood still past the timeout. It may have been suspended, as by Ctrl-Z")

# A run may outlast its timeout while it waits behind others, so its owner gives signs of life.
ALIVE_SECONDS = 5
LONGEST_SILENCE = timedelta(seconds=ALIVE_SECONDS * 3)


@dataclass(frozen=True)
class Claim:
    """The right to run a job once. `job` is as it stood when the run began."""

    job: Job
    run: Run
    force: bool = False


def claim_due(
    db: Database, owner: str, due_by: datetime, now: datetime, limit: int, only: str | None = None
) -> list[Claim]:
    """Claim up to `limit` due slots. A missed slot comes back as a run that has already ended."""
    claims = (claim_slot(db, job, new_id(), owner, now) for job in jobs.due(db, due_by, limit, only))
    return [claim for claim in claims if claim]


def claim_if_due(db: Database, job_id: str, run_id: str, owner: str, now: datetime) -> Claim | None:
    """Claim one job's slot, unless the job was run, paused, moved or removed since it was seen to be due."""
    due = jobs.due(db, now, 1, job_id)
    return claim_slot(db, due[0], run_id, owner, now) if due else None


def claim_slot(db: Database, job: Job, run_id: str, owner: str, now: datetime) -> Claim | None:
    """Record a run for a due job and move the job to its next slot, or take its request, together."""
    if job.unreadable:  # a run outside the schedule, which preflight blocks and tells of
        jobs.update_progress(db, progress.held_back(job, now))
        run = Run(id=run_id, job_id=job.id, started_at=now, owner=owner)
        return Claim(job, run) if runs.claim(db, run) else None
    if job.request and not _slot_comes_first(job, job.request, now):
        return _claim_request(db, job, job.request, run_id, owner, now)
    if job.slot is None:  # it was held back while it could not be read
        jobs.update_progress(db, progress.resumed(job, None))
        return None
    decision = progress.timetable(job).judge(job.slot, now, redo=job.attempt > 1)
    if decision.action == "miss" and _was_held_up(db, job, job.slot, now):
        decision = progress.timetable(job).judge(job.slot, now, redo=True)
    if decision.action == "wait":
        jobs.update_progress(db, replace(job, next_run_at=decision.until))
        return None
    run = Run(
        id=run_id, job_id=job.id, scheduled_at=job.slot, attempt=job.attempt, started_at=now, owner=owner
    )
    if decision.action == "miss":
        run = replace(run, status="missed", finished_at=now)
        moved = progress.finished(progress.scheduled_for(progress.without_retry(job), decision.until), run)
    else:
        moved = progress.started(job, decision.until)
    if not runs.claim(db, run):  # this slot was run while the clock was ahead
        jobs.update_progress(db, progress.resumed(job, decision.until))
        return None
    jobs.update_progress(db, moved)
    return Claim(moved, run)


def _was_held_up(db: Database, job: Job, slot: datetime, now: datetime) -> bool:
    """Whether the slot is late only because an urgent run was under way."""
    start = progress.timetable(job).start_of(slot)
    return any(
        run.urgent and run.started_at <= start + GRACE and now <= (run.finished_at or now) + GRACE
        for run in runs.latest(db, job.id, 1)
    )


def _slot_comes_first(job: Job, request: RunRequest, now: datetime) -> bool:
    return job.slot is not None and progress.timetable(job).start_of(job.slot) <= max(now, request.due_at)


def _claim_request(
    db: Database, job: Job, request: RunRequest, run_id: str, owner: str, now: datetime
) -> Claim | None:
    """A request is never missed, whatever --catch-up says, but it waits for the active hours."""
    if (opening := progress.timetable(job).opening(now)) > now:
        jobs.update_progress(db, progress.with_request(job, replace(request, due_at=opening)))
        return None
    run = Run(
        id=run_id,
        job_id=job.id,
        scheduled_at=request.slot,
        triggered_by=request.trigger,
        urgent=request.trigger == "urgent",
        attempt=request.attempt,
        retries=request.retries,
        started_at=now,
        owner=owner,
    )
    moved = progress.with_request(job, None)
    if not runs.claim(db, run):  # this try was made while the clock was ahead
        jobs.update_progress(db, progress.resumed(moved, moved.slot))
        return None
    jobs.update_progress(db, moved)
    return Claim(moved, run)


def follow_clock(db: Database, now: datetime) -> list[Job]:
    """Bring back the jobs that a wrong clock has put off, and return them."""
    found = [progress.back_on_time(job, now) for job in jobs.ahead_of_clock(db, now)]
    for job in found:
        jobs.update_progress(db, job)
    return found


def idle_job(db: Database, job_id: str) -> Job:
    """The job, for a person who wants to run it now."""
    if (job := jobs.get(db, job_id)) is None:
        raise NotFoundError(f"The job {job_id} was removed", "See the others with 'veille list'.")
    if runs.running_of(db, job.id):
        raise ConflictError(
            f"The job {job.name!r} is already running", f"Wait for it to end; see 'veille runs {job.id}'."
        )
    return job


def claim_now(db: Database, job_id: str, owner: str, now: datetime, *, force: bool) -> Claim:
    """Claim a run outside the schedule, which stays as it is."""
    job, run = idle_job(db, job_id), Run(id=new_id(), job_id=job_id, started_at=now, owner=owner)
    runs.claim(db, run)
    return Claim(job, run, force)


def stalled(db: Database, now: datetime) -> list[Run]:
    """The runs that are past their timeout, and whose owner has fallen silent."""
    silent = ((run, jobs.get(db, run.job_id)) for run in runs.silent_since(db, now - LONGEST_SILENCE))
    return [run for run, job in silent if job and now - run.started_at > parse_duration(job.spec.timeout)]


def interrupt(db: Database, settings: Settings, run_id: str, now: datetime, cause: str) -> Run | None:
    """End a run that will never commit, and make its slot due again."""
    run = runs.get(db, run_id)
    if run is None or run.status != "running" or (job := jobs.get(db, run.job_id)) is None:
        return None
    run = replace(
        run, status="interrupted", finished_at=now, error=phrase("Interrupted: {cause}.", cause=cause)
    )
    runs.finish(db, run)
    job = progress.finished(progress.due_again(job, run, now, on_purpose=cause == STOPPED), run)
    jobs.update_progress(db, job)
    if cause != STOPPED:
        alerts.run_ended(db, settings, job, run, now)
    return run
