"""Tell whether the process that claimed a run is alive.

Each process locks a file of its own. The system drops the lock when the process dies, however it dies.
"""

import fcntl
import os
from pathlib import Path

from veille.errors import StoreError
from veille.records import new_id


class Owners:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, int] = {}

    def join(self, role: str) -> str:
        """Become an owner, and return its name."""
        owner = f"{role}-{os.getpid()}-{new_id(8)}"
        hidden = self._folder / f".{owner}"
        try:
            self._sweep()
            self._held[owner] = os.open(hidden, os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(self._held[owner], fcntl.LOCK_EX)
            hidden.rename(self._folder / owner)  # so that nobody ever sees it unlocked
        except OSError as error:
            raise StoreError(
                f"Cannot lock a file in {self._folder}: {error.strerror}",
                "Keep the home on a local disk with free space.",
            ) from error
        return owner

    def leave(self, owner: str) -> None:
        (self._folder / owner).unlink(missing_ok=True)
        os.close(self._held.pop(owner))

    def is_alive(self, owner: str) -> bool:
        if owner in self._held:
            return True
        try:
            with (self._folder / owner).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except OSError:  # locked; or it cannot be told, and then a live run must not be taken for dead
            return True
        return False

    def any_alive(self, role: str) -> bool:
        return any(self.is_alive(file.name) for file in self._folder.glob(f"{role}-*"))

    def _sweep(self) -> None:
        for file in self._folder.glob("[a-z]*-[0-9]*-*"):
            if not self.is_alive(file.name):
                file.unlink(missing_ok=True)
