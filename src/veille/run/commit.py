"""The commit stage: everything that a run changes is written here, in one transaction, or not at all."""

from dataclasses import dataclass, replace
from datetime import datetime

from veille.cost.budgets import home_day
from veille.deliver.targets import messages_for
from veille.health import alerts
from veille.ledger import sifting
from veille.ledger.sifting import Sifted
from veille.memory.draft import MemoryDraft
from veille.memory.keeper import MemoryKeeper
from veille.memory.notepad import Notepad
from veille.records import Job, Run, Snapshot, Transcript
from veille.records.usage import Usage
from veille.run import progress
from veille.runtime.context import Context
from veille.store import jobs, notes, outbox, runs, snapshots, usage
from veille.store.database import Database


@dataclass(frozen=True, kw_only=True)
class RunWrites:
    """What a run wants to keep."""

    snapshot: Snapshot | None = None
    notepad: Notepad | None = None
    memory: MemoryDraft | None = None
    sifted: Sifted | None = None
    saw_change: bool = False
    # All that a run that failed leaves behind:
    not_before: datetime | None = None  # the wait that its source asked for
    transient: bool = False
    redo: bool = False  # the fault was the store's, so the slot is not used up


def commit(context: Context, run: Run, transcript: Transcript, writes: RunWrites) -> Run:
    """Call inside a transaction. The job is read afresh, so an edit made during the run stands."""
    db, settings, now = context.db, context.home.last_resort_settings(), run.finished_at
    assert now
    job = jobs.get(db, run.job_id)
    if job is None or not runs.finish(db, run):
        cause = "the job was removed" if job is None else "it was taken for dead"
        error = f"Interrupted: {cause} during the run, so nothing was kept or sent."
        return replace(run, status="interrupted", report=None, error=error)
    job = progress.due_again(job, run, now) if writes.redo else job
    job = progress.finished(progress.skipping_until(job, writes.not_before), run)
    job = replace(job, changed_at=run.started_at) if writes.saw_change else job
    jobs.update_progress(db, job)
    if warnings := _apply_writes(db, context.memory, job, run, writes):
        run = replace(run, warnings=(*run.warnings, *warnings))
        runs.set_warnings(db, run)
    if run.status == "unchanged" and job.spec.uses_model:
        usage.add(db, Usage(day=home_day(settings, run.started_at), job_id=job.id, saved_calls=1))
    if transcript != Transcript():
        runs.save_transcript(db, run.id, transcript)
    alerts.run_ended(db, settings, job, run, now, transient=writes.transient)
    if run.report:
        to = job.spec.deliver
        for message in messages_for(job, to, "report", run.report, run_id=run.id, now=now, settings=settings):
            outbox.add(db, message)
    return run


def _apply_writes(db: Database, memory: MemoryKeeper, job: Job, run: Run, writes: RunWrites) -> list[str]:
    assert run.finished_at
    warnings: list[str] = []
    if writes.snapshot:
        snapshots.save(db, job.id, writes.snapshot)
    if writes.notepad and writes.notepad.changes:
        changes, warnings = writes.notepad.rebased(notes.read(db, job.id))
        notes.write(db, job.id, changes)
    if writes.sifted:
        sifting.record(db, job.id, run.id, writes.sifted, run.finished_at)
    elif run.report and job.spec.uses_ledger:
        sifting.remember(db, job.id, run.report, run.finished_at, run.id)
    if writes.memory and writes.memory.operations:
        warnings += memory.apply(writes.memory, run.finished_at)
    return warnings
