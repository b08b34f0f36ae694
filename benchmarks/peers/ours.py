"""veille's side of each row: the real command and the real daemon, with default settings.

Each side prepares itself, does its work once unmeasured, and yields a function that takes one sample.
"""

import compileall
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import veille
from benchmarks.peers.figures import expect
from benchmarks.peers.processes import Daemon, Program
from benchmarks.peers.world import PROMPT, REPLY, Kind, Sample, World
from veille.run import progress
from veille.store import checks, jobs
from veille.store.database import stamp

AGENT_SPACING_SECONDS = 0.1  # so that runs share no transaction
LEAD_SECONDS = 1.5


class _Home:
    """Daily jobs, which the benchmark makes due when it wants them to run."""

    def __init__(self, world: World) -> None:
        self._world, self._runs = world, 0
        self._ids: list[str] = []
        path = world.folder / "home"
        self.api = veille.Veille(path)
        settings = {"VEILLE_HOME": str(path), "VEILLE_BASE_URL": world.model_url, "VEILLE_MODEL": "scripted"}
        self.program = Program((sys.executable, "-m", "veille"), world.folder, settings)

    def fill(self, urls: Sequence[str | None]) -> None:
        """A monitor for each URL, and an agent for each None. A monitor's first run takes its snapshot."""
        with (db := self.api._session.db).transaction():
            for n, url in enumerate(urls):
                job = self.api.jobs.create(
                    "every 1d", None if url else PROMPT, name=f"job-{n}", monitor_url=url
                )
                checks.cancel(db, job.id)
                self._ids.append(job.id)

    def fill_checked(self, url_lists: Sequence[Sequence[str]]) -> None:
        """A job with --check-every for each list of sources."""
        with self.api._session.db.transaction():
            for n, urls in enumerate(url_lists):
                job = self.api.jobs.create("every 1d", name=f"job-{n}", sources=urls, check_every="1h")
                self._ids.append(job.id)

    def check_between_runs(self, daemon: Daemon, count: int, status: int) -> None:
        """Make every job's check due, and wait until its `count` sources are recorded as checked."""
        db, began = self.api._session.db, datetime.now(UTC)
        with db.transaction():
            for job in self._ids:
                checks.postpone(db, job, began)
        self.await_checks(daemon, count, status, began)

    def await_checks(self, daemon: Daemon, count: int, status: int, since: datetime) -> None:
        db = self.api._session.db
        checked = "SELECT COUNT(*) FROM sources WHERE checked_at >= ?"
        daemon.wait_for("requests", lambda: len(self._world.visits) >= count)
        daemon.wait_for("checks", lambda: db.value(checked, stamp(since)) == count)
        expect("failed checks", db.all("SELECT error FROM sources WHERE error IS NOT NULL"), [])
        expect("findings", db.value("SELECT COUNT(*) FROM findings"), 0)
        expect("runs", self.api.runs.list(), [])
        self._world.take_visits(count, status)

    def aim(self, times: Sequence[float]) -> None:
        """Give the first jobs a slot at these times. An edit would also make the daemon plan their checks."""
        with (db := self.api._session.db).transaction():
            for job_id, moment in zip(self._ids, times, strict=False):
                job, slot = self.api.jobs.get(job_id), datetime.fromtimestamp(moment, UTC)
                jobs.update_progress(db, progress.scheduled_for(job, slot))
        self._runs += len(times)

    def ended(self, daemon: Daemon, count: int) -> Counter[str]:
        """Wait for the newest `count` runs, and count them by status."""
        world = self._world

        def recorded() -> bool:
            runs = self.api.runs.list(limit=self._runs)
            return len(runs) == self._runs and all(run.finished_at for run in runs)

        # Reading the store takes CPU from the daemon, so it is rare until the last request has come.
        patience = time.monotonic() + 20
        daemon.wait_for(
            "requests", lambda: len(world.visits) + world.answers >= count or time.monotonic() > patience
        )
        daemon.wait_for("runs", recorded)
        return Counter(run.error or run.status for run in self.api.runs.list(limit=count))

    def check_all(self, daemon: Daemon, status: int = 200, *, first: bool = False) -> None:
        count = len(self._ids)
        self.aim([time.time()] * count)
        statuses = self.ended(daemon, count)
        if first:
            expect("failed first checks", set(statuses) - {"reported", "silent", "unchanged"}, set())
        else:
            expect("runs", statuses, {"unchanged": count})
        self._world.take_visits(count, status)


@contextmanager
def _home(world: World, urls: Sequence[str | None]) -> Iterator[_Home]:
    compileall.compile_dir(Path(veille.__file__).parent, quiet=2)
    # Whoever measures may have a database or other settings of their own. None of them may be used.
    neutral = {name: value for name, value in os.environ.items() if not name.startswith("VEILLE_")}
    with patch.dict(os.environ, neutral | {"VEILLE_TIMEZONE": "UTC"}, clear=True):
        home = _Home(world)
        with home.api:
            home.fill(urls)
            yield home


def listing(world: World) -> Iterator[Sample]:
    with _home(world, [None] * world.sizes.listed) as home:

        def sample() -> float:
            done = home.program.run("list")
            expect("jobs listed", len(set(re.findall(r"job-\d+", done.output))), world.sizes.listed)
            return done.cpu_ms

        sample()
        yield sample


def idle_tick(world: World) -> Iterator[Sample]:
    with _home(world, [None] * world.sizes.listed) as home:

        def sample() -> float:
            done = home.program.run("tick")
            expect("runs", home.api.runs.list(), [])
            return done.cpu_ms

        sample()
        yield sample


def cold_run(world: World) -> Iterator[Sample]:
    with _home(world, [None]) as home:

        def sample() -> float:
            done = home.program.run("run", "job-0")
            expect("the report", home.api.runs.list(limit=1)[0].report, REPLY)
            world.take_answers(1)
            return done.cpu_ms

        sample()
        yield sample


def warm_run(world: World) -> Iterator[Sample]:
    with _home(world, [None] * world.sizes.agent_runs) as home, home.program.start("serve") as daemon:

        def sample(count: int = world.sizes.agent_runs) -> float:
            before, now = daemon.cpu_ms(), time.time()
            home.aim([now + n * AGENT_SPACING_SECONDS for n in range(count)])
            expect("runs", home.ended(daemon, count), {"reported": count})
            world.take_answers(count)
            return (daemon.cpu_ms() - before) / count

        sample(1)
        yield sample


def check(world: World, kind: Kind, count: int) -> Iterator[Sample]:
    with _home(world, world.urls(kind, count)) as home, home.program.start("serve") as daemon:

        def sample() -> float:
            before = daemon.cpu_ms()
            home.check_all(daemon, 304 if kind == "etag" else 200)
            return (daemon.cpu_ms() - before) / count

        home.check_all(daemon, first=True)
        yield sample


def check_between_runs(world: World, kind: Kind, *, in_one_job: bool) -> Iterator[Sample]:
    urls, began = world.urls(kind, world.sizes.unchanged), datetime.now(UTC)
    with _home(world, []) as home:
        home.fill_checked([urls] if in_one_job else [[url] for url in urls])
        with home.program.start("serve") as daemon:

            def sample() -> float:
                before = daemon.cpu_ms()
                home.check_between_runs(daemon, len(urls), 304 if kind == "etag" else 200)
                return (daemon.cpu_ms() - before) / len(urls)

            home.await_checks(daemon, len(urls), 200, began)
            yield sample


def memory(world: World) -> Iterator[Sample]:
    with _home(world, world.urls("same", world.sizes.held)) as home:

        def sample(*, first: bool = False) -> float:
            with home.program.start("serve") as daemon:
                home.check_all(daemon, first=first)
                return daemon.peak_mib()

        yield world.highest_peak(sample(first=True), sample)


def lateness(world: World) -> Iterator[Sample]:
    with (
        _home(world, world.urls("tiny", world.sizes.scheduled)) as home,
        home.program.start("serve") as daemon,
    ):

        def sample(*, first: bool = False) -> float:
            home.aim(due := world.due_times(LEAD_SECONDS))
            in_time = time.time() < due[0]
            statuses = home.ended(daemon, len(due))
            if not first:
                expect("the jobs were made due in time", in_time, True)
                expect("runs", statuses, {"unchanged": len(due)})
            return world.lateness_ms(due)

        sample(first=True)
        yield sample
