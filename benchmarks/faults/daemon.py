"""One life of `veille serve`, forked from a single-threaded server that has only imported modules."""

import multiprocessing
import os
import select
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.faults import person, probes
from benchmarks.stores import Store
from veille.doors.cli import main

# The daemon's clock runs this much faster, which keeps jobs and messages due whatever their backoff.
CLOCK_SPEED = 60
PATIENCE = 90  # seconds; only a broken daemon or harness waits this long

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["benchmarks.faults.preload"])
# Starting a process polls all the others, and of two threads that poll one, the second reads status 255.
_POLLING = threading.Lock()


class HarnessError(Exception):
    """The harness could not do its work, so its figures would mean nothing."""


@dataclass(frozen=True)
class Setup:
    """What every life on one home shares."""

    store: Store
    model_url: str
    epoch: float
    split: str | None  # the commit that is made in two transactions

    @property
    def log(self) -> Path:
        return self.store.home.with_name("daemon.log")

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.epoch + (time.time() - self.epoch) * CLOCK_SPEED, UTC)


class Daemon:
    def __init__(self, setup: Setup, fatal: str | None, meddling: str | None) -> None:
        self._setup, self._fatal = setup, fatal
        setup.log.write_text("")
        self._trace, theirs = _FORKS.Pipe(duplex=False)
        self._process = _FORKS.Process(target=_serve, args=(setup, fatal, meddling, theirs))
        with theirs, _POLLING:
            self._process.start()
        self._deadline = time.monotonic() + PATIENCE
        self._told = b""

    def follow(self, steps: int | None = None) -> None:
        """Wait until the daemon has started and taken so many steps, or has died."""
        while (steps is None or self._steps() <= steps) and self.listen():
            pass

    def _steps(self) -> int:
        """Checks between runs go on while a run waits, and would use up the steps before it commits."""
        return self._told.count(b"\n") - self._told.count(f"\n{probes.CHECK}".encode())

    def listen(self) -> bool:
        """Take in what the daemon has told since, and return whether it is still alive."""
        left = self._deadline - time.monotonic()
        if left < 0 or not select.select([self._trace], [], [], left)[0]:
            raise self.error(f"never got to the point {self._fatal!r}" if self._fatal else "never settled")
        told = os.read(self._trace.fileno(), 1 << 16)
        self._told += told
        if "Traceback" in self._setup.log.read_text():
            raise self.error("logged a traceback")
        return bool(told)

    def end(self, by: signal.Signals | None) -> set[str]:
        """Send a signal, or let the daemon kill itself. Returns the stages that were under way at its end."""
        with _POLLING:
            if by and self._process.pid and self._process.is_alive():
                os.kill(self._process.pid, by)
        self.follow()
        with _POLLING:
            self._process.join()
        if self._process.exitcode != (0 if by == signal.SIGTERM else -signal.SIGKILL):
            raise self.error(f"ended with status {self._process.exitcode}")
        steps = [line.partition(" ") for line in self._told.decode().splitlines()[1:]]
        stages = {task: stage for task, _, stage in steps}
        return set(filter(None, stages.values())) or {"idle" if steps else "starting"}

    def close(self) -> None:
        with _POLLING:
            self._process.kill()
            self._process.join()
            self._process.close()
        self._trace.close()

    def error(self, what: str) -> HarnessError:
        return HarnessError(f"The daemon {what}. Its log ends:\n{self._setup.log.read_text()[-4000:]}")


@contextmanager
def started(setup: Setup, fatal: str | None = None, *, meddling: str | None = None) -> Iterator[Daemon]:
    """A daemon that kills itself at the point `fatal`, if one is given. `meddling` is the person's seed."""
    daemon = Daemon(setup, fatal, meddling)
    try:
        yield daemon
    finally:
        daemon.close()


def _serve(setup: Setup, fatal: str | None, meddling: str | None, trace: Connection) -> None:
    with setup.log.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ.update(
        VEILLE_HOME=str(setup.store.home),
        VEILLE_BASE_URL=setup.model_url,
        VEILLE_MODEL="scripted",
        VEILLE_MODEL_RETRIES="0",  # so that each fault of the model fails a run
        VEILLE_MEMORY_LIMIT="200000",
    )
    probes.wrap("veille:Veille.__init__", lambda real, *given: real(*given, clock=setup.now))
    if setup.split:
        probes.wrap(*probes.SPLITS[setup.split])
    probes.Probes(trace.fileno(), fatal).install()
    os.write(trace.fileno(), b"started\n")
    if meddling:
        threading.Thread(target=person.meddle, args=(meddling,), daemon=True).start()
    main(["serve"])
