"""`Veille().inbox`: the reports, and which of them were read or starred."""

import builtins
from collections.abc import Callable, Sequence

from veille.archive.periods import When, read_period
from veille.deliver.top_story import top_story
from veille.errors import InvalidError
from veille.records import Run, bounded_limit
from veille.records.archive import InboxReport, Neighbours, Place, Unread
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
        starred: bool = False,
        oldest_first: bool = False,
        since: When = None,
        until: When = None,
        limit: int = 20,
        before: str | None = None,
    ) -> builtins.list[InboxReport]:
        """Newest first, unless `oldest_first`. `before` is the id of the previous page's last."""
        limit = bounded_limit(limit)
        session, db = self._session, self._session.db
        period = read_period(since, until, session.zone(), session.now()) if since or until else (None, None)
        only = InboxFilter(self._job_id(job), unread, *period, starred, oldest_first)
        return self._described(inbox.listed(db, only, limit, session.run(before) if before else None))

    def get(self, run: str) -> InboxReport:
        return self._described([self._report(run)])[0]

    def unread(self, job: str | None = None) -> Unread:
        return inbox.count_unread(self._session.db, self._job_id(job))

    def unread_by_job(self) -> dict[str, int]:
        """By the ids of the jobs that have any."""
        return inbox.unread_by_job(self._session.db)

    def neighbours(
        self, run: str, *, job: str | None = None, unread: bool = False, starred: bool = False
    ) -> Neighbours:
        """The reports on either side of this one, in the list that the other arguments give."""
        db, only = self._session.db, InboxFilter(self._job_id(job), unread, starred=starred)
        found = self._session.run(run)
        newer, older = (inbox.neighbour(db, only, found, older=each) for each in (False, True))
        return Neighbours(newer=newer, older=older)

    def place(
        self,
        run: str,
        page_size: int,
        *,
        job: str | None = None,
        unread: bool = False,
        starred: bool = False,
        oldest_first: bool = False,
    ) -> Place:
        """The page of that list which holds the report; or, once it has left the list, its neighbour."""
        only = InboxFilter(self._job_id(job), unread, starred=starred, oldest_first=oldest_first)
        return inbox.place_of(self._session.db, only, self._session.run(run), bounded_limit(page_size))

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
        with self._session.db.transaction():
            return inbox.mark_all_read(self._session.db, self._job_id(job), last)

    def undo_mark_all_read(self) -> int:
        """Take back the last `mark_all_read` that marked any. Return how many are unread again."""
        with self._session.db.transaction():
            return inbox.undo_mark_all_read(self._session.db)

    def star(self, *runs: str) -> int:
        """Return how many had no star. A report with a star is never pruned."""
        return self._mark([self._report(each) for each in runs], inbox.star)

    def unstar(self, *runs: str) -> int:
        """Return how many had a star."""
        return self._mark([self._report(each) for each in runs], inbox.unstar)

    def _described(self, found: builtins.list[Run]) -> builtins.list[InboxReport]:
        db, ids = self._session.db, [run.id for run in found]
        waiting, starred = inbox.unread_among(db, ids), inbox.starred_among(db, ids)
        asked = inbox.count_follow_ups(db, ids)
        return [
            InboxReport(
                **vars(run),
                read=run.id not in waiting,
                starred=run.id in starred,
                top_story=top_story(run.report or ""),
                follow_ups=asked[run.id],
            )
            for run in self._with_deliveries(found)
        ]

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
