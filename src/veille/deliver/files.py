"""Add a message to a file."""

import fcntl
import os
from pathlib import Path

from veille.errors import OutsideError
from veille.records import Message
from veille.text import shorten


def append(path: Path, message: Message) -> None:
    """Add the message to a Markdown file, once: its closing mark shows that it is already there."""
    mark = f"<!-- veille {message.id} -->\n".encode()
    title = f"## {shorten(message.job_name, 200)}, {message.created_at.astimezone():%Y-%m-%d %H:%M}"
    entry = f"\n{title}\n\n{message.text}\n\n".encode() + mark
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # a terminal or a pipe has no past to look at
            path.write_bytes(entry)
            return
        with path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - (1 << 20)))
            if mark not in file.read():
                file.write(entry if size else entry.lstrip())
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        raise OutsideError(f"Cannot write {path}: {error.strerror}", transient=True) from error
