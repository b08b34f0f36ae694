"""A job's sources and their health: list, add, remove, check now, and take them from an OPML file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Annotated, get_args

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import ConflictError, InvalidError, NotFoundError, VeilleError
from veille.jobs.source_list import feed_options
from veille.records.following import Following
from veille.records.imports import ImportedFeeds
from veille.records.sources import SourceStatus, Trait
from veille.util.text import fold

PAGE_SIZE = 50
MAX_UPLOAD_BYTES = 2_000_000  # with its wrapping, the file must fit the guard's limit on a body

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class SourceList:
    """One page of the sources that a search found, failing ones first."""

    rows: Sequence[SourceStatus]
    total: int
    traits: Mapping[str, int]  # how many of all have each
    found: int
    number: int
    pages: int
    max_upload_bytes: int = MAX_UPLOAD_BYTES


def source_list(
    page: Page, job_id: str, size: int, words: str = "", trait: str = "", number: int = 1
) -> SourceList:
    every = page.veille.sources.list(job_id)
    wanted = fold(words).split()
    found = [row for row in every if trait in ("", *row.traits) and _has_words(row, wanted)]
    found.sort(key=lambda row: not row.error)
    pages = max(ceil(len(found) / size), 1)
    number = min(max(number, 1), pages)
    return SourceList(
        rows=found[(number - 1) * size : number * size],
        total=len(every),
        traits={each: sum(each in row.traits for row in every) for each in get_args(Trait)},
        found=len(found),
        number=number,
        pages=pages,
    )


@router.get("/jobs/{job}/sources")
def all_sources(page: CurrentPage, job: str, q: str = "", show: str = "", p: int = 1) -> Response:
    return _sources_page(page, job, words=q, trait=show, number=p)


@router.post("/jobs/{job}/sources/add")
def add(page: CurrentPage, job: str, form: Form) -> Response:
    """What the job reads of its other pages, and asks of them, is not passed on to a new one."""
    found = page.veille.jobs.get(job)
    addresses, topic = form.get("url", "").split(), form.get("topic", "").strip() or None
    own = feed_options(found.spec) | {"name": form.get("name", "").strip()}
    if "keep_when" in form:
        own.pop("when", None)
    try:
        if not (addresses or topic):
            raise InvalidError("There is nothing to add", "Give an address or a topic.")
        for address in addresses if "exact" in form else ():
            if not any(each.address == address for each in found.spec.sources):
                page.veille.sources.add(job, address, **own)
        asked = [] if "exact" in form else addresses
        followed = page.veille.sources.follow(job, *asked, topic=topic, **own) if asked or topic else None
    except VeilleError as error:
        return _sources_page(page, job, error=error, typed=form)
    return _sources_page(page, job, followed=followed) if followed else redirect(f"/jobs/{found.id}/sources")


@router.post("/jobs/{job}/sources/remove")
def remove(page: CurrentPage, job: str, form: Form) -> Response:
    try:
        page.veille.sources.remove(job, form.get("id", ""))
    except NotFoundError:
        stale = ConflictError("The sources were changed while this page was open", "Here they are as of now.")
        return _sources_page(page, job, error=stale)
    except InvalidError as error:
        return _sources_page(page, job, error=error)
    job_id = page.veille.jobs.get(job).id
    return redirect(f"/jobs/{job_id}/sources?removed={job_id}")


@router.post("/jobs/{job}/sources/check")
def check(page: CurrentPage, job: str) -> Response:
    job_id = page.veille.jobs.get(job).id
    try:
        found = page.veille.findings.collect(job_id)
    except VeilleError as error:
        return _sources_page(page, job_id, error=error)
    return redirect(f"/jobs/{job_id}?found={len(found)}#sources")


async def _uploaded(request: Request) -> bytes:
    """The file that was sent. It is empty if none was, or the form cannot be read."""
    try:
        async with request.form(max_files=1, max_fields=5) as form:
            file = form.get("file")
            return await file.read() if isinstance(file, UploadFile) else b""
    except (HTTPException, ValueError):
        return b""


@router.post("/jobs/{job}/sources/import")
def import_opml(page: CurrentPage, job: str, data: Annotated[bytes, Depends(_uploaded)]) -> Response:
    """It answers with what it did, and no redirect: a file that is sent again adds nothing."""
    try:
        if not data:
            raise InvalidError("No file came, or an empty one", "Choose the OPML file of your feed reader.")
        if len(data) > MAX_UPLOAD_BYTES:
            raise InvalidError(f"The file is over the limit of {MAX_UPLOAD_BYTES:,} bytes", "Split it.")
        imported = page.veille.import_opml(data, job)
    except InvalidError as error:
        return _sources_page(page, job, error=error)
    return _sources_page(page, job, imported=imported)


def _sources_page(
    page: Page,
    ref: str,
    *,
    words: str = "",
    trait: str = "",
    number: int = 1,
    error: VeilleError | None = None,
    typed: dict[str, str] | None = None,
    imported: ImportedFeeds | None = None,
    followed: Following | None = None,
) -> Response:
    job = page.veille.jobs.get(ref)
    sources = source_list(page, job.id, PAGE_SIZE, words, trait, number)
    return page.show(
        "sources.html",
        error=error,
        job=job,
        sources=sources,
        query={"q": words, "show": trait},
        typed=typed,
        imported=imported,
        followed=followed,
    )


def _has_words(source: SourceStatus, words: Sequence[str]) -> bool:
    said = source.name, source.url, source.script, source.topic, source.error
    text = fold(" ".join(filter(None, said))) if words else ""
    return all(word in text for word in words)
