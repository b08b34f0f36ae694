"""Check a job's sources: fetch, read, compare, and commit each snapshot together with its findings.

A run, `collect`, the daemon and a worker may check one source at once. A check commits only if the snapshot
that it compared with is still the stored one, and otherwise starts again, so nothing is found twice.
"""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from veille.changes.following import follow_links
from veille.changes.matching import only_wanted
from veille.changes.monitor import CheckResult, check_for_change
from veille.errors import ConflictError, OutsideError, StoreError, VeilleError
from veille.health import sources as health
from veille.jobs.durations import parse_duration
from veille.jobs.source import Source
from veille.net import host_of
from veille.records import Job, Snapshot
from veille.records.findings import Excerpt, Finding, Unchecked
from veille.records.sources import BlindSpot, SourceState
from veille.redact import source_label
from veille.run import waiting
from veille.runtime.context import Context
from veille.settings import Settings
from veille.sources.heavy import turn
from veille.sources.visit import unpack_visit
from veille.store import findings, jobs, sources, values
from veille.text import clean

# While this many findings wait, a source that has more keeps its old snapshot, and its check fails.
MAX_WAITING = 50_000
MAX_TRIES = 3  # when other checks keep committing first
FAILURES_BEFORE_NEW_SESSION = 3  # a stale cookie may be why the site shows a sign-in page
SHARE_FOR_LINKS = 0.25  # of --timeout, so that links that hang never fail the check

Choice = Callable[[SourceState], bool]
ScriptTurn = Callable[[], AbstractAsyncContextManager[object]]


@dataclass(frozen=True)
class _Failure:
    source: Source
    error: Exception


class CheckRound:
    """One check of each of a job's sources. Call `check`, and then `record` in a transaction."""

    def __init__(
        self, context: Context, job: Job, settings: Settings, script_turn: ScriptTurn | None = None
    ) -> None:
        self._context, self._job, self._settings = context, job, settings
        self._script_turn = script_turn or (lambda: context.script_runs)
        self.sources = job.spec.all_sources()
        self.found: list[Finding] = []
        self.forced: list[Excerpt] = []
        self.unfinished = len(self.sources)
        self._began_at = context.now()
        self._states: dict[str, SourceState] = {}
        self._worked: list[str] = []
        self._failed: dict[str, _Failure] = {}
        self._skipped: list[Unchecked] = []  # those that were left alone, and whose last check failed
        self._renewed: list[tuple[Snapshot, int]] = []

    async def check(
        self,
        *,
        seconds: float | None = None,
        force: bool = False,
        is_due: Choice = lambda _: True,
        skip_busy: bool = False,
    ) -> None:
        """A source that fails, or takes longer than `seconds`, stops no other. Only the store's errors do."""
        context, job = self._context, self._job
        self._states = sources.of_job(context.db, job.id)
        if any(state.carries_edits for state in self._states.values()):
            await context.writer.write(lambda: waiting.adopt(context.db, job, self._settings, context.now()))
            self._states = sources.of_job(context.db, job.id)
        checks = []
        for source in self.sources:
            state = self._states.get(key := source.key) or SourceState()
            lock = turn(f"the source {job.id} {key}", 1)
            if is_due(state) and not (skip_busy and lock.locked()):
                checks.append(self._check_one(source, key, state, lock, seconds, force))
            elif state.error:
                self._skipped.append(Unchecked(source_label(source), state.error))
        self.unfinished = len(checks)
        ends = [await checks[0]] if len(checks) == 1 else await asyncio.gather(*checks)
        if error := next(filter(None, ends), None):
            raise error

    @property
    def unchecked(self) -> list[Unchecked]:
        failed = [
            Unchecked(source_label(each.source), self._text(each.error)) for each in self._failed.values()
        ]
        return sorted([*failed, *self._skipped], key=lambda each: each.source)

    @property
    def total_failure(self) -> Exception | None:
        """The error of the whole round, if not one source could be checked."""
        if self._worked or not (unchecked := self.unchecked):
            return None
        if len(self.sources) == 1 and self._failed:
            return next(iter(self._failed.values())).error
        first = unchecked[0]
        errors = (each.error for each in self._failed.values())
        may_pass = any(isinstance(each, OutsideError) and each.transient for each in errors)
        return OutsideError(f"No source could be checked. {first.source}: {first.error}", transient=may_pass)

    @property
    def is_eventful(self) -> bool:
        """Whether `record` may open or resolve an incident. If not, nothing depends on its commit."""
        return bool(self._failed) or any(state.error for state in self._states.values())

    def record(self, *, alert: bool = True) -> None:
        """Write how each check went. Without `alert`, a failure opens no incident."""
        db, now = self._context.db, self._context.now()
        job_id = self._job.id
        for snapshot, version in self._renewed:
            sources.renew(db, job_id, snapshot, version)
        sources.note_successes(db, job_id, self._worked, self._began_at)
        others = self._states.keys() - {*self._worked, *self._failed}
        if not (self.is_eventful or others) or (job := jobs.get(db, job_id)) is None or job.unreadable:
            return
        errors = {key: self._text(each.error) for key, each in self._failed.items()}
        outside = {
            key: each.error for key, each in self._failed.items() if isinstance(each.error, OutsideError)
        }
        for key, text in errors.items():
            wait = outside[key].retry_after if key in outside else None
            until = now + timedelta(seconds=wait) if wait else None
            sources.note_failure(db, job_id, key, text, self._began_at, until)
        sources.delete(db, job_id, others - {source.key for source in job.spec.all_sources()})
        transient = [key for key, error in outside.items() if error.transient]
        health.sources_checked(
            db,
            self._settings,
            job,
            now,
            worked=set(self._worked),
            errors=errors if alert else {},
            transient=transient,
        )

    async def _check_one(
        self,
        source: Source,
        key: str,
        state: SourceState,
        lock: asyncio.Semaphore,
        seconds: float | None,
        force: bool,
    ) -> StoreError | None:
        try:
            async with asyncio.timeout(seconds):
                has_waited = lock.locked()
                async with lock:
                    await self._check_until_committed(source, None if has_waited else state, force)
        except StoreError as error:
            return error
        except TimeoutError:
            cause = f"The check did not end within {seconds or 0:.0f} s"
            self._failed[key] = _Failure(source, OutsideError(cause, "Raise --timeout.", transient=True))
        except Exception as error:  # noqa: BLE001 - a fault in reading one source must stop no other
            self._failed[key] = _Failure(source, error)
        else:
            self._worked.append(key)
        finally:
            self.unfinished -= 1
        return None

    async def _check_until_committed(self, source: Source, state: SourceState | None, force: bool) -> None:
        context, job = self._context, self._job
        for _ in range(MAX_TRIES):
            state = state or sources.get(context.db, job.id, source.key)
            if source.monitor_script:
                async with self._script_turn():
                    seen = await look(context, job, source, state, self._settings, force=force)
            else:
                seen = await look(context, job, source, state, self._settings, force=force)
            if await self._keep(seen, state.version):
                self.forced += [seen.top] if seen.top and not seen.is_first else []
                return
            state = None
        raise ConflictError("Other checks of the source kept committing first", "Check it less often.")

    async def _keep(self, seen: CheckResult, version: int) -> bool:
        if seen.snapshot and not (seen.snapshot.content or seen.has_new_standing or seen.warning):
            self._renewed.append((seen.snapshot, version))
        elif seen.snapshot:
            added = await self._context.writer.write(partial(self._commit, seen, version))
            self.found += added or ()
            return added is not None
        return True

    def _commit(self, seen: CheckResult, version: int) -> list[Finding] | None:
        """The findings that were added, or None if another check was quicker."""
        db, job, now = self._context.db, self._job, self._context.now()
        assert seen.snapshot
        if not jobs.exists(db, job.id):
            return []
        # Of many sources, a new one is quiet.
        greeting = seen.top if seen.is_first and len(self.sources) == 1 else None
        if not sources.save(db, job.id, seen.snapshot, version, whole=seen.whole, first_look=greeting):
            return None
        self._keep_blind_spot(seen, seen.snapshot.source, version)
        values.add(db, job.id, seen.values)
        if seen.findings or seen.is_first or seen.is_held_back or seen.values:
            jobs.note_change(db, job.id, now)
        limit = self._settings.number("max_waiting", MAX_WAITING)
        if seen.findings and (count := findings.count_waiting(db, job.id)) >= limit:
            raise OutsideError(  # which undoes the snapshot
                f"{count:,} findings wait, and the limit is {limit:,}, so newer changes stay in the source",
                f"Let the job report with `veille run {job.id}`, or raise VEILLE_MAX_WAITING.",
            )
        return [each for each in seen.findings if findings.add(db, job.id, each, seen.snapshot.source)]

    def _keep_blind_spot(self, seen: CheckResult, key: str, version: int) -> None:
        """A warning waits for the next run, unless a later check shows that it no longer holds."""
        db, job_id = self._context.db, self._job.id
        untold = sources.get(db, job_id, key).blind_spot
        if seen.warning:
            is_first = seen.is_first or not version or bool(untold and untold.is_first)
            sources.set_blind_spot(db, job_id, key, BlindSpot(self._context.redact(seen.warning), is_first))
        elif untold and seen.is_legible:
            sources.set_blind_spot(db, job_id, key, None)

    def _text(self, error: Exception) -> str:
        text = str(error) if isinstance(error, VeilleError) else f"Unexpected {type(error).__name__}: {error}"
        return waiting.redacted_error(clean(text), self._job, self._settings)


async def look(
    context: Context, job: Job, source: Source, state: SourceState, settings: Settings, *, force: bool
) -> CheckResult:
    """Compare a source with its stored snapshot. Nothing is written, and no secret is left in the result."""
    seen = await check_for_change(
        source,
        state.snapshot,
        lambda: sources.content(context.db, job.id, source.key),
        http=context.http,
        settings=settings,
        force=force,
        new_session=state.failures >= FAILURES_BEFORE_NEW_SESSION,
        clock=context.now,
    )
    if not (seen.findings or seen.top or seen.whole or seen.values):
        return seen
    seen = only_wanted(seen, source)
    if source.follow_links and seen.snapshot:
        cookies = unpack_visit(seen.snapshot.visit, context.now()).cookies
        seconds = parse_duration(job.spec.timeout).total_seconds() * SHARE_FOR_LINKS
        followed = await follow_links(
            seen.findings, source, context.http, settings, cookies=cookies, seconds=seconds
        )
        seen = replace(seen, findings=followed)
    if seen.title and source.monitor_url and not source.name and len(job.spec.sources) > 1:
        # With its host, since many feeds are called "Blog", and none may pass itself off as another.
        name = f"{seen.title} ({host_of(source.monitor_url)})"
        seen = replace(seen, findings=[replace(each, source=name) for each in seen.findings])
    mask = waiting.masker(job, settings)
    return replace(
        seen,
        findings=[mask(each) for each in seen.findings],
        values=[mask(each) for each in seen.values],
        top=seen.top and mask(seen.top),
        whole=seen.whole and mask(seen.whole),
    )


def has_waited(state: SourceState, now: datetime) -> bool:
    """Whether the wait that the source's server asked for is over."""
    return state.not_before is None or state.not_before <= now


def has_source_incidents(job: Job) -> bool:
    """A job's only source fails as the job does, unless it is also checked between runs."""
    return len(job.spec.sources) > 1 or bool(job.spec.check_every)
