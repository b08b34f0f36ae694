"""Read another program's files: only under its folder, and trusting the type of no field."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from veille.errors import InvalidError
from veille.records.imports import ForeignFile, Omission
from veille.text import clean, decode

MAX_FILE_BYTES = 20_000_000
MAX_TREE_BYTES = 200_000_000
MAX_TREE_ENTRIES = 20_000
MAX_DEPTH = 16

_MADE_BY_TOOLS = ("__pycache__", "node_modules")

_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_YEARS = range(1971, 9000)
_MAX_DIGITS = 12


class SourceFolder:
    """What cannot be read counts as absent, and is listed in `omissions`."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self.omissions: list[Omission] = []

    def omit(self, what: str, reason: str) -> None:
        self.omissions.append(Omission(clean(what), reason))

    def require(self, name: str, limit: int = MAX_FILE_BYTES) -> ForeignFile | None:
        """A file, or None if there is none. Raises `InvalidError` if there is one that cannot be read."""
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

    def file(self, name: str, limit: int = MAX_FILE_BYTES) -> ForeignFile | None:
        try:
            return self.require(name, limit)
        except InvalidError as error:
            self.omit(name, error.cause)
            return None

    def text(self, name: str, limit: int = MAX_FILE_BYTES) -> str | None:
        return decode(found.data) if (found := self.file(name, limit)) else None

    def names(self, name: str) -> list[str]:
        """What a folder holds, in order."""
        try:
            return sorted(each.name for each in self._inside(name).iterdir())
        except InvalidError as error:
            self.omit(name, error.cause)
        except FileNotFoundError:
            pass
        except OSError as error:
            self.omit(name, f"It cannot be read: {error.strerror}")
        return []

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
                continue  # caches, environments and hermes' own bookkeeping
            else:
                yield path, is_folder
                if is_folder:
                    yield from self._walk(path, (*above, real))

    def _inside(self, name: str) -> Path:
        path = Path(os.path.realpath(self.root / name))
        if not path.is_relative_to(self.root):
            raise InvalidError("It leads outside hermes' home")
        return path


class LenientFields:
    """A field that cannot be read counts as absent, and `complain` is told its name and why."""

    def __init__(self, values: Mapping[str, object], complain: Callable[[str, str], None]) -> None:
        self.values, self.complain = values, complain

    def text(self, name: str) -> str:
        value = self.values.get(name)
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            return clean(str(value)).strip()
        self._unreadable(name, "text")
        return ""

    def texts(self, name: str) -> tuple[str, ...]:
        """A list, or a comma list."""
        value = self.values.get(name)
        items = value if isinstance(value, list) else self.text(name).split(",")
        return tuple(dict.fromkeys(filter(None, (self._of({name: item}).text(name) for item in items))))

    def count(self, name: str) -> int | None:
        digits = self.text(name).removesuffix(".0")
        if digits.isdecimal() and len(digits) <= _MAX_DIGITS:
            return int(digits)
        if digits:
            self._unreadable(name, "a count")
        return None

    def switch(self, name: str) -> bool | None:
        if (value := _SWITCHES.get(str(self.values.get(name)).strip().lower())) is None:
            self._unreadable(name, "true or false")
        return value

    def time(self, name: str, zone: tzinfo) -> datetime | None:
        if not (text := self.text(name)):
            return None
        try:
            found = datetime.fromisoformat(text.upper())
        except ValueError:
            found = None
        if found and found.year in _YEARS:
            return found.replace(tzinfo=found.tzinfo or zone).astimezone(UTC)
        self._unreadable(name, "a time")
        return None

    def table(self, name: str, shorthand: str | None = None) -> "LenientFields":
        """An object. A single value in its place is taken as its `shorthand` field."""
        value = self.values.get(name)
        if isinstance(value, dict):
            return LenientFields(value, lambda inner, why: self.complain(f"{name}.{inner}", why))
        if shorthand:
            return LenientFields({shorthand: value}, lambda _, why: self.complain(name, why))
        self._unreadable(name, "an object")
        return self._of({})

    def _of(self, values: Mapping[str, object]) -> "LenientFields":
        return LenientFields(values, self.complain)

    def _unreadable(self, name: str, wanted: str) -> None:
        if self.values.get(name) not in (None, "", [], {}):
            self.complain(name, f"It is not {wanted}")
