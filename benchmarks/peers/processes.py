"""Start the process under test, and read what it and its children used. Needs Linux's /proc."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.peers.figures import NotMeasuredError

PATIENCE_SECONDS = 300
POLL_SECONDS = 0.05
STOP_SECONDS = 10


@dataclass(frozen=True)
class Finished:
    output: str
    cpu_ms: float
    peak_mib: float


@dataclass(frozen=True)
class Daemon:
    process: subprocess.Popen[bytes]
    log: Path

    def cpu_ms(self) -> float:
        """So far, in user and system mode."""
        return sum(map(_cpu_seconds, _family(self.process.pid))) * 1000

    def peak_mib(self) -> float:
        return _peak_mib(self.process.pid)

    def wait_for(self, what: str, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise NotMeasuredError(f"gave up waiting for {what}: {last_line(self.log.read_text())}")
            time.sleep(POLL_SECONDS)


@dataclass(frozen=True)
class Program:
    """A command with a folder of its own, and none of the settings, keys or proxies of whoever measures."""

    command: tuple[str, ...]
    folder: Path
    variables: Mapping[str, str]

    def run(self, *arguments: str) -> Finished:
        with TemporaryFile() as output, _running(self, arguments, output.fileno()) as process:
            deadline, peak = time.monotonic() + PATIENCE_SECONDS, 0.0
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                if time.monotonic() > deadline:
                    raise NotMeasuredError(f"it did not end in {PATIENCE_SECONDS} s")
                # Not ru_maxrss, which starts from the size of the process that forked.
                peak = max(peak, _peak_mib(process.pid))
                time.sleep(POLL_SECONDS / 5)
            _, status, usage = ended
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            text = output.read().decode(errors="replace")
        if process.returncode:
            raise NotMeasuredError(f"it exited with {process.returncode}: {last_line(text)}")
        return Finished(text, (usage.ru_utime + usage.ru_stime) * 1000, peak)

    @contextmanager
    def start(self, *arguments: str) -> Iterator[Daemon]:
        log = self.folder / "daemon.log"
        with log.open("wb") as output, _running(self, arguments, output.fileno()) as process:
            yield Daemon(process, log)


@contextmanager
def _running(program: Program, arguments: tuple[str, ...], output: int) -> Iterator[subprocess.Popen[bytes]]:
    usual = {"PATH": os.defpath, "HOME": str(program.folder), "LANG": "C.UTF-8", "TZ": "UTC"}
    with subprocess.Popen(
        (*program.command, *arguments),
        cwd=program.folder,
        env={**usual, **program.variables},
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill()


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]


def _cpu_seconds(pid: int) -> float:
    """Of all its threads, and of its children that have ended."""
    try:
        own = time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid(3); /proc counts in steps of 10 ms
    except OSError:  # it has just ended
        return 0
    ticks = _proc(pid, "stat").rpartition(")")[2].split()[13:15]  # cutime and cstime
    return own + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _peak_mib(pid: int) -> float:
    lines = (line for member in _family(pid) for line in _proc(member, "status").splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) / 1024


def _family(pid: int) -> Iterator[int]:
    yield pid
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in _proc(pid, f"task/{thread.name}/children").split():
                yield from _family(int(child))


def _proc(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):  # it has just ended
        return ""
