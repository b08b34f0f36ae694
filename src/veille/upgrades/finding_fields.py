"""Format 19: a finding that waits gets the fields that the digest used to read out of its text."""

import json
import re

from veille.store.database import Database

_FIELD_START = re.compile(r"\n|; (?=[^:;{}\[\]]{1,60}: )")


def fill(db: Database) -> None:
    kinds = "kind IN ('added', 'changed', 'moved', 'removed')"
    sql = f"SELECT id, title, text, details FROM findings WHERE run_id IS NULL AND title <> '' AND {kinds}"
    for finding_id, title, text, stored in db.all(sql):
        details, (first, _, rest) = json.loads(stored), text.partition("\n")
        if "entry_digest" in details:
            continue
        if rest and title == first.partition(" <http")[0]:
            details["is_card"] = True
        else:
            details |= {"fields": _fields(text), "old_fields": _fields(details.get("old_text", ""))}
        db.execute("UPDATE findings SET details = ? WHERE id = ?", json.dumps(details), finding_id)


def _fields(text: str) -> dict[str, str] | None:
    """None unless it reads like "name: api; status: up", with no name twice."""
    pairs = [part.partition(": ") for part in _FIELD_START.split(text)]
    fields = {name: value for name, colon, value in pairs if colon}
    return fields if len(fields) == len(pairs) else None
