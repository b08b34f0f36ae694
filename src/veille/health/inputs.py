"""The jobs that a job names in --after or --context-from, once they have been removed."""

from veille.errors import BlockedError
from veille.records import Job
from veille.store import findings, jobs, trash
from veille.store.database import Database
from veille.util.language import joined, phrase


def missing_inputs(db: Database, job: Job) -> BlockedError | None:
    """Which of them are gone, and the way out."""
    named = [(job.spec.after, "--after")] if job.spec.after else []
    named += [(each, "--context-from") for each in job.spec.context_from if job.spec.uses_model]
    if not (gone := [(job_id, flag) for job_id, flag in named if not jobs.exists(db, job_id)]):
        return None
    causes = (
        phrase("The job {name!r} of {flag} was removed", name=jobs.removed_name(db, each) or each, flag=flag)
        for each, flag in gone
    )
    fix = phrase("Name another, or clear it with ''.")
    if trashed := [each for each, _ in gone if trash.get(db, each)]:
        fix += " " + phrase("Or put it back with 'veille trash restore {job}'.", job=trashed[0])
    return BlockedError(joined(". ", causes), fix)


def has_nothing_left(db: Database, job: Job) -> bool:
    """Whether it has lost all that starts it, or all that it reads. Only then do missing inputs block it."""
    spec = job.spec
    never_starts = spec.after and not spec.has_slots and not jobs.exists(db, spec.after)
    only_reads_jobs = spec.uses_model and spec.context_from and not (spec.sources or spec.script)
    reads_nothing = only_reads_jobs and not any(jobs.exists(db, each) for each in spec.context_from)
    return bool(never_starts or reads_nothing) and not findings.count_waiting(db, job.id)
