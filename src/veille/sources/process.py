"""Run a program in a process group of its own, and leave nothing of that group behind."""

import asyncio
import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

KEPT_ERROR_BYTES = 16 << 10
GRACE_SECONDS = 0.5  # for a child such as `tee` to pass on the last output
# Reads the group's id, waits for the end of its input, and kills the group.
_GUARD = 'read -r group && { read -r _; kill -s KILL -- "-$group"; }'


@dataclass(frozen=True)
class ProcessResult:
    status: int  # negative for a signal
    output: bytes
    errors: bytes  # the end of standard error
    overflowed: bool


class _OutputCollector(asyncio.SubprocessProtocol):
    """Collects output, and notices the exit even while a leftover child holds the pipes open.

    `Process.wait` also waits for the pipes to close, so it would hang.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.output = bytearray()
        self.errors = bytearray()
        self.ended = asyncio.Event()  # it exited, or printed too much
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    @property
    def overflowed(self) -> bool:
        return len(self.output) > self.limit

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.errors = (self.errors + data)[-KEPT_ERROR_BYTES:]
        elif not self.overflowed:
            self.output += data
            if self.overflowed:
                self.ended.set()

    def process_exited(self) -> None:
        self.ended.set()
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_process(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], limit: int
) -> ProcessResult:
    """Wait until the program exits or prints more than `limit` bytes. Raises OSError if it cannot start."""
    with _guarded() as guard_group:
        return await _run(command, folder, environment, _OutputCollector(limit), guard_group)


@contextmanager
def _guarded() -> Iterator[Callable[[int], object]]:
    """Give a function that names a process group, which then ends if veille is killed outright.

    No handler runs on SIGKILL, but the kernel closes veille's end of a pipe, and a shell waits for that.
    """
    command = ["/bin/sh", "-c", _GUARD]
    with Popen(
        command, 0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True
    ) as guard:
        assert guard.stdin
        pipe = guard.stdin
        try:
            yield lambda group: pipe.write(b"%d\n" % group)
        finally:
            guard.kill()  # before the pipe closes: by now the id may be another group's


async def _run(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    collector: _OutputCollector,
    guard_group: Callable[[int], object],
) -> ProcessResult:
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            lambda: collector, *command, stdin=DEVNULL, cwd=folder, env=environment, start_new_session=True
        )
    )
    try:
        # Cancelled while it starts, asyncio would kill the leader and spare its children.
        transport, _ = await asyncio.shield(starting)
        guard_group(transport.get_pid())
        await collector.ended.wait()
        if not collector.overflowed:
            await _wait_briefly(collector.drained)
    finally:
        transport, _ = await starting
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
            os.killpg(transport.get_pid(), signal.SIGKILL)
        try:
            await _wait_briefly(collector.exited)
        finally:
            transport.close()
    status = transport.get_returncode()
    return ProcessResult(
        -signal.SIGKILL if status is None else status,
        bytes(collector.output),
        bytes(collector.errors),
        collector.overflowed,
    )


async def _wait_briefly(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(GRACE_SECONDS):
            await event.wait()
