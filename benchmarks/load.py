"""How one daemon holds many jobs: `python -m benchmarks.load`.

The real daemon watches a 100 KB page on loopback that answers 304.
Each job starts with its snapshot in place. The sources are in a few jobs of 1,000, in many jobs of one,
or in jobs that make a run for each check. All are due at once, except in `spread`. `growth` adds idle jobs.
"""

import asyncio
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
from aiohttp import web

from benchmarks.table import table
from veille import Job, Veille
from veille.records import new_id
from veille.run import progress
from veille.store import checks, jobs, runs, sources
from veille.store.opening import open_store

PAGE = "".join(f"<p>Entry {n}: {'a steady line of text ' * 4}</p>\n" for n in range(1000)).encode()
GIVE_UP = timedelta(minutes=3)
SAMPLE_SECONDS = 0.5
LEAD_SECONDS = 5  # for the daemon to start before the first slot

Visits = dict[str, list[float]]  # when each path was asked for


@dataclass(frozen=True)
class Load:
    """Of `stored` jobs, `active` fall due once in each `period`: spread over it, or `together`."""

    stored: int
    active: int
    period: int
    rounds: int
    together: bool = False
    checked: int = 0  # how many sources each job checks with --check-every. With 0, each check is a run.

    @property
    def slots(self) -> int:
        return self.active * self.rounds * (self.checked or 1)

    def offset(self, number: int) -> timedelta:
        """How far into each period a job is due."""
        return timedelta(seconds=0 if self.together else self.period * number / self.active)


@dataclass(frozen=True)
class Result:
    slots: int
    missed: int
    late_ms: tuple[float, float]  # the 99th percentile, and the worst
    check_ms: float
    idle_percent: float
    memory_mib: float  # the most that was seen
    machine_load: float


@contextmanager
def site(visits: Visits | None = None) -> Iterator[str]:
    async def answer(request: web.BaseRequest) -> web.Response:
        if visits is not None:
            visits[request.path].append(time.time())
        if request.headers.get("If-None-Match") == '"1"':
            return web.Response(status=304)
        return web.Response(body=PAGE, content_type="text/html", headers={"ETag": '"1"'})

    async def listen() -> web.ServerRunner:
        runner = web.ServerRunner(web.Server(answer, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    loop = asyncio.new_event_loop()
    runner = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def fill(veille: Veille, url: str, load: Load, idle_seconds: int) -> datetime:
    """Store the jobs as copies of one that has run, and return when the first is due."""
    model = veille.jobs.create(f"every {load.period}s", monitor_url=url, repeat=load.rounds)
    veille.runs.now(model.id)
    db = open_store(veille.home)
    key = model.spec.all_sources()[0].key
    snapshot = sources.get(db, model.id, key).snapshot
    assert snapshot
    snapshot = replace(snapshot, content=sources.content(db, model.id, key))
    veille.jobs.remove(model.id)
    tomorrow = datetime.now(UTC) + timedelta(days=1)

    def insert(number: int, slot: datetime) -> Job:
        urls = [f"{url}/{number}/{each}" for each in range(load.checked)] or [f"{url}/{number}"]
        every = f"{load.period}s" if load.checked else None
        spec = model.spec.changed({"name": str(number), "sources": urls, "check_every": every})
        job = replace(model, id=new_id(12), spec=spec, anchor=slot - timedelta(seconds=load.period))
        jobs.insert(db, job := progress.scheduled_for(job, slot))
        checks.cancel(db, job.id)  # it needs no first snapshot
        return job

    with db.transaction():
        for number in range(load.active, load.stored):
            insert(number, tomorrow)
        active = [insert(number, tomorrow) for number in range(load.active)]
        for job in active:
            for source in job.spec.all_sources():
                sources.save(db, job.id, replace(snapshot, source=source.key), version=0)
        start = datetime.now(UTC) + timedelta(seconds=LEAD_SECONDS + idle_seconds + load.active / 2000)
        for number, job in enumerate(active):
            slot = start + load.offset(number)
            if load.checked:
                checks.plan(db, job, job.created_at)
                checks.postpone(db, job.id, slot)
            else:
                anchored = replace(job, anchor=slot - timedelta(seconds=load.period))
                jobs.update_progress(db, progress.scheduled_for(anchored, slot))
    db.close()
    return start


def measure(load: Load, idle_seconds: int) -> Result:
    visits: Visits = defaultdict(list)
    with TemporaryDirectory() as folder, site(visits) as url, Veille(Path(folder, "home")) as veille:
        start = fill(veille, url, load, idle_seconds)
        visits.clear()
        environment = {"PATH": os.environ["PATH"], "VEILLE_HOME": str(veille.home.path)}
        command = [sys.executable, "-m", "veille", "serve"]
        daemon = psutil.Popen(command, env=environment, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

        def is_done() -> bool:
            if load.checked:
                return sum(map(len, list(visits.values()))) >= load.slots
            return datetime.now(UTC) > last_slot and veille.status().completed >= load.active

        last_slot = start + timedelta(seconds=load.period * (load.rounds - 1)) + load.offset(load.active - 1)
        try:
            before_idle = _cpu_at(daemon, start - timedelta(seconds=idle_seconds))
            before_work = _cpu_at(daemon, start)
            memory, was_done = 0, False
            while not was_done and datetime.now(UTC) < last_slot + GIVE_UP:
                was_done = is_done()  # one more turn lets the last checks be recorded
                after_work = _cpu_at(daemon, datetime.now(UTC) + timedelta(seconds=SAMPLE_SECONDS))
                memory = max(memory, daemon.memory_info().rss)
        finally:
            daemon.terminate()
            daemon.wait()
        late = sorted(_late_checks(veille, load, start, visits) if load.checked else _late_runs(veille, load))
    return Result(
        slots=load.slots,
        missed=load.slots - sum(0 <= each < load.period * 1e3 for each in late),  # later, the next was due
        late_ms=(late[len(late) * 99 // 100], late[-1]),
        check_ms=(after_work - before_work) / len(late) * 1e3,
        idle_percent=(before_work - before_idle) / idle_seconds * 100,
        memory_mib=memory / 2**20,
        machine_load=os.getloadavg()[0],
    )


def _late_runs(veille: Veille, load: Load) -> list[float]:
    """Milliseconds from each slot to its claim."""
    with closing(open_store(veille.home)) as db:
        done = [run for run in runs.latest(db, None, 2 * load.slots) if run.status == "unchanged"]
    return [(run.started_at - run.scheduled_at).total_seconds() * 1e3 for run in done if run.scheduled_at]


def _late_checks(veille: Veille, load: Load, start: datetime, visits: Visits) -> list[float]:
    """Milliseconds from each slot to its request, since such a check leaves no run."""
    with closing(open_store(veille.home)) as db:
        if failed := db.value("SELECT COUNT(*) FROM sources WHERE error IS NOT NULL OR checked_at IS NULL"):
            raise click.ClickException(f"{failed:,} sources have no successful check on record.")
    return [
        (at - (start + load.offset(int(path.split("/")[1]))).timestamp() - turn * load.period) * 1e3
        for path, times in visits.items()
        for turn, at in enumerate(times[: load.rounds])
    ]


def _cpu_at(process: psutil.Process, moment: datetime) -> float:
    time.sleep(max(0, (moment - datetime.now(UTC)).total_seconds()))
    return float(sum(process.cpu_times()[:2]))


def _row(load: Load, result: Result) -> list[str]:
    return [
        f"{load.stored:,}",
        f"{load.checked:,} a job, by --check-every" if load.checked else "1 a job, by a run",
        f"{load.active:,} every {load.period} s{', all at once' if load.together else ''}",
        f"{result.missed:,} of {result.slots:,}",
        "{:,.0f}, {:,.0f}".format(*result.late_ms),
        f"{result.check_ms:.2f}",
        f"{result.idle_percent:.1f}",
        f"{result.memory_mib:.0f}",
        f"{result.machine_load:.1f}",
    ]


LOADS: dict[str, Callable[[int], list[Load]]] = {  # by the number of sources
    "few": lambda count: [Load(count // 1000, count // 1000, 60, rounds=2, together=True, checked=1000)],
    "many": lambda count: [Load(count, count, period=60, rounds=2, together=True, checked=1)],
    "runs": lambda count: [Load(count, count, period=60, rounds=2, together=True)],
    "spread": lambda count: [Load(count, count, period=60, rounds=2)],
    "growth": lambda _: [Load(stored, 1000, period=6, rounds=3) for stored in (1000, 10_000, 100_000)],
}


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(list(LOADS)), multiple=True, help="Default: few, many and runs.")
@click.option(
    "--sources", "count", type=click.IntRange(1000), default=10_000, help="How many. Default: 10,000."
)
@click.option("--idle", default=10, show_default=True, help="Seconds for which the idle daemon is measured.")
def main(only: tuple[str, ...], count: int, idle: int) -> None:
    header = [
        "Jobs",
        "Sources",
        "Due",
        "Slots missed",
        "Late: p99, worst (ms)",
        "CPU a check (ms)",
        "Idle CPU (%)",
        "MiB",
        "Load average",
    ]
    loads = [load for name in only or ("few", "many", "runs") for load in LOADS[name](count)]
    rows = []
    for load in loads:
        rows.append(_row(load, measure(load, idle)))
        click.echo(" | ".join(rows[-1]), err=True)  # at once, since each takes minutes
    click.echo(table(header, rows))


if __name__ == "__main__":
    main()
