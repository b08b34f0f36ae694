"""Check a job's sources: fetch, read, compare, and commit each snapshot together with its findings.

A run, a dry run, `collect` and `check` all come here. A dry run and `check` commit too, but in a transaction
that is then undone, so what they show cannot differ from what a run would find.

Several may check one source at once. A check commits only if the snapshot that it compared with is still the
stored one, and otherwise starts again, so nothing is found twice.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial

from veille.changes.result import EVER, CheckResult
from veille.check import turns, waiting
from veille.check.commit import commit_check
from veille.check.following import follow_links
from veille.check.matching import only_wanted
from veille.check.source import check_for_change
from veille.errors import ConflictError, HostBusyError, OutsideError, StoreError
from veille.health import outages
from veille.health import sources as health
from veille.jobs.durations import parse_duration
from veille.jobs.source import Source
from veille.masking.job_secrets import masker_for
from veille.masking.redact import MASK, redact_url, source_label
from veille.net import host_of
from veille.net.hosts import Ticket
from veille.records import Job, Snapshot
from veille.records.findings import Excerpt, Finding, News, Unchecked
from veille.records.sources import SourceState, Wait
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.fetched import Asking, Fetched
from veille.sources.heavy import limiter
from veille.sources.retrievers import RETRIEVERS
from veille.sources.visit import unpack_visit
from veille.store import jobs, sources
from veille.util.language import phrase, speaking, translated
from veille.util.text import counted, in_words

MAX_TRIES = 3  # when other checks keep committing first
FAILURES_BEFORE_NEW_SESSION = 3  # a stale cookie may be why the site shows a sign-in page
MAX_FORCED_SOURCES = 10  # a forced run of a job with more shows only what waits
SHARE_FOR_LINKS = 0.25  # of --timeout, so that links that hang never fail the check
SHARE_FOR_WAITING = 0.5  # of a check's time. A source whose turn has not come by then is checked later

Choice = Callable[[Source, SourceState], bool]
ScriptLimit = Callable[[], AbstractAsyncContextManager[object]]


@dataclass(frozen=True)
class _Failure:
    error: Exception
    shown: Unchecked
    not_before: datetime | None = None  # the wait that its server asked for


class CheckRound:
    """One check of each of a job's sources. Call `check`, and then `record` in a transaction.

    If it is `dry`, nothing is written: call `check`, and read the store inside `rehearsed`.
    """

    def __init__(
        self,
        context: Context,
        job: Job,
        settings: Settings,
        script_limit: ScriptLimit | None = None,
        *,
        dry: bool = False,
        is_by_hand: bool = False,
    ) -> None:
        self._context, self._job, self._settings = context, job, settings
        self._language = settings.language(job.spec.language)
        self._script_limit = script_limit or (lambda: context.script_runs)
        self.sources, self.masker = job.spec.all_sources(), masker_for(job.spec, settings)
        self.held: dict[Source, CheckResult] | None = {} if dry else None  # what a dry round has seen
        self._is_by_hand, self._patience = is_by_hand or dry, 0.0
        self.found: list[Finding] = []
        self._forced: list[Excerpt] = []
        self.unfinished = len(self.sources)
        self._force = self._keep_fetched = self._has_gone_blind = False
        self._newest: int | None = None
        self.at_hand: dict[str, tuple[Fetched, str]] = {}  # by their keys, sources that need no request
        self._began_at = context.now()
        self._states: dict[str, SourceState] = {}
        self._worked: list[str] = []
        self._failed: dict[str, _Failure] = {}
        self._skipped: dict[str, _Failure] = {}  # those that were left alone, and whose last check failed
        self._busy: dict[Source, HostBusyError] = {}  # those that got no turn, until the round has ended
        self._waits: dict[str, Wait] = {}
        self._renewed: list[tuple[Snapshot, int]] = []

    async def check(
        self,
        *,
        seconds: float | None = None,
        force: bool = False,
        is_due: Choice = lambda *_: True,
        skip_busy: bool = False,
        keep_fetched: bool = False,
        newest: int | None = None,
    ) -> None:
        """A source that fails, or takes longer than `seconds`, stops no other. Only the store's errors do.

        With `newest`, a dry round compares with nothing: so many of each source's entries are its findings.
        """
        context, job = self._context, self._job
        self._states = sources.of_job(context.db, job.id)
        self._force, self._keep_fetched, self._newest = force, keep_fetched, newest
        self._patience = (seconds or parse_duration(job.spec.timeout).total_seconds()) * SHARE_FOR_WAITING
        due = []
        for source in self.sources:
            state = self._states.get(source.key) or SourceState()
            lock = limiter(f"the source {job.id} {source.key}", 1)
            if is_due(source, state) and not (skip_busy and lock.locked()):
                due.append((source, state, lock))
            else:
                self._skip(source, state)
        self.unfinished = len(due)
        due.sort(key=lambda each: turns.place_of(each[1]))
        ones = [self._check_one(*each, seconds) for each in due]
        ends = [await ones[0]] if len(ones) == 1 else await asyncio.gather(*ones)
        if error := next(filter(None, ends), None):
            raise error
        for source, busy in self._busy.items():
            self._wait_or_fail(source, self._states.get(source.key) or SourceState(), busy)

    def _skip(self, source: Source, state: SourceState) -> None:
        if state.error:
            wait = (state.not_before - self._context.now()).total_seconds() if state.not_before else None
            earlier = OutsideError(state.error, transient=True, retry_after=wait)
            self._skipped[source.key] = _Failure(earlier, Unchecked(source_label(source), state.error))

    def _wait_or_fail(self, source: Source, state: SourceState, busy: HostBusyError) -> None:
        """A refusal is a failure only if the host has served no other, or the source was failing already."""
        now = self._context.now()
        if self.held is not None or (busy.refuser and not self._context.http.hosts.has_served(busy.refuser)):
            self._fail(source, busy)
            return
        self._waits[source.key] = turns.wait_for(state, busy, self._began_at, now)
        if error := turns.overdue(self._job, state, busy, now) or (busy.refuser and state.error and busy):
            self._fail(source, error)
        else:
            self._skip(source, state)

    @property
    def waiting_note(self) -> str | None:
        """That some sources have had no turn, which is no fault."""
        waiting = [busy for source, busy in self._busy.items() if source.key not in self._failed]
        return (
            f"{counted(len(waiting), 'source')} will be checked later. {waiting[0].cause}."
            if waiting
            else None
        )

    @property
    def next_turn(self) -> datetime | None:
        """When the first of the sources that wait, and have not failed, may ask again."""
        return min((wait.until for key, wait in self._waits.items() if key not in self._failed), default=None)

    @property
    def has_only_waited(self) -> bool:
        return bool(self._busy) and not (self._worked or self._failed)

    @property
    def waited_since(self) -> datetime | None:
        """When the first of its sources began to wait, of those that waited when the round began."""
        return min(filter(None, (each.waiting_since for each in self._states.values())), default=None)

    @contextmanager
    def rehearsed(self) -> Iterator[None]:
        """Within the block, the store is as it would be if this dry round had committed."""
        with self._context.db.rehearsal():
            waiting.adopt(self._context.db, self._job)
            for source, seen in (self.held or {}).items():
                try:
                    with self._context.db.transaction():
                        self._commit(source, seen, self._states.get(source.key) or SourceState())
                except OutsideError as error:
                    self._worked.remove(source.key)
                    self._fail(source, error)
            yield

    @property
    def unchecked(self) -> list[Unchecked]:
        return sorted((each.shown for each in self._failing.values()), key=lambda each: each.source)

    @property
    def _failing(self) -> dict[str, _Failure]:
        return self._failed | self._skipped

    @property
    def first_snapshots(self) -> int:
        """How many sources no earlier run has seen. A check between runs may have taken their snapshots."""
        last, worked = self._job.last_run_at, set(self._worked)
        states = (self._states.get(each.key) for each in self.sources if each.key in worked and not each.when)
        return sum(
            not (last and each and each.snapshot and (each.added_at or last) <= last) for each in states
        )

    def error_of(self, source: Source) -> Exception | None:
        return self._failed[source.key].error if source.key in self._failed else None

    def news(self) -> News:
        """All that waits once the checks have committed, or else the top of each source that was forced."""
        news = waiting.news_for(self._context.db, self._job, self.sources)
        excerpts = news.excerpts if news.findings or news.excerpts else self._forced
        return replace(news, unchecked=self.unchecked, excerpts=excerpts)

    def is_unchanged(self, news: News) -> bool:
        """Whether a run ends here. A job without sources never does."""
        has_news = news.findings or news.excerpts or (self._force and len(self.sources) > 1)
        return bool(self.sources) and not has_news

    @property
    def total_failure(self) -> Exception | None:
        """The error of the whole round, if not one source could be checked."""
        if self._worked:
            return None
        if not (unchecked := self.unchecked):
            return next(iter(self._busy.values()), None) if self._is_by_hand else None
        first, errors = unchecked[0], [each.error for each in self._failing.values()]
        if len(self.sources) == 1:
            return errors[0]
        may_pass = any(map(_may_pass, errors))
        return OutsideError(
            phrase("No source could be checked. {source}: {error}", source=first.source, error=first.error),
            transient=may_pass,
        )

    @property
    def is_eventful(self) -> bool:
        """Whether `record` may open or resolve an incident. If not, nothing depends on its commit."""
        was_broken = any(state.error or state.blindness for state in self._states.values())
        return bool(self._failed) or self._has_gone_blind or was_broken

    def record(self, *, alert: bool = True) -> None:
        """Write how each check went. Without `alert`, a failure opens no incident."""
        db, now = self._context.db, self._context.now()
        job_id = self._job.id
        for snapshot, version in self._renewed:
            sources.renew(db, job_id, snapshot, version)
        sources.note_successes(db, job_id, self._worked, self._began_at)
        outages.answered(db, map(self._host_of, self._worked))
        others = self._states.keys() - {*self._worked, *self._failed}
        if (
            not (self.is_eventful or others or self._waits)
            or (job := jobs.get(db, job_id)) is None
            or job.unreadable
        ):
            return
        errors = {key: each.shown.error for key, each in self._failed.items()}
        for key, each in self._failed.items():
            sources.note_failure(
                db, job_id, key, self._for_the_reader(each.shown.error), self._began_at, each.not_before
            )
        sources.note_waits(db, job_id, self._waits)
        sources.delete(db, job_id, others - {source.key for source in job.spec.all_sources()})
        transient = {key: self._host_of(key) for key, each in self._failed.items() if _may_pass(each.error)}
        health.sources_checked(
            db,
            self._settings,
            job,
            now,
            worked=set(self._worked),
            errors=errors if alert else {},
            transient=transient,
        )
        health.sources_read(db, self._settings, job, now, worked=self._worked)

    @property
    def outage(self) -> str:
        """The host that is down, if that alone has stopped the whole round."""
        hosts = {self._host_of(key) if _may_pass(each.error) else "" for key, each in self._failing.items()}
        return hosts.pop() if len(hosts) == 1 and not self._worked else ""

    def is_outdated(self, job: Job) -> bool:
        """Whether the job has been given other addresses since the round began."""
        return job.spec.sources != self._job.spec.sources and not any(
            each.key in self._by_key for each in job.spec.all_sources()
        )

    @cached_property
    def _by_key(self) -> dict[str, Source]:
        return {each.key: each for each in self.sources}

    def _for_the_reader(self, text: str) -> str:
        """What a later report may quote is stored in the job's language, since a phrase cannot be."""
        with speaking(self._language):
            return translated(text)

    def _host_of(self, key: str) -> str:
        return RETRIEVERS[(source := self._by_key[key]).kind].host(source, self._settings)

    async def _check_one(
        self, source: Source, state: SourceState, lock: asyncio.Semaphore, seconds: float | None
    ) -> StoreError | None:
        try:
            async with asyncio.timeout(seconds):
                has_waited = lock.locked()
                async with lock:
                    await self._check_until_committed(source, None if has_waited else state)
        except StoreError as error:
            return error
        except HostBusyError as busy:
            self._busy[source] = busy.with_traceback(None)
        except TimeoutError:
            cause = phrase("The check did not end within {seconds:.0f} s", seconds=seconds or 0)
            self._fail(source, OutsideError(cause, phrase("Raise --timeout."), transient=True))
        except Exception as error:  # noqa: BLE001 - a fault in reading one source must stop no other
            self._fail(source, error)
        else:
            self._worked.append(source.key)
        finally:
            self.unfinished -= 1
        return None

    def _fail(self, source: Source, error: Exception) -> None:
        text = in_words(error)
        snapshot = self._states.get(source.key, SourceState()).snapshot
        moved_to = unpack_visit(snapshot.state, self._began_at).moved_to if snapshot else ""
        if moved_to and host_of(moved_to) != host_of(source.url):
            text += " " + phrase("It used to redirect to {address}.", address=redact_url(moved_to))
        wait = error.retry_after if isinstance(error, OutsideError) else None
        until = self._context.now() + timedelta(seconds=wait) if wait else None
        shown = Unchecked(source_label(source), self.masker.error(text))
        self._failed[source.key] = _Failure(error, shown, until)

    async def _check_until_committed(self, source: Source, state: SourceState | None) -> None:
        for _ in range(MAX_TRIES):
            state = state or sources.get(self._context.db, self._job.id, source.key)
            async with self._script_limit() if RETRIEVERS[source.kind].runs_a_program else nullcontext():
                seen = await self._look(source, state)
            if self.held is not None:
                self.held[source] = seen
            if self.held is not None or await self._keep(source, seen, state):
                if seen.top and not seen.is_first and len(self.sources) <= MAX_FORCED_SOURCES:
                    self._forced.append(seen.top)
                return
            state = None
        raise ConflictError(
            phrase("Other checks of the source kept committing first"), phrase("Check it less often.")
        )

    async def _look(self, source: Source, state: SourceState) -> CheckResult:
        """Compare a source with its stored snapshot. No secret is left in the result."""
        context, job, settings = self._context, self._job, self._settings
        is_stuck = state.failures >= FAILURES_BEFORE_NEW_SESSION
        asking = Asking(
            context.http,
            settings,
            context.now(),
            force=self._force,
            afresh=bool(self._newest),
            at_hand=self.at_hand.pop(source.key, None),
            ticket=Ticket(turns.place_of(state), self._patience, self._is_by_hand),
            new_session=is_stuck,
            is_owners=not state.is_unvouched,
        )
        content = partial(sources.content, context.db, job.id, source.key)
        since = state.added_at if state.snapshot is None and len(self.sources) > 1 else None
        previous, since = (None, EVER) if self._newest else (state.snapshot, since)
        seen = await check_for_change(
            source, previous, content, asking, keep_fetched=self._keep_fetched, since=since
        )
        if not (seen.findings or seen.top or seen.whole or seen.values):
            return seen
        seen = only_wanted(seen, source)
        found, name, mask = seen.findings, source_label(source), self.masker.record
        if self._newest:  # those without a date stay in the source's order
            found = sorted(found, key=lambda each: each.news_since, reverse=True)[: self._newest]
        if source.follow_links and seen.snapshot:
            cookies = unpack_visit(seen.snapshot.state, asking.now).cookies
            seconds = parse_duration(job.spec.timeout).total_seconds() * SHARE_FOR_LINKS
            found = await follow_links(
                found, source, context.http, settings, cookies=cookies, seconds=seconds
            )
        if seen.title and source.url and not source.name and len(self.sources) > 1:
            # With its host, since many feeds are called "Blog", and none may pass itself off as another.
            name = f"{seen.title} ({host_of(source.url)})"
        if MASK in name and not source.name:  # a reader would take it for the link
            name = next((each.link for each in found if each.kind == "crossing" and each.link), name)
        link = source.url if source.url == redact_url(source.url) == self.masker.text(source.url) else ""
        return replace(
            seen,
            findings=[
                mask(replace(each, source=name, source_id=source.id, source_link=link)) for each in found
            ],
            values=[mask(each) for each in seen.values],
            top=seen.top and mask(seen.top),
            whole=seen.whole and mask(seen.whole),
        )

    async def _keep(self, source: Source, seen: CheckResult, state: SourceState) -> bool:
        if seen.snapshot and not (seen.snapshot.content or seen.has_new_value_state or seen.blind_spot):
            self._renewed.append((seen.snapshot, state.version))
        elif seen.snapshot:
            added = await self._context.writer.write(partial(self._commit, source, seen, state))
            self.found += added or ()
            return added is not None
        return True

    def _commit(self, source: Source, seen: CheckResult, state: SourceState) -> list[Finding] | None:
        context = self._context
        if spot := seen.blind_spot:
            warning = context.redact(self.masker.text(spot.warning))
            seen = replace(seen, blind_spot=replace(spot, warning=self._for_the_reader(warning)))
        with speaking(self._language):
            added = commit_check(context.db, self._settings, self._job, source, seen, state, context.now())
        self._has_gone_blind |= added is not None and bool(spot and spot.is_lasting)
        return added


def _may_pass(error: Exception) -> bool:
    return isinstance(error, OutsideError) and error.transient


def has_waited(state: SourceState, now: datetime) -> bool:
    """Whether the wait that the source's server asked for is over."""
    return state.not_before is None or state.not_before <= now


def has_source_incidents(job: Job) -> bool:
    """A job's only source fails as the job does, unless --check-every sets a period."""
    return len(job.spec.sources) > 1 or bool(job.spec.check_period)


async def check_by_hand(context: Context, job: Job) -> CheckRound:
    """Check all of a job's sources outside any run, and record how each went."""
    checked = CheckRound(context, job, context.home.settings(), is_by_hand=True)
    await checked.check(seconds=parse_duration(job.spec.timeout).total_seconds())
    await context.writer.write(partial(checked.record, alert=has_source_incidents(job)))
    return checked
