"""Take over what only format 8 wrote, and what a store of format 18 may still hold."""

import json
import zlib
from datetime import datetime
from functools import lru_cache

from veille.changes.compare import read_baseline
from veille.changes.diff import Edit
from veille.changes.findings import findings_from
from veille.changes.normalise import ComparableSource, Normalizer
from veille.changes.snapshot import unpack_baseline
from veille.jobs.source import Source
from veille.jobs.stored import read_settings
from veille.ledger import items, outline
from veille.ledger.wording import wording
from veille.masking.job_secrets import masker_for
from veille.masking.redact import redact_url, source_label
from veille.readers.items import Item
from veille.records.findings import Finding
from veille.settings import Settings
from veille.store.database import Database, moment, stamp
from veille.upgrades.source_ids import old_spec, source_of

_CARRYING = (
    "SELECT job_id, key, COALESCE(checked_at, created_at), spec, content FROM sources"
    " JOIN source_contents USING (job_id, key) JOIN jobs ON jobs.id = job_id WHERE carries_edits = 1"
)


def find_carried_edits(db: Database, settings: Settings) -> None:
    """The edits that no run had room for were kept in the snapshot. They become findings that wait."""
    for job_id, key, seen_at, stored, content in db.all(_CARRYING):
        entry = (old_spec(stored) or ({}, {}))[1].get(key)
        masker = masker_for(read_settings(stored, job_id)[0], settings)
        for finding in _carried(content, (entry and source_of(key, entry)) or None, moment(seen_at)):
            _add(db, job_id, key[:12], masker.record(finding))


def give_ledger_headings(db: Database) -> None:
    """An item kept only the stems of its headings. Its report has them whole.

    If that was pruned, the stems stand in. Where a later heading differs from them, the judge decides.
    """

    @lru_cache(maxsize=16)
    def items_told(job_id: str, run_id: str | None, told_at: int) -> list[tuple[str, tuple[str, ...]]]:
        # An imported item names no run, but has the time of its report.
        where, value = ("id = ?", run_id) if run_id else ("started_at = ?", told_at)
        report = db.value(f"SELECT report FROM runs WHERE job_id = ? AND {where}", job_id, value) or ""
        return [(wording(item.text), item.under) for item in items.find(report, outline.parse(report))]

    select = "SELECT id, text, scope, job_id, run_id, first_reported_at FROM ledger"
    for entry_id, text, stems, *report in db.all(f"{select} WHERE headings IS NULL ORDER BY id"):
        words = wording(text)
        places = {under for told, under in items_told(*report) if f" {words} " in f" {told} "}
        under = places.pop() if len(places) == 1 else [stems] if stems else []
        sql = "UPDATE ledger SET headings = ?, keys_version = 0 WHERE id = ?"
        db.execute(sql, json.dumps(under, ensure_ascii=False), entry_id)


def _carried(content: bytes, source: Source | None, seen_at: datetime) -> list[Finding]:
    """`source` is None if it has been removed since."""
    if (baseline := unpack_baseline(content)) is None:
        return []
    backlog = json.loads(zlib.decompress(content).partition(b"\n")[0]).get("backlog", ())
    edits = [Edit(old and Item(*old), new and Item(*new), *context) for old, new, *context in backlog]
    url = baseline.source.url
    source = source or Source(kind="url" if url else "script", address=url, name=redact_url(url) or "script")
    normalizer = Normalizer(source)
    read = read_baseline(baseline, normalizer) or ComparableSource("text", [], [])
    edits = normalizer.without_secrets(edits)
    return findings_from(edits, None, read, source=source_label(source), seen_at=seen_at)


def _add(db: Database, job_id: str, source_id: str, finding: Finding) -> None:
    details = vars(finding) | {"source_id": source_id}
    details |= {"published_at": stamp(finding.published_at), "seen_at": stamp(finding.seen_at)}
    names = "id, source, source_id, kind, title, link, text, published_at, seen_at"
    values = [details.pop(name) for name in names.split(", ")]
    details = {name: value for name, value in details.items() if value != getattr(Finding, name)}
    sql = f"INSERT INTO findings (job_id, details, {names}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    db.execute(sql, job_id, json.dumps(details), *values)
