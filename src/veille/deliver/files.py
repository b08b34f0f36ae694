"""Add a message to a Markdown file, or write it to a pipe or a terminal."""

import asyncio
import errno
import fcntl
import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from veille.errors import OutsideError
from veille.records import Message
from veille.util.language import phrase, say
from veille.util.os_errors import reason_for
from veille.util.text import shorten

FILE_SECONDS = 30  # for another program to let go of its lock, or to read on
PAUSE_SECONDS = 0.02
SEARCHED_BYTES = 1 << 20  # of a file's end, for the mark

T = TypeVar("T")


async def append(path: Path, message: Message) -> None:
    """A file gets the message whole, and once: its closing mark shows that it is already there."""
    mark = f"<!-- veille {message.id} -->\n".encode()
    name = shorten(message.job_name, 200)
    name = say("Urgent: {name}", name=name) if message.urgent else name
    heading = say("{name}, {when:%Y-%m-%d %H:%M}", name=name, when=message.created_at)
    entry = f"\n## {heading}\n\n{message.text}\n\n".encode() + mark
    try:
        if await asyncio.to_thread(lambda: path.exists() and not path.is_file()):
            await _stream(path, entry)
        else:
            await _when_ready(partial(asyncio.to_thread, _add_to_file, path, entry, mark))
    except TimeoutError:
        cause = phrase(
            "Cannot write {path}: another program has held it up for {seconds:g}s",
            path=path,
            seconds=FILE_SECONDS,
        )
        raise OutsideError(cause, transient=True) from None
    except OSError as error:
        reason = phrase("nothing reads this pipe") if error.errno == errno.ENXIO else reason_for(error)
        raise OutsideError(
            phrase("Cannot write {path}: {reason}", path=path, reason=reason), transient=True
        ) from error


async def _when_ready(attempt: Callable[[], Awaitable[T]]) -> T:
    """The waiting is done here, since a thread that waits would keep the process from ending."""
    async with asyncio.timeout(FILE_SECONDS):
        while True:
            try:
                return await attempt()
            except BlockingIOError:
                await asyncio.sleep(PAUSE_SECONDS)


async def _stream(path: Path, entry: bytes) -> None:
    async def write(data: bytes) -> int:
        return os.write(descriptor, data)

    descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        while entry:
            entry = entry[await _when_ready(partial(write, entry)) :]
    finally:
        os.close(descriptor)


def _add_to_file(path: Path, entry: bytes, mark: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - SEARCHED_BYTES))
        if mark in file.read():
            return
        rest = entry if size else entry.lstrip()
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
