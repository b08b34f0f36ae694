"""Decide which sources are too slow to read in a thread, and read those in a subprocess."""

import asyncio
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

MAX_LIGHT_BYTES = 256 << 10
HUGE_BYTES = 2 << 20
MAX_READERS = 2  # for huge sources, and as many for the other heavy ones, which never wait for a huge one

_T = TypeVar("_T")
_queues: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()


def turn(work: str, limit: int) -> asyncio.Semaphore:
    """The queue for one kind of work that needs much CPU or memory. Each event loop has its own."""
    return _queues.setdefault((asyncio.get_running_loop(), work, limit), asyncio.Semaphore(limit))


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
    from veille.sense.apart import call_in_subprocess

    async with turn("a reader of huge sources" if size > HUGE_BYTES else "a reader", MAX_READERS):
        return await call_in_subprocess(function, *arguments)
