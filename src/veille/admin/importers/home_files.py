"""Put an import's scripts, skills and variables in the home, without replacing anything."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from veille.errors import ConflictError, StoreError
from veille.records.imports import ForeignFile
from veille.settings import read_file
from veille.text import UTF16_MARKS


def path_in_home(home: Path, name: str) -> Path:
    """Where a file of the home really is. A link may lead anywhere, even into the source."""
    path = Path(os.path.realpath(home / name))
    if not path.is_relative_to(os.path.realpath(home)):
        raise ConflictError("Its place in veille's home is a link that leads outside")
    return path


def home_has_file(home: Path, name: str, file: ForeignFile) -> bool:
    """Whether the home has this very file. Raises `ConflictError` if it has another of that name."""
    path = home / name
    if not os.path.lexists(path):
        return False
    try:
        if path.is_file() and path.stat().st_size == len(file.data) and path.read_bytes() == file.data:
            return True
    except OSError as error:
        raise StoreError(f"veille's file of that name cannot be read: {error.strerror}") from error
    raise ConflictError("veille has a different file of that name, which was kept")


def write_atomically(path: Path, file: ForeignFile) -> None:
    """Write a file whole or not at all."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=path.parent) as folder:
            spare = Path(folder, "new")
            with spare.open("wb") as stream:
                stream.write(file.data)
                stream.flush()
                os.fchmod(stream.fileno(), file.mode)
                os.fsync(stream.fileno())
            spare.replace(path)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}") from error


def dotenv_with(path: Path, variables: Mapping[str, str]) -> ForeignFile:
    """The `.env` at `path`, byte for byte, with `variables` below."""
    old = read_file(path)
    encoding = dict(zip(UTF16_MARKS, ("utf-16-le", "utf-16-be"), strict=True)).get(old[:2], "utf-8")
    lines = "".join(f"{name}={_quoted(value)}\n" for name, value in variables.items())
    return ForeignFile(old + (("\n" if old else "") + lines).encode(encoding), 0o600)


def _quoted(value: str) -> str:
    if all(character.isalnum() or character in "_-.,:/@+=" for character in value):
        return value
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
