"""Who looks after the jobs when no daemon does: a `watch` of one job, or `tick` under system cron."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from veille.engine.owners import Owners
from veille.settings import Home

_TICK_MARK = "locks/.tick"


def watch_role(job_id: str) -> str:
    return f"watch-{job_id}"


def watched_jobs(owners: Owners, job_ids: Iterable[str]) -> set[str]:
    by_role = {watch_role(job_id): job_id for job_id in job_ids}
    return {by_role[role] for role in owners.filled(by_role)}


def note_tick(home: Home) -> None:
    """An idle tick leaves no other trace."""
    with suppress(OSError):  # a full disk must not keep waiting messages from going out
        (home.path / _TICK_MARK).touch(mode=0o600)


def last_tick(home: Home) -> datetime | None:
    try:
        return datetime.fromtimestamp((home.path / _TICK_MARK).stat().st_mtime, UTC)
    except OSError:
        return None
