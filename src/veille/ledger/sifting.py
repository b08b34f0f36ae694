"""The sift stage: join the ledger's decisions to the store, and to the model that judges."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import replace
from datetime import datetime

from veille.errors import VeilleError
from veille.jobs.spec import JobSpec
from veille.ledger import keys, question
from veille.ledger.question import Doubt
from veille.ledger.sieve import Sieve, Sifted
from veille.ledger.view import MAX_ITEMS, compact
from veille.ledger.wording import address
from veille.masking.job_secrets import masker_for
from veille.records.findings import News
from veille.records.ledger import Changes, Shown
from veille.report import listing
from veille.settings import Settings
from veille.store import ledger
from veille.store.database import Database
from veille.util.text import counted, shorten

__all__ = ["Judge", "Sifted", "first_told", "record", "refresh", "remember", "shown", "sift", "view"]

MAX_SHOWN_LINES = 200
MAX_SHOWN_CHARACTERS = 300
REBUILT_AT_ONCE = 500

# Takes the instructions and the question, and returns the answer. It fails with a `VeilleError`.
Judge = Callable[[str, str], Awaitable[str]]


def shown(
    news: News, taken: Collection[str], output: str | None, spec: JobSpec, settings: Settings
) -> Shown | None:
    """What the findings that a run has taken showed, and its script's `output`. None if it saw neither."""
    if not spec.uses_ledger:
        return None
    mask = masker_for(spec, settings).text

    def bounded(lines: Iterable[str]) -> tuple[str, ...]:
        kept = [line for line in lines if line.strip()][:MAX_SHOWN_LINES]
        return tuple(shorten(mask(line), MAX_SHOWN_CHARACTERS) for line in kept)

    ids = set(taken)
    findings = [each for each in news.findings if each.id in ids]
    if not findings and output is None:
        return None
    added, removed = listing.changed_lines(each for each in findings if each.kind != "report")
    printed = [" ".join(line.split()) for line in mask(output or "").split("\n") if line.strip()]
    said = tuple(mask(listing.in_brief(each)) for each in findings)
    return Shown(
        added=bounded([*(added if added or removed else said), *printed]),
        removed=bounded(removed),
        has_events=any(each.kind == "payload" for each in findings),
        findings=said,
        printed=tuple(printed) if spec.uses_model else (),
    )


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
