"""Scheduled agents that remember. `Veille` is the way in; its methods return the records named here."""

from importlib import import_module
from typing import TYPE_CHECKING

from veille.errors import (
    BlockedError,
    BudgetError,
    ConflictError,
    HookRefusedError,
    InvalidError,
    NotFoundError,
    OutsideError,
    StoreError,
    VeilleError,
)

if TYPE_CHECKING:
    from veille.api import Veille
    from veille.jobs.spec import JobSpec
    from veille.records import Job, Run, to_json
else:
    # These load on first use: the process that reads a large source needs no store and no scheduler.
    _MODULES = {
        "Veille": "api",
        "JobSpec": "jobs.spec",
        "Job": "records",
        "Run": "records",
        "to_json": "records",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'veille' has no attribute {name!r}")
        return getattr(import_module(f"veille.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})


__all__ = [
    "BlockedError",
    "BudgetError",
    "ConflictError",
    "HookRefusedError",
    "InvalidError",
    "Job",
    "JobSpec",
    "NotFoundError",
    "OutsideError",
    "Run",
    "StoreError",
    "Veille",
    "VeilleError",
    "to_json",
]
