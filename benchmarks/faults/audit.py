"""Hold what the store and the memory file say against what the site and the webhook know.

The store is read with plain SQL, not through the product.
"""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.faults.world import NOTE, Post, change, numbers
from benchmarks.stores import Query, Store, miscounted_runs

H = TypeVar("H", bound=Hashable)

LOST = "change lost"
TWO_KEYS = "report under two idempotency keys"
TWO_REPORTS = "change in two reports"
NOTE_ASTRAY = "note ahead of or behind its report"
MEMORY_ASTRAY = "memory entry ahead of or behind its report"
MESSAGE_ASTRAY = "message ahead of or behind its report"
FATE_ASTRAY = "fate or tally out of step with its report"
SLOT_TWICE = "slot committed twice"
TRASH_ASTRAY = "job or source half in the trash, or gone"
DAMAGED = "store damaged"
CRASHED = "unexpected error"
RULES = (
    LOST,
    TWO_KEYS,
    TWO_REPORTS,
    NOTE_ASTRAY,
    MEMORY_ASTRAY,
    MESSAGE_ASTRAY,
    FATE_ASTRAY,
    SLOT_TWICE,
    TRASH_ASTRAY,
    DAMAGED,
    CRASHED,
)


@dataclass(frozen=True, order=True)
class Violation:
    rule: str
    detail: str


def audit(
    store: Store, published: Mapping[str, int], posts: Sequence[Post], *, settled: bool
) -> set[Violation]:
    """What is wrong while no daemon runs. Until things have `settled`, work may still be waiting."""
    with store.reading() as query:
        found = {
            *_runs(query),
            *_fates(query),
            *_messages(query, posts),
            *(() if store.url else _file(query)),
        }
        sql = "SELECT name_key, report, urgent FROM runs JOIN jobs ON jobs.id = job_id WHERE report != ''"
        told = query(f"{sql} ORDER BY finished_at")
        sql = "SELECT name_key, title FROM findings JOIN jobs ON jobs.id = job_id"
        not_urgent = query(f"{sql} WHERE run_id IS NULL AND spec LIKE '%urgent%'")
        notes = query("SELECT name_key, key, value FROM notes JOIN jobs ON jobs.id = job_id")
        noted = {job: numbers(value)[0] for job, key, value in notes if key == NOTE}
        entries: list[str] = []
        for job, newest in published.items():
            reports = [numbers(report) for name, report, _ in told if name == job]
            # An urgent run has no tools, so it notes and remembers nothing.
            scheduled = (numbers(report) for name, report, urgent in told if name == job and not urgent)
            ends = [max(report) for report in scheduled if report]
            entries += [change(job, end) for end in ends]
            waiting = [number for name, title in not_urgent if name == job for number in numbers(title)]
            found.update(_reports(job, reports, noted.get(job, 0), ends[-1] if ends else 0, waiting))
            found.update(
                _received(job, [post for post in posts if post.job == job], newest if settled else 0)
            )
        found.update(_trash(query, published))
        found.update(_memory(query, store.home, entries, settled=settled))
    return found


def _file(query: Query) -> Iterator[Violation]:
    damage = [row for row in query("PRAGMA integrity_check") if row != ("ok",)]
    for row in [*damage, *query("PRAGMA foreign_key_check")]:
        yield Violation(DAMAGED, str(row))


def _runs(query: Query) -> Iterator[Violation]:
    sql = "SELECT job_id, scheduled_at FROM runs WHERE status NOT IN ('running', 'interrupted')"
    for job, slot in _repeated(query(f"{sql} AND scheduled_at IS NOT NULL")):
        yield Violation(SLOT_TWICE, f"slot {slot} of job {job}")
    # Only the model is made to fail, so a run has no other reason to, and a check has none.
    for (error,) in query("SELECT error FROM runs WHERE status IN ('failed', 'blocked')"):
        if not error.startswith("think:") or "Unexpected" in error:
            yield Violation(CRASHED, error)
    for (error,) in query("SELECT error FROM sources WHERE error IS NOT NULL"):
        yield Violation(CRASHED, error)


def _fates(query: Query) -> Iterator[Violation]:
    """The model cites all that it is shown. So a finding waits, or the run that took it has told it."""
    sql = "SELECT title, text, run_id, fate, report FROM findings LEFT JOIN runs ON runs.id = run_id"
    for title, text, run, fate, report in query(sql):
        is_told = set(numbers(f"{title} {text}")) <= set(numbers(report or ""))
        if not (fate == "waiting" if run is None else fate == "told" and is_told):
            yield Violation(FATE_ASTRAY, f"{title or text} is {fate}")
    for run in miscounted_runs(query):
        yield Violation(FATE_ASTRAY, f"the tally of run {run}")


def _trash(query: Query, names: Iterable[str]) -> Iterator[Violation]:
    """A job is either scheduled or in the trash, and a source either in its job or in the trash."""
    stored = {name: rest for name, *rest in query("SELECT name_key, id, spec, next_run_at FROM jobs")}
    trashed = query("SELECT job_id, kind FROM trash")
    for name in names:
        job, spec, next_run_at = stored.get(name, (None, "{}", None))
        if (next_run_at is None) != ((job, "job") in trashed):
            yield Violation(TRASH_ASTRAY, f"the job {name}")
        if bool(json.loads(spec).get("sources")) == (
            (job, "source") in trashed
        ):  # only a sole source is removed
            yield Violation(TRASH_ASTRAY, f"the source of {name}")


def _reports(
    job: str, reports: list[list[int]], noted: int, newest: int, waiting: list[int]
) -> Iterator[Violation]:
    """An urgent report may overtake changes that are `waiting` for the schedule."""
    reported = [number for each in reports for number in each]
    for number in _repeated(reported):
        yield Violation(TWO_REPORTS, f"{job}-{number}")
    for number in set(range(1, max(reported, default=0))).difference(reported, waiting):
        yield Violation(LOST, f"{job}-{number}")
    if noted != newest:
        yield Violation(NOTE_ASTRAY, f"{job}-{noted} is noted, and the reports end at {newest}")


def _messages(query: Query, posts: Sequence[Post]) -> Iterator[Violation]:
    reported = {run for (run,) in query("SELECT id FROM runs WHERE status = 'reported'")}
    queued = query("SELECT run_id, state FROM outbox WHERE kind = 'report'")
    for run in _repeated(run for run, _ in queued):
        yield Violation(TWO_KEYS, f"run {run}")
    for run in reported ^ {run for run, _ in queued}:
        yield Violation(MESSAGE_ASTRAY, f"run {run} has a report or a message, and not both")
    for run in {post.run_id for post in posts} - reported:
        yield Violation(MESSAGE_ASTRAY, f"run {run} was sent and never committed")
    accepted = {post.run_id for post in posts if post.accepted}
    for run in {run for run, state in queued if state == "sent"} - accepted:
        yield Violation(MESSAGE_ASTRAY, f"run {run} counts as sent, but the webhook never accepted it")


def _received(job: str, posts: Sequence[Post], owed: int) -> Iterator[Violation]:
    for run in _repeated(run for run, _ in {(post.run_id, post.key) for post in posts}):
        yield Violation(TWO_KEYS, f"run {run}")
    for number in _repeated(n for n, _ in {(n, post.run_id) for post in posts for n in numbers(post.text)}):
        yield Violation(TWO_REPORTS, f"{job}-{number}")
    # A receiver keeps one message for each key, so a second text under a key is as good as lost.
    kept = {post.key: post.text for post in reversed(posts) if post.accepted}
    for number in set(range(1, owed + 1)).difference(*map(numbers, kept.values())):
        yield Violation(LOST, f"{job}-{number}")


def _memory(query: Query, home: Path, entries: list[str], *, settled: bool) -> Iterator[Violation]:
    expected = Counter(entries)
    stored = Counter(text for (text,) in query("SELECT text FROM memory_entries"))
    for text in (stored - expected) + (expected - stored):
        yield Violation(MEMORY_ASTRAY, f"{text!r} in the store")
    path = home / "memories" / "MEMORY.md"
    written = Counter(
        filter(None, map(str.strip, path.read_text("utf-8").split("§") if path.exists() else []))
    )
    # The file is written after the commit, so it may lag until the next start. It may never lead.
    for text in (written - expected) + (expected - written if settled else Counter()):
        yield Violation(MEMORY_ASTRAY, f"{text!r} in the file")


def _repeated(values: Iterable[H]) -> list[H]:
    return [value for value, times in Counter(values).items() if times > 1]
