"""Show what a monitor sees, what it ignores and what it would report. Nothing is written."""

import asyncio
from collections import Counter
from typing import TYPE_CHECKING

from veille.errors import OutsideError
from veille.jobs.durations import parse_duration
from veille.jobs.spec import JobSpec
from veille.records.inspection import IgnoredText, Inspection, SeenItem
from veille.redact import redact_known, redact_url
from veille.sense.look import Look
from veille.sense.monitor import get, source_of
from veille.store import snapshots

if TYPE_CHECKING:
    from veille.engine.context import Context


async def inspect(context: "Context", spec: JobSpec, job_id: str | None) -> Inspection:
    settings = context.home.settings()
    try:
        async with asyncio.timeout(parse_duration(spec.timeout).total_seconds()):
            fetched = await get(spec, None, context.http, settings, force=True)
    except TimeoutError as error:
        raise OutsideError(f"The check timed out after {spec.timeout}") from error
    assert fetched, "a forced look always has a source"
    previous = snapshots.get(context.db, job_id) if job_id else None
    is_known = previous and previous.source == source_of(spec)
    look = Look(spec, fetched)
    verdict = look.weigh(snapshots.content(context.db, job_id) if job_id and is_known else b"")
    change = None if verdict.is_first else look.change(verdict)

    def masked(text: str) -> str:
        return redact_known(text, settings)

    ignored = Counter([*look.view.ignored, *verdict.passed_over])
    return Inspection(
        source=look.name,
        job_id=job_id,
        kind=look.view.kind,
        items=tuple(
            SeenItem(
                masked(item.text), masked(item.section), tuple(map(redact_url, masked(item.link).split()))
            )
            for item in look.view.items
        ),
        ignored=tuple(IgnoredText(masked(text), rule, count) for (text, rule), count in ignored.items()),
        changed=None if verdict.is_first else change is not None,
        report=masked(change.digest()) if change else None,
    )
