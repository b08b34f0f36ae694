"""Convert another program's job to a veille job. A setting that cannot be used is left out, with a reason."""

from collections.abc import Callable, Mapping
from datetime import datetime

from veille.admin.importers.variables import model_setting
from veille.editing.validation import resolve_spec
from veille.errors import VeilleError
from veille.jobs import options
from veille.jobs.mailbox_address import refuse_mailbox
from veille.jobs.spec import JobSpec, flag
from veille.records import Job
from veille.records.imports import ForeignJob, Omission
from veille.run import progress
from veille.settings import Settings


class JobConverter:
    def __init__(self, foreign: ForeignJob, settings: Settings, now: datetime) -> None:
        self._foreign, self._settings, self._now = foreign, settings, now
        self._pause_reason = foreign.danger
        self.omissions = list(foreign.omissions)

    def job(self, find_skill: Callable[[str], object]) -> Job:
        """Raises `VeilleError` if what is left makes no job."""
        foreign = self._foreign
        refuse_mailbox(foreign.core.get("monitor_url"))
        lists = dict(foreign.lists)
        named = lists.pop("skills", ())
        skills = [name for name in named if self._works("skill", find_skill, name)]
        if len(skills) < len(named):
            self._pause_reason = "one of its skills is missing"
        # Scripts and skills go in unchecked: in a dry run they are not in the home.
        spec = self._with(JobSpec().changed({**foreign.core, "skills": skills}), {})
        if foreign.model and spec.uses_model:
            spec = self._with_model(spec)
        for name, value in foreign.extras.items():
            spec = self._with_if_valid(spec, name, value) if value else spec
        if foreign.extras.get("workdir") and not spec.workdir:
            self._pause_reason = "its working folder is missing"
        for name, items in lists.items():
            kept: tuple[str, ...] = ()
            for item in items:
                if (tried := self._with_if_valid(spec, name, [*kept, item])) is not spec:
                    spec, kept = tried, getattr(tried, name)
        return self._scheduled(spec)

    def _with(self, spec: JobSpec, changes: Mapping[str, object]) -> JobSpec:
        return resolve_spec(spec, changes, None, self._settings, self._now)

    def _with_if_valid(self, spec: JobSpec, name: str, value: object) -> JobSpec:
        try:
            return self._with(spec, {name: value})
        except VeilleError as error:
            self._omit(name, str(error))
            if name in self._foreign.vital:
                self._pause_reason = self._pause_reason or f"its {flag(name)} could not be carried over"
            return spec

    def _works(self, what: str, check: Callable[[str], object], name: str) -> bool:
        try:
            check(name)
        except VeilleError as error:
            self._omit(what, error.cause)
            return False
        return True

    def _with_model(self, spec: JobSpec) -> JobSpec:
        assert self._foreign.model
        try:
            return self._with(spec, {"model": model_setting(self._foreign.model, self._settings)})
        except VeilleError as error:
            # Its prompt may have been kept from the default model on purpose.
            self._omit("model", error.cause)
            self._pause_reason = "its model could not be carried over"
            return spec

    def _scheduled(self, spec: JobSpec) -> Job:
        """The job, waiting for its next slot. Slots that have passed are not caught up."""
        foreign, now = self._foreign, self._now
        job = Job(
            id=foreign.id,
            spec=spec,
            created_at=min(foreign.created_at or now, now),
            anchor=min(foreign.anchor or now, now),
            completed_runs=foreign.completed_runs,
        )
        if foreign.state == "completed" or not progress.has_runs_left(job):
            return progress.resumed(job, None)
        if foreign.state == "paused":
            return progress.paused(job, options.line(foreign.paused_reason or "") or self._pause_reason)
        slot = progress.timetable(job).slot_after(now)
        if slot is None and foreign.completed_runs:
            return progress.resumed(job, None)
        if reason := self._pause_reason if slot else "its time passed before the import":
            self._omit("state", f"It is paused, since {reason}; see 'veille resume --help'")
            return progress.paused(job, reason)
        return progress.resumed(job, slot)

    def _omit(self, what: str, reason: str) -> None:
        self.omissions.append(Omission(f"{self._foreign.label}: {what}", reason))
