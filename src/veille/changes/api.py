"""`Veille().monitors`: show what a monitor sees, ignores and would report. Nothing is written."""

import asyncio
from collections import Counter
from typing import TYPE_CHECKING

from veille.changes.compare import ParsedSource
from veille.changes.monitor import fetch_source, source_digest
from veille.errors import InvalidError, OutsideError
from veille.jobs.durations import parse_duration
from veille.jobs.spec import JobSpec
from veille.records.inspection import IgnoredText, Inspection, SeenItem
from veille.runtime.session import Session
from veille.store import snapshots
from veille.think.tools.outside import without_secrets

if TYPE_CHECKING:
    from veille.records.inspection import Inspection
    from veille.runtime.context import Context


class Monitors:
    def __init__(self, session: Session) -> None:
        self._session = session

    def check(self, job_or_url: str, **settings: object) -> "Inspection":
        """What is seen, what is ignored and what would be reported. `settings` hold for this check only."""

        from veille.changes.normalise import check_filters

        if "://" in job_or_url:
            job_id, spec = None, JobSpec().changed({**settings, "monitor_url": job_or_url})
        else:
            job = self._session.job(job_or_url)
            job_id, spec = job.id, job.spec.changed(settings)
            if not spec.has_monitor:
                raise InvalidError(
                    f"The job {job.name!r} has no monitor",
                    "Give it one with --monitor-url or --monitor-script.",
                )
        check_filters(spec)
        return self._session.with_engine(None, lambda context: inspect(context, spec, job_id))


async def inspect(context: "Context", job: JobSpec, job_id: str | None) -> Inspection:
    spec, settings = job.all_sources()[0], context.home.settings()
    try:
        async with asyncio.timeout(parse_duration(job.timeout).total_seconds()):
            fetched = await fetch_source(spec, None, context.http, settings, force=True)
    except TimeoutError as error:
        raise OutsideError(f"The check timed out after {job.timeout}") from error
    assert fetched, "a forced check always has a source"
    previous = snapshots.get(context.db, job_id) if job_id else None
    is_known = previous and previous.source == source_digest(spec)
    parsed = ParsedSource(spec, fetched)
    comparison = parsed.compare_with(snapshots.content(context.db, job_id) if job_id and is_known else b"")
    change = None if comparison.is_first else parsed.change(comparison)

    def masked(text: str) -> str:
        return without_secrets(text, job, settings)

    ignored = Counter([*parsed.comparable.ignored, *comparison.ignored_edits])
    return Inspection(
        source=parsed.name,
        job_id=job_id,
        kind=parsed.comparable.kind,
        items=tuple(
            SeenItem(masked(item.text), masked(item.section), tuple(masked(item.link).split()))
            for item in parsed.comparable.items
        ),
        ignored=tuple(IgnoredText(masked(text), rule, count) for (text, rule), count in ignored.items()),
        changed=None if comparison.is_first else change is not None,
        report=masked(change.digest()) if change else None,
    )
