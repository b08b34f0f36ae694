"""--stop-after and `finish_job`: decide whether a run ends its job, and say so in its report. No I/O."""

from dataclasses import replace

from veille.records import Job, Run
from veille.report.bullets import escape
from veille.report.digest import more_is_waiting, noted
from veille.util.text import counted, shorten

MAX_REASON_CHARS = 500


def with_report_counted(job: Job) -> Job:
    """Only reports since --stop-after was set count, so adding it to an old job does not end that at once."""
    is_counted = job.spec.stop_after and job.state != "completed"
    return replace(job, counted_reports=job.counted_reports + 1) if is_counted else job


def reason_to_end(job: Job, *, has_reported: bool, finish: str | None) -> str | None:
    """`finish` is the reason that the model gave, if it called `finish_job`."""
    if job.state == "completed":
        return None
    if finish is not None:
        return shorten(finish, MAX_REASON_CHARS) or "its model has finished it."
    limit = job.spec.stop_after
    if has_reported and limit and job.counted_reports >= limit:
        return f"it was to stop after {counted(limit, 'report')}."
    return None


def as_last_report(run: Run, reason: str, backlog: int, waiting: int) -> Run:
    """The note is added after the ledger and without the model, so neither can keep it from the reader."""
    run = _without_promise(run, backlog)
    left = f" It leaves {counted(waiting, 'finding')} untold." if waiting else ""
    note = f"This job has ended: {escape(reason)}\n\n`veille resume {run.job_id}` starts it again.{left}"
    return replace(run, status="reported", report=f"{run.report}\n\n{note}" if run.report else note)


def with_no_next_run(run: Run, backlog: int) -> Run:
    """The last run that a schedule names, if it leaves findings waiting."""
    note = f"No run is scheduled for the rest ({counted(backlog, 'finding')}): use `veille run {run.job_id}`."
    return noted(_without_promise(run, backlog), note)


def _without_promise(run: Run, backlog: int) -> Run:
    """Only the commit knows that there is no next run, and the report is written by then."""
    promise = more_is_waiting(backlog)
    return replace(
        run,
        report=run.report and run.report.replace(f"\n\n{promise}", ""),
        warnings=tuple(each for each in run.warnings if each != promise),
    )
