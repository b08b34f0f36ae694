"""The `sources` table: each source's snapshot, state and health, by the source's key."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple
from datetime import datetime, timedelta

from veille.records import Snapshot
from veille.records.findings import Excerpt
from veille.records.sources import BlindSpot, Cover, SourceState, Wait
from veille.store.database import Database, Row, moment, stamp

_SELECT = (
    "SELECT key, digest, state, value_state, version, checked_at, error, failures, not_before, blind_spot,"
    " added_at, claimed_at, cover, moved_at, is_agents, waiting_since FROM sources"
)
_ONE = "job_id = ? AND key = ?"
_NOT_WAITING = "waiting_since = NULL, waiting_until = NULL"
_RENEW = f"UPDATE sources SET digest = ?, state = ?, value_state = ?, version = ? WHERE {_ONE}"


def of_job(db: Database, job_id: str) -> dict[str, SourceState]:
    """By key. A source that was never checked may have no row."""
    return {row[0]: _state(row) for row in db.all(f"{_SELECT} WHERE job_id = ?", job_id)}


def get(db: Database, job_id: str, key: str) -> SourceState:
    row = db.one(f"{_SELECT} WHERE {_ONE}", job_id, key)
    return _state(row) if row else SourceState()


def blind_spots(db: Database, job_id: str) -> dict[str, BlindSpot]:
    rows = db.all("SELECT key, blind_spot FROM sources WHERE job_id = ? AND blind_spot IS NOT NULL", job_id)
    return {key: BlindSpot(**json.loads(spot)) for key, spot in rows}


def content(db: Database, job_id: str, key: str) -> bytes:
    return bytes(db.value(f"SELECT content FROM source_contents WHERE {_ONE}", job_id, key) or b"")


def note_added(db: Database, job_id: str, keys: Iterable[str], now: datetime) -> None:
    """Those that are known already keep their time."""
    sql = "INSERT INTO sources (job_id, key, added_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    db.execute_many(sql, [(job_id, key, stamp(now)) for key in keys])


def note_unvouched(db: Database, job_id: str, keys: Iterable[str]) -> None:
    db.execute_many(f"UPDATE sources SET is_agents = 1 WHERE {_ONE}", [(job_id, key) for key in keys])


def note_followed(db: Database, job_id: str, key: str, digest: str, took: str) -> None:
    db.execute("DELETE FROM followed WHERE digest = ? AND job_id = ?", digest, job_id)
    db.execute("INSERT INTO followed VALUES (?, ?, ?, ?)", digest, job_id, key, took)


def followed(db: Database, digest: str) -> list[tuple[str, str, bool]]:
    """The sources that the address of that digest has led to: their job, key, and whether each is a feed."""
    rows = db.all("SELECT job_id, key, took FROM followed WHERE digest = ? ORDER BY job_id", digest)
    return [(job_id, key, took == "feed") for job_id, key, took in rows]


def note_claimed(db: Database, job_id: str, keys: Iterable[str], now: datetime) -> None:
    sql = (
        "INSERT INTO sources (job_id, key, claimed_at) VALUES (?, ?, ?)"
        " ON CONFLICT (job_id, key) DO UPDATE SET claimed_at = excluded.claimed_at"
    )
    db.execute_many(sql, [(job_id, key, stamp(now)) for key in keys])


def set_cover(db: Database, job_id: str, key: str, cover: Cover) -> None:
    seconds = None if cover.shortest is None else round(cover.shortest.total_seconds())
    sql = f"UPDATE sources SET cover = ?, moved_at = ? WHERE {_ONE}"
    db.execute(sql, seconds, stamp(cover.moved_at), job_id, key)


def renew(db: Database, job_id: str, snapshot: Snapshot, version: int) -> bool:
    """Write a snapshot's digests and state, unless another has replaced the one of that `version`."""
    return _update(db, job_id, snapshot, version, version)


def save(
    db: Database,
    job_id: str,
    snapshot: Snapshot,
    version: int,
    *,
    whole: Excerpt | None = None,
    first_look: Excerpt | None = None,
) -> bool:
    """Replace the snapshot of that `version`. False if another check was quicker.

    A snapshot without content leaves the stored content as it is.
    """
    key = snapshot.source
    db.execute("INSERT INTO sources (job_id, key) VALUES (?, ?) ON CONFLICT DO NOTHING", job_id, key)
    if not _update(db, job_id, snapshot, version, version + 1):
        return False
    if not snapshot.content:
        return True
    db.execute(
        "INSERT INTO source_contents (job_id, key, first_look, whole, content) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (job_id, key) DO UPDATE SET content = excluded.content, whole = excluded.whole,"
        " first_look = COALESCE(excluded.first_look, source_contents.first_look)",
        *(job_id, key, _write_excerpt(first_look), _write_excerpt(whole), snapshot.content),
    )
    return True


def note_successes(db: Database, job_id: str, keys: Iterable[str], now: datetime) -> None:
    sql = (
        "INSERT INTO sources (checked_at, job_id, key) SELECT ?, id, ? FROM jobs WHERE id = ?"
        " ON CONFLICT (job_id, key) DO UPDATE"
        " SET checked_at = excluded.checked_at, error = NULL, failures = 0, not_before = NULL,"
        f" {_NOT_WAITING}"
    )
    db.execute_many(sql, [(stamp(now), key, job_id) for key in keys])


def note_failure(
    db: Database, job_id: str, key: str, error: str, now: datetime, not_before: datetime | None
) -> None:
    db.execute(
        "INSERT INTO sources (job_id, key, checked_at, error, not_before, failures) VALUES (?, ?, ?, ?, ?, 1)"
        " ON CONFLICT (job_id, key) DO UPDATE SET checked_at = excluded.checked_at, error = excluded.error,"
        f" not_before = excluded.not_before, failures = sources.failures + 1, {_NOT_WAITING}",
        *(job_id, key, stamp(now), error, stamp(not_before)),
    )


def note_waits(db: Database, job_id: str, waits: Mapping[str, Wait]) -> None:
    sql = (
        "INSERT INTO sources (job_id, key, waiting_since, waiting_until, not_before) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (job_id, key) DO UPDATE SET waiting_since = excluded.waiting_since,"
        " waiting_until = excluded.waiting_until, not_before = excluded.not_before"
    )
    db.execute_many(sql, [(job_id, key, *map(stamp, astuple(wait))) for key, wait in waits.items()])


def end_waits(db: Database, job_id: str) -> None:
    db.execute(f"UPDATE sources SET {_NOT_WAITING} WHERE job_id = ? AND waiting_since IS NOT NULL", job_id)


def take_waiting(db: Database, job_id: str, due_by: datetime) -> list[str]:
    """The keys of those whose wait is over. They keep their places."""
    due = "job_id = ? AND waiting_until <= ?"
    keys = [key for (key,) in db.all(f"SELECT key FROM sources WHERE {due}", job_id, stamp(due_by))]
    db.execute(f"UPDATE sources SET waiting_until = NULL WHERE {due}", job_id, stamp(due_by))
    return keys


def set_blind_spot(db: Database, job_id: str, key: str, spot: BlindSpot | None) -> None:
    db.execute(
        f"UPDATE sources SET blind_spot = ? WHERE {_ONE}", spot and json.dumps(asdict(spot)), job_id, key
    )


def delete(db: Database, job_id: str, keys: Iterable[str]) -> None:
    """Those of a source in the trash are spared."""
    trashed = "SELECT 1 FROM trash WHERE trash.job_id = sources.job_id AND source_key = sources.key"
    sql = f"DELETE FROM sources WHERE {_ONE} AND NOT EXISTS ({trashed})"
    db.execute_many(sql, [(job_id, key) for key in keys])


def whole(db: Database, job_id: str, key: str) -> Excerpt | None:
    return _read_excerpt(db.value(f"SELECT whole FROM source_contents WHERE {_ONE}", job_id, key))


def first_look(db: Database, job_id: str, key: str) -> Excerpt | None:
    return _read_excerpt(db.value(f"SELECT first_look FROM source_contents WHERE {_ONE}", job_id, key))


def forget_first_looks(db: Database, job_id: str) -> None:
    sql = "UPDATE source_contents SET first_look = NULL WHERE job_id = ? AND first_look IS NOT NULL"
    db.execute(sql, job_id)


def _update(db: Database, job_id: str, snapshot: Snapshot, version: int, next_version: int) -> bool:
    values = snapshot.digest, snapshot.state, snapshot.value_state
    return (
        db.execute(f"{_RENEW} AND version = ?", *values, next_version, job_id, snapshot.source, version) == 1
    )


def _state(row: Row) -> SourceState:
    key, digest, state, value_state, version, checked_at, error, failures, not_before, blind_spot = row[:10]
    added_at, claimed_at, cover, moved_at, is_agents, waiting_since = row[10:]
    snapshot = Snapshot(source=key, digest=digest, state=state, value_state=value_state)
    return SourceState(
        snapshot=snapshot if version else None,
        version=version,
        checked_at=moment(checked_at),
        error=error,
        failures=failures,
        not_before=moment(not_before),
        blind_spot=BlindSpot(**json.loads(blind_spot)) if blind_spot else None,
        added_at=moment(added_at),
        claimed_at=moment(claimed_at),
        waiting_since=moment(waiting_since),
        is_unvouched=bool(is_agents),
        cover=moved_at and Cover(None if cover is None else timedelta(seconds=cover), moment(moved_at)),
    )


def _write_excerpt(excerpt: Excerpt | None) -> str | None:
    return json.dumps(asdict(excerpt)) if excerpt else None


def _read_excerpt(stored: str | None) -> Excerpt | None:
    return Excerpt(**json.loads(stored)) if stored else None
