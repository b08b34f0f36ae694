"""Write the whole home to one file, while it is in use."""

import os
import stat
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from veille.engine.backup_archive import WORK_PREFIX, Member, is_backup, is_reserved, pack
from veille.engine.memory_files import flush_folder
from veille.errors import InvalidError, StoreError
from veille.records.backups import Backup
from veille.records.memory import FILE_NAMES
from veille.store import copies
from veille.store.copies import STORE, STORE_FILES

_MEMORY_FILES = tuple(f"memories/{name}" for name in FILE_NAMES.values())


def back_up(home: Path, target: Path) -> Backup:
    """`target` is replaced only once the new archive is whole and on the disk."""
    try:
        home, target = Path(os.path.realpath(home)), Path(os.path.realpath(target))
        _check_target(target)
        if target.parent == home / "backups":
            target.parent.mkdir(mode=0o700, exist_ok=True)
        # Beside the target, so that a home on a full disk can still be saved to another.
        with TemporaryDirectory(prefix=WORK_PREFIX, dir=target.parent) as work:
            return _write(home, Path(work), target)
    except OSError as error:
        where = f" ({error.filename})" if error.filename and WORK_PREFIX not in str(error.filename) else ""
        raise StoreError(
            f"Cannot back up to {target}: {error.strerror or error}{where}",
            "Check that its folder exists and has room, and that the home can be read.",
        ) from error


def _check_target(target: Path) -> None:
    """A slip of the hand must not replace the store, `.env` or any other file with an archive."""
    if target.name in STORE_FILES or (
        target.exists() and not (target.is_file() and (target.stat().st_size == 0 or is_backup(target)))
    ):
        raise InvalidError(
            f"{target} is in use, and is not a backup", "Name a new file, such as veille.tar.gz."
        )


def _write(home: Path, work: Path, target: Path) -> Backup:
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
    walk = _Walk(home, target)
    members = (
        replace(member, content=memories.get(member.name))
        for member in walk.members(home)
        if member.name in memories or member.name not in _MEMORY_FILES
    )
    with os.fdopen(os.open(archive, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
        files = pack(chain([Member(STORE, store, store.stat())], members), file)
        file.flush()
        os.fsync(file.fileno())
    archive.replace(target)
    flush_folder(target.parent)
    return Backup(path=str(target), size=target.stat().st_size, files=files, skipped=tuple(walk.skipped))


class _Walk:
    """The home's content. Links are followed, since what they point to may be lost with the machine."""

    def __init__(self, home: Path, target: Path) -> None:
        self._home = home
        self._left_out = {target, *(Path(os.path.realpath(home / name)) for name in STORE_FILES)}
        self.skipped: list[str] = []

    def members(self, folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Member]:
        above = (*above, Path(os.path.realpath(folder)))
        for path in sorted(folder.iterdir()):
            name, real = path.relative_to(self._home).as_posix(), Path(os.path.realpath(path))
            if is_reserved(name) or path.name.startswith(WORK_PREFIX) or real in self._left_out:
                continue
            status = path.stat() if path.exists() else None
            if status and stat.S_ISREG(status.st_mode):
                if not is_backup(path):
                    yield Member(name, path, status)
            elif status and stat.S_ISDIR(status.st_mode) and not _loops(real, above):
                yield Member(name, path, status)
                yield from self.members(path, above)
            else:
                self.skipped.append(name)


def _loops(folder: Path, above: tuple[Path, ...]) -> bool:
    return any(each.is_relative_to(folder) for each in above)
