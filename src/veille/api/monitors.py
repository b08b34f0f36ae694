"""`Veille().monitors`: check a source as a monitor does, without storing anything."""

from typing import TYPE_CHECKING

from veille.api.session import Session
from veille.errors import InvalidError
from veille.jobs.spec import JobSpec

if TYPE_CHECKING:
    from veille.records.inspection import Inspection


class Monitors:
    def __init__(self, session: Session) -> None:
        self._session = session

    def check(self, job_or_url: str, **settings: object) -> "Inspection":
        """What is seen, what is ignored and what would be reported. `settings` hold for this check only."""
        from veille.engine.inspection import inspect
        from veille.sense.readers import check_filters

        if "://" in job_or_url:
            job_id, spec = None, JobSpec().changed({**settings, "monitor_url": job_or_url})
        else:
            job = self._session.job(job_or_url)
            job_id, spec = job.id, job.spec.changed(settings)
            if not spec.has_monitor:
                raise InvalidError(
                    f"The job {job.name!r} has no monitor",
                    "Give it one with --monitor-url or --monitor-script.",
                )
        check_filters(spec)
        return self._session.with_engine(None, lambda context: inspect(context, spec, job_id))
