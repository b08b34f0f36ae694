"""Open the store, and bring it up to this version with the numbered migrations."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from veille.errors import StoreError
from veille.settings import Home, Settings, read_file
from veille.store.database import Database
from veille.store.sqlite import SQLite
from veille.util.text import decode

if TYPE_CHECKING:
    from veille.store.postgres import Postgres

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("[0-9]*.sql"))
VERSION = len(MIGRATIONS)
COPIES_KEPT = 3

_ONLY_ON = r"-- Only on (\w+)\."  # above a statement that is for one database

Upgrade = Callable[[Database, int], None]  # called after each migration, with its number


def database_url(home: Home) -> str | None:
    """Where the store is, unless it is in the home."""
    if url := Settings(home.path, os.environ).get("database_url"):
        return url
    # Files without the setting are not parsed: that is slow, and a slip in them would stop every command.
    files = filter(None, (read_file(home.path / name) for name in (".env", "config.toml")))
    if any("database_url" in decode(data).lower().replace("-", "_") for data in files):
        return home.settings().get("database_url")
    return None


def postgres(url: str, *, read_only: bool = False) -> "Postgres":
    """That database as it is. It is connected to on first use."""
    try:
        from veille.store.postgres import Postgres
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs the 'postgres' extra, which is not installed",
            "In a clone of veille, run: pip install '.[postgres]'",
        ) from error
    return Postgres(url, read_only=read_only)


def open_store(home: Home, url: str | None = None, upgrade: Upgrade | None = None) -> Database:
    """The store at `url`, or in the home if that is "". Without one, the settings say where it is."""
    url = database_url(home) if url is None else url
    home.create()
    db = postgres(url) if url else SQLite(home.path / "veille.db")
    try:
        if checked_version(db) < VERSION:
            _bring_up_to_date(db, upgrade)
    except BaseException:
        db.close()
        raise
    return db


def _bring_up_to_date(db: Database, upgrade: Upgrade | None) -> None:
    if isinstance(db, SQLite):
        db.use_wal()
    with db.transaction():  # of the processes that start together, one copies and migrates
        if isinstance(db, SQLite) and 0 < (version := checked_version(db)) < VERSION:
            _keep_copy(db.path, db.path.parent / "backups", version)
        migrate(db, upgrade)


def migrate(db: Database, upgrade: Upgrade | None = None, up_to: int = VERSION) -> None:
    """Apply every missing migration, all in one transaction. Only an empty store can do without `upgrade`."""
    with db.transaction():
        done = checked_version(db)
        db.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")
        for version, file in enumerate(MIGRATIONS[done:up_to], start=done + 1):
            script = db.spelled(file.read_text(encoding="utf-8"))
            for statement in filter(str.strip, script.split(";\n")):
                if re.findall(_ONLY_ON, statement) in ([], [db.NAME]):
                    db.execute(statement)
            if done:
                assert upgrade, "an old store needs the steps of `veille.upgrades`"
                upgrade(db, version)
            db.execute("INSERT INTO migrations VALUES (?)", version)
        if done and up_to == VERSION:
            from veille.store import search

            search.add_missing(db)  # its words are made in Python, so no migration can


def checked_version(db: Database) -> int:
    """The store's format, 0 for an empty one. A newer one than this veille reads is refused."""
    version: int = (db.has_table("migrations") and db.value("SELECT MAX(version) FROM migrations")) or 0
    if version > VERSION:
        raise StoreError(
            f"The store has format {version}, from a newer veille; this one reads up to {VERSION}",
            "Upgrade veille. The store was not touched.",
        )
    return version


def _keep_copy(store: Path, folder: Path, version: int) -> None:
    from veille.store import copies

    spare = folder / ".before-migration"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        for leftover in folder.glob(f"{spare.name}*"):
            leftover.unlink()
        copies.copy(store, spare)
        kept = spare.replace(folder / f"before-migration-{version}.db")
        others = sorted(set(folder.glob("before-migration-*.db")) - {kept}, key=lambda f: -f.stat().st_mtime)
        for old in others[COPIES_KEPT - 1 :]:
            old.unlink()
    except (OSError, StoreError) as error:
        cause = error.cause if isinstance(error, StoreError) else error.strerror
        raise StoreError(
            f"Cannot copy the store to {folder} before upgrading it: {cause}",
            "Free some disk space, and check that the folder can be written. The store was not changed.",
        ) from error
