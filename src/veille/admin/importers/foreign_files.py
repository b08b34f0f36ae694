"""Read another program's files: only from its folder or its zip file, and within limits."""

import os
import stat
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from veille.errors import InvalidError
from veille.records.imports import ForeignFile, Omission
from veille.util.text import clean, decode

MAX_FILE_BYTES = 20_000_000
MAX_TREE_BYTES = 200_000_000
MAX_TREE_ENTRIES = 20_000
MAX_DEPTH = 16
MAX_DATABASE_BYTES = 200_000_000
MAX_ZIP_BYTES = 2_000_000_000
MAX_ZIP_ENTRIES = 200_000
MAX_UNPACKED_BYTES = 500_000_000
DATABASE_READS = 5

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)
_MADE_BY_TOOLS = ("__pycache__", "node_modules")


def typed_path(typed: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111 - pathlib's raises on odd names


class SourceFiles(ABC):
    """What cannot be read counts as absent, and is listed in `omissions`."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self.omissions: list[Omission] = []

    def omit(self, what: str, reason: str) -> None:
        self.omissions.append(Omission(clean(what), reason))

    @abstractmethod
    def require(self, name: str, limit: int = MAX_FILE_BYTES) -> ForeignFile | None:
        """A file, or None if there is none. Raises `InvalidError` if there is one that cannot be read."""

    @abstractmethod
    def names(self, name: str) -> list[str]:
        """What a folder holds, in order."""

    def file(self, name: str, limit: int = MAX_FILE_BYTES) -> ForeignFile | None:
        try:
            return self.require(name, limit)
        except InvalidError as error:
            self.omit(name, error.cause)
            return None

    def text(self, name: str, limit: int = MAX_FILE_BYTES) -> str | None:
        return decode(found.data) if (found := self.file(name, limit)) else None


class SourceFolder(SourceFiles):
    def __init__(self, root: Path, called: str = "the folder") -> None:
        super().__init__(root)
        self._called = called

    def require(self, name: str, limit: int = MAX_FILE_BYTES) -> ForeignFile | None:
        if not os.path.lexists(self.root / name):
            return None
        path = self._inside(name)
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise InvalidError("It is not a regular file")
            if status.st_size > limit:
                raise InvalidError(f"It is over the limit of {limit:,} bytes")
            return ForeignFile(path.read_bytes(), status.st_mode & 0o777)
        except OSError as error:
            raise InvalidError(f"It cannot be read: {error.strerror}") from error

    def names(self, name: str) -> list[str]:
        try:
            return sorted(each.name for each in self._inside(name).iterdir())
        except InvalidError as error:
            self.omit(name, error.cause)
        except FileNotFoundError:
            pass
        except OSError as error:
            self.omit(name, f"It cannot be read: {error.strerror}")
        return []

    def database(self, name: str) -> dict[str, bytes]:
        """An SQLite file and its logs, by their endings. It may be in use: two readings must agree."""
        last = None
        for _ in range(DATABASE_READS):
            found = {end: self.file(name + end, MAX_DATABASE_BYTES) for end in ("", "-wal", "-journal")}
            if found == last:
                return {end: file.data for end, file in found.items() if file} if found[""] else {}
            last = found
        self.omit(name, "It keeps changing; stop the program that writes it, and import again")
        return {}

    def tree(self, name: str) -> dict[str, ForeignFile]:
        """Every file under a folder. A link that stays inside is read as what it leads to."""
        files: dict[str, ForeignFile] = {}
        size = 0
        for count, (path, is_folder) in enumerate(self._walk(name, ())):
            if count >= MAX_TREE_ENTRIES or size > MAX_TREE_BYTES:
                limits = f"{MAX_TREE_ENTRIES:,} entries or {MAX_TREE_BYTES:,} bytes"
                self.omit(f"{name}, from {path} on", f"The folder is over the limit of {limits}")
                break
            if not is_folder and (found := self.file(path)):
                files[path] = found
                size += len(found.data)
        return files

    def _walk(self, name: str, above: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
        real = os.path.realpath(self.root / name)
        if real in above or real == str(self.root) or len(above) > MAX_DEPTH:
            self.omit(name, f"It is a circular link, or more than {MAX_DEPTH} folders deep")
            return
        for child in self.names(name):
            path = f"{name}/{child}"
            is_folder = os.path.isdir(self.root / path)  # noqa: PTH112 - never raises
            if clean(child) != child:
                self.omit(path, "Its name is not plain text")
            elif child in _MADE_BY_TOOLS or (child.startswith(".") and (is_folder or name == "skills")):
                continue  # caches, environments and the bookkeeping of skills
            else:
                yield path, is_folder
                if is_folder:
                    yield from self._walk(path, (*above, real))

    def _inside(self, name: str) -> Path:
        path = Path(os.path.realpath(self.root / name))
        if not path.is_relative_to(self.root):
            raise InvalidError(f"It leads outside {self._called}")
        return path


class SourceZip(SourceFiles):
    """Entries are read into memory by name. None is written out, so no name can lead anywhere."""

    def __init__(self, path: Path, marks: tuple[str, ...]) -> None:
        """The root is the highest folder with a file that is named in `marks`."""
        super().__init__(path)
        try:
            if path.stat().st_size > MAX_ZIP_BYTES:
                raise self._refusal(f"It is over the limit of {MAX_ZIP_BYTES:,} bytes")
            self._zip = zipfile.ZipFile(path)
        except _ZIP_ERRORS as error:
            raise self._refusal("It is not a zip file, or it is damaged") from error
        names = self._zip.namelist()
        if len(names) > MAX_ZIP_ENTRIES:
            self.close()
            raise self._refusal(f"It is over the limit of {MAX_ZIP_ENTRIES:,} entries")
        roots = [name[: name.rfind("/") + 1] for name in names if name.rpartition("/")[2] in marks]
        root = min(roots, key=len, default="")
        self._entries = {name.removeprefix(root): name for name in names if name.startswith(root)}
        self._unpacked = 0

    def close(self) -> None:
        self._zip.close()

    def require(self, name: str, limit: int = MAX_FILE_BYTES) -> ForeignFile | None:
        if name not in self._entries:
            return None
        entry = self._zip.getinfo(self._entries[name])
        if entry.file_size > limit:
            raise InvalidError(f"It is over the limit of {limit:,} bytes")
        if self._unpacked + entry.file_size > MAX_UNPACKED_BYTES:
            raise InvalidError(f"No more than {MAX_UNPACKED_BYTES:,} bytes of a zip file are unpacked")
        # zipfile puts no bound on what the other methods unpack at once.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidError("It is packed by an unusual method; unpack the zip file, and give its folder")
        self._unpacked += entry.file_size
        try:
            with self._zip.open(entry) as stream:
                return ForeignFile(stream.read(entry.file_size + 1), 0o600)
        except _ZIP_ERRORS as error:
            raise InvalidError("It is damaged or encrypted") from error

    def names(self, name: str) -> list[str]:
        start = f"{name}/" if name else ""
        below = (each.removeprefix(start) for each in self._entries if each.startswith(start))
        return sorted({each.partition("/")[0] for each in below} - {"", ".", ".."})

    def _refusal(self, why: str) -> InvalidError:
        return InvalidError(f"Cannot read {self.root}: {why}", "Give a whole backup, or the data folder.")
