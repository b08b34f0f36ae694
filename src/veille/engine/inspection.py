"""Show what a monitor sees, what it ignores and what it would report. Nothing is written."""

import asyncio
from collections import Counter
from typing import TYPE_CHECKING

from veille.errors import OutsideError
from veille.jobs.durations import parse_duration
from veille.jobs.spec import JobSpec
from veille.records.inspection import IgnoredText, Inspection, SeenItem
from veille.redact import redact_known, redact_url
from veille.sense.look import ParsedSource
from veille.sense.monitor import fetch_source, source_digest
from veille.store import snapshots

if TYPE_CHECKING:
    from veille.engine.context import Context


async def inspect(context: "Context", spec: JobSpec, job_id: str | None) -> Inspection:
    settings = context.home.settings()
    try:
        async with asyncio.timeout(parse_duration(spec.timeout).total_seconds()):
            fetched = await fetch_source(spec, None, context.http, settings, force=True)
    except TimeoutError as error:
        raise OutsideError(f"The check timed out after {spec.timeout}") from error
    assert fetched, "a forced check always has a source"
    previous = snapshots.get(context.db, job_id) if job_id else None
    is_known = previous and previous.source == source_digest(spec)
    parsed = ParsedSource(spec, fetched)
    comparison = parsed.compare_with(snapshots.content(context.db, job_id) if job_id and is_known else b"")
    change = None if comparison.is_first else parsed.change(comparison)

    def masked(text: str) -> str:
        return redact_known(text, settings)

    ignored = Counter([*parsed.comparable.ignored, *comparison.ignored_edits])
    return Inspection(
        source=parsed.name,
        job_id=job_id,
        kind=parsed.comparable.kind,
        items=tuple(
            SeenItem(
                masked(item.text), masked(item.section), tuple(map(redact_url, masked(item.link).split()))
            )
            for item in parsed.comparable.items
        ),
        ignored=tuple(IgnoredText(masked(text), rule, count) for (text, rule), count in ignored.items()),
        changed=None if comparison.is_first else change is not None,
        report=masked(change.digest()) if change else None,
    )
