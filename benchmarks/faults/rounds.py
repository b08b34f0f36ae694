"""One round: a fresh home, a kill at every stage boundary, kills at random moments, and then calm."""

import signal
import time
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from typing import Any

from benchmarks.faults import daemon, person, world
from benchmarks.faults.audit import TRASH_ASTRAY, Violation, audit
from benchmarks.faults.probes import POINTS, TRASH_POINTS
from benchmarks.stores import fresh_store
from veille import Veille

# Without continuity, no ledger can hide a change that is reported twice. The feeds of "elm" are twins.
# "gum" tells some of its changes at once, and the others by its schedule.
JOBS: dict[str, dict[str, Any]] = {
    "ash": {"sources": ["pages/ash"], "continuity": True},
    "birch": {"sources": ["pages/birch"]},
    "cedar": {"sources": ["feeds/cedar"], "continuity": True},
    "elm": {"sources": ["feeds/elm", "mirror/elm"], "check_every": "5s", "schedule": "every 20s"},
    "fir": {"sources": ["feeds/fir"]},
    "gum": {"sources": ["feeds/gum"], "check_every": "5s", "schedule": "every 4m", "allow_repeats": True}
    | {"urgent": "An odd release", "urgent_every": "5s", "max_urgent": 1000},
}
# A random kill waits for some of the daemon's steps and then for some time, so that a slow machine
# gets as far as a fast one. A run that reports takes about ten steps.
MOST_STEPS = 100
LONGEST_PAUSE = 0.05
EARLY_RATE = 0.08  # of kills wait for no step, to catch the daemon as it recovers from the last one
OUTSIDE = {"starting", "idle", "deliver"}  # of runs and checks


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    landings: Counter[str] = field(default_factory=Counter)  # random kills, by each stage under way
    points: Counter[str] = field(default_factory=Counter)
    violations: dict[Violation, str] = field(default_factory=dict)  # with when each was first seen


class Round:
    def __init__(self, seed: str, setup: daemon.Setup, outside: world.World) -> None:
        self._seed, self._setup, self._world = seed, setup, outside
        self._random = Random(seed)
        self.tally = Tally()

    def kill_at(self, point: str) -> None:
        with daemon.started(self._setup, point, meddling=point if point in TRASH_POINTS else None) as life:
            life.end(None)
        self.tally.points[point] += 1
        self._audit(f"the kill {point}")

    def kill_at_random(self) -> None:
        steps = 0 if self._random.random() < EARLY_RATE else self._random.randint(1, MOST_STEPS)
        with daemon.started(self._setup, meddling=str(self._random.random())) as life:
            life.follow(steps)
            time.sleep(self._random.uniform(0, LONGEST_PAUSE))
            stages = life.end(signal.SIGKILL)
        self.tally.landings.update(stages)
        self.tally.counts["random kills"] += 1
        self.tally.counts["random kills inside a run or a check"] += bool(stages - OUTSIDE)
        with self._setup.store.reading() as query:
            self.tally.counts["random kills with something in the trash"] += bool(
                query("SELECT 1 FROM trash")
            )
        self._audit(f"random kill {self.tally.counts['random kills']}")

    def settle(self) -> None:
        """Let a daemon work in peace until every job finds nothing new and the outbox is empty."""
        if any(each.rule == TRASH_ASTRAY for each in self.tally.violations):
            return  # a job that is stuck, or has lost its source, never would
        self._world.calm()
        with Veille(self._setup.store.home, clock=self._setup.now) as veille:
            person.restore_all(veille)
        calm_since = self._setup.now().timestamp() * 1e6
        with daemon.started(self._setup) as life:
            while life.listen() and not self._is_settled(calm_since):
                pass
            life.end(signal.SIGTERM)
        self._audit("settling", settled=True)

    def _is_settled(self, since: float) -> bool:
        with self._setup.store.reading() as query:
            sql = f"SELECT DISTINCT job_id FROM runs WHERE status = 'unchanged' AND started_at > {since:.0f}"
            if len(query(sql)) < len(JOBS):
                return False
            return not query("SELECT 1 FROM outbox WHERE state = 'pending'")

    def _audit(self, moment: str, *, settled: bool = False) -> None:
        with self._world.lock:
            published, posts = dict(self._world.published), list(self._world.posts)
        for violation in sorted(audit(self._setup.store, published, posts, settled=settled)):
            self.tally.violations.setdefault(violation, f"round {self._seed}, after {moment}")

    def count(self) -> None:
        counts, posts = self.tally.counts, self._world.posts
        with self._setup.store.reading() as query:
            counts.update(f"runs {status}" for (status,) in query("SELECT status FROM runs"))
            counts["urgent reports"] += len(query("SELECT 1 FROM runs WHERE urgent = 1 AND report != ''"))
            counts["runs whose job was removed meanwhile"] = len(
                query("SELECT 1 FROM runs WHERE error = 'Interrupted: the job was removed during the run.'")
            )
        counts["changes published"] = sum(self._world.published.values())
        counts["entries that left their feed before a run showed them"] = len(self._world.rolled_off)
        counts["reports received again, under the same key"] = len(posts) - len({post.key for post in posts})
        counts.update({f"faults of the {who}": times for who, times in self._world.faults.items()})


def play(seed: str, kills: int, *, server: str | None, split: str | None) -> Tally:
    with fresh_store(server) as store, world.running(JOBS, seed) as outside:
        setup = daemon.Setup(store, f"{outside.url}/v1", time.time(), split)
        _create_jobs(setup, outside.url)
        this = Round(seed, setup, outside)
        for point in POINTS:
            this.kill_at(point)
        for _ in range(kills):
            this.kill_at_random()
        this.settle()
        this.count()
        return this.tally


def _create_jobs(setup: daemon.Setup, site: str) -> None:
    usual = {"schedule": "every 5s", "prompt": "Report each new release.", "memory": "write"}
    with Veille(setup.store.home, clock=setup.now) as veille:
        for name, own in JOBS.items():
            sources = [f"{site}/{path}" for path in own["sources"]]
            options: dict[str, Any] = usual | own | {"sources": sources}
            veille.jobs.create(name=name, deliver=[f"{site}/hook/{name}"], **options)
