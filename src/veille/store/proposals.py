"""The `proposals` table: what waits for the owner's yes, and what became of it."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime

from veille.records.proposals import MAX_OPEN, StoredProposal
from veille.store.database import Codec, Columns, Database, stamp
from veille.store.trash import NOT_REMOVED

_OBJECT: Codec = (json.dumps, json.loads)
_PROPOSAL = Columns(
    StoredProposal,
    "id, kind, action, job_id, job_name, text, question, details, warnings, proposed_at, state, outcome"
    ", request, fingerprint, follow_up_id",
    details=_OBJECT,
    warnings=(json.dumps, lambda stored: tuple(json.loads(stored))),
    request=_OBJECT,
)
_SELECT = f"SELECT {_PROPOSAL.names} FROM proposals"
_WAITS = f"state = 'open' AND job_id {NOT_REMOVED}"
_UNASKED = "job_id = ? AND state = 'open' AND follow_up_id IS NULL"


def add(db: Database, proposals: Iterable[StoredProposal]) -> None:
    sql = f"INSERT INTO proposals (digest, {_PROPOSAL.names}) VALUES (?, {_PROPOSAL.marks})"
    db.execute_many(sql, [(_digest(each), *_PROPOSAL.row(each)) for each in proposals])


def only_new(db: Database, proposals: Iterable[StoredProposal]) -> list[StoredProposal]:
    """Of one job's proposals, those that neither wait nor were declined, as far as it has room for more."""
    new = unheard_of(db, proposals)
    return new[: max(MAX_OPEN - count_open(db, new[0].job_id), 0)] if new else []


def unheard_of(db: Database, proposals: Iterable[StoredProposal]) -> list[StoredProposal]:
    return [each for each in {_digest(each): each for each in proposals}.values() if not same_as(db, each)]


def same_as(db: Database, proposal: StoredProposal) -> StoredProposal | None:
    """One that asks the same, and waits or was declined."""
    where = f"digest = ? AND follow_up_id IS NULL AND (state = 'declined' OR {_WAITS})"
    return _PROPOSAL.one(db, f"{_SELECT} WHERE {where}", _digest(proposal))


def count_open(db: Database, job_id: str, since: datetime | None = None) -> int:
    sql = f"SELECT COUNT(*) FROM proposals WHERE {_UNASKED} AND proposed_at > ?"
    return int(db.value(sql, job_id, stamp(since) or 0))


def open_of(db: Database, job_id: str) -> list[StoredProposal]:
    """Newest first."""
    return _PROPOSAL.all(db, f"{_SELECT} WHERE {_UNASKED} ORDER BY position DESC", job_id)


def withdraw(db: Database, proposals: Iterable[StoredProposal]) -> None:
    db.execute_many("DELETE FROM proposals WHERE id = ?", [(each.id,) for each in proposals])


def waiting(db: Database) -> list[StoredProposal]:
    """Oldest first."""
    return _PROPOSAL.all(db, f"{_SELECT} WHERE {_WAITS} ORDER BY position")


def of_follow_up(db: Database, follow_up_id: str) -> list[StoredProposal]:
    return _PROPOSAL.all(db, f"{_SELECT} WHERE follow_up_id = ? ORDER BY position", follow_up_id)


def get(db: Database, proposal_id: str) -> StoredProposal | None:
    return _PROPOSAL.one(db, f"{_SELECT} WHERE id = ?", proposal_id)


def matching(db: Database, prefix: str) -> list[StoredProposal]:
    return _PROPOSAL.all(db, f"{_SELECT} WHERE SUBSTR(id, 1, ?) = ?", len(prefix), prefix)


def decide(db: Database, decided: StoredProposal) -> None:
    sql = "UPDATE proposals SET state = ?, outcome = ?, job_id = ? WHERE id = ?"
    db.execute(sql, decided.state, decided.outcome, decided.job_id, decided.id)


def _digest(proposal: StoredProposal) -> str:
    """Memory is shared, so a change to it is the same whichever job asks."""
    whose = None if proposal.kind == "memory" else proposal.job_id
    asked = json.dumps([proposal.kind, proposal.action, whose, proposal.request], sort_keys=True)
    return hashlib.sha256(asked.encode()).hexdigest()
