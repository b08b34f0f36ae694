"""How fast search and the inbox answer in a large archive: `python -m benchmarks.archive FOLDER`.

The store is built once in FOLDER, in bulk, from invented text: a year of 200 jobs, with every report unread.
A build that was stopped goes on where it was.
Each figure is the median of five calls of the public API, for a page of 20 with its excerpts.
"""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate, count, islice
from pathlib import Path
from typing import Any

import click

from benchmarks.table import table
from veille import Veille
from veille.store.database import Database, marks, stamp
from veille.store.opening import open_store
from veille.store.search import indexed_words

JOBS = 200
FINDINGS_PER_REPORT = 10
START = datetime(2026, 1, 1, tzinfo=UTC)
YEAR = timedelta(days=365)
BATCH_REPORTS = 2_000
BUFFER_BYTES, USUAL_BUFFER_BYTES = 64 << 20, 1 << 20  # what FTS5 gathers before it writes a segment
REPEATS = 5

# The most frequent words, in order. The 50,000 after them are invented, and all follow Zipf's law.
COMMON = ("the", "of", "and", "price", "in", "release", "announcement", "for", "is", "new")
CHINESE = "的一是在不了有和人这中大为上个国我以要他时来用们生到作地于出就分对成会可主发年动价格公司"
QUERIES = {
    "a rare word": "zanzibar",
    "a word that is nowhere": "nowhere",
    "the commonest word": "the",
    "three common words": "the price release",
    "a common word of 12 letters": "announcement",
    "a rare and a common word": "zanzibar the",
    "a common phrase": '"the price"',
    "one Chinese character": "的",
    "two Chinese characters": "价格",
    "two common words that never meet": "north south",
    "a phrase of common words that is nowhere": '"north the north"',
}
JANUARY = {"since": "2026-01", "until": "2026-01"}  # the oldest month, and so the farthest to reach
SCOPES: dict[str, dict[str, Any]] = {
    "All": {},
    "One job": {"job": "job 7"},
    "One month": JANUARY,
    "Both": {"job": "job 7", **JANUARY},
}


class Writer:
    """Invents lines of text."""

    def __init__(self, seed: int) -> None:
        self._chance = chance = random.Random(0)
        syllables = [first + second for first in "bcdfglmprstv" for second in "aeiou"]
        invented = ("".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(50_000))
        self._words = [*COMMON, *invented]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))
        chance.seed(seed)

    def line(self, length: int) -> str:
        chance = self._chance
        if chance.random() < 0.05:
            return "".join(chance.choices(CHINESE, k=length))
        words = chance.choices(self._words, cum_weights=self._weights, k=length)
        return " ".join(words + ["zanzibar"] * (chance.random() < 0.00002))


def rows(job_ids: list[str], first: int, reports: int) -> Iterator[tuple[str, tuple[object, ...]]]:
    """Each row with its table. Half of the findings come from "north", and half from "south"."""
    writer, step = Writer(first + 1), YEAR / (reports * (FINDINGS_PER_REPORT + 1))
    times = (stamp(START + step * number) for number in count(first * (FINDINGS_PER_REPORT + 1)))
    for number in range(first, reports):
        job_id, run_id = job_ids[number % len(job_ids)], f"{number:016x}"
        for index in range(FINDINGS_PER_REPORT):
            position, at = number * FINDINGS_PER_REPORT + index + 1, next(times)
            source, link = ("north", "south")[index % 2], f"https://news.example/{position}"
            title, text = writer.line(6), writer.line(24)
            found = (
                position,
                str(position),
                job_id,
                run_id,
                at,
                source,
                "added",
                title,
                link,
                text,
                at,
                "{}",
            )
            yield "findings", found
            words = indexed_words("\n".join([title, text, link, source]))
            yield "staged", (at, at, "finding", job_id, None, position, words)
        at, report = next(times), "\n".join(f"- {writer.line(20)}" for _ in range(6))
        yield "runs", (run_id, job_id, "reported", 1, at, at, report, "")
        yield "unread", (run_id, job_id, at)
        yield "staged", (at, at, "report", job_id, run_id, None, indexed_words(report))


COLUMNS = {
    "runs": "id, job_id, status, attempt, started_at, finished_at, report, owner",
    "findings": "position, id, job_id, run_id, taken_at, source, kind, title, link, text, seen_at, details",
    "unread": "run_id, job_id, finished_at",
    "staged": "id, at, kind, job_id, run_id, finding_id, words",
}


def build(db: Database, job_ids: list[str], reports: int) -> None:
    """Rows reach the index a batch at a time, since FTS5 writes a segment for each statement."""
    set_buffer = "INSERT INTO archive_index (archive_index, rank) VALUES ('hashsize', ?)"
    db.execute("PRAGMA cache_size = -200000")
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute("CREATE TEMPORARY TABLE staged AS SELECT * FROM archive LIMIT 0")
    db.execute(set_buffer, BUFFER_BYTES)
    done = db.value("SELECT COUNT(*) FROM runs")
    remaining = rows(job_ids, done, reports)
    while batch := list(islice(remaining, BATCH_REPORTS * (2 * FINDINGS_PER_REPORT + 3))):
        with db.transaction(durable=False):
            for name, columns in COLUMNS.items():
                sql = f"INSERT INTO {name} ({columns}) VALUES ({marks(columns.count(',') + 1)})"
                db.execute_many(sql, [row for each, row in batch if each == name])
            db.execute("INSERT INTO archive SELECT * FROM staged")
            db.execute("DELETE FROM staged")
    db.execute(set_buffer, USUAL_BUFFER_BYTES)


def milliseconds(call: Callable[[], object]) -> str:
    """CPU time, which other work on the machine changes less than it does the clock's."""
    taken = []
    for _ in range(REPEATS):
        start = time.process_time()
        call()
        taken.append(time.process_time() - start)
    return f"{statistics.median(taken) * 1000:.0f} ms"


def figures(veille: Veille) -> Iterator[list[str]]:
    def row(name: str, call: Callable[..., object]) -> list[str]:
        return [name, *(milliseconds(partial(call, **scope)) for scope in SCOPES.values())]

    def inbox(job: str | None = None, **only: Any) -> None:
        veille.inbox.unread(job)
        veille.inbox.list(job, **only)

    for name, query in QUERIES.items():
        yield row(f"Search for {name}", partial(veille.archive.search, query))
    yield row("The inbox, with its unread count", inbox)
    yield row("The same, only unread", partial(inbox, unread=True))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--reports", default=100_000, type=click.IntRange(min=1), help="With ten findings for each.")
def main(folder: Path, reports: int) -> None:
    with Veille(folder) as veille:
        db = open_store(veille.home)
        for number in range(len(veille.jobs.list()), JOBS):
            veille.jobs.create("1d", "Go.", name=f"job {number}", paused=True)
        build(db, [job.id for job in veille.jobs.list()], reports)
        counts = [db.value(f"SELECT COUNT(*) FROM {name}") for name in ("findings", "runs")]
        click.echo(f"{counts[0]:,} findings and {counts[1]:,} reports on {db.NAME}\n")
        db.close()
        click.echo(table(["", *SCOPES], list(figures(veille))))


if __name__ == "__main__":
    main()
