"""Move a home's store to PostgreSQL."""

from veille.api.session import Session
from veille.engine.sharing import copy_store
from veille.errors import InvalidError
from veille.records.databases import Copied


class Databases:
    def __init__(self, session: Session) -> None:
        self._session = session

    def copy(self, url: str) -> Copied:
        """Copy every table to an empty PostgreSQL database. The home is only read."""
        if self._session.database_url:
            raise InvalidError(
                "This home already uses PostgreSQL",
                "To copy its veille.db, unset VEILLE_DATABASE_URL first. Between servers, use pg_dump.",
            )
        return copy_store(self._session.home, url)
