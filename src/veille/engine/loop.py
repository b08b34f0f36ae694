"""Run the engine's event loop for callers that have none."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def run_to_end(main: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run `main`. SIGTERM stops it as Ctrl-C does, so that its runs are handed back in good order."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook, or a program with a loop of its own
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: run_to_end(main)).result()

    async def guarded() -> T:
        task = asyncio.current_task()
        assert task
        on_signal(task.cancel, signal.SIGTERM)
        return await main()

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


def on_signal(action: Callable[[], object], *signals: signal.Signals) -> None:
    """Handle signals until the loop closes. Only the main thread receives any."""
    if threading.current_thread() is threading.main_thread():
        for each in signals:
            asyncio.get_running_loop().add_signal_handler(each, action)
