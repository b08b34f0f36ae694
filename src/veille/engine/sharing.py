"""Copy a home's store to PostgreSQL, and keep its memory files apart from those of other homes there."""

import os
from contextlib import closing

from veille.engine.owners import LocalOwners
from veille.errors import ConflictError, NotFoundError
from veille.records.databases import Copied
from veille.records.memory import FILE_NAMES
from veille.settings import Home
from veille.store import checkup, memory, transfer
from veille.store.database import Database
from veille.store.opening import postgres


def home_key(home: Home) -> str:
    """The host and path under which a shared store records this home's last memory sync."""
    return f"{os.uname().nodename}:{home.path.resolve().as_uri()}"


def forget_missing_files(home: Home, db: Database) -> None:
    """Forget the last sync of each memory file that is missing.

    A rebuilt machine has its old name but no files. The next sync would read that as a deletion of
    every entry, for all machines.
    """
    for memory_name, name in FILE_NAMES.items():
        is_missing = not os.path.lexists(home.path / "memories" / name)
        if is_missing and memory.base(db, home_key(home), memory_name):
            memory.save_base(db, home_key(home), memory_name, {})


def copy_store(home: Home, url: str) -> Copied:
    """Copy the home's own store to PostgreSQL: all of it, or nothing."""
    with closing(postgres(url)) as destination:
        _require_idle(home)
        if (source := checkup.open_to_read(home, None)) is None:
            raise NotFoundError(f"There is no store in {home.path} to copy", "Check VEILLE_HOME.")
        with closing(source), destination.transaction():
            rows = transfer.copy_all(source, destination)
            # Keep the record of the last sync. Without it, stale entries in the files look like edits.
            memory.rename_home(destination, "", home_key(home))
            _require_idle(home)
        return Copied(target=str(destination.server), jobs=rows["jobs"], rows=rows)


def _require_idle(home: Home) -> None:
    if LocalOwners(home.path / "locks").roles():
        raise ConflictError(
            "A daemon or a run is using this home, and what it wrote next would be left behind",
            "Stop it, and any cron line for 'veille tick'. Then copy again.",
        )
