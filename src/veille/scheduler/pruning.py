"""Keep the store bounded: once an hour, delete the history that is past its limits.

An idle `tick` imports this module for `is_due`, so it must stay light.
"""

from dataclasses import fields
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from veille.errors import VeilleError
from veille.records.trash import TRASH_DAYS
from veille.settings import Settings
from veille.store import retention, trash
from veille.store.database import Database
from veille.store.retention import Policy

if TYPE_CHECKING:
    from veille.runtime.context import Context

PRUNE_INTERVAL = timedelta(hours=1)
# One transaction deletes about this many rows and looks at this many jobs, at most. Runs commit in between.
BATCH_ROWS = 500
BATCH_JOBS = 100
# A larger setting means the same, and would overflow a stored time.
MAX_KEPT = 100_000_000
# A job keeps this many reports however old, for --continuity and for a new --context-from.
NEEDED_REPORTS = 100


def is_due(db: Database, now: datetime) -> bool:
    last = retention.last_began(db)
    return last is not None and abs(now - last) >= PRUNE_INTERVAL  # the clock may have been set back


async def tidy(context: "Context") -> None:
    """Prune, unless it is not due or another process has taken this turn. A failure is only logged."""
    from veille.runtime.context import log

    db, now = context.db, context.now()
    try:
        if await context.writer.write(lambda: _claim_pruning(db, now)):
            await _prune(context, read_policy(context.home.settings()), now)
    except VeilleError as error:
        log.warning("Old history was not pruned: %s", error)


def read_policy(settings: Settings) -> Policy:
    given = {each.name: settings.number(f"keep_{each.name}", 0) for each in fields(Policy)}
    return Policy(**{name: min(number, MAX_KEPT) for name, number in given.items() if number})


def _claim_pruning(db: Database, now: datetime) -> bool:
    if due := is_due(db, now):
        retention.begin(db, now)
    return due


async def _prune(context: "Context", policy: Policy, now: datetime) -> None:
    db, write = context.db, context.writer.write
    waiting = await write(lambda: _jobs_to_visit(db, now))
    while waiting:
        finished = await write(partial(_prune_jobs, db, waiting[:BATCH_JOBS], policy, now))
        del waiting[:finished]
    while await write(lambda: retention.prune_shared(db, policy, now, BATCH_ROWS)) >= BATCH_ROWS:
        pass
    while await write(lambda: _prune_trash(db, now)):
        pass
    await write(lambda: retention.complete(db, now))


def _prune_trash(db: Database, now: datetime) -> bool:
    """Delete one thing that has had its days there, if there is one."""
    if item := trash.oldest_before(db, now - timedelta(days=TRASH_DAYS)):
        trash.delete_for_good(db, item)
    return item is not None


def _jobs_to_visit(db: Database, now: datetime) -> list[str]:
    """The jobs that ran since the last time; once a day all of them, since reports also age."""
    since = retention.complete_as_of(db)
    today = since is not None and since <= now and since.date() == now.astimezone(UTC).date()
    return retention.job_ids(db, since if today else None)


def _prune_jobs(db: Database, job_ids: list[str], policy: Policy, now: datetime) -> int:
    """Prune one batch, and return how many of the jobs have nothing more to drop."""
    room = BATCH_ROWS
    for finished, job_id in enumerate(job_ids):
        room -= retention.prune_job(db, job_id, policy, now, NEEDED_REPORTS, room)
        if room <= 0:
            return finished
    return len(job_ids)
