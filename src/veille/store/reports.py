"""Search a job's past reports."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from veille.records import Run
from veille.store import runs
from veille.store.database import Database, Row

BATCH = 200


def search(db: Database, job_id: str, words: Sequence[str], limit: int) -> list[Run]:
    """The latest runs whose report holds every word, newest first.

    Words are matched here and not in SQL: SQLite folds only ASCII, and PostgreSQL goes by its locale.
    """
    wanted = [_fold(word) for word in words]
    found = (run_id for run_id, report in _reports(db, job_id) if all(word in report for word in wanted))
    return [run for run_id in islice(found, limit) if (run := runs.get(db, run_id))]


def _reports(db: Database, job_id: str) -> Iterator[tuple[str, str]]:
    select = "SELECT started_at, id, report FROM runs WHERE job_id = ? AND status = 'reported'"
    older = ""
    last: Row = ()
    while rows := db.all(f"{select} {older} ORDER BY started_at DESC, id DESC LIMIT ?", job_id, *last, BATCH):
        yield from ((run_id, _fold(report or "")) for _, run_id, report in rows)
        older, last = "AND (started_at, id) < (?, ?)", rows[-1][:2]


def _fold(text: str) -> str:
    # Turkish has a dotted and a dotless i, each with a capital that folds to something else.
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i").replace("ı", "i")
