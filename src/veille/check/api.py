"""`Veille().findings`: check a job's sources without a run, and see what waits."""

import builtins
from functools import partial

from veille.check import waiting
from veille.check.round import CheckRound, has_source_incidents
from veille.errors import InvalidError, OutsideError, VeilleError
from veille.jobs.durations import parse_duration
from veille.jobs.stored import unreadable_error
from veille.outbox.courier import Courier
from veille.records import MAX_LIMIT, Job, bounded_limit
from veille.records.findings import Finding
from veille.runtime.context import Context
from veille.runtime.session import Session
from veille.store import findings


class Findings:
    def __init__(self, session: Session) -> None:
        self._session = session

    def collect(self, job: str) -> builtins.list[Finding]:
        """Check every source now, and return the new findings, which wait for the job's next run.

        It raises only if no source could be checked. `sources.list` has the error of each.
        """
        found = self._session.job(job)
        if found.unreadable:
            raise unreadable_error(found.id, found.unreadable)
        if not found.spec.sources:
            raise InvalidError(
                f"The job {found.name!r} has no source", f"Add one with `veille source {found.id} add URL`."
            )
        return self._session.with_engine("run", partial(_collect, job=found))

    def list(self, job: str, *, all: bool = False, limit: int = MAX_LIMIT) -> builtins.list[Finding]:
        """Those that wait, oldest first. With `all`, the latest, also those that runs have taken."""
        limit = bounded_limit(limit)
        session, found = self._session, self._session.job(job)
        if waiting.newly_followed(session.db, found):
            with session.db.transaction():
                waiting.adopt(session.db, found)
        return (findings.latest if all else findings.waiting)(session.db, found.id, limit)


async def _collect(context: Context, job: Job) -> list[Finding]:
    checked = CheckRound(context, job, context.home.settings())
    await checked.check(seconds=parse_duration(job.spec.timeout).total_seconds())
    await context.writer.write(partial(checked.record, alert=has_source_incidents(job)))
    if checked.is_eventful:
        await Courier(context, lambda: None).drain()
    if error := checked.total_failure:
        fix = error.fix if isinstance(error, VeilleError) else ""
        cause = error.cause if isinstance(error, VeilleError) else f"Unexpected {error!r}"
        raise OutsideError(checked.masker.error(cause), fix)
    return checked.found
