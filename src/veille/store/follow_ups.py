"""The `follow_ups` and `proposals` tables: stored conversations about a run. They go when the run does."""

import json
from dataclasses import replace

from veille.records.chat import FollowUp, StoredProposal
from veille.store.database import Codec, Columns, Database

_OBJECT: Codec = (json.dumps, json.loads)
_TEXTS: Codec = (json.dumps, lambda stored: tuple(json.loads(stored)))
_FOLLOW_UP = Columns(FollowUp, "id, run_id, place, asked_at, message, reply, error, notes", notes=_TEXTS)
_PROPOSAL = Columns(
    StoredProposal,
    "id, action, job_id, job_name, question, details, warnings, proposed_at, state, outcome, request"
    ", fingerprint",
    details=_OBJECT,
    warnings=_TEXTS,
    request=_OBJECT,
)


def add(db: Database, follow_up: FollowUp) -> None:
    sql = f"INSERT INTO follow_ups ({_FOLLOW_UP.names}) VALUES ({_FOLLOW_UP.marks})"
    db.execute(sql, *_FOLLOW_UP.row(follow_up))
    sql = f"INSERT INTO proposals (follow_up_id, {_PROPOSAL.names}) VALUES (?, {_PROPOSAL.marks})"
    for each in follow_up.proposals:
        db.execute(sql, follow_up.id, *_PROPOSAL.row(each))


def of_run(db: Database, run_id: str, place: str) -> list[FollowUp]:
    """One conversation, oldest first."""
    sql = f"SELECT {_FOLLOW_UP.names} FROM follow_ups WHERE run_id = ? AND place = ? ORDER BY position"
    found = _FOLLOW_UP.all(db, sql, run_id, place)
    return [replace(each, proposals=tuple(proposals_of(db, each.id))) for each in found]


def proposals_of(db: Database, follow_up_id: str) -> list[StoredProposal]:
    sql = f"SELECT {_PROPOSAL.names} FROM proposals WHERE follow_up_id = ? ORDER BY position"
    return _PROPOSAL.all(db, sql, follow_up_id)


def proposal(db: Database, proposal_id: str) -> StoredProposal | None:
    return _PROPOSAL.one(db, f"SELECT {_PROPOSAL.names} FROM proposals WHERE id = ?", proposal_id)


def decide(db: Database, decided: StoredProposal) -> None:
    sql = "UPDATE proposals SET state = ?, outcome = ?, job_id = ? WHERE id = ?"
    db.execute(sql, decided.state, decided.outcome, decided.job_id, decided.id)
