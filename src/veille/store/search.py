"""The `archive` table: the words of reports, findings and follow-ups, under the database's full-text index.

A row's id follows its time. So the index itself gives the newest matches first and keeps to a period,
and a search stops after one page however common its words are. Rows go with their run or finding.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from veille.records import Run
from veille.records.archive import Hit, HitKind
from veille.records.chat import PAGE
from veille.store.database import Database, Row, moment, stamp
from veille.store.trash import NOT_REMOVED
from veille.util.words import Phrase, Term, words_of

MAX_INDEXED_BYTES = 900_000  # of one row's words: PostgreSQL's limit is a megabyte

_SECOND = 1_000_000
_LAST_ID = 2**62
_KEYS: dict[HitKind, str] = {"report": "run_id", "finding": "finding_id", "follow_up": "follow_up_id"}
# With the sign that each has in an excerpt. A word in its place would be found.
_SEARCHED_DETAILS = {"old_title": "← ", "old_text": "← ", "section": "§ ", "page": ""}

_JOINS = """LEFT JOIN jobs ON jobs.id = archive.job_id
    LEFT JOIN findings ON findings.position = archive.finding_id
    LEFT JOIN follow_ups ON follow_ups.id = archive.follow_up_id
    LEFT JOIN runs ON runs.id = COALESCE(archive.run_id, findings.run_id, follow_ups.run_id)"""
_EXCHANGE = "follow_ups.message || '\n' || COALESCE(follow_ups.reply, '')"
_SELECT = f"""SELECT archive.id, archive.kind, archive.job_id, archive.at, jobs.spec, runs.id,
    findings.title, findings.link, COALESCE(findings.text, {_EXCHANGE}, runs.report), findings.details,
    findings.fate, archive.follow_up_id"""


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Where to look."""

    job_id: str | None = None
    kind: HitKind | None = None
    since: datetime | None = None
    until: datetime | None = None  # itself left out
    before: int | None = None  # a hit's cursor
    with_waiting: bool = True  # whether findings count that no run has taken yet
    with_follow_ups: bool = False


def add_report(db: Database, run: Run) -> None:
    if run.status == "reported" and run.report:
        _add(db, stamp(run.finished_at or run.started_at), run.job_id, run.report, "report", run.id)


def replace_report(db: Database, run: Run) -> None:
    db.execute("DELETE FROM archive WHERE run_id = ?", run.id)
    add_report(db, run)


def add_follow_up(db: Database, follow_up_id: str) -> None:
    """In the place of its question alone. Only what was said on the page can be found."""
    db.execute("DELETE FROM archive WHERE follow_up_id = ?", follow_up_id)
    sql = f"SELECT asked_at, job_id, {_EXCHANGE} FROM follow_ups JOIN runs ON runs.id = run_id"
    for at, job_id, text in db.all(f"{sql} WHERE follow_ups.id = ? AND place = ?", follow_up_id, PAGE):
        _add(db, at, job_id, text, "follow_up", follow_up_id)


def add_finding(db: Database, finding_id: str) -> None:
    sql = "SELECT position, seen_at, job_id, source, title, link, text, details FROM findings WHERE id = ?"
    for position, at, job_id, source, title, link, text, details in db.all(sql, finding_id):
        _add(db, at, job_id, "\n".join([title, _body(text, details), link, source]), "finding", position)


def add_missing(db: Database) -> None:
    """Index what an older format stored. Oldest first, which is the order that the index likes."""
    reports = db.all(
        "SELECT id, COALESCE(finished_at, started_at), job_id FROM runs WHERE status = 'reported'"
        " AND NOT EXISTS (SELECT 1 FROM archive WHERE run_id = runs.id) ORDER BY 2, 1"
    )
    for run_id, at, job_id in reports:
        _add(db, at, job_id, db.value("SELECT report FROM runs WHERE id = ?", run_id) or "", "report", run_id)
    missing = "NOT EXISTS (SELECT 1 FROM archive WHERE finding_id = findings.position)"
    for (finding_id,) in db.all(f"SELECT id FROM findings WHERE {missing} ORDER BY position"):
        add_finding(db, finding_id)
    missing = "NOT EXISTS (SELECT 1 FROM archive WHERE follow_up_id = follow_ups.id)"
    for (follow_up_id,) in db.all(f"SELECT id FROM follow_ups WHERE {missing} ORDER BY position"):
        add_follow_up(db, follow_up_id)


def find(db: Database, terms: Sequence[Term], scope: Scope, limit: int) -> list[Hit]:
    """What holds every term, newest first. A hit's `excerpt` is still its whole text."""
    if db.NAME == "SQLite":
        key = "archive_index.rowid"
        source = f"archive_index CROSS JOIN archive ON archive.id = {key}"
        conditions: list[Row] = [("archive_index MATCH ?", _fts5_query(terms, scope))]
    else:
        source, key = "archive", "archive.id"
        conditions = list(_postgres_conditions(terms))
    conditions += _scope_conditions(scope, key)
    where = " AND ".join(sql for sql, *_ in conditions)
    values = [value for _, *own in conditions for value in own]
    sql = f"{_SELECT} FROM {source} {_JOINS} WHERE {where} ORDER BY {key} DESC LIMIT ?"
    return [_hit(row) for row in db.all(sql, *values, limit)]


def indexed_words(text: str) -> str:
    words = " ".join(words_of(text))
    if len(encoded := words.encode()) <= MAX_INDEXED_BYTES:
        return words
    return encoded[:MAX_INDEXED_BYTES].rpartition(b" ")[0].decode()


def _add(db: Database, at: int, job_id: str, text: str, kind: HitKind, key: str | int) -> None:
    first = _first_id(at)
    last = db.value("SELECT MAX(id) FROM archive WHERE id >= ? AND id < ?", first, first + _SECOND)
    db.execute(
        f"INSERT INTO archive (id, at, kind, job_id, {_KEYS[kind]}, words) VALUES (?, ?, ?, ?, ?, ?)",
        first if last is None else last + 1,
        *(at, kind, job_id, key, indexed_words(text)),
    )


def _first_id(at: int) -> int:
    return at - at % _SECOND


def _body(text: str, details: str) -> str:
    """A finding's text, and what else it says: its headings, what it replaced, the page behind it."""
    more = json.loads(details)
    if more.get("is_json"):  # or the n of a line break would start the next word
        text = re.sub(r'\\[nrt"\\]', lambda escape: json.loads(f'"{escape[0]}"'), text)
    parts = (sign + more[name] for name, sign in _SEARCHED_DETAILS.items() if more.get(name))
    return "\n".join(filter(None, [text, *parts]))


def _scope_conditions(scope: Scope, key: str) -> Iterator[Row]:
    # One bound on each side, since FTS5 uses no more to narrow its walk.
    end = min(scope.before if scope.before is not None else _LAST_ID, _LAST_ID)
    if scope.until:
        end = min(end, _first_id(stamp(scope.until)) + _SECOND)
        yield "archive.at < ?", stamp(scope.until)
    yield f"{key} < ?", end
    if scope.since:
        yield f"{key} >= ? AND archive.at >= ?", _first_id(stamp(scope.since)), stamp(scope.since)
    if scope.job_id:
        yield "archive.job_id = ?", scope.job_id
    else:
        yield (f"archive.job_id {NOT_REMOVED}",)
    if scope.kind:
        yield "archive.kind = ?", scope.kind
    if not scope.with_follow_ups:
        yield ("archive.follow_up_id IS NULL",)
    if not scope.with_waiting:
        yield ("(archive.finding_id IS NULL OR findings.run_id IS NOT NULL)",)


def _fts5_query(terms: Sequence[Term], scope: Scope) -> str:
    """A word holds no quote, so nothing that was typed can become an operator."""

    def spelled(phrase: Phrase) -> str:
        return f'words : "{" ".join(phrase.words)}"{" *" if phrase.is_prefix else ""}'

    parts = [f"({' OR '.join(map(spelled, term))})" for term in terms]
    columns = {"job_id": scope.job_id, "kind": scope.kind}
    parts += [f'{name} : "{" ".join(words_of(value))}"' for name, value in columns.items() if value]
    return " AND ".join(parts)


def _postgres_conditions(terms: Sequence[Term]) -> Iterator[Row]:
    """The index finds the words. Their order is checked in the text: a tsvector's positions end at 16,383."""

    def spelled(phrase: Phrase) -> str:
        return " & ".join(f"'{word}'" for word in phrase.words) + (":*" if phrase.is_prefix else "")

    query = " & ".join(f"({' | '.join(map(spelled, term))})" for term in terms)
    yield "array_to_tsvector(string_to_array(archive.words, ' ')) @@ CAST(? AS tsquery)", query
    for term in terms:
        if len(term[0].words) > 1:
            any_of = " OR ".join(["strpos(' ' || archive.words || ' ', ?) > 0"] * len(term))
            yield f"({any_of})", *(f" {' '.join(each.words)}{'' if each.is_prefix else ' '}" for each in term)


def _hit(row: Row) -> Hit:
    cursor, kind, job_id, at, spec, run_id, title, link, text, details, fate, follow_up_id = row
    return Hit(
        kind=kind,
        job_id=job_id,
        job_name=json.loads(spec).get("name", job_id),
        run_id=run_id,
        at=moment(at),
        title=title or "",
        fate=fate,
        excerpt=_body(text, details) if details else text,
        link=link or None,
        cursor=cursor,
        follow_up_id=follow_up_id,
    )
