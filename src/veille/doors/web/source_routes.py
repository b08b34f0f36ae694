"""The routes under /api for a job's sources, findings and values."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from fastapi.responses import JSONResponse, Response

from veille.doors.web.bodies import Body, read_fields
from veille.doors.web.routes import Api, JobRef
from veille.doors.web.schemas import TEXT, array, described, optional, ref
from veille.jobs.options import line, several
from veille.jobs.source_list import keys_named
from veille.records import to_json

MAX_FINDINGS = 10_000
MAX_VALUES = 100_000

SourceRef = Annotated[str, Path(description="A source's id, its name, its address, or its number from 1.")]
FindingRef = Annotated[str, Path(description="A finding's id, or the start of one.")]
ValueName = Annotated[str | None, Query(pattern=r"^[\w-]*$", description="List only this value.")]
ValueLimit = Annotated[int, Query(ge=1, le=MAX_VALUES)]
SOURCE, SETTINGS, FINDINGS = ref("SourceStatus"), ref("SourceSettings"), array(ref("Finding"))
FOLLOW = optional(addresses=tuple[str, ...], topic=str, via=tuple[str, ...], schedule=str)

router = APIRouter(prefix="/api/jobs/{job}")


@router.get("/sources", **described(array(SOURCE), 404))
def list_sources(veille: Api, job: JobRef) -> JSONResponse:
    """Each with how its last check went. Secrets are masked."""
    return JSONResponse(to_json(veille.sources.list(job)))


@router.post("/sources", **described(SOURCE, 404, body=SETTINGS, status=201))
def add_source(veille: Api, job: JobRef, body: Body) -> JSONResponse:
    return JSONResponse(to_json(veille.sources.add(job, **keys_named(body))), 201)


@router.post("/follow", **described(ref("Following"), 404, body=FOLLOW))
def follow(veille: Api, job: JobRef, body: Body) -> JSONResponse:
    """Add the feed of each address, or else its page; or a standing search for a topic."""
    given = read_fields(body, addresses=several(line), topic=line, via=several(line), schedule=line)
    return JSONResponse(to_json(veille.sources.follow(job, *given.pop("addresses", ()), **given)))


@router.patch("/sources/{source:path}", **described(SOURCE, 404, body=SETTINGS))
def edit_source(veille: Api, job: JobRef, source: SourceRef, body: Body) -> JSONResponse:
    """Change the settings that are given."""
    return JSONResponse(to_json(veille.sources.edit(job, source, **keys_named(body))))


@router.delete("/sources/{source:path}", **described(SOURCE, 404))
def remove_source(veille: Api, job: JobRef, source: SourceRef) -> JSONResponse:
    """Move it to the trash. What it has found still waits."""
    return JSONResponse(to_json(veille.sources.remove(job, source)))


@router.post("/collect", **described(FINDINGS, 404))
def collect(veille: Api, job: JobRef) -> JSONResponse:
    """Check every source now, with no model and no report. The answer holds the new findings."""
    return JSONResponse(to_json(veille.findings.collect(job)))


@router.get("/findings", **described(FINDINGS, 404))
def list_findings(
    veille: Api,
    job: JobRef,
    all: bool = False,
    passed_over: bool = False,
    run: str | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_FINDINGS)] = 1000,
) -> JSONResponse:
    """Those that wait, oldest first. With `all`, the latest of any fate.

    With `passed_over`, the latest that runs have passed over. With `run`, only those that it took.
    """
    found = veille.findings.list(job, all=all, passed_over=passed_over, run=run, limit=limit)
    return JSONResponse(to_json(found))


@router.post("/findings/{finding}/again", **described(ref("Finding"), 404))
def call_back_finding(veille: Api, job: JobRef, finding: FindingRef) -> JSONResponse:
    """Let it wait again. The next report tells it."""
    return JSONResponse(to_json(veille.findings.again(job, finding)))


@router.post("/findings/{finding}/discard", **described(ref("Finding"), 404, 409))
def discard_finding(veille: Api, job: JobRef, finding: FindingRef) -> JSONResponse:
    """End its wait, so that no run is given it."""
    return JSONResponse(to_json(veille.findings.discard(job, finding)))


@router.get("/values", **described(array(ref("RecordedValue")), 404))
def list_values(
    veille: Api, job: JobRef, name: ValueName = None, limit: ValueLimit = MAX_VALUES
) -> JSONResponse:
    """The latest changes of the job's values, oldest first."""
    return JSONResponse(to_json(veille.values.list(job, name=name, limit=limit)))


@router.get("/values.csv", **described(TEXT, 404, media_type="text/csv"))
def export_values(
    veille: Api, job: JobRef, name: ValueName = None, limit: ValueLimit = MAX_VALUES
) -> Response:
    """The same for a spreadsheet."""
    return Response(veille.values.csv(job, name=name, limit=limit), media_type="text/csv")
