"""`Veille().runs`: run a job by hand, and look at past runs."""

import builtins
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from veille.errors import InvalidError
from veille.masking.redact import redact_target
from veille.records import MAX_LIMIT, Run, Transcript, bounded_limit
from veille.records.findings import Finding
from veille.records.runs import OnStage
from veille.runtime.session import Session
from veille.store import findings, inbox, outbox, runs

if TYPE_CHECKING:
    from veille.records import Preview

RunNow = Callable[[Session, str, bool, bool, OnStage | None], Run]  # the scheduler's, which is a room above


class Runs:
    def __init__(self, session: Session, run_now: RunNow) -> None:
        self._session, self._run_now = session, run_now

    def now(
        self, job: str, *, force: bool = False, urgent: bool = False, on_stage: OnStage | None = None
    ) -> Run:
        """Run a job at once and deliver its report. With `force`, even if its source is unchanged.

        With `urgent`, check its sources and tell only what cannot wait. If that is nothing, the run that is
        returned is not stored.

        `on_stage` is told each stage that the run enters, from "preflight" to "deliver". It must not block.
        """
        found = self._session.job(job)
        if urgent and force:
            raise InvalidError("--force does not go with --urgent", "Leave one out.")
        if urgent and not found.spec.has_urgency:
            raise InvalidError(
                f"Nothing is urgent to the job {found.name!r}",
                f"Say what is, with `veille edit {found.id} --urgent TEXT`.",
            )
        run = self._run_now(self._session, found.id, force, urgent, on_stage)
        return self.with_deliveries([run])[0]

    def preview(self, job: str, *, force: bool = False) -> "Preview":
        """The prompt, tools and targets of a run. Nothing is changed, spent or sent."""
        from veille.run.preview import preview

        found = self._session.job(job)
        return self._session.with_engine(None, lambda context: preview(context, found, force=force))

    def sample(self, job: str, *, on_stage: OnStage | None = None) -> Run:
        """A report on the newest entries that the sources hold now, told before or not.

        Only its cost is stored, and nothing is sent. So the run that is returned has an empty `id`.
        """
        from veille.run.sample import SamplePipeline

        found = self._session.job(job)
        return self._session.with_engine(None, lambda context: SamplePipeline(context, found, on_stage).run())

    def list(self, job: str | None = None, *, limit: int = 20) -> builtins.list[Run]:
        """The latest runs, of one job or of all, newest first."""
        job_id = None if job is None else self._session.job(job).id
        return self.with_deliveries(runs.latest(self._session.db, job_id, bounded_limit(limit)))

    def reports(
        self, job: str | None = None, *, limit: int = 20, before: str | None = None
    ) -> builtins.list[Run]:
        """The runs that have a report, the last to end first. `before` is the previous page's last."""
        job_id = None if job is None else self._session.job(job).id
        last = self.get(before) if before else None
        found = inbox.listed(self._session.db, inbox.InboxFilter(job_id), bounded_limit(limit), last)
        return self.with_deliveries(found)

    def get(self, run: str) -> Run:
        """A run by its id, or by the start of it."""
        return self.with_deliveries([self._session.run(run)])[0]

    def transcript(self, run: str) -> Transcript:
        return runs.transcript(self._session.db, self.get(run).id)

    def findings(self, run: str, *, limit: int = MAX_LIMIT) -> builtins.list[Finding]:
        """What a run was given to tell, oldest first. One that failed took none: they still wait."""
        return findings.taken_by(self._session.db, self.get(run), bounded_limit(limit))

    def passed_over(self, run: str, *, limit: int = MAX_LIMIT) -> builtins.list[Finding]:
        """What a run passed over, oldest first. A report also answers for the silent runs since the last."""
        db, found, limit = self._session.db, self._session.run(run), bounded_limit(limit)
        counted = findings.counted_by(db, found, limit) if found.report else []
        return counted or findings.taken_by(db, found, limit, passed_over=True)

    def with_deliveries(self, found: builtins.list[Run]) -> builtins.list[Run]:
        """These runs, each with how far its report has got."""
        deliveries = outbox.deliveries(self._session.db, [run.id for run in found if run.report])
        return [
            replace(
                self._as_it_stands(run),
                deliveries=tuple(
                    replace(d, target=redact_target(d.target)) for d in deliveries.get(run.id, ())
                ),
            )
            for run in found
        ]

    def _as_it_stands(self, run: Run) -> Run:
        # Reading never writes, so a run whose process died is shown as the next scheduler will record it.
        if run.status == "running" and not self._session.owners.is_alive(run.owner):
            stored = runs.get(self._session.db, run.id) or run  # it may have ended since it was read
            return replace(stored, status="interrupted") if stored.status == "running" else stored
        return run
