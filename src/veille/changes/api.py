"""`Veille().monitors`: show what a monitor sees, ignores and would report. Nothing is written."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from veille.changes import gate
from veille.changes.blind_spots import reading_warnings
from veille.changes.compare import ParsedSource
from veille.changes.digest import write_digest
from veille.changes.monitor import fetch_source
from veille.changes.normalise import ComparableSource, check_filters
from veille.errors import InvalidError, OutsideError
from veille.jobs.durations import parse_duration
from veille.jobs.options import with_scheme
from veille.jobs.source import Source
from veille.jobs.source_list import position_of
from veille.jobs.spec import JobSpec
from veille.records.findings import News
from veille.records.inspection import IgnoredText, Inspection, SeenItem
from veille.records.values import SeenValue
from veille.runtime.session import Session
from veille.store import jobs, sources
from veille.think.tools.outside import without_secrets

if TYPE_CHECKING:
    from veille.runtime.context import Context
    from veille.sources.http import Fetched

MAX_TRIED_EXCLUSIONS = 10  # each one costs another reading of the source


class Monitors:
    def __init__(self, session: Session) -> None:
        self._session = session

    def check(self, job_or_url: str, *, source: str | None = None, **settings: object) -> "Inspection":
        """What is seen, what is ignored and what would be reported. `settings` hold for this check only.

        `source` names one of a job's sources. The default is its first.
        """
        if self._is_address(job_or_url):
            job_id, spec = None, JobSpec().changed({**settings, "monitor_url": job_or_url})
        else:
            job = self._session.job(job_or_url)
            job_id, spec = job.id, job.spec.changed(settings)
            if not spec.has_monitor:
                raise InvalidError(
                    f"The job {job.name!r} has no monitor",
                    "Give it one with --monitor-url or --monitor-script.",
                )
        watched = spec.all_sources()
        chosen = watched[position_of(watched, source) if source else 0]
        check_filters(chosen)
        return self._session.with_engine(None, lambda context: inspect(context, spec, chosen, job_id))

    def _is_address(self, typed: str) -> bool:
        """An automatic name looks like an address without its scheme, so a job's name comes first."""
        return "://" in typed or (with_scheme(typed) != typed and not jobs.matching(self._session.db, typed))


async def inspect(context: "Context", job: JobSpec, spec: Source, job_id: str | None) -> Inspection:
    settings = context.home.settings()
    try:
        async with asyncio.timeout(parse_duration(job.timeout).total_seconds()):
            fetched = await fetch_source(spec, None, context.http, settings, force=True)
    except TimeoutError as error:
        raise OutsideError(f"The check timed out after {job.timeout}") from error
    assert fetched, "a forced check always has a source"
    parsed = ParsedSource(spec, fetched)
    try:
        comparison = parsed.compare_with(sources.content(context.db, job_id, spec.key) if job_id else b"")
    except OutsideError:
        if not await gate.can_be_judged_alone(fetched, spec):
            raise
        comparison = None
    previous = sources.get(context.db, job_id, spec.key).snapshot if job_id else None
    verdict, values, conditions = gate.shown(fetched, spec, previous)
    edits = parsed.result(comparison, context.now()).findings if comparison else ()
    found = gate.findings_after(verdict, edits, spec, context.now())
    report = write_digest(News(findings=found), ZoneInfo(job.timezone or "UTC")).text

    def masked(text: str) -> str:
        return without_secrets(text, job, settings)

    read = parsed.comparable if comparison else ComparableSource("html", [], [])
    ignored = Counter([*read.ignored, *(comparison.ignored_edits if comparison else ())])
    warnings = [*reading_warnings(read, spec), *_idle_exclusions(spec, fetched, read)] if comparison else []
    is_first = comparison.is_first if comparison else previous is None
    return Inspection(
        source=parsed.name,
        job_id=job_id,
        kind=read.kind,
        items=tuple(
            SeenItem(masked(item.text), masked(item.section), tuple(masked(item.link).split()))
            for item in read.items
        ),
        ignored=tuple(IgnoredText(masked(text), rule, count) for (text, rule), count in ignored.items()),
        changed=None if is_first else bool(found),
        report=report and masked(report),
        warnings=tuple(map(masked, warnings)),
        values=tuple(
            SeenValue(
                each.name,
                masked(each.value) if isinstance(each.value, str) else each.value,
                masked(each.text),
            )
            for each in values
        ),
        conditions=conditions,
    )


def _idle_exclusions(spec: Source, fetched: "Fetched", seen: ComparableSource) -> Iterator[str]:
    """An exclusion does nothing if the source reads the same without it, whatever its format."""
    for selector in spec.exclude[:MAX_TRIED_EXCLUSIONS]:
        without = replace(spec, exclude=tuple(each for each in spec.exclude if each != selector))
        if ParsedSource(without, fetched).comparable.items == seen.items:
            yield f"--exclude {selector!r} leaves out nothing at present. If it should, correct it."
