"""How much a job's feeds are likely to bring in a day, by what they held at their last check."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from veille.changes.snapshot import unpack_baseline
from veille.errors import VeilleError
from veille.jobs.source import Source
from veille.readers.formats import read_source
from veille.records import Job
from veille.records.sources import Cover
from veille.store import sources
from veille.store.database import Database

DAY = timedelta(days=1)
# A person waits while feeds are read. Those that are read stand for the others.
MAX_FEEDS_READ = 20
MAX_FEED_BYTES = 1 << 20
LISTING_CHARS = 50  # that a prompt adds to an entry's text and link
# A news outlet's day, for a source of which nothing is known.
USUAL_FINDINGS = 16
USUAL_CHARS = USUAL_FINDINGS * 370


@dataclass(frozen=True)
class Volume:
    findings: float
    chars: float
    unknown_sources: int = 0  # that were never checked


def daily_volume(db: Database, job: Job, now: datetime) -> Volume:
    """Pages and scripts add nothing: what they hold does not show how fast they change."""
    states = sources.of_job(db, job.id)
    unknown, feeds = 0, []
    for source in job.spec.all_sources():
        state = states.get(source.key)
        if state and state.cover:
            feeds.append((source, state.cover))
        elif source.kind != "script" and not (state and state.snapshot):
            unknown += 1
    read = [_of_feed(db, job, source, cover, now) for source, cover in feeds[:MAX_FEEDS_READ]]
    weight = len(feeds) / max(len(read), 1)
    return Volume(
        findings=unknown * USUAL_FINDINGS + weight * sum(each.findings for each in read),
        chars=unknown * USUAL_CHARS + weight * sum(each.chars for each in read),
        unknown_sources=unknown,
    )


def _of_feed(db: Database, job: Job, source: Source, cover: Cover, now: datetime) -> Volume:
    """All that it holds is replaced once within its cover."""
    usual = Volume(USUAL_FINDINGS, USUAL_CHARS)
    baseline = unpack_baseline(sources.content(db, job.id, source.key))
    if not (cover.shortest and baseline) or len(baseline.source.body) > MAX_FEED_BYTES:
        return usual
    try:
        items = read_source(baseline.source, source).items
    except VeilleError:
        return usual
    turnovers = DAY / max(cover.shortest, now - cover.moved_at)
    chars = sum(len(item.text) + len(item.link) + LISTING_CHARS for item in items)
    return Volume(len({item.entry or item.text for item in items}) * turnovers, chars * turnovers)
