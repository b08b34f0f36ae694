"""The `hooks` table, and the receipts by which a redelivery is known."""

from collections.abc import Collection, Mapping
from datetime import datetime

from veille.records.hooks import HookState
from veille.store.database import Columns, Database, marks, stamp

EXPIRED_PER_EVENT = 20  # more than one event adds, so they do not pile up

_HOOK = Columns(HookState, "secret, minute_began_at, minute_events")


def get(db: Database, job_id: str) -> HookState | None:
    return _HOOK.one(db, f"SELECT {_HOOK.names} FROM hooks WHERE job_id = ?", job_id)


def save(db: Database, job_id: str, hook: HookState) -> None:
    changes = ", ".join(f"{name} = excluded.{name}" for name in _HOOK.names.split(", "))
    sql = f"INSERT INTO hooks (job_id, {_HOOK.names}) VALUES (?, {_HOOK.marks})"
    db.execute(f"{sql} ON CONFLICT (job_id) DO UPDATE SET {changes}", job_id, *_HOOK.row(hook))


def delete(db: Database, job_id: str) -> None:
    db.execute("DELETE FROM hooks WHERE job_id = ?", job_id)


def has_receipt(db: Database, job_id: str, keys: Collection[str], now: datetime) -> bool:
    if not keys:
        return False
    where = f"job_id = ? AND key IN ({marks(len(keys))}) AND (expires_at IS NULL OR expires_at > ?)"
    return db.one(f"SELECT 1 FROM hook_receipts WHERE {where}", job_id, *keys, stamp(now)) is not None


def add_receipts(db: Database, job_id: str, expiries: Mapping[str, datetime | None], now: datetime) -> None:
    """Keep each key until its time, and delete a few whose time has passed."""
    expired = "SELECT key FROM hook_receipts WHERE job_id = ? AND expires_at <= ? LIMIT ?"
    db.execute(
        f"DELETE FROM hook_receipts WHERE job_id = ? AND key IN ({expired})",
        *(job_id, job_id, stamp(now), EXPIRED_PER_EVENT),
    )
    db.execute_many(
        "INSERT INTO hook_receipts (job_id, key, expires_at) VALUES (?, ?, ?)"
        " ON CONFLICT (job_id, key) DO UPDATE SET expires_at = excluded.expires_at",
        [(job_id, key, stamp(until)) for key, until in expiries.items()],
    )


def expire_receipts(db: Database, job_id: str, until: datetime) -> None:
    """Give an end to the receipts that have none."""
    sql = "UPDATE hook_receipts SET expires_at = ? WHERE job_id = ? AND expires_at IS NULL"
    db.execute(sql, stamp(until), job_id)
