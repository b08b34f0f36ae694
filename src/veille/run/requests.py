"""Runs outside the schedule: for a webhook, after another job, or to try a failed run again.

A job has at most one request, so many become one run. It is stored in the job's row and counts towards
`next_run_at`, so the daemon, `tick` and workers find it as they find a slot. A claim takes it; one that
arrives during the run waits for the next. Each function takes a job and returns the job that follows.
"""

from datetime import datetime

from veille.jobs.retries import wait_before
from veille.records import SUCCESSES, Job, Run, RunRequest
from veille.run import progress


def after_failure(job: Job, run: Run, now: datetime, not_before: datetime) -> Job:
    """The job after a passing failure: asked to try again, if a try is left and comes before its slot."""
    is_by_hand = run.scheduled_at is None and run.triggered_by is None
    wait = wait_before(job.spec.retry, run.retries)
    if wait is None or is_by_hand or job.request or job.state != "scheduled":
        return job
    due_at = progress.timetable(job).opening(max(now + wait, not_before))
    # A job that backs off has skipped slots. A try in place of one of them would undo that.
    following = job.slot and min(job.slot, progress.timetable(job).slot_after(run.started_at) or job.slot)
    if following and due_at >= following:
        return job
    request = RunRequest(
        trigger=run.triggered_by or "retry",
        due_at=due_at,
        slot=run.scheduled_at,
        attempt=run.attempt + 1,
        retries=run.retries + 1,
    )
    return progress.with_request(job, request)


def after_success(job: Job, run: Run) -> Job:
    """The job without a retry that this run, started by hand, has made needless."""
    is_needless = run.status in SUCCESSES and job.request and job.request.retries
    return progress.with_request(job, None) if is_needless else job
