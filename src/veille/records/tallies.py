"""What a monitoring system is told beyond the overview."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from veille.records.usage import Usage


@dataclass(frozen=True, kw_only=True)
class Tallies:
    last_statuses: Mapping[str, int]  # how many jobs' last run ended in each
    incidents: Mapping[str, int]  # by state
    last_run_at: datetime | None
    usage: Usage  # all that is on record
