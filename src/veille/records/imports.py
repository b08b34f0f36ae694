"""What an import is handed, in plain values, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from veille.records import Job, JobState
from veille.records.memory import MemoryName


@dataclass(frozen=True)
class Omission:
    """Something that was not carried over as it was."""

    what: str
    reason: str


@dataclass(frozen=True)
class ForeignFile:
    data: bytes = field(repr=False)
    mode: int


@dataclass(frozen=True)
class ForeignModel:
    name: str = ""
    provider: str = ""
    base_url: str = field(default="", repr=False)
    key: str = field(default="", repr=False)


@dataclass(frozen=True, kw_only=True)
class ForeignJob:
    """`core` holds the settings of `JobSpec` without which it would be another job; `extras`, the rest."""

    id: str
    foreign_id: str
    label: str
    core: Mapping[str, object]
    extras: Mapping[str, object]
    lists: Mapping[str, tuple[str, ...]]  # settings whose items stand or fall one by one
    vital: tuple[str, ...] = ()  # those of `extras` and `lists` that it must not run without
    context_from: tuple[str, ...] = ()
    model: ForeignModel | None = None
    state: JobState = "scheduled"
    paused_reason: str | None = None
    danger: str | None = None  # why it must not run here before someone has looked
    completed_runs: int = 0
    created_at: datetime | None = None
    anchor: datetime | None = None  # a time from which its interval counts
    reports: tuple[tuple[datetime, str], ...] = ()  # oldest first
    baseline: str | None = None
    omissions: tuple[Omission, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Bundle:
    """All that was read from another program's files."""

    source: Path
    jobs: tuple[ForeignJob, ...]
    files: Mapping[str, ForeignFile] = field(default_factory=dict)  # by their path in a home
    memories: Mapping[MemoryName, bytes] = field(default_factory=dict)
    notepad_files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    model: ForeignModel = field(default_factory=ForeignModel)
    reasoning_effort: str = ""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    omissions: tuple[Omission, ...] = ()
    warning: str = ""  # given when a job is added
    model_warning: str = ""  # given when a job that uses a model is added


@dataclass(frozen=True, kw_only=True)
class ImportedJob:
    job: Job
    outcome: Literal["added", "kept"]  # "kept" if the home already had it
    notes: int
    reports: int
    baseline: bool


@dataclass(frozen=True, kw_only=True)
class Imported:
    """What an import added, or with `dry_run` would add. `variables` are names, never values."""

    source: str
    dry_run: bool
    jobs: tuple[ImportedJob, ...]
    files: tuple[str, ...]
    memories: int
    variables: tuple[str, ...]
    not_carried: tuple[Omission, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class ImportedFeed:
    name: str
    url: str  # with its secrets masked


@dataclass(frozen=True, kw_only=True)
class ImportedFeeds:
    """What became of the feeds of an OPML file, or with `dry_run` would."""

    job_id: str
    job_name: str
    dry_run: bool
    added: tuple[ImportedFeed, ...]
    kept: tuple[ImportedFeed, ...]  # the job already had them
    skipped: tuple[Omission, ...]
    is_new_job: bool = False
    warnings: tuple[str, ...] = ()
