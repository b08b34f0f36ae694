"""The sift stage: join the ledger's decisions to the store, and to the model that judges."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import datetime

from veille.errors import VeilleError
from veille.ledger import candidates, keys, question
from veille.ledger.question import Doubt
from veille.ledger.sieve import Sieve, Sifted
from veille.ledger.view import MAX_ITEMS, compact
from veille.ledger.wording import address
from veille.records.ledger import Changes, LedgerEntry, Shown
from veille.store import ledger
from veille.store.database import Database
from veille.util.text import counted

__all__ = ["Judge", "Sifted", "first_told", "record", "refresh", "remember", "sift", "told_of", "view"]

MIN_LIKENESS = 0.25  # of a story to an item that may have told it
MAX_TOLD = 2
REBUILT_AT_ONCE = 500

# Takes the instructions and the question, and returns the answer. It fails with a `VeilleError`.
Judge = Callable[[str, str], Awaitable[str]]


async def sift(
    db: Database,
    job_id: str,
    run_id: str,
    report: str | None,
    now: datetime,
    *,
    source: Shown | None = None,
    judge: Judge | None = None,
) -> Sifted:
    """The report without what the job has already reported. Call it for a silent run too.

    `source` is None if the run looked at none. Without a judge, whatever is in doubt is sent.
    """
    if not report:
        return Sifted(None, changes=Changes(shown=source, was_silent=True))

    def sort() -> tuple[Sieve, list[Doubt]]:
        refresh(db, job_id)
        sieve = Sieve(report, ledger.JobLedger(db, job_id), source)
        return sieve, sieve.sort(compare=judge is not None)

    sieve, doubts = await asyncio.to_thread(sort)
    repeats: list[Doubt] = []
    warnings: tuple[str, ...] = ()
    if judge and doubts:
        try:
            for asked in await asyncio.to_thread(question.questions, doubts, report, source, now):
                repeats += asked.repeats(await judge(asked.instructions, asked.text))
        except VeilleError as error:
            repeats = []  # a judge that fails once is not believed at all
            sent = counted(len(doubts), "possible repeat")
            warnings = (f"Sent {sent} unchecked, since the judge gave no usable answer: {error}",)
    sifted = await asyncio.to_thread(sieve.finish, repeats, run_id, now)
    return replace(sifted, changes=replace(sifted.changes, shown=source), warnings=warnings)


def record(db: Database, job_id: str, run_id: str, sifted: Sifted, now: datetime) -> None:
    """Enter what was sent. Call it in the run's commit, also when nothing was left to send."""
    ledger.apply(db, job_id, run_id, sifted.changes, keys.VERSION, now)


def remember(db: Database, job_id: str, report: str, when: datetime, run_id: str | None = None) -> None:
    """Enter a report that was sent unsifted. Give several in the order in which they were sent."""
    with db.transaction():
        refresh(db, job_id)
        ledger.apply(
            db, job_id, run_id, Sieve(report, ledger.JobLedger(db, job_id)).all_sent(), keys.VERSION, when
        )


def view(db: Database, job_id: str, before: datetime | None = None) -> str:
    """The latest items first reported before `before`, newest first, in a bounded space."""
    return compact(item.text for item in ledger.reported(db, job_id, MAX_ITEMS, before))


def told_of(db: Database, job_id: str, texts: Sequence[str]) -> list[list[LedgerEntry]]:
    """For each text, the few items that the job has sent which may be about the same story."""
    refresh(db, job_id)
    found = candidates.likest(texts, ledger.JobLedger(db, job_id))
    return [[each.entry for each in like[:MAX_TOLD] if each.likeness >= MIN_LIKENESS] for like in found]


def first_told(db: Database, job_id: str, link: str) -> datetime | None:
    """When the job reported this link, if it has."""
    refresh(db, job_id)
    reader, key = ledger.JobLedger(db, job_id), keys.of_link(address(link))
    entries = reader.entries(reader.holders([key], 50).get(key, ()))
    return min((entry.first_reported_at for entry in entries), default=None)


def refresh(db: Database, job_id: str) -> None:
    """Rebuild the keys that another version made. They are derived, so this needs no run's commit."""

    while ledger.outdated(db, job_id, keys.VERSION, 1):
        with db.transaction():
            entries = ledger.outdated(db, job_id, keys.VERSION, REBUILT_AT_ONCE)
            keyed = [(entry, keys.stored(entry.text, entry.under)) for entry in entries]
            ledger.replace_keys(db, job_id, keyed, keys.VERSION)
