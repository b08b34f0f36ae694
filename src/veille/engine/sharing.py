"""A home's place in a store that it shares with other homes."""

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
    """What the shared store calls this home."""
    return f"{os.uname().nodename}:{home.path.resolve().as_uri()}"


def forget_missing_files(home: Home, db: Database) -> None:
    """A rebuilt machine comes back under its old name with no files. That deletes nobody's memory."""
    for target, name in FILE_NAMES.items():
        if not os.path.lexists(home.path / "memories" / name) and memory.base(db, home_key(home), target):
            memory.save_base(db, home_key(home), target, {})


def copy_store(home: Home, url: str) -> Copied:
    """Copy the home's own store to PostgreSQL: all of it, or nothing."""
    with closing(postgres(url)) as target:
        _require_idle(home)
        if (source := checkup.open_to_read(home, None)) is None:
            raise NotFoundError(f"There is no store in {home.path} to copy", "Check VEILLE_HOME.")
        with closing(source), target.transaction():
            rows = transfer.copy_all(source, target)
            # Or the next sync would take each entry that the files are behind on for an edit by hand.
            memory.rename_home(target, "", home_key(home))
            _require_idle(home)
        return Copied(target=str(target.server), jobs=rows["jobs"], rows=rows)


def _require_idle(home: Home) -> None:
    if LocalOwners(home.path / "locks").roles():
        raise ConflictError(
            "A daemon or a run is using this home, and what it wrote next would be left behind",
            "Stop it, and any cron line for 'veille tick'. Then copy again.",
        )
