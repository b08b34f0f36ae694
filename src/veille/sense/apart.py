"""Call a function in another process, where it cannot hold up the event loop and can be killed.

`multiprocessing` would import the caller's main script again, and its pools cannot cancel a call.
So a helper is this module, run by the same Python, and calls and answers are pickles on its pipes.
"""

import asyncio
import atexit
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from veille.errors import OutsideError, VeilleError

IDLE_SECONDS = 10.0
NICENESS = 5  # the scheduler comes first when cores are short

_T = TypeVar("_T")


class _Helper:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for veille, which then ends its helpers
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
                "The process that read the source died",
                "If memory ran out, watch a smaller source.",
                transient=True,
            ) from error


# Each with the timer that ends it. Whoever pops a helper owns it, so threads need no lock.
_idle: dict[_Helper, threading.Timer] = {}


async def call_apart(function: Callable[..., _T], *arguments: object) -> _T:
    """Return or raise what `function` does. The caller bounds how many calls are under way."""
    helper = _take()
    try:
        answer: _T | VeilleError = await helper.ask(partial(function, *arguments))
    except BaseException:
        helper.kill()
        raise
    timer = _idle[helper] = threading.Timer(IDLE_SECONDS, _dismiss, [helper])
    timer.daemon = True
    timer.start()
    if isinstance(answer, VeilleError):
        raise answer
    return answer


def dismiss_idle() -> None:
    """End the helpers that have nothing to do."""
    for helper in list(_idle):
        _dismiss(helper)


def _dismiss(helper: _Helper) -> None:
    if timer := _idle.pop(helper, None):
        timer.cancel()
        helper.close()


def _take() -> _Helper:
    for helper in reversed(list(_idle)):
        if timer := _idle.pop(helper, None):
            timer.cancel()
            if helper.is_alive:
                return helper
            helper.close()
    try:
        return _Helper()
    except OSError as error:
        raise OutsideError(f"Cannot start a process to read the source: {error}", transient=True) from error


def _serve() -> None:
    os.nice(NICENESS)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
    threading.Thread(target=_listen, args=[calls], daemon=True).start()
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


def _listen(calls: SimpleQueue[Callable[[], object]]) -> None:
    """The pipe closes when veille dies, in whatever way, and that ends a call half way too."""
    try:
        with os.fdopen(sys.stdin.fileno(), "rb") as pipe:
            while True:
                calls.put(pickle.load(pipe))
    finally:
        os._exit(1)


atexit.register(dismiss_idle)
os.register_at_fork(after_in_child=_idle.clear)

if __name__ == "__main__":
    _serve()
