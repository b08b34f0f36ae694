"""Read delivery targets, and address a run's messages to them."""

import os
from pathlib import Path

from veille.errors import BlockedError, InvalidError
from veille.jobs import options
from veille.records import Job, Message, MessageKind, Run, new_id
from veille.redact import redact_url

LOCAL = "local"
FILE = "file:"


def normalize(target: str) -> str:
    """A target as it is stored. A file's path becomes absolute, since the daemon runs elsewhere."""
    lowered = target.lower()
    if lowered == LOCAL:
        return LOCAL
    if lowered.startswith(FILE):
        if not (path := target[len(FILE) :].strip().removeprefix("//")):
            raise InvalidError("The target 'file:' has no path", "Write it like file:news.md.")
        return f"{FILE}{Path(os.path.expanduser(path)).absolute()}"  # noqa: PTH111 - tolerates an unknown ~user
    if is_webhook(target):
        return str(options.url(target))
    raise InvalidError(
        f"{redact_url(target)!r} is not a delivery target", "Give local, file:PATH or a webhook's URL."
    )


def is_webhook(target: str) -> bool:
    return target.lower().startswith(("http://", "https://"))


def check(target: str) -> None:
    """Refuse a target that could not take a message, without contacting it."""
    if not target.startswith(FILE):
        return
    path = Path(target.removeprefix(FILE))
    nearest = next(each for each in (path, *path.parents) if os.path.exists(each))  # noqa: PTH110 - never raises
    if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
        raise BlockedError(f"The target file {path} cannot be written", "Choose another with --deliver.")


def messages_for(job: Job, run: Run, kind: MessageKind, text: str) -> list[Message]:
    """The text, once for each target. `local` needs none: the store holds the run."""
    return [
        Message(
            id=new_id(32),
            kind=kind,
            job_id=job.id,
            job_name=job.name,
            run_id=run.id,
            target=target,
            text=text,
            created_at=run.finished_at or run.started_at,
        )
        for target in job.spec.deliver
        if target != LOCAL
    ]
