"""The routes under /api for search, the inbox and feedback."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request
from fastapi.responses import JSONResponse

from veille.doors.web.bodies import Body
from veille.doors.web.routes import Api, JobRef, Limit
from veille.doors.web.schemas import TEXT, array, described, optional, schema_of
from veille.errors import InvalidError
from veille.records import to_json
from veille.records.archive import Feedback, FeedbackKind, Hit, HitKind, InboxReport, SentRepeat, Unread

Time = Annotated[str | None, Query(description="Like 2027-01-31, 2027-01, 2027-01-31T09:00Z or 7d.")]
FEEDBACK = schema_of(Feedback)
NEW_FEEDBACK = optional() | {
    "properties": {"text": TEXT, "kind": schema_of(FeedbackKind)},
    "required": ["text"],
}
MARKED = {"type": "object", "properties": {"marked": schema_of(int)}, "required": ["marked"]}
COUNTS = {"type": "object", "additionalProperties": schema_of(int)}

router = APIRouter(prefix="/api")


@router.get("/search", **described(array(schema_of(Hit)), 404))
def search(
    request: Request,
    veille: Api,
    q: str,
    job: str | None = None,
    since: Time = None,
    until: Time = None,
    kind: HitKind | None = None,
    limit: Limit = 20,
    before: Annotated[int | None, Query(description="The cursor of the last hit already seen.")] = None,
) -> JSONResponse:
    """What holds all the words, newest first. If more match, the Link header has the next page."""
    found = veille.archive.search(q, job=job, since=since, until=until, kind=kind, limit=limit, before=before)
    return _page(request, found.hits, found.next)


@router.get("/reports", **described(array(schema_of(InboxReport)), 404))
def list_reports(
    request: Request,
    veille: Api,
    job: str | None = None,
    limit: Limit = 20,
    before: str | None = None,
    unread: bool = False,
    starred: bool = False,
    oldest_first: bool = False,
    since: Time = None,
    until: Time = None,
) -> JSONResponse:
    """The runs that have a report, newest first. `before` is the id of the last one already seen."""
    found = veille.inbox.list(
        job,
        unread=unread,
        starred=starred,
        oldest_first=oldest_first,
        since=since,
        until=until,
        limit=limit + 1,
        before=before,
    )
    return _page(request, found[:limit], found[limit - 1].id if len(found) > limit else None)


@router.get("/reports/unread", **described(schema_of(Unread), 404))
def count_unread(veille: Api, job: str | None = None) -> JSONResponse:
    return JSONResponse(to_json(veille.inbox.unread(job)))


@router.get("/reports/unread/jobs", **described(COUNTS))
def count_unread_by_job(veille: Api) -> JSONResponse:
    """By the ids of the jobs that have any."""
    return JSONResponse(veille.inbox.unread_by_job())


@router.post("/reports/read", **described(MARKED, 404))
def mark_all_read(
    veille: Api, body: Body, job: str | None = None, through: int | None = None
) -> JSONResponse:
    """With the `through` of /api/reports/unread, what has arrived since stays unread."""
    if body:  # a filter that was passed over would mark every report
        raise InvalidError("This route takes no body", "Give `job` and `through` in the address.")
    return JSONResponse({"marked": veille.inbox.mark_all_read(job, through=through)})


@router.delete("/reports/read", **described(MARKED))
def undo_mark_all_read(veille: Api) -> JSONResponse:
    """Take back the last marking of all reports as read."""
    return JSONResponse({"marked": veille.inbox.undo_mark_all_read()})


@router.post("/runs/{run}/star", **described(MARKED, 404))
def star(veille: Api, run: str) -> JSONResponse:
    """A report with a star is never pruned."""
    return JSONResponse({"marked": veille.inbox.star(run)})


@router.delete("/runs/{run}/star", **described(MARKED, 404))
def unstar(veille: Api, run: str) -> JSONResponse:
    return JSONResponse({"marked": veille.inbox.unstar(run)})


@router.post("/runs/{run}/read", **described(MARKED, 404))
def mark_read(veille: Api, run: str) -> JSONResponse:
    return JSONResponse({"marked": veille.inbox.mark_read(run)})


@router.delete("/runs/{run}/read", **described(MARKED, 404))
def mark_unread(veille: Api, run: str) -> JSONResponse:
    return JSONResponse({"marked": veille.inbox.mark_unread(run)})


@router.post("/runs/{run}/repeats/{number}/send", **described(schema_of(SentRepeat), 404))
def send_repeat(
    veille: Api, run: str, number: Annotated[int, Path(description="Its place in `suppressed`, from 1.")]
) -> JSONResponse:
    """It was news after all. It is sent once, however often this is asked."""
    return JSONResponse(to_json(veille.feedback.send_repeat(run, number)))


@router.get("/jobs/{job}/feedback", **described(array(FEEDBACK), 404))
def list_feedback(veille: Api, job: JobRef) -> JSONResponse:
    return JSONResponse(to_json(veille.feedback.list(job)))


@router.post("/jobs/{job}/feedback", **described(FEEDBACK, 404, body=NEW_FEEDBACK, status=201))
def add_feedback(veille: Api, job: JobRef, body: Body) -> JSONResponse:
    """A sentence of your own, or with the kind "less" or "more", an item as an example."""
    given: dict[str, Any] = dict(body)
    if not isinstance(given.get("text"), str) or given.keys() - {"text", "kind"}:
        raise InvalidError("That is not feedback", 'Send {"text": "Leave out funding rounds."}.')
    return JSONResponse(to_json(veille.feedback.add(job, **given)), 201)


@router.delete("/jobs/{job}/feedback/{id}", **described(FEEDBACK, 404))
def remove_feedback(veille: Api, job: JobRef, id: str) -> JSONResponse:
    return JSONResponse(to_json(veille.feedback.remove(job, id)))


def _page(request: Request, found: object, before: int | str | None) -> JSONResponse:
    """The next page's address is relative, so that it holds behind a proxy."""
    query = request.url.include_query_params(before=before).query
    return JSONResponse(to_json(found), headers={"Link": f'<?{query}>; rel="next"'} if before else None)
