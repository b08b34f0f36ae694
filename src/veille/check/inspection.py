"""`Veille().monitors`: show what a monitor sees, ignores and would report. Nothing is written."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from zoneinfo import ZoneInfo

from veille.changes.blind_spots import reading_warnings, shortness_warnings
from veille.changes.compare import ParsedSource
from veille.changes.learning import learned
from veille.changes.normalise import ComparableSource, check_filters
from veille.changes.snapshot import unpack_baseline
from veille.check.round import CheckRound
from veille.check.waiting import MAX_LOADED
from veille.errors import InvalidError, OutsideError
from veille.jobs.durations import parse_duration
from veille.jobs.options import with_scheme
from veille.jobs.source import Source
from veille.jobs.source_list import position_of
from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_url, source_label
from veille.readers.feed_links import declared_feeds, feed_hint, feeds_by_form
from veille.readers.items import is_exact
from veille.records import Job, Snapshot
from veille.records.findings import News
from veille.records.inspection import IgnoredText, Inspection, SeenItem
from veille.records.sources import FeedLink
from veille.records.values import SeenCondition, SeenValue
from veille.report.digest import write_digest
from veille.runtime.context import Context
from veille.runtime.session import Session
from veille.sources.fetched import Fetched
from veille.store import findings, jobs, sources
from veille.values.judging import Facts, ValueState, judge
from veille.values.reading import Survey, read_facts, survey

MAX_TRIED_EXCLUSIONS = 10  # each one costs another reading of the source
UNDO = "To be told of these again, name their parts with --select, or turn off all noise rules with --exact."


class Monitors:
    def __init__(self, session: Session) -> None:
        self._session = session

    def check(self, job_or_url: str, *, source: str | None = None, **settings: object) -> Inspection:
        """What is seen, what is ignored and what would be reported. `settings` hold for this check only.

        `source` names one of a job's sources. The default is its first.
        """
        if self._is_address(job_or_url):
            now, spec = self._session.now(), JobSpec().changed({**settings, "monitor_url": job_or_url})
            job = Job(id="", spec=spec, created_at=now, anchor=now)
        else:
            job = self._session.job(job_or_url)
            job = replace(job, spec=job.spec.changed(settings))
        if not job.spec.sources:
            raise InvalidError(
                f"The job {job.name!r} has no monitor", "Give it one with --monitor-url or --monitor-script."
            )
        chosen = job.spec.all_sources()[position_of(job.spec.sources, source) if source else 0]
        check_filters(chosen)
        return self._session.with_engine(None, lambda context: _inspect(context, job, chosen))

    def _is_address(self, typed: str) -> bool:
        """An automatic name looks like an address without its scheme, so a job's name comes first."""
        return "://" in typed or (with_scheme(typed) != typed and not jobs.matching(self._session.db, typed))


async def _inspect(context: Context, job: Job, source: Source) -> Inspection:
    checks = CheckRound(context, job, context.home.settings(), dry=True)
    stored, content = (
        sources.get(context.db, job.id, source.key),
        sources.content(context.db, job.id, source.key),
    )
    seconds = parse_duration(job.spec.timeout).total_seconds()
    await checks.check(seconds=seconds, is_due=lambda each, _: each.id == source.id, keep_fetched=True)
    found = checks.held[source].findings if checks.held else []
    if stored.snapshot:
        with checks.rehearsed():
            found = [
                each
                for each in findings.waiting(context.db, job.id, MAX_LOADED)
                if each.source_id == source.id
            ]
    if error := checks.error_of(source):
        if isinstance(error, OutsideError) and (known := feeds_by_form(source.url)):
            error.fix = f"{error.fix} {feed_hint(known[0])}".lstrip()
        raise error
    assert checks.held
    seen, mask = checks.held[source], checks.masker.text
    news = News(findings=found, sources=len(checks.sources))
    read, warnings = _reading(source, seen.fetched, content)
    shop, conditions = _values(source, seen.fetched, stored.snapshot)
    baseline = unpack_baseline(content)
    noise = learned(baseline.places) if baseline and not (source.select or is_exact(source)) else []
    named = declared_feeds(seen.fetched, source) if seen.fetched and source.url else []
    feeds = {each.url: each for each in (*feeds_by_form(source.url), *named)}
    return Inspection(
        source=source_label(source),
        job_id=job.id or None,
        kind=read.kind,
        items=tuple(
            SeenItem(mask(each.text), mask(each.section), tuple(mask(each.link).split()))
            for each in read.items
        ),
        ignored=tuple(
            IgnoredText(mask(text), rule, count) for (text, rule), count in Counter(read.ignored).items()
        ),
        changed=None if seen.is_first or stored.snapshot is None else bool(found),
        report=write_digest(news, ZoneInfo(job.spec.timezone or "UTC")).text,
        warnings=tuple(map(mask, warnings)),
        values=tuple(
            checks.masker.record(SeenValue(name, value.plain, value.text))
            for name, value in shop.values.items()
        ),
        doubts=tuple(map(mask, shop.doubts)),
        price_choices=tuple(map(checks.masker.record, shop.choices)),
        conditions=tuple(conditions),
        learned=tuple(IgnoredText(mask(text), rule, count) for (text, rule), count in Counter(noise).items()),
        undo=UNDO if noise else None,
        feeds=tuple(FeedLink(redact_url(mask(each.url)), mask(each.title)) for each in feeds.values()),
    )


def _reading(source: Source, fetched: Fetched | None, content: bytes) -> tuple[ComparableSource, list[str]]:
    """The source as it is read, with all that is ignored in it, and the warnings about that."""
    if fetched is None:
        return ComparableSource("output", [], []), [
            "The source says that nothing is new, so it was not read."
        ]
    parsed = ParsedSource(source, fetched)
    try:
        ignored = parsed.compare_with(content).ignored_edits
    except OutsideError:  # the check has worked, so its conditions could do without its text
        return ComparableSource("html", [], []), []
    read = parsed.comparable
    warnings = [*reading_warnings(read, source, fetched.body), *_idle_exclusions(source, fetched, read)]
    return replace(read, ignored=[*read.ignored, *ignored]), warnings or shortness_warnings(read, source)


def _values(
    source: Source, fetched: Fetched | None, previous: Snapshot | None
) -> tuple[Survey, Iterable[SeenCondition]]:
    """Where no value is followed, these are the ones that a shop publishes."""
    if fetched is None:
        return Survey({}), ()
    facts = read_facts(fetched, source) if source.values or source.when else Facts({})
    holds = judge(ValueState.unpack(previous.value_state if previous else ""), facts, source).holds
    found = Survey(facts.values) if facts.values else survey(fetched, source)
    return found, map(SeenCondition, source.when, holds)


def _idle_exclusions(spec: Source, fetched: Fetched, seen: ComparableSource) -> Iterator[str]:
    """An exclusion does nothing if the source reads the same without it, whatever its format."""
    for selector in spec.exclude[:MAX_TRIED_EXCLUSIONS]:
        without = replace(spec, exclude=tuple(each for each in spec.exclude if each != selector))
        if ParsedSource(without, fetched).comparable.items == seen.items:
            yield f"--exclude {selector!r} leaves out nothing at present. If it should, correct it."
