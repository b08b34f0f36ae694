"""The peers' sides, made like those in `ours.py`. Settings are the defaults, less any outside contact."""

import json
import re
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.peers.figures import expect
from benchmarks.peers.installs import APSCHEDULER, CHANGEDETECTION, GUESTS, HERMES, URLWATCH
from benchmarks.peers.processes import Finished, Program
from benchmarks.peers.world import PROMPT, REPLY, Kind, Sample, World

APSCHEDULER_LEAD_SECONDS = 4  # it commits each job's new time by itself


def _hermes(world: World, jobs: int) -> tuple[Program, str]:
    home = world.folder / ".hermes"
    (home / "cache").mkdir(parents=True)
    model = {"provider": "custom", "default": "scripted", "base_url": world.model_url, "api_key": "none"}
    config = {
        "model": model | {"context_length": 128_000},
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},  # both download programs
    }
    (home / "config.yaml").write_text(json.dumps(config))
    # No setting stops it from fetching these two catalogues, but a fresh copy does.
    for catalogue in ("models_dev_cache.json", "cache/openrouter_model_metadata.json"):
        (home / catalogue).write_text(json.dumps({"none": {"models": {}}}))
    made = HERMES.program("python", world.folder).run(str(GUESTS / "hermes_jobs.py"), str(jobs), PROMPT)
    return HERMES.program("hermes", world.folder), made.output.split()[-1]


def hermes_listing(world: World) -> Iterator[Sample]:
    hermes, _ = _hermes(world, world.sizes.listed)

    def sample() -> float:
        done = hermes.run("cron", "list")
        expect("jobs listed", len(set(re.findall(r"job-\d+", done.output))), world.sizes.listed)
        return done.cpu_ms

    sample()
    yield sample


def hermes_idle_tick(world: World) -> Iterator[Sample]:
    hermes, _ = _hermes(world, world.sizes.listed)

    def sample() -> float:
        done = hermes.run("cron", "tick")
        expect("it took its lock", (world.folder / ".hermes/cron/.tick.lock").exists(), True)
        world.take_answers(0)
        return done.cpu_ms

    sample()
    yield sample


def hermes_run(world: World) -> Iterator[Sample]:
    hermes, job = _hermes(world, 1)

    def sample() -> float:
        done = hermes.run("cron", "run", job)
        expect("the run", re.findall(r"Ran now: (\w+)", done.output), ["succeeded"])
        newest = max((world.folder / ".hermes/cron/output" / job).glob("*.md"))
        expect("the report", newest.read_text().rpartition("## Response")[2].strip(), REPLY)
        world.take_answers(1)
        return done.cpu_ms

    sample()
    yield sample


def _urlwatch(
    world: World, kind: Kind, count: int, method: str | None
) -> tuple[Finished, Callable[[], Finished]]:
    """Its first pass over `count` pages, and a function that makes another."""
    filters = {"filter": [{"html2text": {"method": method}}]} if method else {}
    jobs = world.folder / f"urls-{count}.yaml"
    jobs.write_text("\n---\n".join(json.dumps({"url": url, **filters}) for url in world.urls(kind, count)))
    program = URLWATCH.program("urlwatch", world.folder)
    arguments = ("--urls", str(jobs), "--cache", str(jobs.with_suffix(".db")))

    def again() -> Finished:
        done = program.run(*arguments)
        expect("changes and errors reported", done.output, "")
        world.take_visits(count, 304 if kind == "etag" else 200)
        return done

    first = program.run(*arguments)
    expect("new pages", len(set(re.findall(r"NEW: (\S+)", first.output))), count)
    world.take_visits(count)
    return first, again


def urlwatch_check(world: World, kind: Kind, count: int, method: str | None = None) -> Iterator[Sample]:
    """It has no daemon, so its start-up is left out by subtracting a pass over one page."""
    (_, many), (_, one) = (_urlwatch(world, kind, pages, method) for pages in (count + 1, 1))
    yield lambda: (many().cpu_ms - one().cpu_ms) / count


def urlwatch_memory(world: World) -> Iterator[Sample]:
    first, again = _urlwatch(world, "same", world.sizes.held, None)
    yield world.highest_peak(first.peak_mib, lambda: again().peak_mib)


def changedetection_check(world: World, kind: Kind, count: int) -> Iterator[Sample]:
    store, port = world.folder / "store", _free_port()
    store.mkdir()
    settings = {"DISABLE_VERSION_CHECK": "true", "ALLOW_IANA_RESTRICTED_ADDRESSES": "true"}  # for loopback
    filler = CHANGEDETECTION.program("python", world.folder, **settings)
    filler.run(str(GUESTS / "changedetection_store.py"), str(store), *world.urls(kind, count))
    key = _stored(store / "changedetection.json")["settings"]["application"]["api_access_token"]
    recheck = Request(f"http://127.0.0.1:{port}/api/v1/watch?recheck_all=1", headers={"x-api-key": key})
    program = CHANGEDETECTION.program("changedetection.io", world.folder, **settings)

    def watches(field: str) -> list[Any]:
        # From its files, since asking its API would add to its CPU time.
        return [_stored(path).get(field, 0) for path in sorted(store.glob("*/watch.json"))]

    with program.start("-d", str(store), "-h", "127.0.0.1", "-p", str(port)) as daemon:

        def await_pass(former: list[int]) -> int:
            """Returns the number of checks, since it now and then checks a page twice."""

            def done() -> bool:
                counts = watches("check_count")
                all_checked = all(new > old for new, old in zip(counts, former, strict=True))
                return all_checked and sum(counts) - sum(former) == len(world.visits)

            daemon.wait_for("checks", done)
            expect("errors", [error for error in watches("last_error") if error], [])
            visits, world.visits = world.visits, []
            return len(visits)

        def sample() -> float:
            time.sleep(1)  # it skips a watch that a worker has not yet let go of
            world.visits.clear()
            before, former = daemon.cpu_ms(), watches("check_count")
            build_opener(ProxyHandler({})).open(recheck, timeout=60).close()
            checks = await_pass(former)
            spent = daemon.cpu_ms() - before
            texts = [
                {line.partition(",")[2] for line in path.read_text().split()}
                for path in store.glob("*/history.txt")
            ]
            expect("versions of each page", list(map(len, texts)), [1] * count)
            return spent / checks

        await_pass([0] * count)
        sample()  # its API loads on first use
        yield sample


def apscheduler_lateness(world: World) -> Iterator[Sample]:
    program = APSCHEDULER.program("python", world.folder)
    arguments = (str(GUESTS / "apscheduler_daemon.py"), str(world.sizes.scheduled), f"{world.site_url}tiny/")
    with program.start(*arguments) as daemon:

        def sample(*, first: bool = False) -> float:
            due = world.due_times(APSCHEDULER_LEAD_SECONDS)
            assert daemon.process.stdin
            daemon.process.stdin.write(f"{json.dumps(due)}\n".encode())
            daemon.process.stdin.flush()
            daemon.wait_for("requests", lambda: len(world.visits) >= len(due))
            aimed = float(re.findall(r"aimed at (\S+)", daemon.log.read_text())[-1])
            expect("the jobs were made due in time", first or aimed < due[0], True)
            return world.lateness_ms(due)

        daemon.wait_for("its jobs", lambda: "ready" in daemon.log.read_text())
        sample(first=True)
        yield sample


def _stored(path: Path) -> Any:
    return json.loads(path.read_text())


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
