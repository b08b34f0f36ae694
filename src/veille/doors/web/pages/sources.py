"""A job's sources and their health: list, add, remove, check now, and take them from an OPML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import ConflictError, InvalidError, NotFoundError, VeilleError
from veille.records.imports import ImportedFeeds
from veille.records.sources import SourceStatus
from veille.util.text import fold

PAGE_SIZE = 50
MAX_UPLOAD_BYTES = 2_000_000  # with its wrapping, the file must fit the guard's limit on a body

Back = Literal["job", "sources"]  # the page that the form stood on

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class SourceList:
    """One page of the sources that a search found, failing ones first."""

    rows: Sequence[SourceStatus]
    total: int
    failing: int
    found: int
    number: int
    pages: int
    max_upload_bytes: int = MAX_UPLOAD_BYTES


def source_list(page: Page, job_id: str, size: int, *, words: str = "", number: int = 1) -> SourceList:
    every = page.veille.sources.list(job_id)
    wanted = fold(words).split()
    found = [row for row in every if _has_words(row, wanted)]
    found.sort(key=lambda row: not row.error)
    pages = max(ceil(len(found) / size), 1)
    number = min(max(number, 1), pages)
    return SourceList(
        rows=found[(number - 1) * size : number * size],
        total=len(every),
        failing=sum(bool(row.error) for row in every),
        found=len(found),
        number=number,
        pages=pages,
    )


@router.get("/jobs/{job}/sources")
def all_sources(page: CurrentPage, job: str, q: str = "", p: int = 1) -> Response:
    return _sources_page(page, job, words=q, number=p)


@router.post("/jobs/{job}/sources/add")
def add(page: CurrentPage, job: str, form: Form, back: Back = "sources") -> Response:
    url, name = form.get("url", "").strip(), form.get("name", "").strip()
    try:
        if not url:
            raise InvalidError("The address is empty", "Give that of a page, a feed or a document.")
        if not any(each.url == url and name in ("", each.name) for each in page.veille.sources.list(job)):
            page.veille.sources.add(job, url, name=name)
    except InvalidError as error:
        return _sources_page(page, job, error=error, typed=form)
    return _return_to(back, page, job)


@router.post("/jobs/{job}/sources/remove")
def remove(page: CurrentPage, job: str, form: Form, back: Back = "sources") -> Response:
    try:
        page.veille.sources.remove(job, form.get("id", ""))
    except NotFoundError:
        stale = ConflictError("The sources were changed while this page was open", "Here they are as of now.")
        return _sources_page(page, job, error=stale)
    except InvalidError as error:
        return _sources_page(page, job, error=error)
    job_id = page.veille.jobs.get(job).id
    return redirect(f"/jobs/{job_id}{'' if back == 'job' else '/sources'}?removed={job_id}")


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
    number: int = 1,
    error: VeilleError | None = None,
    typed: dict[str, str] | None = None,
    imported: ImportedFeeds | None = None,
) -> Response:
    job = page.veille.jobs.get(ref)
    sources = source_list(page, job.id, PAGE_SIZE, words=words, number=number)
    return page.show(
        "sources.html", error=error, job=job, sources=sources, words=words, typed=typed, imported=imported
    )


def _return_to(back: Back, page: Page, ref: str) -> Response:
    here = f"/jobs/{page.veille.jobs.get(ref).id}"
    return redirect(f"{here}#sources" if back == "job" else f"{here}/sources")


def _has_words(source: SourceStatus, words: Sequence[str]) -> bool:
    said = source.name, source.url, source.script, source.topic, source.error
    text = fold(" ".join(filter(None, said))) if words else ""
    return all(word in text for word in words)
