"""The items that each job has reported, and the keys that find them. Every lookup is bounded."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache, partial
from hashlib import blake2b

from veille.records.ledger import SIGHTINGS_KEPT, Changes, Draft, LedgerEntry, Shown, Sighting
from veille.store import jobs, ledger_members
from veille.store.database import Database, Row, marks, moment, stamp

_ENTRY = (
    "id, text, headings, run_id, first_reported_at, last_reported_at, sent, seen, times, place"
    ", COALESCE(told_by, job_id)"
)
_BIGINT_MAX = 2**63 - 1
_IDS_AT_ONCE = 500


class JobLedger:
    """The entries of one job and of those that share its ledger, for the length of one sifting."""

    def __init__(self, db: Database, job_id: str) -> None:
        self._db, self._job_id = db, job_id
        self.members = [job_id, *ledger_members.others(db, job_id)]
        self._read: dict[int, LedgerEntry] = {}
        self._name = cache(partial(_job_name, db))

    def holders(self, keys: Sequence[int], limit: int) -> dict[int, list[int]]:
        """The ids of each member's latest `limit` entries under each key that has any."""
        latest = "SELECT key, entry_id FROM ledger_keys WHERE key = ? ORDER BY entry_id DESC LIMIT ?"
        sql = " UNION ALL ".join(f"SELECT * FROM ({latest}) AS key{at}" for at in range(len(keys)))
        found: dict[int, list[int]] = {}
        for salt in map(_hash, self.members) if keys else ():
            values = [value for key in keys for value in (key ^ salt, limit)]
            for key, entry_id in self._db.all(sql, *values):
                found.setdefault(key ^ salt, []).append(entry_id)
        return found

    def entries(self, ids: Iterable[int]) -> list[LedgerEntry]:
        wanted = list(ids)
        unread = [each for each in wanted if each not in self._read]
        for start in range(0, len(unread), _IDS_AT_ONCE):
            some = unread[start : start + _IDS_AT_ONCE]
            rows = self._db.all(
                f"SELECT job_id, {_ENTRY} FROM ledger WHERE id IN ({marks(len(some))})", *some
            )
            self._read |= {row[1]: self._entry(row[1:]) for row in rows if row[0] in self.members}
        return [self._read[each] for each in wanted if each in self._read]

    def latest(self, limit: int) -> list[LedgerEntry]:
        """The entries that were sent last, newest first."""
        sql = "SELECT sent, id FROM ledger WHERE job_id = ? ORDER BY sent DESC, id DESC LIMIT ?"
        rows = [row for member in self.members for row in self._db.all(sql, member, limit)]
        return self.entries(each for _, each in sorted(rows, reverse=True)[:limit])

    def first_reported(self, limit: int | None, own_before: datetime | None = None) -> list[LedgerEntry]:
        """The entries by when they were first reported, newest first."""
        sql = (
            "SELECT first_reported_at, id FROM ledger WHERE job_id = ?"
            " AND (first_reported_at < ? OR COALESCE(told_by, job_id) <> ?)"
            " ORDER BY first_reported_at DESC, id DESC LIMIT ?"
        )
        limit = min(limit or _BIGINT_MAX, _BIGINT_MAX)
        values = stamp(own_before) if own_before else _BIGINT_MAX, self._job_id, limit
        rows = [row for member in self.members for row in self._db.all(sql, member, *values)]
        return self.entries(each for _, each in sorted(rows, reverse=True)[:limit])

    def last_of_others(self) -> tuple[int, ...]:
        """The number of each other member's last report. It changes whenever one of them tells anything."""
        sql = "SELECT MAX(sent) FROM ledger WHERE job_id = ?"
        return tuple(sorted(filter(None, (self._db.value(sql, other) for other in self.members[1:]))))

    def _entry(self, row: Row) -> LedgerEntry:
        entry_id, text, headings, run_id, first, last, *counts, teller = row
        under, whose = tuple(json.loads(headings)), [teller, self._name(teller), teller == self._job_id]
        return LedgerEntry(entry_id, text, under, run_id, moment(first), moment(last), *counts, *whose)

    def sightings(self) -> list[Sighting]:
        """The job's own, oldest first."""
        rows = self._db.all(
            "SELECT seen_at, after_report, shown, was_silent FROM ledger_sightings"
            " WHERE job_id = ? ORDER BY id",
            self._job_id,
        )
        return [
            Sighting(moment(at), after, _read_shown(shown), bool(was_silent))
            for at, after, shown, was_silent in rows
        ]


def apply(
    db: Database, job_id: str, run_id: str | None, changes: Changes, version: int, now: datetime
) -> None:
    """Call it in a transaction. An entry that was forgotten meanwhile stays forgotten."""
    last = db.value("SELECT last_report FROM housekeeping")
    if changes.shown:
        _add_sighting(db, job_id, Sighting(now, last, changes.shown, changes.was_silent))
    if not (changes.added or changes.sent):
        return
    number = last + 1
    db.execute("UPDATE housekeeping SET last_report = ?", number)
    db.execute_many("UPDATE ledger SET seen = ? WHERE id = ?", [(number, each) for each in changes.seen])
    db.execute_many("UPDATE ledger SET place = ? WHERE id = ?", [(at, each) for each, at in changes.placed])
    db.execute_many(
        "UPDATE ledger SET sent = ?, last_reported_at = ?, headings = ?, times = times + 1 WHERE id = ?",
        [(number, stamp(now), _json(under), each) for each, under in changes.sent],
    )
    ids = [_insert(db, job_id, run_id, draft, version, number, now) for draft in changes.added]
    _add_keys(db, job_id, zip(ids, (draft.keys for draft in changes.added), strict=True))


def outdated(db: Database, job_id: str, version: int, limit: int) -> list[int]:
    """The entries whose keys were made by other rules than those of this version, or not at all."""
    select = "SELECT id FROM ledger WHERE job_id = ? AND keys_version"
    rows = db.all(f"{select} < ? LIMIT ?", job_id, version, limit)
    return [each for (each,) in rows or db.all(f"{select} > ? LIMIT ?", job_id, version, limit)]


def replace_keys(
    db: Database, job_id: str, keyed: Sequence[tuple[LedgerEntry, Sequence[int]]], version: int
) -> None:
    """Call it in the transaction that read the entries."""
    db.execute_many("DELETE FROM ledger_keys WHERE entry_id = ?", [(entry.id,) for entry, _ in keyed])
    db.execute_many(
        "UPDATE ledger SET keys_version = ? WHERE id = ?",
        [(version, entry.id) for entry, _ in keyed],
    )
    _add_keys(db, job_id, ((entry.id, keys) for entry, keys in keyed))


def forget(db: Database, ids: Iterable[int]) -> None:
    db.execute_many("DELETE FROM ledger WHERE id = ?", [(each,) for each in ids])


def _insert(
    db: Database, job_id: str, run_id: str | None, draft: Draft, version: int, number: int, now: datetime
) -> int:
    values = (
        *(job_id, run_id, draft.text, _json(draft.under), version),
        *(stamp(now), stamp(now), number, number, draft.times, draft.place),
    )
    entry_id: int = db.value(
        "INSERT INTO ledger (job_id, run_id, text, headings, keys_version, first_reported_at,"
        f" last_reported_at, sent, seen, times, place) VALUES ({marks(len(values))}) RETURNING id",
        *values,
    )
    return entry_id


def _add_keys(db: Database, job_id: str, keyed: Iterable[tuple[int, Sequence[int]]]) -> None:
    salt = _hash(job_id)
    rows = [(entry_id, key ^ salt) for entry_id, keys in keyed for key in keys]
    db.execute_many("INSERT INTO ledger_keys (entry_id, key) VALUES (?, ?)", rows)


def _read_shown(stored: str) -> Shown:
    added, removed = json.loads(stored)
    return Shown(tuple(added), tuple(removed))


def _add_sighting(db: Database, job_id: str, sighting: Sighting) -> None:
    shown = _json([sighting.shown.added, sighting.shown.removed])
    if sighting.was_silent and sighting.shown.is_empty:  # a long silence is one, and pushes no other out
        last = "SELECT MAX(id) FROM ledger_sightings WHERE job_id = ?"
        db.execute(
            f"DELETE FROM ledger_sightings WHERE id = ({last}) AND was_silent = 1 AND shown = ?",
            job_id,
            shown,
        )
    db.execute(
        "INSERT INTO ledger_sightings (job_id, seen_at, after_report, shown, was_silent)"
        " VALUES (?, ?, ?, ?, ?)",
        *(job_id, stamp(sighting.at), sighting.after, shown, int(sighting.was_silent)),
    )
    kept = "SELECT id FROM ledger_sightings WHERE job_id = ? ORDER BY id DESC LIMIT ?"
    sql = f"DELETE FROM ledger_sightings WHERE job_id = ? AND id NOT IN ({kept})"
    db.execute(sql, job_id, job_id, SIGHTINGS_KEPT)


def _job_name(db: Database, job_id: str) -> str:
    job = jobs.get(db, job_id)
    return job.name if job else jobs.removed_name(db, job_id) or job_id


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
