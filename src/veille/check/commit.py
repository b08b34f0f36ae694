"""What a check commits of one source: its snapshot, together with all that was found by comparing it."""

from dataclasses import replace
from datetime import datetime

from veille.changes.result import CheckResult
from veille.check import pace
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.records import Job
from veille.records.findings import Finding
from veille.records.sources import BlindSpot, SourceState, Turnover
from veille.settings import Settings
from veille.store import addresses, checks, findings, jobs, sources, values
from veille.store.database import Database
from veille.util.language import phrase, translated

# While this many findings wait, a source that has more keeps its old snapshot, and its check fails.
MAX_WAITING = 50_000
GAP = phrase("Entries may be missing: the source no longer has any that it had at the check before.")


def commit_check(
    db: Database,
    settings: Settings,
    job: Job,
    source: Source,
    seen: CheckResult,
    state: SourceState,
    now: datetime,
) -> list[Finding] | None:
    """The findings that were added, or None if another check was quicker. Call inside a transaction."""
    if not (seen.snapshot and jobs.exists(db, job.id)):
        return []
    # In a job with several sources, a source's first check tells only what has come since it was added.
    greeting = seen.top if seen.is_first and len(job.spec.sources) == 1 else None
    if not sources.save(db, job.id, seen.snapshot, state.version, whole=seen.whole, first_look=greeting):
        return None
    _keep_blind_spot(db, job.id, source.key, seen)
    if seen.turnover:
        _keep_pace(db, job, source, seen.turnover, replace(state, snapshot=seen.snapshot), now)
    values.add(db, job.id, seen.values)
    addresses.add_mail_links(db, seen.mail_links)
    if seen.findings or seen.is_first or seen.is_held_back or seen.values:
        jobs.note_change(db, job.id, now)
    limit = settings.number("max_waiting", MAX_WAITING)
    if seen.findings and (count := findings.count_waiting(db, job.id)) >= limit:
        raise OutsideError(  # which undoes the snapshot
            phrase(
                "{count:,} findings wait, and the limit is {limit:,}, so newer changes stay in the source",
                count=count,
                limit=limit,
            ),
            phrase("Let the job report with `veille run {job}`, or raise VEILLE_MAX_WAITING.", job=job.id),
        )
    return [each for each in map(_with_translation, seen.findings) if findings.add(db, job.id, each)]


def _with_translation(finding: Finding) -> Finding:
    """Where its words are veille's own, a model reads its English text, and a digest shows its summary."""
    text, old = translated(finding.text), finding.old_text and translated(finding.old_text)
    if (text, old) == (finding.text, finding.old_text):
        return finding
    return replace(finding, summary=text, old_summary=old)


def _keep_blind_spot(db: Database, job_id: str, key: str, seen: CheckResult) -> None:
    """A warning waits for the next run, unless a later check shows that it no longer holds."""
    untold = sources.get(db, job_id, key).blind_spot
    if spot := seen.blind_spot:
        if untold and (untold.is_first or untold.is_gap) and not spot.is_lasting:
            spot = replace(spot, is_first=True)
        if not (untold and untold.is_lasting and untold.warning == spot.warning):
            sources.set_blind_spot(db, job_id, key, spot)
    elif untold and seen.is_legible and not untold.is_gap:
        sources.set_blind_spot(db, job_id, key, None)


def _keep_pace(
    db: Database, job: Job, source: Source, seen: Turnover, state: SourceState, now: datetime
) -> None:
    if pace.has_gap(state, seen, now):
        sources.set_blind_spot(
            db, job.id, source.key, BlindSpot(translated(GAP), is_first=False, is_gap=True)
        )
    cover = pace.cover_after(state, seen, now)
    sources.set_cover(db, job.id, source.key, cover)
    if pace.is_paced(job, source) and (wait := pace.pace_of(source, replace(state, cover=cover), now)):
        checks.due_within(db, job.id, wait, now)
