"""The sift stage: join the ledger's decisions to the store, and to the model that judges."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import datetime
from threading import Event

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

__all__ = ["Judge", "Sifted", "Verdicts"]

MIN_LIKENESS = 0.25  # of a story to an item that may have told it
MAX_TOLD = 2
REBUILT_AT_ONCE = 500

# Takes the instructions and the question, and returns the answer. It fails with a `VeilleError`.
Judge = Callable[[str, str], Awaitable[str]]
# Whether the judge called an item a repeat, by the item's line and the tellings that it was shown with.
Verdicts = dict[tuple[int, frozenset[tuple[int, int]]], bool]


async def sift(
    db: Database,
    job_id: str,
    run_id: str,
    report: str | None,
    now: datetime,
    *,
    source: Shown | None = None,
    judge: Judge | None = None,
    began: datetime | None = None,
    verdicts: Verdicts | None = None,
) -> Sifted:
    """The report without what the job has already reported. Call it for a silent run too.

    `source` is None if the run looked at none. Without a judge, whatever is in doubt is sent.
    `verdicts` gains the judge's, so that to sift the report again asks only about what is new.
    """
    if not report:
        return Sifted(None, changes=Changes(shown=source, was_silent=True))

    abandoned = Event()

    def sort() -> tuple[tuple[int, ...], Sieve, list[Doubt]]:
        reader = opened(db, job_id)
        as_of, sieve = reader.last_of_others(), Sieve(report, reader, source, abandoned)
        return as_of, sieve, sieve.sort(compare=judge is not None, began=began)

    try:
        as_of, sieve, doubts = await asyncio.to_thread(sort)
    except asyncio.CancelledError:  # which the thread would not notice
        abandoned.set()
        raise
    verdicts = {} if verdicts is None else verdicts
    warnings: tuple[str, ...] = ()
    if judge and (unasked := [each for each in doubts if _case(each) not in verdicts]):
        judged: list[Doubt] = []
        try:
            for asked in await asyncio.to_thread(question.questions, unasked, report, source, now):
                judged += asked.repeats(await judge(asked.instructions, asked.text))
        except VeilleError as error:  # a judge that fails once is not believed at all
            verdicts.clear()
            sent = counted(len(doubts), "possible repeat")
            warnings = (f"Sent {sent} unchecked, since the judge gave no usable answer: {error}",)
        else:
            verdicts |= {_case(each): each in judged for each in unasked}
    repeats = [each for each in doubts if verdicts.get(_case(each))]
    sifted = await asyncio.to_thread(sieve.finish, repeats, run_id, now)
    return replace(sifted, changes=replace(sifted.changes, shown=source), warnings=warnings, as_of=as_of)


def _case(doubt: Doubt) -> tuple[int, frozenset[tuple[int, int]]]:
    told = frozenset((each.entry.id, each.entry.sent) for each in doubt.candidates)
    return doubt.item.blocks[0].lines.start, told


def is_stale(db: Database, job_id: str, sifted: Sifted) -> bool:
    """Whether there is something to send, and another job in the ledger has reported since the sifting."""
    has_news = bool(sifted.changes.added or sifted.changes.sent)
    return has_news and ledger.JobLedger(db, job_id).last_of_others() != sifted.as_of


def record(db: Database, job_id: str, run_id: str, sifted: Sifted, now: datetime) -> None:
    """Enter what was sent. Call it in the run's commit, also when nothing was left to send."""
    ledger.apply(db, job_id, run_id, sifted.changes, keys.VERSION, now)


def remember(db: Database, job_id: str, report: str, when: datetime, run_id: str | None = None) -> None:
    """Enter a report that was sent unsifted. Give several in the order in which they were sent."""
    with db.transaction():
        ledger.apply(db, job_id, run_id, Sieve(report, opened(db, job_id)).all_sent(), keys.VERSION, when)


def view(db: Database, job_id: str, before: datetime | None = None) -> tuple[str, set[str]]:
    """The latest items in a bounded space, newest first, and the ids of the jobs that told them.

    Of the job's own, it has only those that were first reported before `before`.
    """
    entries = ledger.JobLedger(db, job_id).first_reported(MAX_ITEMS, before)
    return compact(each.text for each in entries), {each.job_id for each in entries}


def told_of(db: Database, job_id: str, texts: Sequence[str]) -> list[list[LedgerEntry]]:
    """For each text, the few items in the ledger which may be about the same story."""
    found = candidates.likest(texts, opened(db, job_id))
    return [[each.entry for each in like[:MAX_TOLD] if each.likeness >= MIN_LIKENESS] for like in found]


def with_link(reader: ledger.JobLedger, link: str) -> list[LedgerEntry]:
    """The items that hold this link, the first to be reported first."""
    key = keys.of_link(address(link))
    return sorted(reader.entries(reader.holders([key], 50).get(key, ())), key=lambda e: e.first_reported_at)


def first_told(db: Database, job_id: str, link: str) -> datetime | None:
    """When the reader was sent this link, if ever."""
    return next((entry.first_reported_at for entry in with_link(opened(db, job_id), link)), None)


def opened(db: Database, job_id: str) -> ledger.JobLedger:
    """The job's ledger, with the keys that this version makes. They are derived, so need no run's commit."""
    reader = ledger.JobLedger(db, job_id)
    for member in reader.members:
        while ledger.outdated(db, member, keys.VERSION, 1):
            with db.transaction():
                ids = ledger.outdated(db, member, keys.VERSION, REBUILT_AT_ONCE)
                entries = ledger.JobLedger(db, member).entries(ids)
                keyed = [(entry, keys.stored(entry.text, entry.under)) for entry in entries]
                ledger.replace_keys(db, member, keyed, keys.VERSION)
    return reader
