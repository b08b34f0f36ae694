"""Back up and restore a whole home."""

import os
from pathlib import Path

from veille.api.session import Session
from veille.engine.backup import back_up
from veille.engine.backup_restore import restore
from veille.errors import InvalidError, NotFoundError
from veille.records.backups import Backup, Restored
from veille.store.copies import STORE


class Backups:
    """Both work while a daemon runs. Neither opens the store for use, so neither migrates it first."""

    def __init__(self, session: Session) -> None:
        self._session, self._home = session, session.home

    def create(self, file: str | os.PathLike[str]) -> Backup:
        """Write the home to `file`, a .tar.gz that holds its keys too."""
        self._require_sqlite()
        if not os.path.isfile(self._home.path / STORE):  # noqa: PTH113 (Path.is_file can raise)
            # An empty backup under a wrong VEILLE_HOME would replace a good one.
            raise NotFoundError(f"There is no store in {self._home.path} to back up", "Check VEILLE_HOME.")
        return back_up(self._home.path, _path(file))

    def restore(self, file: str | os.PathLike[str]) -> Restored:
        """Replace the home's content, which is kept under its backups/. A bad file changes nothing."""
        self._require_sqlite()
        restored = restore(self._home, _path(file), self._session.now(), self._session.close)
        self._home.create()
        return restored

    def _require_sqlite(self) -> None:
        settings = self._home.last_resort_settings()  # a broken config.toml is a reason to restore
        if settings.get("database_url"):
            raise InvalidError(
                "The store is in PostgreSQL, and not in the home",
                "Use pg_dump and pg_restore for it, and copy the home's files as they are.",
            )


def _path(file: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(file)).absolute()  # noqa: PTH111 (Path.expanduser can raise)
