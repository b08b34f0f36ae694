"""Format 21: measure each feed by its snapshot, so that a busy one is paced before its job runs again."""

import re

from veille.changes import turnover
from veille.changes.compare import read_baseline
from veille.changes.normalise import Normalizer
from veille.changes.snapshot import unpack_baseline
from veille.jobs.source import Source
from veille.readers.formats import SNIFF_CHARS
from veille.store.database import Database, moment, stamp

_ONE = "WHERE job_id = ? AND key = ?"
# Pages and PDFs are slow to read.
_MAY_BE_A_FEED = re.compile(rb"<(?:rss|feed|atom:feed|rdf:RDF)\b|jsonfeed\.org")


def measure(db: Database) -> None:
    select = "SELECT job_id, key, COALESCE(checked_at, created_at) FROM sources JOIN jobs ON jobs.id = job_id"
    for job_id, key, checked_at in db.all(select):
        content = db.value(f"SELECT content FROM source_contents {_ONE}", job_id, key)
        baseline, then = unpack_baseline(content or b""), moment(checked_at)
        if not (baseline and _MAY_BE_A_FEED.search(baseline.source.body, 0, SNIFF_CHARS)):
            continue
        feed = read_baseline(baseline, Normalizer(Source(address=baseline.source.url)))
        if feed and (seen := turnover.measure(None, feed, then)):
            cover, moved_at = seen.span and round(seen.span.total_seconds()), stamp(seen.newest or then)
            db.execute(f"UPDATE sources SET cover = ?, moved_at = ? {_ONE}", cover, moved_at, job_id, key)
            db.execute("INSERT INTO checks VALUES (?, 0, 0) ON CONFLICT DO NOTHING", job_id)
