"""Put a backup in place of the home's content, also under a running daemon.

The backup is unpacked, checked and migrated aside. Then files and store change together, while the
store's write lock keeps every run and every writer of memory waiting.
"""

import shutil
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from veille.admin.backup.archive import WORK_PREFIX, cannot_restore, is_backup, is_reserved, unpack
from veille.errors import ConflictError, StoreError
from veille.memory.files import flush_folder
from veille.memory.keeper import MemoryKeeper
from veille.records.admin import Restored
from veille.run import claims
from veille.runtime.owners import LocalOwners
from veille.settings import Home, Settings
from veille.store import copies, jobs, runs
from veille.store.copies import STORE, STORE_FILES
from veille.store.opening import migrate
from veille.store.sqlite import SQLite
from veille.upgrades import upgrade


def restore(home: Home, archive: Path, now: datetime, close_store: Callable[[], None]) -> Restored:
    """`close_store` closes this process's connections, and is called if the store's file must be replaced."""
    try:
        if not archive.is_file():
            raise cannot_restore(archive, "there is no such file")
        if archive.resolve() == (home.path / STORE).resolve():
            raise cannot_restore(archive, "it is the store itself")
        home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=WORK_PREFIX, dir=home.path) as work:
            whole = _unpack_aside(archive, Path(work))
            count = _prepare_store(archive, Path(work) / STORE, now)
            if not whole:
                with closing(SQLite(Path(work) / STORE)) as db:
                    MemoryKeeper(home, db).distrust_files(now)
            former = _HomeSwap(home, Path(work), now, whole=whole).run(close_store)
    except OSError as error:
        raise StoreError(
            f"Cannot restore {archive}: {error.strerror or error}",
            f"Check that it can be read, and that {home.path} can be written and has room.",
        ) from error
    return Restored(home=str(home.path), jobs=count, former=str(former) if former else None)


def _unpack_aside(archive: Path, work: Path) -> bool:
    """Unpack into `work`. True for a whole home, False for the bare store that a migration kept."""
    with archive.open("rb") as file:
        bare = file.read(len(copies.MAGIC)) == copies.MAGIC
    if bare:
        shutil.copyfile(archive, work / STORE)
    else:
        unpack(archive, work)
        Home(work).create()
    return not bare


def _prepare_store(archive: Path, store: Path, now: datetime) -> int:
    """Check the staged store and make it ready for use. Return how many jobs it has."""
    if not store.is_file():
        raise cannot_restore(archive, f"it has no {STORE}")
    store.chmod(0o600)
    if damage := copies.damage(store):
        raise cannot_restore(archive, f"its store is damaged ({damage})")
    with closing(SQLite(store)) as db:
        if not (db.has_table("jobs") and db.has_table("migrations")):
            raise cannot_restore(archive, "its store is not veille's")
        db.use_wal()
        with db.transaction():
            migrate(db, partial(upgrade, Home(store.parent)))
            # Their process may still be working on them, and must not commit into this store.
            for run_id in runs.running(db):
                claims.interrupt(db, Settings(store.parent), run_id, now, claims.STOPPED)
        return sum(jobs.count_by_state(db).values())


class _HomeSwap:
    """Moves the home's content to a folder under backups/, and the staged content in; or neither."""

    def __init__(self, home: Home, work: Path, now: datetime, *, whole: bool) -> None:
        self._home, self._work, self._whole = home.path, work, whole
        self._store = home.path / STORE
        self._prefix = f"before-restore-{now:%Y%m%d-%H%M%S}-"
        self._former: Path | None = None
        self._moves: list[tuple[Path, Path]] = []

    def run(self, close_store: Callable[[], None]) -> Path | None:
        """Return the folder that keeps the former content, if there was any."""
        sound = self._store.is_file() and not copies.damage(self._store)
        if not sound and LocalOwners(self._home / "locks").roles():
            # The file must be replaced, and the process would go on with the old one.
            raise ConflictError(
                "The store is damaged or missing, and a running veille still has it open",
                "Stop that process, restore, and start it again. Nothing was changed.",
            )
        try:
            if sound:
                copies.overwrite(self._store, self._work / STORE, self._keep_store_and_swap_files)
            else:
                close_store()
                self._swap_files(also=STORE_FILES)
        except BaseException:
            self._undo()
            raise
        return self._former

    def _keep_store_and_swap_files(self) -> None:
        copies.copy(self._store, self._former_folder() / STORE)
        self._swap_files()

    def _swap_files(self, also: tuple[str, ...] = ()) -> None:
        def swapped(path: Path) -> bool:
            return path.name in also or (self._whole and not is_reserved(path.name))

        for path in filter(swapped, sorted(self._home.iterdir())):
            stays = path.is_file() and is_backup(path) and not (self._work / path.name).exists()
            if not stays:
                self._move(path, self._former_folder() / path.name)
        for path in filter(swapped, sorted(self._work.iterdir())):
            self._move(path, self._home / path.name)
        for folder in filter(None, (self._former, self._home)):
            flush_folder(folder)

    def _former_folder(self) -> Path:
        if self._former is None:
            (self._home / "backups").mkdir(mode=0o700, exist_ok=True)
            self._former = Path(mkdtemp(prefix=self._prefix, dir=self._home / "backups"))
        return self._former

    def _move(self, source: Path, destination: Path) -> None:
        shutil.move(source, destination)  # backups/ may be on another disk
        self._moves.append((source, destination))

    def _undo(self) -> None:
        for source, destination in reversed(self._moves):
            shutil.move(destination, source)
        if self._former and not any(self._former.iterdir()):
            self._former.rmdir()
