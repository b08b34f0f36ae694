"""`Veille().db`: move a home's store to PostgreSQL."""

from contextlib import closing

from veille.errors import ConflictError, InvalidError, NotFoundError
from veille.memory.keeper import home_key
from veille.records.admin import Copied
from veille.runtime.owners import LocalOwners
from veille.runtime.session import Session
from veille.settings import Home
from veille.store import checkup, jobs, memory, transfer
from veille.store.opening import postgres


class Databases:
    def __init__(self, session: Session) -> None:
        self._session = session

    def copy(self, url: str) -> Copied:
        """Copy every table to an empty PostgreSQL database: all of it, or nothing. The home is only read."""
        if self._session.database_url:
            raise InvalidError(
                "This home already uses PostgreSQL",
                "To copy its veille.db, unset VEILLE_DATABASE_URL first. Between servers, use pg_dump.",
            )
        home = self._session.home
        with closing(postgres(url)) as destination:
            _require_idle(home)
            if (source := checkup.open_to_read(home, None)) is None:
                raise NotFoundError(f"There is no store in {home.path} to copy", "Check VEILLE_HOME.")
            with closing(source), destination.transaction():
                rows = transfer.copy_all(source, destination)
                # Keep the record of the last sync. Without it, stale entries in the files look like edits.
                memory.rename_home(destination, "", home_key(home))
                _require_idle(home)
            count = sum(jobs.count_by_state(destination).values())
            return Copied(target=str(destination.server), jobs=count, rows=rows)


def _require_idle(home: Home) -> None:
    if LocalOwners(home.path / "locks").roles():
        raise ConflictError(
            "A daemon or a run is using this home, and what it wrote next would be left behind",
            "Stop it, and any cron line for 'veille tick'. Then copy again.",
        )
