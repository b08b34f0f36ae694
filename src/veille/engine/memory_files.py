"""Read and write a memory file that a person may be editing at the same moment."""

import os
import stat
from io import FileIO
from pathlib import Path

from veille.errors import InvalidError, StoreError
from veille.settings import read_file


def read_memory_file(path: Path) -> bytes:
    """The file's bytes. A deleted file is an empty one, but a link to an absent disk is not."""
    if os.path.lexists(path) and not os.path.isfile(path):  # noqa: PTH113 (Path.is_file can raise)
        raise InvalidError(f"{path} is not a file, or a link to one", "Repair it or remove it.")
    return read_file(path)


def write_if_unchanged(path: Path, old: bytes, new: bytes) -> bool:
    """Make the file hold `new`, durably. Return False, with nothing written, unless it holds `old`."""
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path = path.resolve()  # a link stays a link
        with open(path, "ab", buffering=0, opener=_open_private) as file:
            if new.startswith(old):
                written = _append_to_file(path, file, old, new)
            else:
                written = _replace_file(path, stat.S_IMODE(os.fstat(file.fileno()).st_mode), old, new)
        flush_folder(path.parent)
    except OSError as error:
        raise StoreError(
            f"Cannot write {path}: {error.strerror}",
            "The change is safe in the store, and reaches the file once that can be written.",
        ) from error
    return written


def _append_to_file(path: Path, file: FileIO, old: bytes, new: bytes) -> bool:
    """Appending cannot overwrite what someone else appends, however close in time."""
    if read_memory_file(path) != old:
        return False
    rest = new[len(old) :]
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except OSError:
        file.truncate(len(old))  # half an entry would be taken for a person's edit
        raise
    os.fsync(file.fileno())
    return True


def _replace_file(path: Path, mode: int, old: bytes, new: bytes) -> bool:
    # Writers take turns, so one name is enough, and what a crash left behind is reused.
    spare = path.with_name(f".{path.name}.new")
    try:
        with open(spare, "wb", opener=_open_private) as file:
            file.write(new)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        if read_memory_file(path) != old:
            return False
        spare.replace(path)
    finally:
        spare.unlink(missing_ok=True)
    return True


def flush_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
