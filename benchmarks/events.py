"""Send signed events to `veille serve` while killing it, and check that each is told exactly once.

python -m benchmarks.events --events 1000 --kills 20
"""

import argparse
import hmac
import json
import multiprocessing
import os
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from random import Random
from threading import Event, Thread
from typing import Any

from benchmarks.faults.daemon import PATIENCE, HarnessError
from benchmarks.faults.world import Answer, World, change, numbers
from benchmarks.table import table
from veille import Run, Veille
from veille.doors.cli import main as veille_main
from veille.records.hooks import Hook
from veille.util import signatures

JOB = "events"
SENDERS = 4
REDELIVERY_RATE = 0.1  # of the events that were accepted
LONGEST_DELAY = 0.06  # seconds from the moment that a kill is aimed at
RULES = ("Accepted events in no run", "Events in two runs", "Events not delivered", "Events under two keys")

_FORKS = multiprocessing.get_context("forkserver")


class EventWorld(World):
    """Its model reports each event in its prompt, and nothing in it fails."""

    def model(self, request: dict[str, Any]) -> Answer:
        lines = (change(JOB, number) for number in numbers(json.dumps(request["messages"])))
        prompt = {"role": "user", "content": "\n".join(["## The monitored source", *lines])}
        return super().model(request | {"messages": [prompt, {"role": "tool"}]})


@contextmanager
def event_world(seed: int) -> Iterator[World]:
    with EventWorld([JOB], str(seed)) as world:
        world.calm()
        Thread(target=world.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield world
        finally:
            world.shutdown()


@dataclass
class Traffic:
    """What the senders have seen."""

    accepted: set[int] = field(default_factory=set)  # the events that got a 202
    answers: list[str] = field(default_factory=list)
    allowed: int = 0  # the highest event that may be sent yet, so that kills are spread over them all
    stopping: Event = field(default_factory=Event)


def signed(hook: Hook, number: int, body: bytes, delivery: str) -> dict[str, str]:
    """Odd events are signed as GitHub does, and even ones as Standard Webhooks."""
    if number % 2:
        digest = hmac.digest(hook.secret.encode(), body, "sha256").hex()
        return {"X-Hub-Signature-256": f"sha256={digest}", "X-GitHub-Delivery": delivery}
    return signatures.signed_headers([signatures.read_key(hook.secret)], str(number), body, datetime.now(UTC))


def post(hook: Hook, port: int, number: int, delivery: str) -> str:
    body = json.dumps({"news": change(JOB, number)}).encode()
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request("POST", hook.path, body, signed(hook, number, body, delivery))
        answer = connection.getresponse()
        return str(json.load(answer)["status"]) if answer.status == 202 else f"HTTP {answer.status}"
    except ConnectionRefusedError:
        return "down"
    except (OSError, HTTPException):
        return "cut off"
    finally:
        connection.close()


def send(hook: Hook, port: int, events: range, traffic: Traffic, random: Random) -> None:
    """Send each event until it gets a 202, and some once more: GitHub's under a new delivery id."""
    for number in events:
        deliveries = [str(number), f"{number}-again"][: 1 + (random.random() < REDELIVERY_RATE)]
        while deliveries and not traffic.stopping.is_set():
            answer = post(hook, port, number, deliveries[0]) if number <= traffic.allowed else "not yet"
            if answer in ("stored", "duplicate"):
                traffic.accepted.add(number)
                del deliveries[0]
            else:
                time.sleep(0.02)
            traffic.answers.append(answer)


def _serve(home: Path, port: int) -> None:
    with home.with_name("daemon.log").open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ["VEILLE_HOME"] = str(home)
    veille_main(["serve", "--port", str(port)])


@contextmanager
def daemon(home: Path, port: int) -> Iterator[None]:
    """One life of `veille serve`, which ends by SIGKILL."""
    process = _FORKS.Process(target=_serve, args=(home, port))
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise HarnessError(f"The daemon never {what}.")
        time.sleep(0.01)


def audit(accepted: set[int], runs: list[Run], world: World) -> dict[str, int]:
    told = Counter(number for run in runs if run.status == "reported" for number in numbers(run.report or ""))
    delivered = {(number, post.key) for post in world.posts if post.accepted for number in numbers(post.text)}
    keys = Counter(number for number, _ in delivered)
    broken = (
        len(accepted - told.keys()),
        sum(count > 1 for count in told.values()),
        len(accepted - keys.keys()),
        sum(count > 1 for count in keys.values()),
    )
    return dict(zip(RULES, broken, strict=True))


def kill_repeatedly(
    veille: Veille, port: int, traffic: Traffic, events: int, kills: int, random: Random
) -> None:
    """In turn, a kill is aimed at a random event of this life's share, and at a run."""
    for life in range(1, kills + 1):
        began, before = datetime.now(UTC), len(traffic.accepted)
        traffic.allowed = events * life // kills

        target = random.randint(min(before + 1, traffic.allowed), traffic.allowed)

        def is_storing(target: int = target) -> bool:
            return len(traffic.accepted) >= target

        def has_run(began: datetime = began) -> bool:
            has_begun = any(run.started_at > began for run in veille.runs.list(JOB, limit=1))
            is_idle = len(traffic.accepted) >= traffic.allowed and not veille.findings.list(JOB, limit=1)
            return has_begun or is_idle

        with daemon(veille.home.path, port):
            wait_for(is_storing, "took its events")
            if life % 2 == 0:
                wait_for(has_run, "began a run")
            time.sleep(random.uniform(0, LONGEST_DELAY))


def measure(events: int, kills: int, seed: int) -> dict[str, int]:
    for name in [name for name in os.environ if name.startswith("VEILLE_")]:
        del os.environ[name]  # or it might use a real model or database
    _FORKS.set_forkserver_preload(["benchmarks.faults.preload", "veille.doors.web.app", "uvicorn"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    traffic = Traffic()
    with (
        tempfile.TemporaryDirectory() as folder,
        event_world(seed) as world,
        Veille(Path(folder) / "home") as veille,
        ThreadPoolExecutor(SENDERS) as pool,
    ):
        veille.home.create()
        (veille.home.path / ".env").write_text(f"VEILLE_BASE_URL={world.url}\nVEILLE_MODEL=scripted\n")
        veille.jobs.create("never", "Report each release.", name=JOB, deliver=f"{world.url}/hook/{JOB}")
        hook = veille.hooks.create(JOB)
        senders = [
            pool.submit(send, hook, port, range(first, events + 1, SENDERS), traffic, Random(seed + first))
            for first in range(1, SENDERS + 1)
        ]
        try:
            kill_repeatedly(veille, port, traffic, events, kills, Random(seed))
            with daemon(veille.home.path, port):
                wait_for(lambda: all(sender.done() for sender in senders), "took every event")
                wait_for(lambda: is_at_rest(veille), "came to rest")
        finally:
            traffic.stopping.set()
        for sender in senders:
            sender.result()
        runs = veille.runs.list(JOB, limit=events * 10)
        answers, statuses = Counter(traffic.answers), Counter(run.status for run in runs)
        return {
            "Events that got a 202": len(traffic.accepted),
            "Kills": kills,
            "Requests cut off by a kill": answers["cut off"],
            "Runs cut off by a kill": statuses["interrupted"],
            "Requests answered as duplicates": answers["duplicate"],
            "Runs that reported": statuses["reported"],
        } | audit(traffic.accepted, runs, world)


def is_at_rest(veille: Veille) -> bool:
    """Twice in a row, since the three counts are not read at one instant."""

    def is_idle() -> bool:
        time.sleep(0.2)
        now = veille.status()
        return not (now.next_run_at or now.running or now.pending_messages)

    return is_idle() and is_idle()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if not 1 <= given.kills <= given.events:
        parser.error("Give at least one kill, and no more kills than events.")
    figures = measure(given.events, given.kills, given.seed)
    rows = [(name, f"{count:,}") for name, count in figures.items()]
    print(json.dumps(figures) if given.json else table(("", ""), rows))
    return int(any(figures[rule] for rule in RULES))


if __name__ == "__main__":
    sys.exit(main())
