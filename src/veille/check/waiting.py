"""What waits for a job's next run: what its sources showed, and the reports of jobs that it follows."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from veille.check.matching import wanted_items
from veille.jobs.source import Source
from veille.masking.redact import source_label
from veille.records import Job, Run
from veille.records.findings import Finding, News
from veille.records.sources import BlindSpot
from veille.store import findings, hooks, jobs, runs, sources
from veille.store.database import Database
from veille.util.text import labelled

MAX_LOADED = 5_000  # for one run; the others are counted
# A job that begins to follow another is given its latest report, and the others of this period.
FIRST_PERIOD = timedelta(days=7)
MAX_FIRST_REPORTS = 2_000


def news_for(db: Database, job: Job, watched: Sequence[Source]) -> News:
    """What waits, with the first look at an only source, and the whole of each small one that changed."""
    found = findings.waiting(db, job.id, MAX_LOADED)
    changed = findings.waiting_sources(db, job.id) if found else set()
    excerpts = []
    for source in watched if changed or len(watched) == 1 else ():
        first = sources.first_look(db, job.id, source.key) if len(watched) == 1 else None
        if excerpt := first or (source.id in changed and sources.whole(db, job.id, source.key)):
            excerpts.append(replace(excerpt, source=source_label(source)))
    return News(
        findings=[
            _crossing_now(db, job, watched, each) if each.kind == "crossing" else each for each in found
        ],
        more=findings.count_waiting(db, job.id) - len(found) if len(found) == MAX_LOADED else 0,
        excerpts=excerpts,
        sources=len(watched),
        since=min(runs.last_told(db, job.id) or job.created_at, found[0].seen_at) if found else None,
    )


def _crossing_now(db: Database, job: Job, watched: Sequence[Source], crossing: Finding) -> Finding:
    from veille.check.conditions import as_of_now
    from veille.values.judging import ValueState

    source = next((each for each in watched if each.id == crossing.source_id), None)
    snapshot = source and sources.get(db, job.id, source.key).snapshot
    state = ValueState.unpack(snapshot.value_state if snapshot else "")
    if not (source and state.when == sorted(source.when) and crossing.title == " and ".join(source.when)):
        return crossing  # it answers another question
    return as_of_now(crossing, state, source.when, ZoneInfo(job.spec.timezone))


def blind_spots(db: Database, job: Job, watched: Sequence[Source]) -> dict[str, BlindSpot]:
    """Those that no run has told of, by the source's key. Among several sources, each names its own."""
    untold = sources.blind_spots(db, job.id) if watched else {}
    found = {}
    for source in watched if untold else ():
        if spot := untold.get(source.key):
            warning = labelled(source_label(source), spot.warning) if len(watched) > 1 else spot.warning
            found[source.key] = replace(spot, warning=warning)
    return found


def pass_on(db: Database, job: Job, run: Run) -> None:
    """Let a run's report wait for each job that follows this one. Call in the run's commit."""
    for follower_id in findings.followers_of(db, job.id):
        follower = jobs.get(db, follower_id)  # None while it is in the trash, from which it may come back
        if follower is None or follower.unreadable or job.id in _followed(follower):
            for each in as_read_by(db, follower, [run]) if follower else [run]:
                findings.add(db, follower_id, report_finding(job, each))
        else:
            findings.unfollow(db, follower_id, job.id)


def filters_reports(db: Database, job: Job) -> bool:
    """Whether --match and --skip are meant for --context-from: the job has no source or hook for them."""
    spec = job.spec
    return bool(_followed(job) and (spec.match or spec.skip) and not (spec.sources or hooks.get(db, job.id)))


def as_read_by(db: Database, job: Job, reported: Sequence[Run]) -> list[Run]:
    """The runs of a job that it follows, each with what its words leave of the report, if anything."""
    if not filters_reports(db, job):
        return list(reported)
    left = (replace(run, report=wanted_items(run.report_for_models, job.spec)) for run in reported)
    return [run for run in left if run.report]


def newly_followed(db: Database, job: Job) -> list[str]:
    """The jobs of --context-from whose reports are not passed on to this one yet."""
    known = findings.followed_by(db, job.id) if _followed(job) else set()
    return [each for each in _followed(job) if each not in known]


def adopt(db: Database, job: Job) -> None:
    """Begin to follow the jobs of --context-from, with their unread reports. Call inside a transaction."""
    if not jobs.exists(db, job.id):
        return
    for finding in _unadopted(db, job):
        findings.add(db, job.id, finding)
    for followed_id in newly_followed(db, job):
        if jobs.exists(db, followed_id):
            findings.follow(db, job.id, followed_id)


def _unadopted(db: Database, job: Job) -> list[Finding]:
    """The unread reports of the jobs that it has begun to follow."""
    followed = filter(None, (jobs.get(db, each) for each in newly_followed(db, job)))
    return [report_finding(each, run) for each in followed for run in _unread(db, job, each)]


def _followed(job: Job) -> Sequence[str]:
    return job.spec.context_from if job.spec.uses_model else ()


def _unread(db: Database, job: Job, followed: Job) -> list[Run]:
    """Oldest first."""
    reported = runs.reported(db, followed.id, MAX_FIRST_REPORTS)
    answered = runs.last_answered(db, job.id)
    since = answered or job.created_at - FIRST_PERIOD
    unread = [run for run in reported if run.finished_at and run.finished_at > since]
    return as_read_by(db, job, (unread or ([] if answered else reported[:1]))[::-1])


def report_finding(job: Job, run: Run) -> Finding:
    return Finding(
        source=job.name,
        kind="report",
        text=run.report_for_models,
        published_at=run.started_at,
        seen_at=run.finished_at or run.started_at,
    )
