"""`Veille().filters`: quiet a source by pointing at one of its lines, with no selector or pattern."""

import asyncio
import builtins

from veille.changes.normalise import check_filters
from veille.changes.snapshot import unpack_baseline
from veille.editing.api import Jobs
from veille.editing.pointing.changes import filter_changes
from veille.editing.pointing.offers import Pointer, in_words, line_of
from veille.errors import ConflictError, InvalidError, NotFoundError, OutsideError
from veille.jobs.source import Source
from veille.jobs.source_list import position_of
from veille.jobs.spec import JobSpec
from veille.masking.job_secrets import masker_for
from veille.records import Job
from veille.records.pointing import Filter, FilterInWords, Offers, PointedLine, Wish
from veille.runtime.context import Context
from veille.runtime.session import Session
from veille.sources.fetched import Asking, Fetched
from veille.sources.retrievers import RETRIEVERS
from veille.store import findings, sources

FETCH_SECONDS = 60


class Filters:
    """An offer fetches the source once and saves nothing. `wish` is "only" or "ignore"."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def offer(
        self,
        job: str | None,
        line: str | PointedLine,
        wish: Wish,
        *,
        source: str | None = None,
        **settings: object,
    ) -> Offers:
        """For a line that `monitors.check` showed. `settings` go over the job's, or stand for a new job."""
        spec = (self._session.job(job).spec if job else JobSpec()).changed(settings)
        if not (watched := spec.all_sources()):
            raise InvalidError("There is no page to point at", "Give one with --monitor-url.")
        chosen = watched[position_of(spec.sources, source) if source else 0]
        return self._offer(spec, chosen, PointedLine(line) if isinstance(line, str) else line, wish)

    def offer_for_finding(self, job: str, finding: str, wish: Wish) -> Offers:
        """For one of a job's findings, by its id, on the source that it came from."""
        found = self._session.job(job)
        if not (stored := findings.get(self._session.db, found.id, finding)):
            raise NotFoundError("The job has no such finding", "It may be too old to be kept.")
        source = next((each for each in found.spec.all_sources() if each.id == stored.source_id), None)
        if source is None:
            raise ConflictError("That did not come from a source that the job has now", "Point at another.")
        return self._offer(found.spec, source, line_of(stored), wish)

    def list(self, job: str, source: str) -> builtins.list[FilterInWords]:
        """One source's selectors and patterns, described by its snapshot. Nothing is fetched."""
        found = self._session.job(job)
        chosen = found.spec.all_sources()[position_of(found.spec.sources, source)]
        baseline = unpack_baseline(sources.content(self._session.db, found.id, chosen.key))
        masked = masker_for(found.spec, self._session.home.settings()).text
        return [*in_words(chosen, baseline.source if baseline else None, masked)]

    def add(self, job: str, chosen: Filter) -> Job:
        """Save an offer's filter. What it leaves out is not reported as removed."""
        with self._session.db.transaction():
            found = self._session.job(job)
            changes = filter_changes(found.spec, chosen.source_key, chosen.option, chosen.value)
            return Jobs(self._session).edit(found.id, **changes)

    def _offer(self, spec: JobSpec, source: Source, line: PointedLine, wish: Wish) -> Offers:
        if wish not in ("only", "ignore"):
            raise InvalidError("That is not something to do with a line", "Give 'only' or 'ignore'.")
        check_filters(source)
        settings = self._session.home.settings()
        fetched = self._session.with_engine(None, lambda context: _fetch(context, source))
        return Pointer(source, fetched, masker_for(spec, settings).text).offers(line, wish)


async def _fetch(context: Context, source: Source) -> Fetched:
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            asking = Asking(context.http, context.home.settings(), context.now(), force=True)
            fetched, _ = await RETRIEVERS[source.kind].fetch(source, "", asking)
    except TimeoutError as error:
        raise OutsideError(f"The source did not answer in {FETCH_SECONDS} s", "Try again later.") from error
    assert fetched, "a forced check always has a source"
    return fetched
