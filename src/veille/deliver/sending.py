"""Send one message to its target."""

import asyncio
import fcntl
import json
import os
from datetime import UTC, datetime
from pathlib import Path

from veille.deliver.destinations import FILE
from veille.errors import OutsideError
from veille.net import Http
from veille.records import Message
from veille.settings import Settings
from veille.text import shorten

WEBHOOK_SECONDS = 30


async def send(message: Message, http: Http) -> None:
    """Raise `OutsideError` unless the target has taken the message."""
    if message.target.startswith(FILE):
        await asyncio.to_thread(_append, Path(message.target.removeprefix(FILE)), message)
    else:
        await _post(message, http)


async def send_test(target: str, http: Http, settings: Settings) -> None:
    """Send a short message that says it is a test. Raises `VeilleError` unless the target takes it."""
    about = {"job_id": "", "job_name": "veille", "run_id": None, "created_at": datetime.now(UTC)}
    await send(Message(id=os.urandom(16).hex(), kind="report", target=target, text="A test.", **about), http)


async def _post(message: Message, http: Http) -> None:
    body = {name: getattr(message, name) for name in ("kind", "job_id", "job_name", "run_id", "text")}
    response = await http.request(
        "POST",
        message.target,
        headers={"Content-Type": "application/json", "Idempotency-Key": message.id},
        body=json.dumps(body).encode(),
        timeout=WEBHOOK_SECONDS,
        follow_redirects=False,  # a redirect turns a POST into a GET, which would pass for delivered
    )
    if 300 <= response.status < 400:
        raise OutsideError(f"The webhook redirects (HTTP {response.status})", "Give its final address.")
    response.raise_for_status()


def _append(path: Path, message: Message) -> None:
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
