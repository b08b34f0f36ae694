"""Gather what `doctor` judges. It only reads, and a part that cannot be read is itself a finding."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache

from veille.admin.doctor import rules
from veille.errors import StoreError, VeilleError
from veille.health import preflight
from veille.masking.redact import is_secret, redact, redact_target
from veille.memory.draft import DEFAULT_LIMITS, MAX_LIMIT
from veille.memory.files import MemoryFile, join_entries, read_memory_file
from veille.memory.keeper import MemoryKeeper
from veille.records import FAILURES, Job
from veille.records.admin import Problem
from veille.records.incidents import Incident
from veille.records.memory import FILE_NAMES
from veille.run import claims
from veille.runtime.context import read_limits
from veille.runtime.owners import DAEMON_ROLES, Owners, last_tick, watched_jobs
from veille.runtime.session import owners_at
from veille.scheduler import pruning
from veille.settings import Home, Settings
from veille.store import checkup as store
from veille.store import incidents
from veille.store.database import Database
from veille.store.jobs import ahead_of_clock
from veille.store.opening import database_url

SECRET_FILES = (".env", "web.token", "veille.db")


class Checkup:
    def __init__(self, home: Home, now: datetime) -> None:
        self._home, self._now = home, now
        self._settings: Settings | None = None  # while None, a key that seems to be missing may not be
        self._scheduled: list[Job] = []
        self._errors_by_needs: dict[object, list[VeilleError]] = {}

    def findings(self, *, probe: bool = False) -> list[Problem]:
        found: list[Problem] = []
        try:
            self._settings = self._home.settings()
        except VeilleError as error:
            found.append(rules.from_error(error))
        for part in (self._permissions, self._scheduler_settings, self._store):
            try:
                for finding in part():
                    found.append(finding)  # noqa: PERF402 (what came before an error is kept)
            except VeilleError as error:
                found.append(rules.from_error(error))
        if probe and self._settings:
            from veille.admin.doctor.probe import probe_all

            found += probe_all(self._scheduled, self._settings)
        settings = self._settings or Settings(self._home.path, os.environ)
        masked = cache(lambda text: redact(text, settings))
        return [replace(each, problem=masked(each.problem)) for each in dict.fromkeys(found)]

    def _permissions(self) -> Iterator[Problem]:
        home = self._home.path
        try:
            mode = home.stat().st_mode
        except FileNotFoundError:
            return
        except OSError as error:
            raise StoreError(
                f"Cannot read the home {home}: {error.strerror}", "Check VEILLE_HOME."
            ) from error
        if not (stat.S_ISDIR(mode) and os.access(home, os.R_OK | os.W_OK | os.X_OK)):
            raise StoreError(f"The home {home} is not a folder that you can write to", "Check VEILLE_HOME.")
        yield from rules.loose_permissions(home, mode, secret=False)
        files = dict.fromkeys(SECRET_FILES, True)
        if mode & 0o011:  # others can enter the home
            config = self._settings.config if self._settings else {}
            files["config.toml"] = any(is_secret(name, str(value)) for name, value in config.items())
            files |= {"memories": True, "scripts": False, "skills": False}
        for name, secret in files.items():
            with suppress(OSError):
                yield from rules.loose_permissions(home / name, (home / name).stat().st_mode, secret=secret)

    def _scheduler_settings(self) -> Iterator[Problem]:
        """The settings that only a scheduler reads."""
        if self._settings is None:
            return
        for read in (read_limits, pruning.read_policy):
            try:
                read(self._settings)
            except VeilleError as error:
                yield rules.from_error(error)

    def _store(self) -> Iterator[Problem]:
        url = database_url(self._home)
        if (db := store.open_to_read(self._home, url)) is None:
            yield from self._memory(None)
            return
        with closing(db), closing(owners_at(self._home, url)) as owners:
            jobs = store.every_job(db)
            self._scheduled = [job for job in jobs if job.state == "scheduled"]
            yield from self._timing(db, owners)
            yield from self._jobs(db)
            for job in jobs:
                yield from rules.literal_secrets(job)
            for backlog in store.backlogs(db):
                yield from rules.stuck_messages(backlog, redact_target(backlog.target), self._now)
            yield from self._memory(db)

    def _timing(self, db: Database, owners: Owners) -> Iterator[Problem]:
        ticking = rules.ticked_recently(last_tick(self._home, db), self._now)
        scheduler_running = ticking or owners.any_alive(*DAEMON_ROLES, "tick")
        watched = watched_jobs(owners, (job.id for job in self._scheduled))
        if not scheduler_running:
            yield from rules.no_scheduler(sum(job.id not in watched for job in self._scheduled))
        yield from map(rules.ahead_of_clock, ahead_of_clock(db, self._now))
        running = store.running_owners(db)
        stalled = {run.job_id: run for run in claims.stalled(db, self._now)}
        for job in self._scheduled:
            if job.id in stalled and owners.is_alive(running.get(job.id, "")):
                yield rules.stalled(job, stalled[job.id], self._now)
            elif not (job.id in running and owners.is_alive(running[job.id])):
                yield from rules.overdue(job, self._now, has_scheduler=scheduler_running or job.id in watched)

    def _jobs(self, db: Database) -> Iterator[Problem]:
        unresolved = incidents.in_states(db, "open", "acknowledged")
        latest = {each.job_id: each for each in reversed(unresolved) if each.kind == "run"}
        dead: dict[str, list[Incident]] = {}
        for each in unresolved:
            if each.kind in ("source", "blind"):
                dead.setdefault(each.job_id, []).append(each)
        replies = {each.job_id: each for each in unresolved if each.kind == "replies"}
        tools = [each for each in unresolved if each.kind == "tool" and each.alerted_at]
        for job in self._scheduled:
            errors = self._blocking_errors(db, job)
            yield from (rules.from_error(error, job) for error in errors)
            if job.id in replies:
                yield rules.unread_replies(job, replies[job.id])
            yield from (rules.broken_tool(job, each) for each in tools if each.job_id == job.id)
            if job.id in dead:
                yield rules.dead_sources(job, dead[job.id])
            if job.last_status in FAILURES:
                if not (errors and job.last_status == "blocked"):  # which would say the same again
                    yield rules.failing(job, store.last_error(db, job.id), latest.get(job.id), self._now)
                continue
            yield from rules.quiet_monitor(job, self._now)
            is_monitor = job.spec.sources and not (len(job.spec.sources) > 1 or job.spec.check_period)
            if is_monitor and job.last_status in ("reported", "silent"):
                yield from rules.changes_every_check(
                    job, store.last_checks(db, job.id, rules.CHANGING_CHECKS)
                )

    def _blocking_errors(self, db: Database, job: Job) -> list[VeilleError]:
        """Thousands of jobs tend to need the same few things, so each set of needs is checked once."""
        if self._settings is None:
            return []
        spec = job.spec
        needs = vars(spec) | {"name": "", "schedule": "", "select": ()}
        needs |= {"prompt": bool(spec.prompt), "monitor_url": None}
        needs["sources"] = tuple(
            str(replace(each, address="", name="") if each.kind == "url" else each) for each in spec.sources
        )
        key = job.id if job.unreadable or spec.daily_tokens or spec.daily_cost else tuple(needs.values())
        if key not in self._errors_by_needs:
            self._errors_by_needs[key] = preflight.blocking_errors(db, job, self._settings, self._now)
            self._errors_by_needs[key] += preflight.part_errors(spec, self._settings)
        return self._errors_by_needs[key]

    def _memory(self, db: Database | None) -> Iterator[Problem]:
        if self._settings is None:
            return
        for memory_name, name in FILE_NAMES.items():
            file = self._home.path / "memories" / name
            if db:
                entries = [entry.text for entry in MemoryKeeper(self._home, db).entries(memory_name)]
            else:
                entries = list(MemoryFile(read_memory_file(file)).entries)
            limit = min(self._settings.number(f"{memory_name}_limit", DEFAULT_LIMITS[memory_name]), MAX_LIMIT)
            yield from rules.memory_nearly_full(
                file, len(join_entries(entries)), limit, f"VEILLE_{memory_name.upper()}_LIMIT"
            )
