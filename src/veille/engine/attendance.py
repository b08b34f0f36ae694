"""Tell whether jobs get run without a daemon: by `veille watch`, or by `veille tick` from system cron."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from veille.engine.owners import Owners
from veille.errors import StoreError
from veille.settings import Home
from veille.store import ticks
from veille.store.database import Database

_LAST_TICK_FILE = "locks/.tick"


def watch_role(job_id: str) -> str:
    return f"watch-{job_id}"


def watched_jobs(owners: Owners, job_ids: Iterable[str]) -> set[str]:
    by_role = {watch_role(job_id): job_id for job_id in job_ids}
    return {by_role[role] for role in owners.filled(by_role)}


def record_tick(home: Home, db: Database) -> None:
    """Record that a tick happened, for `doctor`. A tick with nothing to do leaves no other trace."""
    with suppress(OSError, StoreError):  # a full disk must not keep waiting messages from going out
        if db.SHARED:
            ticks.note(db, datetime.now(UTC))
        else:  # cheaper than a commit
            (home.path / _LAST_TICK_FILE).touch(mode=0o600)


def last_tick(home: Home, db: Database) -> datetime | None:
    if db.SHARED:
        return ticks.last(db)
    try:
        return datetime.fromtimestamp((home.path / _LAST_TICK_FILE).stat().st_mtime, UTC)
    except OSError:
        return None
