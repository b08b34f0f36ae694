"""What `backup` and `restore` answer."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Backup:
    path: str
    size: int  # in bytes
    files: int
    skipped: tuple[str, ...]  # what is neither a file nor a folder, such as a broken link


@dataclass(frozen=True, kw_only=True)
class Restored:
    home: str
    jobs: int
    former: str | None  # the folder that keeps what the home held, if it held anything
