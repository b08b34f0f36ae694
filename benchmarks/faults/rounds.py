"""One round: a fresh home, a kill at every stage boundary, kills at random moments, and then calm."""

import signal
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.faults import daemon, world
from benchmarks.faults.audit import Violation, audit, reading
from benchmarks.faults.probes import POINTS

# Whether each job has continuity. Without it, no ledger can hide a change that is reported twice.
JOBS = {"ash": True, "birch": False, "cedar": True, "elm": False}
# A random kill waits for some of the daemon's steps and then for some time, so that a slow machine
# gets as far as a fast one. A run that reports takes about eight steps.
MOST_STEPS = 48
LONGEST_PAUSE = 0.05
EARLY_RATE = 0.08  # of kills wait for no step, to catch the daemon as it recovers from the last one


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
        with daemon.started(self._setup, point) as life:
            life.end(None)
        self.tally.points[point] += 1
        self._audit(f"the kill {point}")

    def kill_at_random(self) -> None:
        steps = 0 if self._random.random() < EARLY_RATE else self._random.randint(1, MOST_STEPS)
        with daemon.started(self._setup) as life:
            life.follow(steps)
            time.sleep(self._random.uniform(0, LONGEST_PAUSE))
            stages = life.end(signal.SIGKILL)
        self.tally.landings.update(stages)
        self.tally.counts["random kills"] += 1
        self.tally.counts["random kills inside a run"] += bool(stages - {"starting", "idle", "deliver"})
        self._audit(f"random kill {self.tally.counts['random kills']}")

    def settle(self) -> None:
        """Let a daemon work in peace until every job finds nothing new and the outbox is empty."""
        self._world.calm()
        calm_since = self._setup.now().timestamp() * 1e6
        with daemon.started(self._setup) as life:
            while life.listen() and not self._is_settled(calm_since):
                pass
            life.end(signal.SIGTERM)
        self._audit("settling", settled=True)
        self._count()

    def _is_settled(self, since: float) -> bool:
        with reading(self._setup.home) as db:
            sql = "SELECT DISTINCT job_id FROM runs WHERE status = 'unchanged' AND started_at > ?"
            if len(db.execute(sql, (since,)).fetchall()) < len(JOBS):
                return False
            return not db.execute("SELECT 1 FROM outbox WHERE state = 'pending'").fetchall()

    def _audit(self, moment: str, *, settled: bool = False) -> None:
        with self._world.lock:
            published, posts = dict(self._world.published), list(self._world.posts)
        for violation in sorted(audit(self._setup.home, published, posts, settled=settled)):
            self.tally.violations.setdefault(violation, f"round {self._seed}, after {moment}")

    def _count(self) -> None:
        counts, posts = self.tally.counts, self._world.posts
        with reading(self._setup.home) as db:
            counts.update(f"runs {status}" for (status,) in db.execute("SELECT status FROM runs"))
        counts["changes published"] = sum(self._world.published.values())
        counts["reports received again, under the same key"] = len(posts) - len({post.key for post in posts})
        counts.update({f"faults of the {who}": times for who, times in self._world.faults.items()})


def play(seed: str, kills: int, *, split_commit: bool) -> Tally:
    with TemporaryDirectory(prefix="veille-faults-") as folder, world.running(JOBS, seed) as outside:
        setup = daemon.Setup(Path(folder, "home"), f"{outside.url}/v1", time.time(), split_commit)
        daemon.create_jobs(setup, JOBS, outside.url)
        this = Round(seed, setup, outside)
        for point in POINTS:
            this.kill_at(point)
        for _ in range(kills):
            this.kill_at_random()
        this.settle()
        return this.tally
