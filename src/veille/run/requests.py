"""Runs outside the schedule: for a webhook, after another job, or to try a failed run again.

A job has at most one request, so many become one run. It is stored in the job's row and counts towards
`next_run_at`, so the daemon, `tick` and workers find it as they find a slot. A claim takes it; one that
arrives during the run waits for the next. A function that is given the store needs a transaction.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from veille.jobs.retries import OFF, wait_before
from veille.records import SUCCESSES, Job, Run, RunRequest, Trigger
from veille.run import progress
from veille.store import findings, jobs
from veille.store.database import Database

# Events start a run this long after the last one began, at the soonest, so that a burst makes few runs.
EVENT_GAP = timedelta(seconds=2)
# A blocked run costs nothing, and no slot may come to tell what waits once the budget or the key is back.
BLOCKED_RECHECK = timedelta(minutes=15)
# The same for events whose run failed, which may cost something each time.
FAILED_RECHECK = timedelta(hours=6)
HARMLESS_TOOLS = frozenset({"web_search", "finish"})


def asked(job: Job, trigger: Trigger, now: datetime) -> Job:
    """The job once it is asked to run. That takes the place of a retry, and has its own tries."""
    due_at = now
    if trigger == "hook" and job.last_run_at and job.last_run_at <= now:
        due_at = max(now, job.last_run_at + EVENT_GAP)
    if job.request:
        due_at = min(due_at, job.request.due_at)
        # A request for events is dropped once another run has told them. One of --after is not.
        trigger = "after" if job.request.trigger == "after" else trigger
    return progress.with_request(job, RunRequest(trigger=trigger, due_at=due_at))


def after_failure(job: Job, run: Run, now: datetime, not_before: datetime) -> Job:
    """The job after a passing failure: asked to try again, if a try is left and comes before its slot."""
    wait = wait_before(job.spec.retry, run.retries)
    if wait is None or run.is_by_hand or job.request or job.state != "scheduled":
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


def after_run(db: Database, job: Job, run: Run, now: datetime, *, took_findings: bool) -> Job:
    """The job without a request that the run has served, and with one for what it has left waiting."""
    if job.unreadable and run.status == "blocked":  # it is held back, and keeps its request until it is read
        return job
    if (
        run.status == "blocked"
        and run.triggered_by
        and not job.request
        and findings.count_waiting(db, job.id)
    ):
        again = RunRequest(trigger=run.triggered_by, due_at=now + BLOCKED_RECHECK)
        return progress.with_request(job, again) if again.trigger != "retry" else job
    if run.status in SUCCESSES and job.request:
        has_told_all = job.request.trigger == "hook" and not findings.count_waiting(db, job.id, "payload")
        if has_told_all or job.request.retries:  # a run by hand has done what the retry was to do
            job = progress.with_request(job, None)
    if took_findings and run.triggered_by == "after" and findings.count_waiting(db, job.id):
        job = asked(job, "after", now)
    elif took_findings:
        job = for_waiting_events(db, job, now)
    if job.request and job.request.trigger == "hook":
        due_at = max(job.request.due_at, run.started_at + EVENT_GAP)
        job = progress.with_request(job, replace(job.request, due_at=due_at))
    return job


def for_waiting_events(db: Database, job: Job, now: datetime) -> Job:
    """The job, asked to run if events wait for it."""
    has_events = job.state != "completed" and findings.count_waiting(db, job.id, "payload")
    return asked(job, "hook", now) if has_events else job


def for_stranded_events(db: Database, job: Job, run: Run, now: datetime) -> Job:
    """The job after a failure for good: asked to run later, if events wait and no slot will come for them.

    Not if it has a script or tools of the user's, which might do again what they have done.
    """
    spec = job.spec
    is_harmless = not spec.script and set(spec.tools) <= HARMLESS_TOOLS
    if run.status != "failed" or job.request or job.slot or spec.retry == OFF or not is_harmless:
        return job
    return for_waiting_events(db, job, now + FAILED_RECHECK)


def start_successors(db: Database, job_id: str, now: datetime) -> None:
    """Ask for a run of each job whose --after names this one."""
    for job in jobs.running_after(db, job_id):
        jobs.update_progress(db, asked(job, "after", now))
