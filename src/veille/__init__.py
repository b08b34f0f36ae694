"""Scheduled agents that remember. `Veille` is the way in; its methods return the records named here."""

from veille.api import Veille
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
from veille.jobs.spec import JobSpec
from veille.records import Job, Run, to_json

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
