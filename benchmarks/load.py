"""How one daemon holds many jobs: `python -m benchmarks.load`.

The real daemon watches a 100 KB page on loopback that answers 304.
Each job starts with its snapshot in place.
"""

import asyncio
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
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
from veille.store import jobs, runs, sources
from veille.store.opening import open_store

PAGE = "".join(f"<p>Entry {n}: {'a steady line of text ' * 4}</p>\n" for n in range(1000)).encode()
GIVE_UP = timedelta(minutes=5)
LEAD_SECONDS = 5  # for the daemon to start before the first slot


@dataclass(frozen=True)
class Load:
    """Of `stored` jobs, `active` fall due once in each `period`: spread over it, or `together`."""

    stored: int
    active: int
    period: int
    rounds: int
    together: bool = False


@dataclass(frozen=True)
class Result:
    slots: int
    missed: int
    late_ms: tuple[float, float]  # the 99th percentile, and the worst
    check_ms: float
    idle_percent: float
    memory_mib: float


@contextmanager
def site() -> Iterator[str]:
    async def answer(request: web.BaseRequest) -> web.Response:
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

    def copy(number: int, slot: datetime) -> Job:
        spec = replace(model.spec, name=str(number), monitor_url=f"{url}/{number}")
        job = replace(model, id=new_id(12), spec=spec, anchor=slot - timedelta(seconds=load.period))
        return progress.scheduled_for(job, slot)

    with db.transaction():
        for number in range(load.active, load.stored):
            jobs.insert(db, copy(number, datetime.now(UTC) + timedelta(days=1)))
        start = datetime.now(UTC) + timedelta(seconds=LEAD_SECONDS + idle_seconds + load.active / 2000)
        for number in range(load.active):
            offset = 0 if load.together else load.period * number / load.active
            jobs.insert(db, job := copy(number, start + timedelta(seconds=offset)))
            sources.save(db, job.id, replace(snapshot, source=job.spec.all_sources()[0].key), version=0)
    db.close()
    return start


def measure(load: Load, idle_seconds: int) -> Result:
    with TemporaryDirectory() as folder, site() as url, Veille(Path(folder, "home")) as veille:
        start = fill(veille, url, load, idle_seconds)
        environment = {"PATH": os.environ["PATH"], "VEILLE_HOME": str(veille.home.path)}
        command = [sys.executable, "-m", "veille", "serve"]
        daemon = psutil.Popen(command, env=environment, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        try:
            before_idle = _cpu_at(daemon, start - timedelta(seconds=idle_seconds))
            before_work = _cpu_at(daemon, start)
            after_work = _cpu_at(daemon, start + timedelta(seconds=load.period * load.rounds + 1))
            while veille.status().completed < load.active and datetime.now(UTC) < start + GIVE_UP:
                after_work = _cpu_at(daemon, datetime.now(UTC) + timedelta(seconds=1))
            memory = daemon.memory_info().rss / 2**20
        finally:
            daemon.terminate()
            daemon.wait()
        slots, db = load.active * load.rounds, open_store(veille.home)
        done = [run for run in runs.latest(db, None, 2 * slots) if run.status == "unchanged"]
        db.close()
    late = sorted(
        (run.started_at - run.scheduled_at).total_seconds() * 1e3 for run in done if run.scheduled_at
    )
    return Result(
        slots=slots,
        missed=slots - sum(each < load.period * 1e3 for each in late),  # later than that, the next was due
        late_ms=(late[len(late) * 99 // 100], late[-1]),
        check_ms=(after_work - before_work) / len(done) * 1e3,
        idle_percent=(before_work - before_idle) / idle_seconds * 100,
        memory_mib=memory,
    )


def _cpu_at(process: psutil.Process, moment: datetime) -> float:
    time.sleep(max(0, (moment - datetime.now(UTC)).total_seconds()))
    return float(sum(process.cpu_times()[:2]))


def _row(load: Load, result: Result) -> list[str]:
    return [
        f"{load.stored:,}",
        f"{load.active:,} every {load.period} s{', all at once' if load.together else ''}",
        f"{result.missed:,} of {result.slots:,}",
        "{:,.0f}, {:,.0f}".format(*result.late_ms),
        f"{result.check_ms:.2f}",
        f"{result.idle_percent:.1f}",
        f"{result.memory_mib:.0f}",
    ]


LOADS = {
    "growth": [Load(stored, 1000, period=6, rounds=3) for stored in (1000, 10_000, 100_000)],
    "spread": [Load(10_000, 10_000, period=60, rounds=2)],
    "together": [Load(10_000, 10_000, period=60, rounds=2, together=True)],
}


@click.command()
@click.option("--only", type=click.Choice(list(LOADS)), multiple=True)
@click.option("--idle", default=10, show_default=True, help="Seconds for which the idle daemon is measured.")
def main(only: tuple[str, ...], idle: int) -> None:
    header = [
        "Jobs",
        "Due",
        "Slots missed",
        "Late: p99, worst (ms)",
        "CPU a check (ms)",
        "Idle CPU (%)",
        "MiB",
    ]
    loads = [load for name in only or LOADS for load in LOADS[name]]
    click.echo(table(header, [_row(load, measure(load, idle)) for load in loads]))


if __name__ == "__main__":
    main()
