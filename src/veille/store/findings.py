"""The `findings` table, and the `followers` that other jobs' reports go to.

A finding waits until a run takes it or the reader discards it. From then on it is history, and only then may
it be pruned, or called back.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime, timedelta

from veille.records import Run
from veille.records.findings import MAIL_ID, Fate, Finding, FindingKind
from veille.records.sources import SourceYield
from veille.store import search
from veille.store.database import Columns, Database, Row, marks, moment, stamp

# For this long, a new entry with the link and title of another may be the same finding.
TWIN_PERIOD = timedelta(days=30)

_COLUMNS = Columns(Finding, "id, source, source_id, kind, title, link, text, published_at, seen_at, fate")
_DETAILS = {
    each.name: each.default for each in fields(Finding) if each.name not in _COLUMNS.names.split(", ")
}
_SELECT = f"SELECT details, {_COLUMNS.names} FROM findings"
_WAITING = "job_id = ? AND run_id IS NULL"
_PASSED_OVER = "job_id = ? AND fate = 'passed_over'"
_REFERRER = re.compile(r"#[\w.-]+=[^/]*$")  # a fragment such as #ref=rss-top, which is no place in a page
_NO_RUN = ""  # the run_id of a discarded finding


def add(db: Database, job_id: str, finding: Finding) -> bool:
    """Let a finding wait for the job's next run. False if the job has it already, by id or from elsewhere."""
    twin = _twin(finding)
    if twin:
        where, since = "job_id = ? AND twin = ? AND seen_at > ?", stamp(finding.seen_at - TWIN_PERIOD)
        if any(
            _adds_nothing(finding, _read(row))
            for row in db.all(f"{_SELECT} WHERE {where}", job_id, twin, since)
        ):
            return False
    details = {name: value for name, usual in _DETAILS.items() if (value := getattr(finding, name)) != usual}
    sql = (
        f"INSERT INTO findings (job_id, twin, details, {_COLUMNS.names})"
        f" VALUES (?, ?, ?, {_COLUMNS.marks}) ON CONFLICT DO NOTHING"
    )
    if is_new := db.execute(sql, job_id, twin, json.dumps(details), *_COLUMNS.row(finding)) == 1:
        search.add_finding(db, finding.id)
    return is_new


def waiting(db: Database, job_id: str, limit: int) -> list[Finding]:
    """Oldest first."""
    rows = db.all(f"{_SELECT} WHERE {_WAITING} ORDER BY position LIMIT ?", job_id, limit)
    return [_read(row) for row in rows]


def by_urgency(db: Database, job_id: str, is_urgent: bool | None, limit: int) -> list[Finding]:
    """What sources have found and still waits, oldest first. With None, what nobody was asked about."""
    which = "IS NULL" if is_urgent is None else f"= {int(is_urgent)}"
    where = f"{_WAITING} AND source_id IS NOT NULL AND is_urgent {which}"
    return [_read(row) for row in db.all(f"{_SELECT} WHERE {where} ORDER BY position LIMIT ?", job_id, limit)]


def set_urgency(db: Database, ids: Iterable[str], *, is_urgent: bool) -> None:
    db.execute_many(
        "UPDATE findings SET is_urgent = ? WHERE id = ?", [(int(is_urgent), each) for each in ids]
    )


def told_urgently(db: Database, job_id: str, since: datetime) -> list[Finding]:
    where = "job_id = ? AND taken_at > ? AND is_urgent = 1 AND fate = 'told'"
    return [_read(row) for row in db.all(f"{_SELECT} WHERE {where}", job_id, stamp(since))]


def reused_links(db: Database, job_id: str) -> set[str]:
    """The links that one source has given to several things, or to one that went and came back."""
    own = "FROM findings WHERE job_id = ? AND kind IN ('added', 'removed')"
    return {
        link for (link,) in db.all(f"SELECT link {own} GROUP BY source_id, link HAVING COUNT(*) > 1", job_id)
    }


def yields(db: Database, job_id: str, since: datetime) -> dict[str, SourceYield]:
    """By the sources' ids. A finding whose fate is unknown may have been told, and counts so."""
    rows = db.all(
        """SELECT source_id, COUNT(recent), COUNT(CASE WHEN is_told THEN recent END),
            COUNT(CASE WHEN NOT is_told AND fate <> 'waiting' THEN recent END),
            COUNT(DISTINCT CASE WHEN kind = 'changed' THEN recent END),
            COUNT(CASE WHEN is_told THEN 1 END), MAX(seen_at)
        FROM (
            SELECT source_id, kind, fate, seen_at, fate IN ('told', 'unknown') AS is_told,
                CASE WHEN seen_at > ? THEN seen_at END AS recent
            FROM findings WHERE job_id = ? AND source_id IS NOT NULL
        ) AS own GROUP BY source_id""",
        stamp(since),
        job_id,
    )
    return {
        source_id: SourceYield(found, told, left_out, edited, bool(ever), moment(last))
        for source_id, found, told, left_out, edited, ever, last in rows
    }


def latest(
    db: Database, job_id: str, limit: int, *, passed_over: bool = False, source_id: str | None = None
) -> list[Finding]:
    """The latest, whatever their fate or only those passed over; oldest first."""
    where = (_PASSED_OVER if passed_over else "job_id = ?") + (" AND source_id = ?" if source_id else "")
    values = filter(None, (job_id, source_id))
    rows = db.all(f"{_SELECT} WHERE {where} ORDER BY position DESC LIMIT ?", *values, limit)
    return [_read(row) for row in reversed(rows)]


def taken_by(db: Database, run: Run, limit: int, *, passed_over: bool = False) -> list[Finding]:
    where = _PASSED_OVER if passed_over else "job_id = ?"
    sql = f"{_SELECT} WHERE {where} AND taken_at = ? AND run_id = ?"  # the time is for the index
    rows = db.all(f"{sql} ORDER BY position LIMIT ?", run.job_id, stamp(run.finished_at), run.id, limit)
    return [_read(row) for row in rows]


def counted_by(db: Database, run: Run, limit: int) -> list[Finding]:
    """What a run that reported has passed over, and the silent runs before it."""
    sql = f"{_SELECT} WHERE {_PASSED_OVER} AND counted_by = ? ORDER BY position LIMIT ?"
    return [_read(row) for row in db.all(sql, run.job_id, run.id, limit)]


def matching(db: Database, job_id: str, prefix: str, limit: int) -> list[Finding]:
    sql = f"{_SELECT} WHERE job_id = ? AND id >= ? AND id < ? ORDER BY id LIMIT ?"
    found = map(_read, db.all(sql, job_id, prefix, f"{prefix}z", limit))
    return [each for each in found if each.id.startswith(prefix)]


def get(db: Database, job_id: str, finding_id: str) -> Finding | None:
    row = db.one(f"{_SELECT} WHERE job_id = ? AND id = ?", job_id, finding_id)
    return _read(row) if row else None


def count_waiting(db: Database, job_id: str, kind: FindingKind | None = None) -> int:
    where, values = (" AND kind = ?", (kind,)) if kind else ("", ())
    return int(db.value(f"SELECT COUNT(*) FROM findings WHERE {_WAITING}{where}", job_id, *values))


def waiting_sources(db: Database, job_id: str) -> set[str]:
    """The ids of the sources whose findings wait."""
    rows = db.all(f"SELECT DISTINCT source_id FROM findings WHERE {_WAITING}", job_id)
    return {source_id for (source_id,) in rows if source_id}


def left_alone(db: Database, ids: Sequence[str]) -> set[str]:
    """Those of these findings that still wait, and that the reader has not called back."""
    found: set[str] = set()
    for start in range(0, len(ids), 500):
        some = ids[start : start + 500]
        rows = db.all(f"SELECT id, fate, details FROM findings WHERE id IN ({marks(len(some))})", *some)
        waiting = ((each, json.loads(details)) for each, fate, details in rows if fate == "waiting")
        found.update(each for each, details in waiting if not details.get("is_called_back"))
    return found


def take(db: Database, fates: Mapping[str, Fate], run_id: str, now: datetime) -> None:
    """End the wait of each finding, by its id, with its fate."""
    sql = "UPDATE findings SET run_id = ?, taken_at = ?, fate = ? WHERE id = ?"
    db.execute_many(sql, [(run_id, stamp(now), fate, each) for each, fate in fates.items()])


def discard(db: Database, finding: Finding, now: datetime) -> None:
    take(db, {finding.id: "discarded"}, _NO_RUN, now)


def restore(db: Database, finding: Finding) -> None:
    sql = "UPDATE findings SET run_id = NULL, taken_at = NULL, fate = 'waiting'"
    db.execute(f"{sql} WHERE id = ? AND fate = 'discarded'", finding.id)


def call_back(db: Database, finding: Finding) -> None:
    sql = "UPDATE findings SET run_id = NULL, taken_at = NULL, counted_by = NULL, fate = 'waiting'"
    db.execute(f"{sql}, is_urgent = 0 WHERE id = ?", finding.id)
    read_chars = finding.read_chars if finding.fate == "waiting" else 0
    _set_details(db, finding.id, is_called_back=True, read_chars=read_chars)


def count_uncounted(db: Database, job_id: str) -> int:
    """How many were passed over since the job's last report."""
    return int(db.value(f"SELECT COUNT(*) FROM findings WHERE {_PASSED_OVER} AND counted_by IS NULL", job_id))


def set_counted(db: Database, run: Run) -> None:
    sql = f"UPDATE findings SET counted_by = ? WHERE {_PASSED_OVER} AND counted_by IS NULL"
    db.execute(sql, run.id, run.job_id)


def set_partly_read(db: Database, finding: Finding) -> None:
    _set_details(db, finding.id, read_chars=finding.read_chars, is_partly_told=finding.is_partly_told)


def followers_of(db: Database, followed_id: str) -> list[str]:
    return [each for (each,) in db.all("SELECT job_id FROM followers WHERE followed_id = ?", followed_id)]


def followed_by(db: Database, job_id: str) -> set[str]:
    return {each for (each,) in db.all("SELECT followed_id FROM followers WHERE job_id = ?", job_id)}


def follow(db: Database, job_id: str, followed_id: str) -> None:
    db.execute("INSERT INTO followers (followed_id, job_id) VALUES (?, ?)", followed_id, job_id)


def unfollow(db: Database, job_id: str, followed_id: str) -> None:
    db.execute("DELETE FROM followers WHERE followed_id = ? AND job_id = ?", followed_id, job_id)


def _set_details(db: Database, finding_id: str, **changes: object) -> None:
    if stored := db.value("SELECT details FROM findings WHERE id = ?", finding_id):
        details = json.dumps(json.loads(stored) | changes)
        db.execute("UPDATE findings SET details = ? WHERE id = ?", details, finding_id)


def _twin(finding: Finding) -> str | None:
    if not (finding.kind == "added" and finding.entry_digest and finding.link and finding.title):
        return None
    if finding.entry_id.startswith(MAIL_ID):  # two mails are two findings, whatever they say
        return None
    link = _REFERRER.sub("", finding.link)
    return hashlib.sha256(f"{link}\n{finding.title.casefold()}".encode()).hexdigest()[:32]


def _adds_nothing(finding: Finding, twin: Finding) -> bool:
    """It has no words of its own, or the same id and date. Details such as a category differ by feed.

    One feed may issue the same words again, as with a warning. It lists them twice only under one date.
    """
    words, known = finding.body, twin.body
    if finding.source_id == twin.source_id:
        dates = {each.published_at or each.seen_at for each in (finding, twin)}
        return len(dates) == 1 and words in ("", known)
    is_same_entry = (finding.entry_id, finding.published_at) == (twin.entry_id, twin.published_at)
    return words in ("", known) or is_same_entry


def _read(row: Row) -> Finding:
    return replace(_COLUMNS.read(row[1:]), **json.loads(row[0]))
