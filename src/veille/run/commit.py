"""The commit stage: everything that a run changes is written here, in one transaction, or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from veille.check import turns, waiting
from veille.check.round import CheckRound
from veille.cost.budgets import home_day
from veille.deliver.targets import messages_for, report_targets
from veille.health import alerts
from veille.health.sources import open_incidents
from veille.ledger import sifting
from veille.ledger.sifting import Sifted
from veille.memory.draft import MemoryDraft
from veille.memory.keeper import MemoryKeeper
from veille.memory.notepad import Notepad
from veille.records import SUCCESSES, Job, Run, RunRequest, Transcript
from veille.records.findings import Fate, Finding, News
from veille.records.proposals import Ask, StoredProposal
from veille.records.runs import Tally
from veille.records.usage import Usage
from veille.report.fates import tally_of
from veille.run import progress, proposing, requests, stopping, urgency
from veille.runtime.context import Context
from veille.settings import Settings
from veille.store import (
    addresses,
    findings,
    inbox,
    jobs,
    notes,
    outbox,
    proposals,
    runs,
    search,
    sources,
    usage,
)
from veille.store.database import Database
from veille.util.frozen import replace
from veille.util.language import ENGLISH, speaking


class StaleSiftingError(Exception):
    """A job that shares the ledger has reported since this run sifted. Nothing was written."""


@dataclass(frozen=True, kw_only=True)
class RunWrites:
    """What a run wants to keep."""

    news: News | None = None  # what it was given to tell
    fates: Mapping[str, Fate] = field(default_factory=dict)  # of the findings that it takes, by their ids
    left_waiting: Sequence[str] = ()  # the ids of those that an urgent run leaves for the schedule
    partly_read: Finding | None = None
    language: str = ENGLISH  # of its report
    backlog: int = 0  # the findings that its report promises for the next run
    warned_of: Sequence[str] = ()  # the keys of the sources whose blind spots it tells of
    notepad: Notepad | None = None
    memory: MemoryDraft | None = None
    sifted: Sifted | None = None
    may_sift_again: bool = False
    counts_as_report: bool = False  # for --stop-after
    finish: str | None = None  # the reason that its model gave for ending the job
    fetched: Sequence[str] = ()  # the addresses that it chose before it had read outside text
    has_unchecked_links: bool = False
    # All that a run that failed leaves behind:
    asks: Sequence[Ask] = ()
    checks: CheckRound | None = None  # how each went; what they found is already committed
    alerts_sources: bool = False  # whether a source that failed gets an incident of its own
    not_before: datetime | None = None  # the wait that its source asked for
    transient: bool = False
    retry_from: datetime | None = None  # set if another try may help, and can do no harm
    redo: bool = False  # the fault was the store's, so the slot is not used up


def commit(context: Context, run: Run, transcript: Transcript, writes: RunWrites) -> Run:
    """Call inside a transaction. The job is read afresh, so an edit made during the run stands."""
    with speaking(writes.language):
        return _commit(context, run, transcript, writes)


def _commit(context: Context, run: Run, transcript: Transcript, writes: RunWrites) -> Run:
    db, settings, now = context.db, context.home.last_resort_settings(), run.finished_at
    assert now
    _require_fresh_sifting(db, run, writes)
    job = jobs.get(db, run.job_id)
    proposed: list[StoredProposal] = []
    if job:
        run, proposed = proposing.new_proposals(
            db, settings, job, run, writes.asks, has_read_memory=writes.memory is not None
        )
        writes = replace(writes, fates=_still_open(db, writes.fates))
        if run.urgent:
            run, writes = urgency.with_last_note(db, job, run), _leaving_the_rest(writes)
        job, run = _with_ending(db, job, run, writes)
        earlier = findings.count_uncounted(db, job.id) if run.report and not run.urgent else 0
        run = replace(run, tally=replace(tally_of(writes.fates), earlier=earlier))
    if job is None or not runs.finish(db, run):
        cause = "the job was removed" if job is None else "it was taken for dead"
        error = f"Interrupted: {cause} during the run, so nothing was kept or sent."
        return replace(run, status="interrupted", report=None, stage=None, error=error, tally=Tally())
    proposals.add(db, proposed)
    findings.take(db, writes.fates, run.id, now)
    findings.set_urgency(db, writes.left_waiting, is_urgent=False)
    job = _moved_on(db, job, run, writes, now)
    jobs.update_progress(db, job)
    if warnings := _apply_writes(db, context.memory, job, run, writes):
        run = replace(run, warnings=(*run.warnings, *warnings))
        runs.set_warnings(db, run)
    if run.status == "unchanged" and job.spec.uses_model:
        usage.add(db, Usage(day=home_day(settings, run.started_at), job_id=job.id, saved_calls=1))
    if transcript != Transcript():
        runs.save_transcript(db, run.id, transcript)
    _record_health(db, settings, job, run, writes, now)
    alerts.tools_called(db, settings, job, run, transcript.tool_calls, now)
    alerts.memory_used(db, settings, job, run, writes.memory, now)
    if run.report:
        _hand_over(db, settings, job, run, now)
    return run


def _hand_over(db: Database, settings: Settings, job: Job, run: Run, now: datetime) -> None:
    """Give the report to its readers: the archive, the jobs that follow this one, and its targets."""
    assert run.report
    if not run.urgent:
        findings.set_counted(db, run)
    search.add_report(db, run)
    inbox.mark_unread(db, run)
    waiting.pass_on(db, job, run)
    requests.start_successors(db, job.id, now)
    to = report_targets(job.spec, run.urgent, settings)
    tally = replace(run.tally, is_worth_a_line=job.spec.uses_model and not run.urgent)
    for message in messages_for(job, to, "report", run.report, run_id=run.id, now=now, settings=settings):
        outbox.add(db, replace(message, tally=tally, urgent=run.urgent))


def _require_fresh_sifting(db: Database, run: Run, writes: RunWrites) -> None:
    if writes.may_sift_again and writes.sifted and sifting.is_stale(db, run.job_id, writes.sifted):
        raise StaleSiftingError


def _still_open(db: Database, fates: Mapping[str, Fate]) -> dict[str, Fate]:
    """What the reader discarded or called back during the run stays so, unless the report tells it."""
    untouched = findings.left_alone(db, [each for each, fate in fates.items() if fate != "told"])
    return {each: fate for each, fate in fates.items() if fate == "told" or each in untouched}


def _leaving_the_rest(writes: RunWrites) -> RunWrites:
    """An urgent run passes nothing over, and does not end its job by --stop-after."""
    left = [each for each, fate in writes.fates.items() if fate == "passed_over"]
    fates = {each: fate for each, fate in writes.fates.items() if fate != "passed_over"}
    return replace(writes, fates=fates, left_waiting=left, counts_as_report=False)


def _with_ending(db: Database, job: Job, run: Run, writes: RunWrites) -> tuple[Job, Run]:
    """If the run ends its job: the job completed, and the run with a report that says so."""
    job = stopping.with_report_counted(job) if writes.counts_as_report else job
    reason = stopping.reason_to_end(job, has_reported=writes.counts_as_report, finish=writes.finish)
    if reason is None:
        is_last = writes.backlog and progress.completed_if_done(job).state == "completed"
        return job, stopping.with_no_next_run(run, writes.backlog) if is_last else run
    untold = findings.count_waiting(db, job.id) - len(writes.fates)
    return progress.ended(job, reason), stopping.as_last_report(run, reason, writes.backlog, untold)


def _moved_on(db: Database, job: Job, run: Run, writes: RunWrites, now: datetime) -> Job:
    """The job, with what it has to do after this run."""
    if job.state == "completed":
        return progress.finished(job, run)
    job = progress.due_again(job, run, now) if writes.redo else job
    if run.urgent:  # the next check tries again, and no request of the schedule's is served
        return progress.finished(job, run)
    if _failed_at_an_old_address(job, run, writes):
        writes = replace(writes, not_before=None, retry_from=now)
    job = progress.skipping_until(job, writes.not_before)
    job = requests.after_run(db, job, run, now, took_findings=bool(writes.fates or writes.partly_read))
    turn = writes.checks.next_turn if writes.checks and run.status in SUCCESSES else None
    if turn and turns.is_past_last_slot(job) and not (job.request or run.is_by_hand):
        job = progress.with_request(job, RunRequest(trigger="retry", due_at=turn))
    if writes.retry_from:
        job = requests.after_failure(job, run, now, writes.retry_from)
    return progress.finished(requests.for_stranded_events(db, job, run, now), run)


def _record_health(
    db: Database, settings: Settings, job: Job, run: Run, writes: RunWrites, now: datetime
) -> None:
    if writes.checks:
        writes.checks.record(alert=writes.alerts_sources)
        if run.status == "unchanged" and writes.checks.has_only_waited:  # which shows neither fault nor cure
            return
    if not (_failed_at_an_old_address(job, run, writes) or _sources_have_alerted(db, run, writes)):
        host = writes.checks.outage if writes.checks else ""
        alerts.run_ended(db, settings, job, run, now, transient=writes.transient, host=host)


def _failed_at_an_old_address(job: Job, run: Run, writes: RunWrites) -> bool:
    """That is no reason to wait or to alert, once the job has been moved."""
    return run.stage == "sense" and writes.checks is not None and writes.checks.is_outdated(job)


def _sources_have_alerted(db: Database, run: Run, writes: RunWrites) -> bool:
    """Whether the run failed only because its sources did, which have incidents of their own."""
    is_down = run.stage == "sense" and writes.checks and writes.checks.total_failure
    return bool(is_down and open_incidents(db, run.job_id))


def _apply_writes(db: Database, memory: MemoryKeeper, job: Job, run: Run, writes: RunWrites) -> list[str]:
    assert run.finished_at
    warnings: list[str] = []
    if writes.news and any(each.reason == "first" for each in writes.news.excerpts):
        sources.forget_first_looks(db, job.id)
    for key in writes.warned_of:
        sources.set_blind_spot(db, job.id, key, None)
    if writes.partly_read:
        findings.set_partly_read(db, writes.partly_read)
    if writes.fetched:
        addresses.add_fetched(db, job.id, writes.fetched)
    if writes.has_unchecked_links:
        addresses.mark_unchecked(db, run.id)
    if writes.notepad and writes.notepad.changes:
        changes, warnings = writes.notepad.rebased(notes.read(db, job.id))
        notes.write(db, job.id, changes, writes.notepad.origins)
    if writes.sifted:
        sifting.record(db, job.id, run.id, writes.sifted, run.finished_at)
    elif run.report and (job.spec.uses_ledger or job.spec.ledger):
        sifting.remember(db, job.id, run.report, run.finished_at, run.id)
    if writes.memory:
        warnings += [*memory.apply(writes.memory, run.finished_at), *writes.memory.warnings]
    return warnings
