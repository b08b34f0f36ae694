"""`Veille().findings`: check a job's sources without a run, and see or change what waits."""

import builtins
from dataclasses import replace
from functools import partial

from veille.check import waiting
from veille.check.round import check_by_hand
from veille.errors import ConflictError, InvalidError, OutsideError, VeilleError
from veille.jobs.stored import unreadable_error
from veille.outbox.courier import Courier
from veille.records import MAX_LIMIT, Job, bounded_limit
from veille.records.findings import FATE_WORDS, Finding
from veille.runtime.context import Context
from veille.runtime.session import MAX_CANDIDATES, Session, one_by_id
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

    def list(
        self,
        job: str,
        *,
        all: bool = False,
        passed_over: bool = False,
        run: str | None = None,
        limit: int = MAX_LIMIT,
    ) -> builtins.list[Finding]:
        """Those that wait, oldest first. With `all`, the latest of any fate.

        With `passed_over`, the latest that runs have passed over. With `run`, only those that it took.
        """
        limit = bounded_limit(limit)
        session, found = self._session, self._session.job(job)
        if run is not None:
            taker = session.run(run)
            if taker.job_id != found.id:
                raise InvalidError(
                    f"Run {taker.id} is of another job", f"See this one's with 'veille runs {found.id}'."
                )
            return findings.taken_by(session.db, taker, limit, passed_over=passed_over)
        if waiting.newly_followed(session.db, found):
            with session.db.transaction():
                waiting.adopt(session.db, found)
        if all or passed_over:
            return findings.latest(session.db, found.id, limit, passed_over=passed_over)
        return findings.waiting(session.db, found.id, limit)

    def get(self, job: str, finding: str) -> Finding:
        """One of the job's findings by its id, or by the start of it."""
        job_id = self._session.job(job).id
        matching = partial(findings.matching, self._session.db, job_id, limit=MAX_CANDIDATES)
        return one_by_id("finding", finding, matching, f"findings {job_id} --all")

    def again(self, job: str, finding: str) -> Finding:
        """Let it wait again. The next report tells it: by its title and link, if the model does not."""
        with self._session.db.transaction():
            found = self.get(job, finding)
            findings.call_back(self._session.db, found)
            return self.get(job, found.id)

    def discard(self, job: str, finding: str) -> Finding:
        """End the wait of a finding, so that no run is given it. `restore` undoes that."""
        with self._session.db.transaction():
            found = self.get(job, finding)
            if found.fate not in ("waiting", "discarded"):
                raise ConflictError(
                    f"The finding {found.id} does not wait: it was {FATE_WORDS[found.fate]}",
                    "Only one that waits can be discarded.",
                )
            findings.discard(self._session.db, found, self._session.now())
        return replace(found, fate="discarded")

    def restore(self, job: str, finding: str) -> Finding:
        """Let a discarded finding wait as it did before. Unlike `again`, this does not make a run tell it."""
        with self._session.db.transaction():
            findings.restore(self._session.db, self.get(job, finding))
            return self.get(job, finding)


async def _collect(context: Context, job: Job) -> list[Finding]:
    checked = await check_by_hand(context, job)
    if checked.is_eventful:
        await Courier(context, lambda: None).drain()
    if error := checked.total_failure:
        fix = error.fix if isinstance(error, VeilleError) else ""
        cause = error.cause if isinstance(error, VeilleError) else f"Unexpected {error!r}"
        raise OutsideError(checked.masker.error(cause), fix)
    return checked.found
