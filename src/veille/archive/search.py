"""The one search over reports and findings, for every door and for models."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import get_args
from zoneinfo import ZoneInfo

from veille.archive.excerpts import Matcher, as_one_line, first_link
from veille.archive.periods import When, read_period
from veille.errors import InvalidError
from veille.records import Job, bounded_limit
from veille.records.archive import Hit, HitKind, Results
from veille.runtime.session import Session
from veille.store import search as index
from veille.store.database import Database
from veille.store.search import Scope
from veille.util.text import clean
from veille.util.words import terms_of

MAX_QUERY_CHARS = 500
MAX_HITS = 1_000
EXCERPT_CHARS = 240
# A model gets fewer hits, and more of each. Ten of these fit in one result of a tool.
MODEL_HITS = 10
MODEL_EXCERPT_CHARS = 1_200

Mask = Callable[[str], str]


def scope_of(
    session: Session, job: str | None, since: When, until: When, kind: HitKind | None, before: int | None
) -> Scope:
    """Read what a person or a model typed."""
    if kind not in (None, *get_args(HitKind)):
        raise InvalidError(f"{kind!r} is not a kind of hit", "Give 'report', 'finding' or 'follow_up'.")
    start, end = read_period(since, until, session.zone(), session.now())
    job_id = None if job is None else session.job(job).id
    return Scope(job_id=job_id, kind=kind, since=start, until=end, before=before)


def search(db: Database, query: str, scope: Scope, limit: int, mask: Mask) -> Results:
    """For a person: each excerpt is one short line of plain text."""

    def shown(hit: Hit, matcher: Matcher) -> Hit:
        passage = matcher.passage(hit.excerpt, EXCERPT_CHARS)
        excerpt = matcher.cut(as_one_line(passage, is_markdown=hit.kind != "finding"), EXCERPT_CHARS)
        link = _link(passage, matcher) if hit.kind == "report" else hit.link
        return replace(hit, excerpt=excerpt, link=link, marks=tuple(matcher.spans(excerpt)))

    return _search(db, query, replace(scope, with_follow_ups=True), limit, mask, shown)


def search_for_model(db: Database, query: str, scope: Scope, mask: Mask) -> Results:
    """The same hits, with longer excerpts that keep their links."""

    def shown(hit: Hit, matcher: Matcher) -> Hit:
        passage = matcher.passage(hit.excerpt, MODEL_EXCERPT_CHARS)
        return replace(hit, excerpt=matcher.cut(passage, MODEL_EXCERPT_CHARS))

    return _search(db, query, scope, MODEL_HITS, mask, shown)


def search_own(
    db: Database, job: Job, now: datetime, query: str, since: str, until: str, before: int | None, mask: Mask
) -> Results:
    """A job's search of its own past. What still waits is left out: that is the news in its prompt."""
    start, end = read_period(since, until, ZoneInfo(job.spec.timezone), now)
    scope = Scope(job_id=job.id, since=start, until=end, before=before, with_waiting=False)
    return search_for_model(db, query, scope, mask)


def _search(
    db: Database, query: str, scope: Scope, limit: int, mask: Mask, shown: Callable[[Hit, Matcher], Hit]
) -> Results:
    if len(query) > MAX_QUERY_CHARS:
        raise InvalidError(f"The query is over the limit of {MAX_QUERY_CHARS} characters", "Shorten it.")
    limit = bounded_limit(limit)
    if scope.before is not None and scope.before < 0:
        raise InvalidError(
            f"{scope.before} is not a cursor", "Give the cursor of the last hit that you have."
        )
    if not (terms := terms_of(clean(query))):
        return Results()
    limit, matcher = min(limit, MAX_HITS), Matcher(terms)
    if amounts := [term for term in terms if term[0].sign]:  # the index knows only their figures
        candidates, has_signs = index.find(db, terms, scope, MAX_HITS + 1), Matcher(amounts).holds_all
        found = [hit for hit in candidates[:MAX_HITS] if has_signs(f"{hit.title}\n{hit.excerpt}")]
        unseen = candidates[MAX_HITS - 1].cursor if candidates[MAX_HITS:] else None
    else:
        found, unseen = index.find(db, terms, scope, limit + 1), None
    hits = tuple(shown(_masked(hit, mask), matcher) for hit in found[:limit])
    return Results(hits, hits[-1].cursor if len(found) > limit else unseen)


def _masked(hit: Hit, mask: Mask) -> Hit:
    """Before it is cut, which could leave half a secret. A finding's title is part of its text."""
    text = "\n".join(filter(None, (hit.title, hit.excerpt)))
    return replace(hit, title=mask(hit.title), excerpt=mask(text), link=hit.link and mask(hit.link))


def _link(passage: str, matcher: Matcher) -> str | None:
    """Only a link on a line that matches: another line is about something else."""
    lines = (line for line in passage.split("\n") if matcher.spans(line))
    return next(filter(None, map(first_link, lines)), None)
