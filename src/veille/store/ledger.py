"""The items that each job has reported, and the keys that find them. Every lookup is bounded."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from hashlib import blake2b

from veille.records.ledger import Changes, Draft, Entry, Reported, Trace
from veille.store.database import Database, Row, marks, moment, stamp

MAX_RECENT = 200
MAX_ABOUT = 20

_ENTRY = "id, text, scope, links, trace, first_reported_at, sent, seen, times"
_BIGINT_MAX = 2**63 - 1


class Shelf:
    """One job's entries, for the length of one sifting."""

    def __init__(self, db: Database, job_id: str) -> None:
        self._db, self._job_id, self._salt = db, job_id, _hash(job_id)
        self._read: dict[int, Entry] = {}

    def find(self, keys: Sequence[int], limit: int) -> list[Entry]:
        """The latest `limit` entries under each key."""
        latest = "SELECT entry_id FROM ledger_keys WHERE key = ? ORDER BY entry_id DESC LIMIT ?"
        union = " UNION ".join(f"SELECT entry_id FROM ({latest}) AS key{at}" for at in range(len(keys)))
        values = [value for key in keys for value in (key ^ self._salt, limit)]
        rows = self._db.all(f"SELECT job_id, {_ENTRY} FROM ledger WHERE id IN ({union})", *values)
        return [self._entry(row[1:]) for row in rows if row[0] == self._job_id]

    def about(self, topic: str) -> list[Entry]:
        return self._latest("AND topic = ?", _hash(topic), MAX_ABOUT)

    def recent(self) -> list[Entry]:
        return self._latest("", MAX_RECENT)

    def _latest(self, condition: str, *values: int) -> list[Entry]:
        sql = f"SELECT {_ENTRY} FROM ledger WHERE job_id = ? {condition} ORDER BY sent DESC LIMIT ?"
        return [self._entry(row) for row in self._db.all(sql, self._job_id, *values)]

    def _entry(self, row: Row) -> Entry:
        entry_id, text, scope, links, trace, first, *counts = row
        if entry_id not in self._read:
            parts = tuple(scope.split()), tuple(links.split()), Trace(*json.loads(trace))
            self._read[entry_id] = Entry(entry_id, text, *parts, moment(first), *counts)
        return self._read[entry_id]


def apply(db: Database, job_id: str, run_id: str | None, changes: Changes, now: datetime) -> None:
    """Call it in a transaction. An entry that was forgotten meanwhile stays forgotten."""
    db.execute_many(
        "UPDATE ledger SET links = ? WHERE id = ?",
        [(" ".join(links), each) for each, links in changes.linked],
    )
    if not (changes.added or changes.sent):
        return
    number = (db.value("SELECT MAX(sent) FROM ledger WHERE job_id = ?", job_id) or 0) + 1
    db.execute_many("UPDATE ledger SET seen = ? WHERE id = ?", [(number, each) for each in changes.seen])
    db.execute_many(
        "UPDATE ledger SET sent = ?, last_reported_at = ?, times = times + 1 WHERE id = ?",
        [(number, stamp(now), each) for each in changes.sent],
    )
    salt = _hash(job_id)
    ids = [_insert(db, job_id, run_id, draft, number, now) for draft in changes.added]
    db.execute_many(
        "INSERT INTO ledger_keys (entry_id, key) VALUES (?, ?)",
        [(each, key ^ salt) for each, draft in zip(ids, changes.added, strict=True) for key in draft.keys],
    )


def _insert(db: Database, job_id: str, run_id: str | None, draft: Draft, number: int, now: datetime) -> int:
    values = (
        *(job_id, run_id, draft.text, " ".join(draft.scope), " ".join(draft.links)),
        *(json.dumps(draft.trace, ensure_ascii=False), _hash(draft.trace.topic)),
        *(stamp(now), stamp(now), number, number, draft.times),
    )
    entry_id: int = db.value(
        "INSERT INTO ledger (job_id, run_id, text, scope, links, trace, topic, first_reported_at,"
        f" last_reported_at, sent, seen, times) VALUES ({marks(len(values))}) RETURNING id",
        *values,
    )
    return entry_id


def reported(db: Database, job_id: str, limit: int | None, before: datetime | None = None) -> list[Reported]:
    """Newest first."""
    rows = db.all(
        "SELECT id, text, first_reported_at, last_reported_at, run_id FROM ledger"
        " WHERE job_id = ? AND first_reported_at < ? ORDER BY first_reported_at DESC, id DESC LIMIT ?",
        job_id,
        stamp(before) if before else _BIGINT_MAX,
        min(limit or _BIGINT_MAX, _BIGINT_MAX),
    )
    return [
        Reported(
            id=each, text=text, first_reported_at=moment(first), last_reported_at=moment(last), run_id=run
        )
        for each, text, first, last, run in rows
    ]


def forget(db: Database, ids: Iterable[int]) -> None:
    db.execute_many("DELETE FROM ledger WHERE id = ?", [(each,) for each in ids])


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
