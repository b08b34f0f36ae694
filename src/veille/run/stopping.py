"""--stop-after and `finish_job`: decide whether a run ends its job, and say so in its report. No I/O."""

from dataclasses import replace

from veille.records import Job, Run
from veille.report.bullets import escape
from veille.report.digest import more_is_waiting, noted
from veille.util.language import phrase, phrase_plural, say, say_plural, translated
from veille.util.text import shorten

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
        return shorten(finish, MAX_REASON_CHARS) or phrase("its model has finished it.")
    limit = job.spec.stop_after
    if has_reported and limit and job.counted_reports >= limit:
        return phrase_plural(
            "it was to stop after {count:,} report.", "it was to stop after {count:,} reports.", limit
        )
    return None


def as_last_report(run: Run, reason: str, backlog: int, waiting: int) -> Run:
    """The note is added after the ledger and without the model, so neither can keep it from the reader."""
    run = _without_promise(run, backlog)
    note = say("This job has ended: {reason}", reason=escape(translated(reason)))
    note += "\n\n" + say("`veille resume {job}` starts it again.", job=run.job_id)
    if waiting:
        note += " " + say_plural(
            "It leaves {count:,} finding untold.", "It leaves {count:,} findings untold.", waiting
        )
    return replace(run, status="reported", report=f"{run.report}\n\n{note}" if run.report else note)


def with_no_next_run(run: Run, backlog: int) -> Run:
    """The last run that a schedule names, if it leaves findings waiting."""
    note = say_plural(
        "No run is scheduled for the rest ({count:,} finding): use `veille run {job}`.",
        "No run is scheduled for the rest ({count:,} findings): use `veille run {job}`.",
        backlog,
        job=run.job_id,
    )
    return noted(_without_promise(run, backlog), note)


def _without_promise(run: Run, backlog: int) -> Run:
    """Only the commit knows that there is no next run, and the report is written by then.

    The commit speaks the language in which the run began, so the promise has the same words.
    """
    promise = more_is_waiting(backlog)
    return replace(
        run,
        report=run.report and run.report.replace(f"\n\n{promise}", ""),
        warnings=tuple(each for each in run.warnings if each != promise),
    )
