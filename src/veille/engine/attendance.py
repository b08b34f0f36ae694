"""Who looks after the jobs when no daemon does: a `watch` of one job, or `tick` under system cron."""

from contextlib import suppress
from datetime import UTC, datetime

from veille.engine.owners import Owners
from veille.settings import Home

_TICK_MARK = "locks/.tick"


def watch_role(job_id: str) -> str:
    return f"watch-{job_id}"


def watched_jobs(home: Home, owners: Owners) -> set[str]:
    names = (file.name for file in (home.path / "locks").glob(f"{watch_role('*')}-*"))
    return {name.split("-")[1] for name in names if owners.is_alive(name)}


def note_tick(home: Home) -> None:
    """An idle tick leaves no other trace."""
    with suppress(OSError):  # a full disk must not keep waiting messages from going out
        (home.path / _TICK_MARK).touch(mode=0o600)


def last_tick(home: Home) -> datetime | None:
    try:
        return datetime.fromtimestamp((home.path / _TICK_MARK).stat().st_mtime, UTC)
    except OSError:
        return None
