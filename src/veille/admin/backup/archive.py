"""The backup's format: a .tar.gz of plain files and folders, with the store first.

Members are unpacked here and not by `extractall`, so that only what this format allows is ever made.
"""

import gzip
import os
import shutil
import stat
import tarfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO

from veille.errors import InvalidError, StoreError
from veille.store.copies import STORE, STORE_FILES
from veille.util.text import shorten

MAX_BYTES = 64 << 30  # unpacked
MAX_MEMBERS = 200_000
MAX_DEPTH = 64
MAX_HEADER_BYTES = 1 << 20
MAX_HELD_BYTES = 8 << 20  # in memory; the copy of a larger file is on the disk
MAX_READINGS = 5  # of a file that changes while it is read. The last one stands

WORK_PREFIX = ".veille-work-"
_ARCHIVE_ERRORS = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError)


@dataclass(frozen=True)
class ArchiveMember:
    name: str
    path: Path
    status: os.stat_result
    content: bytes | None = None  # if it was read ahead


def is_reserved(name: str) -> bool:
    """Whether an entry at the top of the home is veille's own machinery, and not content."""
    return name.lower() in ("locks", "backups", "web.codes", *STORE_FILES) or name.startswith(WORK_PREFIX)


def is_backup(path: Path) -> bool:
    try:
        with _LimitedGzip(path) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
            return (first := tar.next()) is not None and first.name == STORE
    except (OSError, *_ARCHIVE_ERRORS):
        return False


def pack(members: Iterable[ArchiveMember], file: BinaryIO, work: Path) -> int:
    """Write the archive, and return how many files it holds. What `unpack` would refuse is refused."""
    size = files = 0
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as tar:
        for count, member in enumerate(members, start=1):
            info = tarfile.TarInfo(member.name)
            info.mode, info.mtime = member.status.st_mode & 0o777, int(member.status.st_mtime)
            with SpooledTemporaryFile(MAX_HELD_BYTES, dir=str(work)) as content:
                info.size = member.status.st_size
                if stat.S_ISDIR(member.status.st_mode):
                    info.type, info.size = tarfile.DIRTYPE, 0
                if excess := _over_limit(info, count, size + info.size):
                    raise InvalidError(f"Cannot back up the home: {excess}", "Move that content out of it.")
                if info.isdir():
                    tar.addfile(info)
                elif _copy(member, content):
                    info.size = content.tell()
                    content.seek(0)
                    tar.addfile(info, content)
                    size, files = size + info.size, files + 1
    return files


def _copy(member: ArchiveMember, copy: IO[bytes]) -> bool:
    """A header states its file's size, so what a script may rewrite is copied first. False if it is gone."""
    if member.content is not None:
        copy.write(member.content)
        return True
    for _ in range(MAX_READINGS):
        copy.seek(0)
        try:
            with member.path.open("rb") as file:
                before = os.fstat(file.fileno())
                shutil.copyfileobj(file, copy)
                after = os.fstat(file.fileno())
        except FileNotFoundError:
            return False
        if (before.st_mtime_ns, before.st_size) == (after.st_mtime_ns, copy.tell()):
            break
    return True


def unpack(archive: Path, folder: Path) -> None:
    """Unpack into an empty folder, checking each member before it is written."""
    size = 0
    try:
        with _LimitedGzip(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
            for count, info in enumerate(tar, start=1):
                size += info.size
                if fault := _unsafe_member(info) or _over_limit(info, count, size):
                    raise cannot_restore(archive, fault)
                _extract(tar, info, folder)
            # gzip compares its checksum only at the very end.
            if stream.read(MAX_HEADER_BYTES) and stream.read(1):
                raise cannot_restore(archive, "there is data after its end")
    except (FileExistsError, NotADirectoryError):
        raise cannot_restore(archive, "it holds one name twice") from None
    except _ARCHIVE_ERRORS as error:
        raise cannot_restore(archive, f"it is cut short, damaged or not a .tar.gz ({error})") from error


def cannot_restore(archive: Path, cause: str) -> InvalidError:
    return InvalidError(
        f"Cannot restore {archive}: {cause}", "Give a file that 'veille backup' made. Nothing was changed."
    )


def _unsafe_member(info: tarfile.TarInfo) -> str | None:
    path, name = PurePosixPath(info.name), repr(shorten(info.name, 80))
    if path.is_absolute() or ".." in path.parts:
        return f"{name} points outside the home"
    if not (info.isdir() or info.isreg()) or info.size < 0:
        return f"{name} is a link or a special file"
    if path.parts and is_reserved(path.parts[0]) and not (path.parts == (STORE,) and info.isreg()):
        return f"{name} has no place in a backup"
    return None


def _over_limit(info: tarfile.TarInfo, count: int, size: int) -> str | None:
    if size > MAX_BYTES:
        return f"it is over the limit of {MAX_BYTES >> 30} GiB"
    if count > MAX_MEMBERS:
        return f"it has over {MAX_MEMBERS:,} files and folders"
    if info.name.count("/") >= MAX_DEPTH:
        return f"its folders are nested over {MAX_DEPTH} deep"
    return None


def _extract(tar: tarfile.TarFile, info: tarfile.TarInfo, folder: Path) -> None:
    path = folder / info.name
    if info.isdir():
        path.mkdir(mode=info.mode & 0o777 | 0o700, parents=True, exist_ok=True)
        return
    if info.size > shutil.disk_usage(folder).free:
        raise StoreError(
            f"There is no room to unpack {info.size:,} bytes in {folder.parent}",
            "Free some disk space. Nothing was changed.",
        )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    content = tar.extractfile(info)
    assert content is not None
    with path.open("xb") as file:
        shutil.copyfileobj(content, file)
        file.flush()
        os.fchmod(file.fileno(), info.mode & 0o777)
        os.utime(file.fileno(), (max(0, min(info.mtime, 2**32)),) * 2)
        os.fsync(file.fileno())


class _LimitedGzip(gzip.GzipFile):
    """Refuses a huge read. tarfile reads an extended header in one piece, whatever size it claims."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MAX_HEADER_BYTES:
            raise tarfile.ReadError("a header is too large")
        return super().read(size)
