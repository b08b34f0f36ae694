"""Read large sources in another process, where they cannot hold up the event loop and can be killed.

`multiprocessing` would import the caller's main script again, and its pools cannot cancel a call.
So the child is this module, run by the same Python, and calls and answers are pickles on its pipes.
"""

import asyncio
import atexit
import gc
import os
import pickle
import subprocess
import sys
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from veille.errors import OutsideError, VeilleError
from veille.util.language import phrase

MAX_LIGHT_BYTES = 256 << 10
HUGE_BYTES = 2 << 20
MAX_READERS = 2  # for huge sources, and as many for the other heavy ones, which never wait for a huge one

_T = TypeVar("_T")
_queues: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

IDLE_SECONDS = 10.0
NICENESS = 5  # the scheduler comes first when cores are short


def limiter(work: str, limit: int) -> asyncio.Semaphore:
    """The queue for one kind of work that needs much CPU or memory. Each event loop has its own."""
    key = asyncio.get_running_loop(), work, limit
    return _queues.get(key) or _queues.setdefault(key, asyncio.Semaphore(limit))


def is_heavy(body: bytes) -> bool:
    """Whether it is large, or is a PDF or gzip file, which may unpack to any size."""
    return len(body) > MAX_LIGHT_BYTES or body.startswith(b"\x1f\x8b") or b"%PDF-" in body[:1024]


def snapshot_is_heavy(stored: bytes) -> bool:
    """Whether the source in a snapshot's content is heavy. Only its start is unpacked."""
    with suppress(zlib.error):
        start = zlib.decompressobj().decompress(stored, MAX_LIGHT_BYTES + 1)
        return len(start) > MAX_LIGHT_BYTES or is_heavy(start.partition(b"\n")[2])
    return False


async def read_in_subprocess(size: int, function: Callable[..., _T], *arguments: object) -> _T:
    """Wait for a turn, and call `function` in another process."""

    async with limiter("a reader of huge sources" if size > HUGE_BYTES else "a reader", MAX_READERS):
        return await call_in_subprocess(function, *arguments)


class _ReaderProcess:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for veille, which then ends its readers
        )
        # The pipes block, and the loop's own threads are for short work.
        self._thread = ThreadPoolExecutor(1, "veille-helper")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    async def ask(self, call: Callable[[], object]) -> Any:
        return await asyncio.wrap_future(self._thread.submit(self._exchange, call))

    def kill(self) -> None:
        self._process.kill()
        threading.Thread(target=self.close).start()

    def close(self) -> None:
        """Kill it and wait for its end."""
        self._process.kill()
        self._thread.shutdown()
        with suppress(BrokenPipeError), self._process:
            pass  # leaving the block closes the pipes
        self._process.wait()

    def _exchange(self, call: Callable[[], object]) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump(call, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise OutsideError(
                phrase("The process that read the source died"),
                phrase("If memory ran out, watch a smaller source."),
                transient=True,
            ) from error


# Each with the timer that ends it. Whoever pops a reader owns it, so threads need no lock.
_idle: dict[_ReaderProcess, threading.Timer] = {}


async def call_in_subprocess(function: Callable[..., _T], *arguments: object) -> _T:
    """Call `function` in a reader process; return or raise what it does. The caller limits the calls."""
    reader = _take_reader()
    try:
        answer: _T | VeilleError = await reader.ask(partial(function, *arguments))
    except BaseException:
        reader.kill()
        raise
    timer = _idle[reader] = threading.Timer(IDLE_SECONDS, _stop_reader, [reader])
    timer.daemon = True
    timer.start()
    if isinstance(answer, VeilleError):
        raise answer
    return answer


def stop_idle_readers() -> None:
    """End the reader processes that have nothing to do."""
    for reader in list(_idle):
        _stop_reader(reader)


def _stop_reader(reader: _ReaderProcess) -> None:
    if timer := _idle.pop(reader, None):
        timer.cancel()
        reader.close()


def _take_reader() -> _ReaderProcess:
    for reader in reversed(list(_idle)):
        if timer := _idle.pop(reader, None):
            timer.cancel()
            if reader.is_alive:
                return reader
            reader.close()
    try:
        return _ReaderProcess()
    except OSError as error:
        raise OutsideError(
            phrase("Cannot start a process to read the source: {error}", error=error), transient=True
        ) from error


def _serve_calls() -> None:
    os.nice(NICENESS)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
    threading.Thread(target=_receive_calls, args=[calls], daemon=True).start()
    gc.disable()  # reading makes millions of objects and few cycles, so it is collected after each call
    while True:
        try:
            answer = calls.get()()
        except VeilleError as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()
        del answer
        gc.collect()


def _receive_calls(calls: SimpleQueue[Callable[[], object]]) -> None:
    """Queue the calls that arrive. If veille dies the pipe closes, and this process exits at once."""
    try:
        with os.fdopen(sys.stdin.fileno(), "rb") as pipe:
            while True:
                calls.put(pickle.load(pipe))
    finally:
        os._exit(1)


atexit.register(stop_idle_readers)
os.register_at_fork(after_in_child=_idle.clear)

if __name__ == "__main__":
    _serve_calls()
