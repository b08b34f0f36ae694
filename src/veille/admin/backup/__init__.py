"""`Veille().backups`: write the whole home to one file while it is in use, and restore it."""

import os
import stat
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from veille.admin.backup.archive import WORK_PREFIX, ArchiveMember, is_backup, is_reserved, pack
from veille.admin.backup.restore import restore
from veille.errors import InvalidError, NotFoundError, StoreError
from veille.memory.files import flush_folder
from veille.records.admin import Backup, Restored
from veille.records.memory import FILE_NAMES
from veille.runtime.session import Session
from veille.store import copies
from veille.store.copies import STORE, STORE_FILES

_MEMORY_FILES = tuple(f"memories/{name}" for name in FILE_NAMES.values())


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


def back_up(home: Path, destination: Path) -> Backup:
    """`destination` is replaced only once the new archive is whole and on the disk."""
    try:
        home, destination = Path(os.path.realpath(home)), Path(os.path.realpath(destination))
        _check_destination(destination)
        if destination.parent == home / "backups":
            destination.parent.mkdir(mode=0o700, exist_ok=True)
        # Beside the target, so that a home on a full disk can still be saved to another.
        with TemporaryDirectory(prefix=WORK_PREFIX, dir=destination.parent) as work:
            return _write_backup(home, Path(work), destination)
    except OSError as error:
        where = f" ({error.filename})" if error.filename and WORK_PREFIX not in str(error.filename) else ""
        raise StoreError(
            f"Cannot back up to {destination}: {error.strerror or error}{where}",
            "Check that its folder exists and has room, and that the home can be read.",
        ) from error


def _check_destination(destination: Path) -> None:
    """Refuse to overwrite anything but a backup: a typo must not replace the store or `.env`."""
    if destination.name in STORE_FILES or (
        destination.exists()
        and not (destination.is_file() and (destination.stat().st_size == 0 or is_backup(destination)))
    ):
        raise InvalidError(
            f"{destination} is in use, and is not a backup", "Name a new file, such as veille.tar.gz."
        )


def _write_backup(home: Path, work: Path, destination: Path) -> Backup:
    store, archive = work / STORE, work / "archive"
    memories: dict[str, bytes] = {}

    def read_memories() -> None:
        # A file older or newer than the store would be taken for a person's edit.
        memories.update(
            (name, (home / name).read_bytes()) for name in _MEMORY_FILES if (home / name).is_file()
        )

    copies.copy(home / STORE, store, read_memories)
    if damage := copies.damage(store):
        raise StoreError(
            f"The store is damaged ({damage}), so no backup was written", "Restore an earlier backup."
        )
    home_files = _HomeFiles(home, destination)
    members = (
        replace(member, content=memories.get(member.name))
        for member in home_files.members(home)
        if member.name in memories or member.name not in _MEMORY_FILES
    )
    with os.fdopen(os.open(archive, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
        files = pack(chain([ArchiveMember(STORE, store, store.stat())], members), file, work)
        file.flush()
        os.fsync(file.fileno())
    archive.replace(destination)
    flush_folder(destination.parent)
    return Backup(
        path=str(destination), size=destination.stat().st_size, files=files, skipped=tuple(home_files.skipped)
    )


class _HomeFiles:
    """The home's content. Links are followed, since what they point to may be lost with the machine."""

    def __init__(self, home: Path, destination: Path) -> None:
        self._home = home
        self._left_out = {destination, *(Path(os.path.realpath(home / name)) for name in STORE_FILES)}
        self.skipped: list[str] = []

    def members(self, folder: Path, above: tuple[Path, ...] = ()) -> Iterator[ArchiveMember]:
        above = (*above, Path(os.path.realpath(folder)))
        for path in _entries(folder):
            name, real = path.relative_to(self._home).as_posix(), Path(os.path.realpath(path))
            if is_reserved(name) or path.name.startswith(WORK_PREFIX) or real in self._left_out:
                continue
            status = _status(path)
            if status and stat.S_ISREG(status.st_mode):
                if not is_backup(path):
                    yield ArchiveMember(name, path, status)
            elif status and stat.S_ISDIR(status.st_mode) and not _is_link_loop(real, above):
                yield ArchiveMember(name, path, status)
                yield from self.members(path, above)
            elif status or path.is_symlink():
                self.skipped.append(name)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except FileNotFoundError:  # a script has just removed it
        return []


def _status(path: Path) -> os.stat_result | None:
    """None for a link that leads nowhere, and for what has just been removed."""
    try:
        return path.stat() if path.exists() else None
    except FileNotFoundError:
        return None


def _is_link_loop(folder: Path, above: tuple[Path, ...]) -> bool:
    return any(each.is_relative_to(folder) for each in above)
