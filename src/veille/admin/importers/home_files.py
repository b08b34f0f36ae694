"""Find where an import's scripts and skills go in the home, without replacing anything."""

import os
from pathlib import Path

from veille.errors import ConflictError, StoreError
from veille.records.imports import ForeignFile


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
