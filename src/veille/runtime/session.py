"""What the parts of the API share: a home, its store and a clock."""

import threading
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar
from zoneinfo import ZoneInfo

from veille.errors import InvalidError, NotFoundError
from veille.jobs.zones import parse_zone, system_zone
from veille.records import Job
from veille.runtime.owners import LocalOwners, Owners
from veille.settings import Home
from veille.store import jobs, trash
from veille.store.database import Database
from veille.store.opening import Upgrade, database_url, open_store, postgres
from veille.util.text import clean, shorten

if TYPE_CHECKING:
    from veille.records import Message, Run
    from veille.records.findings import Finding
    from veille.records.incidents import Incident
    from veille.records.proposals import StoredProposal
    from veille.runtime.context import Context


T = TypeVar("T")
R = TypeVar("R", bound="Run | Incident | Message | StoredProposal | Finding")

MAX_CANDIDATES = 10
MIN_ID_CHARS = 4  # a shorter start of an id is more likely a slip, and would often match something


class Session:
    def __init__(self, home: Home, clock: Callable[[], datetime], upgrade: Upgrade | None) -> None:
        self.home, self.now, self._upgrade = home, clock, upgrade
        self._owners: Owners | None = None
        self._db: Database | None = None
        self._opening = threading.Lock()

    @cached_property
    def database_url(self) -> str | None:
        """Read once, so that the store and its owners stay together when the setting changes."""
        return database_url(self.home)

    @property
    def owners(self) -> Owners:
        with self._opening:
            self._owners = self._owners or owners_at(self.home, self.database_url)
            return self._owners

    @property
    def db(self) -> Database:
        """The store, opened on first use."""
        with self._opening:
            if self._db is None:
                db = open_store(self.home, self.database_url or "", self._upgrade)
                if db.SHARED:
                    from veille.memory.keeper import forget_missing_files

                    forget_missing_files(self.home, db)
                self._db = db
            return self._db

    def close(self) -> None:
        if self._db:
            self._db.close()
        if self._owners:
            self._owners.close()

    def zone(self, name: str | None = None) -> ZoneInfo:
        """The zone of that name, else the home's."""
        return parse_zone(name or self.home.settings().get("timezone") or system_zone())

    def job(self, ref: str) -> Job:
        """Find a job by its id, else by its name, else by the start of its id."""
        typed = clean(ref).strip()
        found = jobs.matching(self.db, typed) if typed else []
        by_id = [job for job in found if job.id == typed.lower()]
        by_name = [job for job in found if job.name.casefold() == typed.casefold()]
        found = by_id or by_name or (found if len(typed) >= MIN_ID_CHARS else [])
        if not found:
            raise NotFoundError(f"There is no job {shorten(typed, 80)!r}", self._where_to_look(typed))
        if len(found) > 1:
            candidates = ", ".join(f"{job.id} ({job.name})" for job in found[:MAX_CANDIDATES])
            raise InvalidError(f"{typed!r} matches {len(found)} jobs: {candidates}", "Give the id of one.")
        return found[0]

    def _where_to_look(self, typed: str) -> str:
        if removed := trash.job_called(self.db, typed):
            return f"It is in the trash. Put it back with 'veille trash restore {removed.id}'."
        too_short = f" Give a name, or at least {MIN_ID_CHARS} characters of an id."
        return "See them with 'veille list --all'." + (too_short if len(typed) < MIN_ID_CHARS else "")

    def run(self, ref: str) -> "Run":
        """Find a run by its id, or by the start of it."""
        from veille.store import runs

        return one_by_id("run", ref, lambda start: runs.matching(self.db, start, MAX_CANDIDATES))

    def with_engine(self, role: str | None, work: Callable[["Context"], Awaitable[T]]) -> T:
        """Do asynchronous work to its end. Without a `role`, it can claim no run or message."""
        from veille.runtime.context import Context, run_to_end

        async def main() -> T:
            async with Context(self.home, self.db, self.owners, self.now).open(role) as context:
                return await work(context)

        return run_to_end(main)


def one_by_id(noun: str, ref: str, matching: Callable[[str], Sequence[R]], command: str = "") -> R:
    """The one record whose id starts like `ref`. `command` lists them, if it is not named after them."""
    typed = clean(ref).strip().lower()
    found = matching(typed) if len(typed) >= MIN_ID_CHARS else []
    if not found:
        command = command or f"{noun}s"
        raise NotFoundError(
            f"There is no {noun} {shorten(typed, 80)!r}",
            f"See them with 'veille {command}', and give at least {MIN_ID_CHARS} characters of an id.",
        )
    if len(found) > 1:
        candidates = ", ".join(each.id for each in found[:MAX_CANDIDATES])
        raise InvalidError(f"{typed!r} matches several {noun}s: {candidates}", "Give more of the id.")
    return found[0]


def owners_at(home: Home, url: str | None) -> Owners:
    """The owners of the store at `url`, else of the one in the home."""
    if not url:
        return LocalOwners(home.path / "locks")
    db = postgres(url, read_only=True)
    from veille.runtime.postgres_owners import PostgresOwners

    return PostgresOwners(db, home)
