"""What `db copy` answers."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Copied:
    target: str  # the server and the database, without the password
    jobs: int
    rows: Mapping[str, int]  # by table
