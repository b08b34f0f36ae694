"""Format 19: give each source an id, and store what it has under that.

Until then a job had `monitor_url` or `monitor_script`, and perhaps `sources` as lines of text. A source was
known by a hash of its address. The start of that hash becomes its id.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from veille.jobs.source import Source
from veille.masking.redact import redact_webhook
from veille.store.database import Database

_STATE = "version, digest, state, value_state, checked_at, error, failures, not_before, blind_spot"


def seed(db: Database) -> None:
    for job_id, stored in db.all("SELECT id, spec FROM jobs"):
        if (parsed := old_spec(stored)) is None:
            continue
        spec, entries = parsed
        for old_key, entry in entries.items():
            _move(db, job_id, old_key, source_of(old_key, entry))
        listed = [{"id": key[:12], **entry} for key, entry in entries.items()]
        spec |= {"sources": listed} if listed else {}
        db.execute("UPDATE jobs SET spec = ? WHERE id = ?", json.dumps(spec), job_id)
    for job_id, key, packed in db.all("SELECT job_id, key, value_state FROM sources WHERE value_state <> ''"):
        state = json.loads(packed)
        state["times_seen"] = state.pop("sightings", 0)
        sql = "UPDATE sources SET value_state = ? WHERE job_id = ? AND key = ?"
        db.execute(sql, json.dumps(state), job_id, key)


def old_spec(stored: str) -> tuple[dict[str, Any], dict[str, dict[str, Any]]] | None:
    """A job's other settings, and its sources by their old keys. None if they are damaged."""
    try:
        spec = json.loads(stored)
        monitor = {kind: value for kind in ("url", "script") if (value := spec.pop(f"monitor_{kind}", None))}
        return spec, dict(_keyed(spec.pop("sources", None) or ([json.dumps(monitor)] if monitor else [])))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None


def source_of(old_key: str, entry: dict[str, Any]) -> Source:
    kind = "url" if "url" in entry else "script"
    return Source(id=old_key[:12], kind=kind, address=entry[kind], name=entry.get("name", ""))


def _keyed(lines: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    places, keys = set(), set()
    for line in lines:
        entry = json.loads(line) if line.startswith("{") else {"url": line}
        place = entry.get("url"), entry.get("script")
        key = _hash([*place, entry.get("name") or line] if place in places else place)
        key = _hash([*place, line, key]) if key in keys else key  # two of one name shared a snapshot
        places.add(place)
        keys.add(key)
        yield key, entry


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _move(db: Database, job_id: str, old_key: str, source: Source) -> None:
    keys, where = (source.key, job_id, old_key), "WHERE job_id = ? AND key = ?"
    db.execute(
        f"INSERT INTO sources (job_id, key, {_STATE}) SELECT job_id, ?, {_STATE} FROM sources {where}", *keys
    )
    db.execute(f"UPDATE source_contents SET key = ? {where}", *keys)
    db.execute(f"DELETE FROM sources {where}", job_id, old_key)
    db.execute("UPDATE incidents SET signature = ? WHERE job_id = ? AND signature = ?", *keys)
    sql = "UPDATE value_history SET source_key = ? WHERE job_id = ? AND source = ?"
    db.execute(sql, source.key, job_id, source.name or redact_webhook(source.address))  # its name then
