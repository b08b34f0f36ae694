"""`Veille().inbox`: the reports, and which of them were read."""

import builtins
from collections.abc import Callable, Sequence

from veille.archive.periods import When, read_period
from veille.errors import InvalidError
from veille.records import Run, bounded_limit
from veille.records.archive import InboxReport, Neighbours, Unread
from veille.runtime.session import Session
from veille.store import inbox
from veille.store.database import Database
from veille.store.inbox import InboxFilter

MAX_JOBS_NAMED = 500

_LAST_POSITION = 2**62


class Inbox:
    """A report is unread from its commit until it is marked. Listing or delivering it marks nothing."""

    def __init__(self, session: Session, with_deliveries: Callable[[list[Run]], list[Run]]) -> None:
        self._session, self._with_deliveries = session, with_deliveries

    def list(
        self,
        job: str | None = None,
        *,
        unread: bool = False,
        since: When = None,
        until: When = None,
        limit: int = 20,
        before: str | None = None,
    ) -> builtins.list[InboxReport]:
        """Newest first. `before` is the id of the previous page's last."""
        limit = bounded_limit(limit)
        session, db = self._session, self._session.db
        period = read_period(since, until, session.zone(), session.now()) if since or until else (None, None)
        only = InboxFilter(self._job_id(job), unread, *period)
        found = inbox.listed(db, only, limit, session.run(before) if before else None)
        waiting = inbox.unread_among(db, [run.id for run in found])
        return [InboxReport(**vars(run), read=run.id not in waiting) for run in self._with_deliveries(found)]

    def unread(self, job: str | None = None) -> Unread:
        return inbox.count_unread(self._session.db, self._job_id(job))

    def neighbours(self, run: str, *, job: str | None = None, unread: bool = False) -> Neighbours:
        """The reports on either side of this one, in the list that `job` and `unread` give."""
        db, only = self._session.db, InboxFilter(self._job_id(job), unread)
        found = self._session.run(run)
        newer, older = (inbox.neighbour(db, only, found, older=each) for each in (False, True))
        return Neighbours(newer=newer, older=older)

    def jobs(self) -> dict[str, str]:
        """The names of the jobs to filter by, by id: the first 500 of those that have run."""
        return inbox.job_names(self._session.db, MAX_JOBS_NAMED)

    def mark_read(self, *runs: str) -> int:
        """Return how many were unread. If one of them is no report, none is marked."""
        found = [self._report(each) for each in runs]
        # Opening a report that was read must not wait for a writer.
        waiting = inbox.unread_among(self._session.db, [run.id for run in found])
        return self._mark([run for run in found if run.id in waiting], inbox.mark_read) if waiting else 0

    def mark_unread(self, *runs: str) -> int:
        """Return how many had been read."""
        return self._mark([self._report(each) for each in runs], inbox.mark_unread)

    def mark_all_read(self, job: str | None = None, *, through: int | None = None) -> int:
        """Return how many were unread. With the `through` of an earlier `unread()`, later ones stay so."""
        last = _LAST_POSITION if through is None else max(0, min(through, _LAST_POSITION))
        return inbox.mark_all_read(self._session.db, self._job_id(job), last)

    def _mark(self, found: Sequence[Run], mark: Callable[[Database, Run], bool]) -> int:
        with self._session.db.transaction():
            return sum(mark(self._session.db, run) for run in found)

    def _report(self, ref: str) -> Run:
        run = self._session.run(ref)
        if run.status != "reported":
            raise InvalidError(f"The run {run.id} has no report", "See the reports with 'veille reports'.")
        return run

    def _job_id(self, job: str | None) -> str | None:
        return None if job is None else self._session.job(job).id
