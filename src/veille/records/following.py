"""What `follow` answers."""

from dataclasses import dataclass
from typing import Literal

from veille.records.imports import Omission
from veille.records.sources import SourceStatus

Took = Literal["feed", "page", "topic", "mailbox"]


@dataclass(frozen=True, kw_only=True)
class Followed:
    asked: str  # the address or the topic, with its secrets masked
    took: Took
    source: SourceStatus
    is_new: bool  # False if the job had it already
    title: str  # what a feed calls itself
    latest: tuple[str, ...]  # the titles of its newest entries
    terms: str | None  # of a search service
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Following:
    job_id: str
    job_name: str
    is_new_job: bool
    followed: tuple[Followed, ...]
    refused: tuple[Omission, ...]
    warnings: tuple[str, ...]
