"""`Veille().jobs`: make, change and find jobs."""

import builtins
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from veille.editing.chains import check_no_cycle
from veille.errors import InvalidError
from veille.jobs import options
from veille.jobs.source_edits import Warn
from veille.jobs.spec import JobSpec, flag
from veille.jobs.stored import EVERYTHING
from veille.records import Job, new_id
from veille.run import progress
from veille.runtime.session import Session
from veille.store import jobs

if TYPE_CHECKING:
    from veille.cost.forecast import Forecast
    from veille.records.trash import Trashed

DEFAULT_WATCH = "every 1h"


MAX_TIMES = 10_000


class Jobs:
    """`job` is a name in any letter case, an id, or four characters of one. Settings are `JobSpec`'s."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def create(
        self,
        schedule: str | None = None,
        prompt: str | None = None,
        *,
        paused: bool = False,
        paused_reason: str | None = None,
        pin: bool = False,
        add_skills: Sequence[str] = (),
        remove_skills: Sequence[str] = (),
        **settings: object,
    ) -> Job:
        """Store a new job. `pin` keeps it on today's model, whatever `VEILLE_MODEL` becomes."""
        from veille.editing.validation import creation_warnings

        now = self._session.now()
        settings |= _skill_changes(JobSpec(), settings, add_skills, remove_skills)
        spec = self._resolve_spec(
            JobSpec(), {"schedule": schedule, "prompt": prompt, **settings}, pin or None
        )
        job = with_first_slot(Job(id=new_id(12), spec=spec, created_at=now, anchor=now), now)
        if paused or paused_reason:
            job = progress.paused(job, _reason(paused_reason))
        with self._session.db.transaction():
            jobs.insert(self._session.db, job)
        return replace(job, edit_warnings=creation_warnings(job.spec))

    def edit(
        self,
        job: str,
        *,
        paused: bool | None = None,
        paused_reason: str | None = None,
        pin: bool | None = None,
        add_skills: Sequence[str] = (),
        remove_skills: Sequence[str] = (),
        **changes: object,
    ) -> Job:
        """Change the settings that are given; None or "" restores a default. The job keeps its state."""
        from veille.editing.validation import has_default_name

        warnings: builtins.list[str] = []

        def change(old: Job, now: datetime) -> Job:
            wanted = changes | _skill_changes(old.spec, changes, add_skills, remove_skills)
            if has_default_name(old.spec):
                wanted = {"name": None} | wanted  # a name that nobody chose follows what it was made from
            spec = self._resolve_spec(old.spec, wanted, pin, old.id, warnings.append)
            check_no_cycle(replace(old, spec=spec), partial(jobs.get, self._session.db))
            return with_new_spec(_without_unreadable(old, wanted), spec, now, paused, paused_reason)

        return self._change(job, change, warnings)

    def watch(
        self, url: str, prompt: str | None = None, *, every: str | None = None, **settings: object
    ) -> Job:
        """The job that watches only `url`, with this prompt. It is made, or else brought up to date.

        A job that was given another name is left alone.
        """
        from veille.editing.validation import default_name

        if every:
            settings["schedule"] = f"every {every}" if _is_duration(every) else every
        wanted = JobSpec().changed({"monitor_url": url, "prompt": prompt})
        asked = [each.address for each in wanted.sources]
        name = options.line(settings["name"] or "").casefold() if "name" in settings else ""
        with self._session.db.transaction():
            for job in sorted(self.list(all=True), key=lambda each: each.name.casefold() != name):
                watched = [each.address for each in job.spec.sources]
                is_another = name not in ("", job.name.casefold()) and job.name != default_name(job.spec)
                if (watched, job.spec.prompt) == (asked, wanted.prompt) and not is_another:
                    edited = self.edit(job.id, paused=False, **settings)  # type: ignore[arg-type]
                    edited = self.resume(job.id) if edited.ended_reason else edited
                    return replace(edited, edit_warnings=_replaced_settings(job.spec, edited.spec))
            defaults = {"schedule": DEFAULT_WATCH, "continuity": bool(prompt)}
            return self.create(monitor_url=url, prompt=prompt, **defaults | settings)  # type: ignore[arg-type]

    def get(self, job: str) -> Job:
        return self._session.job(job)

    def list(self, all: bool = False) -> builtins.list[Job]:
        """The jobs, oldest first. Completed ones only with `all`."""
        return [job for job in jobs.every(self._session.db) if all or job.state != "completed"]

    def search(self, words: str) -> builtins.list[Job]:
        """The jobs with these words in their name, prompt or sources, whatever the accents; best first."""
        from veille.editing.search import best_first

        return best_first(self.list(all=True), words)

    def names(self) -> builtins.list[str]:
        """What to call each job: its name, or its id where names clash. It makes no home."""
        home = self._session.home.path
        if not (home.is_dir() and (self._session.database_url or (home / "veille.db").exists())):
            return []
        every = self.list(all=True)
        uses = Counter(job.name.casefold() for job in every)
        return [job.name if uses[job.name.casefold()] == 1 else job.id for job in every]

    def pause(self, job: str, reason: str | None = None) -> Job:
        return self._change(job, lambda old, _: progress.paused(old, _reason(reason) or old.paused_reason))

    def resume(self, job: str, *, at: str | None = None, run_now: bool = False) -> Job:
        """Go on with the next slot; those that passed during the pause are not caught up."""
        from veille.jobs.schedule import parse_moment

        if at and run_now:
            raise InvalidError("--at and --run-now both set the next run", "Give one of them.")

        def change(old: Job, now: datetime) -> Job:
            slot = parse_moment(at, ZoneInfo(old.spec.timezone), now) if at else now if run_now else None
            if at and slot and slot < now:
                raise InvalidError(f"--at: {at!r} is in the past", "Give a later time, or use --run-now.")
            return _resumed(progress.without_backoff(old, now), slot, now)

        return self._change(job, change)

    def readers(self, job: str) -> builtins.list[Job]:
        """The jobs that read this one's reports, with `context_from`, or run `after` it."""
        job_id = self._session.job(job).id
        return [each for each in self.list(all=True) if job_id in (*each.spec.context_from, each.spec.after)]

    def remove(self, job: str, *, unlink: bool = False) -> Job:
        """Move a job to the trash, with all its history. Messages that wait are still sent.

        Its `readers` alert that it is missing, unless `unlink` takes it out of their settings.
        """
        from veille.editing.removal import trash_job

        with self._session.db.transaction():
            found = self._session.job(job)
            unlinked = self.readers(found.id) if unlink else []
            for reader in unlinked:
                self._change(reader.id, lambda old, _: _no_longer_reading(old, found.id))
            item = trash_job(self._session.db, self._session.job(found.id), self._session.now(), unlinked)
        return replace(found, edit_warnings=(item.note,))

    def removed_name(self, job_id: str) -> str | None:
        """What a removed job was called."""
        return jobs.removed_name(self._session.db, job_id)

    def next_runs(
        self, job: str | None = None, *, count: int = 3, **changes: object
    ) -> builtins.list[datetime]:
        """When a job, or a new one, would run with these changes, in its zone. Nothing is stored."""
        from veille.editing.validation import zone_of
        from veille.jobs.schedule import parse_schedule

        now, old = self._session.now(), self.get(job) if job else None
        spec = (old.spec if old else JobSpec()).changed(changes)
        zone = zone_of(spec, self._session.home.settings())
        spec = replace(spec, timezone=zone.key, schedule=parse_schedule(spec.schedule, zone, now).text)
        if old:
            planned = with_new_spec(old, spec, now, paused=False, paused_reason=None)
        else:
            planned = with_first_slot(Job(id=new_id(12), spec=spec, created_at=now, anchor=now), now)
        return [time.astimezone(zone) for time in progress.upcoming(planned, count)]

    def upcoming(self, job: Job, count: int = 3) -> builtins.list[datetime]:
        return progress.upcoming(job, count)

    def forecast(self, job: Job) -> "Forecast | None":
        """What its model is likely to cost in the next 30 days. None if it calls none, or has no price."""
        if not (job.spec.uses_model or job.spec.urgent):
            return None
        from veille.cost.forecast import month_ahead
        from veille.memory.api import Memory

        db, home = self._session.db, self._session.home
        pages = Memory(home, db).show() if job.spec.urgent and job.spec.memory != "off" else []
        return month_ahead(db, job, home.settings(), self._session.now(), sum(each.size for each in pages))

    def warnings(self, job: Job) -> builtins.list[str]:
        """What would block the job if it ran now, surprise its owner, or get in the way of its name."""
        from veille.editing.validation import setting_warnings
        from veille.health.inputs import missing_inputs
        from veille.health.preflight import blocking_errors, part_errors

        db, settings = self._session.db, self._session.home.settings()
        errors = blocking_errors(db, job, settings, self._session.now())
        errors += filter(None, [missing_inputs(db, job), *part_errors(job.spec, settings)])
        found = list(dict.fromkeys(map(str, errors)))
        found += [*job.edit_warnings, *([] if job.unreadable else setting_warnings(job.spec))]
        namesakes = jobs.matching(self._session.db, job.name)
        if any(each.id != job.id and each.name.casefold() == job.name.casefold() for each in namesakes):
            found.append(f"Another job is named {job.name!r}. Call them by id, or rename one with --name.")
        return found

    def _resolve_spec(
        self,
        old: JobSpec,
        changes: dict[str, object],
        pin: bool | None,
        job_id: str = "",
        warn: Warn = lambda _: None,
    ) -> JobSpec:
        from veille.editing.validation import resolve_spec

        if "context_from" in changes:
            named = old.changed({"context_from": changes["context_from"]}).context_from
            ids = [job_id if ref.lower() == "self" else self._session.job(ref).id for ref in named]
            changes = changes | {"context_from": [each for each in ids if each != job_id]}
            if job_id in ids:  # a job's own reports are its continuity
                changes["continuity"] = True
        if (
            "after" in changes
            and (ref := old.changed({"after": changes["after"]}).after)
            and ref != old.after
        ):
            changes = changes | {"after": self._session.job(ref).id}
        return resolve_spec(old, changes, pin, self._session.home.settings(), self._session.now(), warn)

    def _change(self, job: str, change: Callable[[Job, datetime], Job], warnings: Sequence[str] = ()) -> Job:
        with self._session.db.transaction():
            return save_edit(self._session, change(self._session.job(job), self._session.now()), warnings)


def save_edit(
    session: Session, job: Job, warnings: Sequence[str] = (), *, restoring: "Trashed | None" = None
) -> Job:
    """Store an edited job, with all that follows from the edit. Call inside a transaction.

    Its `edit_warnings` are `warnings`, and a note on each source that has gone to the trash.
    `restoring` is the removed source that the edit puts back.
    """
    from veille.editing.removal import trash_sources
    from veille.health import alerts
    from veille.run import requests
    from veille.store import sources

    db, now, old = session.db, session.now(), session.job(job.id)
    notes = [each.note for each in trash_sources(db, old, job, now, restoring)]
    if len(job.spec.sources) > 1 or len(old.spec.sources) > 1:
        sources.forget_first_looks(db, job.id)  # no run of several sources shows one, so it would go stale
    job = requests.for_waiting_events(db, job, now)
    jobs.update(db, job, now)
    alerts.job_edited(db, session.home.last_resort_settings(), job, now)
    return replace(job, edit_warnings=(*warnings, *notes))


def with_first_slot(job: Job, now: datetime) -> Job:
    """A new job, waiting for its first slot."""
    return progress.resumed(job, _first_slot(job, now))


def with_new_spec(
    old: Job, spec: JobSpec, now: datetime, paused: bool | None, paused_reason: str | None
) -> Job:
    """The job with another spec, and as much of its state as that allows. None leaves a pause as it is."""
    changed = [name for name, value in vars(spec).items() if value != getattr(old.spec, name)]
    new = replace(_without_unreadable(old, changed), spec=spec)
    new = progress.without_backoff(_rescheduled(old, new, now), now)
    has_moved = "sources" in changed and old.last_status == "failed"
    if has_moved:  # the wait that an address asked for stays behind with it
        new = progress.at_next_slot(new, now)
    if new.request and ("schedule" in changed or "retry" in changed or (has_moved and new.request.retries)):
        new = progress.completed_if_done(progress.without_retry(new))
    if paused or (paused_reason and paused is None):
        return progress.paused(new, _reason(paused_reason))
    if paused is False and new.state == "paused":
        return _resumed(new, None, now)
    return new if paused_reason is None else replace(new, paused_reason=None)


def _replaced_settings(old: JobSpec, new: JobSpec) -> tuple[str, ...]:
    """A warning for each value of `old` that is gone, so that it can be given again."""
    from veille.masking.redact import redact_spec
    from veille.masking.restoring import as_list

    shown = redact_spec(old)
    return tuple(
        f"The job {old.name!r} already watched this, and no longer has {flag(name)} {str(masked)!r}."
        " To keep two watches of one page, give each a --name."
        for name in old.differences()
        if name != "name" and getattr(old, name) != getattr(new, name)
        for value, masked in zip(as_list(getattr(old, name)), as_list(getattr(shown, name)), strict=True)
        if value not in as_list(getattr(new, name))
    )


def _no_longer_reading(job: Job, removed_id: str) -> Job:
    others = tuple(each for each in job.spec.context_from if each != removed_id)
    after = None if job.spec.after == removed_id else job.spec.after
    return replace(job, spec=replace(job.spec, context_from=others, after=after))


def _without_unreadable(job: Job, given: Collection[str]) -> Job:
    """The job without those of its unreadable settings that have been given anew."""
    kept = {name: value for name, value in job.unreadable.items() if name not in (*given, EVERYTHING)}
    return replace(job, unreadable=kept)


def _skill_changes(
    old: JobSpec, changes: dict[str, object], add: Sequence[str], remove: Sequence[str]
) -> dict[str, object]:
    if not (add or remove):
        return {}
    skills = old.changed({"skills": changes["skills"]}).skills if "skills" in changes else old.skills
    if unknown := [name for name in remove if name not in skills]:
        raise InvalidError(f"The job has no skill {unknown[0]!r}", f"It has: {', '.join(skills) or 'none'}.")
    return {"skills": [name for name in (*skills, *add) if name not in remove]}


def _rescheduled(old: Job, new: Job, now: datetime) -> Job:
    """The edited job. It gets a new slot only if the edit moves its slots, so an overdue one still runs."""
    before, after = old.spec, new.spec
    if after.schedule != before.schedule:
        new = replace(new, anchor=now, completed_runs=0 if old.state == "completed" else old.completed_runs)
    if after.stop_after is None:
        new = replace(new, counted_reports=0)
    moved = before.pick("slots") != after.pick("slots")
    if old.ended_reason and not _goes_on(old, after):
        return new
    if not (moved or old.ended_reason) and (before.repeat, before.jitter) == (after.repeat, after.jitter):
        return new
    slot = progress.timetable(new).slot_after(now) if moved or old.slot is None else old.slot
    if moved and (old.slot or after.schedule != before.schedule):
        slot = _first_slot(new, now)
    return new if new.state == "paused" else progress.resumed(new, slot)


def _goes_on(ended: Job, spec: JobSpec) -> bool:
    """Whether an edit starts a job again that has ended: a new schedule does, or room for more reports."""
    has_room = spec.stop_after is None or spec.stop_after > ended.counted_reports
    return spec.schedule != ended.spec.schedule or (spec.stop_after != ended.spec.stop_after and has_room)


def _resumed(job: Job, slot: datetime | None, now: datetime) -> Job:
    if slot is None and job.state == "scheduled":
        return job
    if not progress.has_runs_left(job):
        if slot is None:
            raise InvalidError(
                f"The job has done its {job.spec.repeat} runs", "Raise --repeat with 'veille edit'."
            )
        job = replace(job, spec=replace(job.spec, repeat=job.completed_runs + 1))
    slot = slot or progress.timetable(job).slot_after(now)
    if slot is None and job.spec.has_slots and not job.request:
        raise InvalidError("The job's time has passed", "Resume it with --at TIME or --run-now.")
    return progress.resumed(job, slot)


def _first_slot(job: Job, now: datetime) -> datetime | None:
    if (slot := progress.timetable(job).slot_after(now)) or not job.spec.has_slots:
        return slot
    if progress.timetable(replace(job, spec=replace(job.spec, active_hours=None))).slot_after(now):
        raise InvalidError(
            f"{job.spec.schedule!r} never falls within {job.spec.active_hours}",
            "Change the schedule or --active-hours.",
        )
    raise InvalidError(f"{job.spec.schedule} is in the past", "Give a later time, or one like 'in 30m'.")


def _reason(text: str | None) -> str | None:
    return options.line(text or "") or None


def _is_duration(text: str) -> bool:
    try:
        options.duration(text)
    except InvalidError:
        return False
    return True


def next_times(
    session: Session, schedule: str, timezone: str | None, after: str | None, count: int
) -> list[datetime]:
    from veille.jobs.schedule import parse_moment, parse_schedule

    if not 1 <= count <= MAX_TIMES:
        raise InvalidError(f"Cannot list {count} times", f"Give a count of 1 to {MAX_TIMES:,}.")
    zone = session.zone(timezone)
    now = session.now().replace(microsecond=0)
    start = parse_moment(after, zone, now) if after else now
    parsed = parse_schedule(schedule, zone, start)
    times: list[datetime] = []
    while len(times) < count and (slot := parsed.after(times[-1] if times else start, start)):
        times.append(slot)
    return [time.astimezone(zone) for time in times]
