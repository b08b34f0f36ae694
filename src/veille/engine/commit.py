"""The commit stage: everything that a run changes is written here, in one transaction, or not at all."""

from dataclasses import dataclass, replace
from datetime import datetime

from veille.deliver.targets import messages_for
from veille.engine import progress, sifting
from veille.engine.memory import MemoryKeeper
from veille.engine.readiness import day_of
from veille.engine.sifting import Sifted
from veille.recall.memory import MemoryDraft
from veille.recall.notepad import Notepad
from veille.records import Job, Run, Snapshot, Transcript
from veille.records.usage import Usage
from veille.store import jobs, notes, outbox, runs, snapshots, usage
from veille.store.database import Database


@dataclass(frozen=True, kw_only=True)
class Writes:
    """What a run wants to keep. A run that failed keeps nothing but the wait that its source asked for."""

    snapshot: Snapshot | None = None
    notepad: Notepad | None = None
    memory: MemoryDraft | None = None
    sifted: Sifted | None = None
    over_budget: bool = False
    not_before: datetime | None = None


def commit(db: Database, memory: MemoryKeeper, run: Run, transcript: Transcript, writes: Writes) -> Run:
    """Call inside a transaction. The job is read afresh, so an edit made during the run stands."""
    job = jobs.get(db, run.job_id)
    if job is None or not runs.finish(db, run):
        cause = "the job was removed" if job is None else "it was taken for dead"
        error = f"Interrupted: {cause} during the run, so nothing was kept or sent."
        return replace(run, status="interrupted", report=None, error=error)
    jobs.update_progress(db, progress.finished(progress.held(job, writes.not_before), run))
    if warnings := _apply(db, memory, job, run, writes):
        run = replace(run, warnings=(*run.warnings, *warnings))
        runs.set_warnings(db, run)
    if transcript != Transcript():
        runs.save_transcript(db, run.id, transcript)
    messages = messages_for(job, run, "report", run.report) if run.report else []
    if writes.over_budget and not _was_over_budget(db, run):
        messages = messages_for(job, run, "alert", f"{job.name} has stopped. {run.error}")
    for message in messages:
        outbox.add(db, message)
    return run


def _apply(db: Database, memory: MemoryKeeper, job: Job, run: Run, writes: Writes) -> list[str]:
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
        sifting.remember(db, job.id, run.report, run.finished_at)
    if run.status == "unchanged" and job.spec.uses_model:
        usage.add(db, Usage(day=day_of(job, run.started_at), job_id=job.id, saved_calls=1))
    if writes.memory and writes.memory.operations:
        warnings += memory.apply(writes.memory, run.finished_at)
    return warnings


def _was_over_budget(db: Database, run: Run) -> bool:
    return any("daily budget" in (each.error or "") for each in runs.latest(db, run.job_id, 2)[1:])
