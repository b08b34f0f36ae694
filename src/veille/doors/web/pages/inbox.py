"""The inbox: the reports, which of them were read, and the search."""

from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Response
from markupsafe import Markup

from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import InvalidError
from veille.records.archive import Hit, Results

PAGE_SIZE = 20

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class Listing:
    """Which reports the reader is going through. It follows them into a report, and back."""

    job: str = ""
    unread: bool = False

    def query(self, **changes: object) -> str:
        given = {"job": self.job, "unread": int(self.unread)} | changes
        query = urlencode({name: value for name, value in given.items() if value})
        return f"?{query}" if query else ""


CurrentListing = Annotated[Listing, Depends()]


@router.get("/reports")
def reports(page: CurrentPage, listing: CurrentListing, before: str = "") -> Response:
    inbox, job = page.veille.inbox, page.veille.jobs.get(listing.job) if listing.job else None
    job_id = job.id if job else None
    waiting = inbox.unread(job_id)  # first, so that "mark all" spares what arrives while the page is made
    found = inbox.list(job_id, unread=listing.unread, limit=PAGE_SIZE + 1, before=before or None)
    return page.show(
        "reports.html",
        job=job,
        job_names=_job_names(page, listing.job),
        listing=Listing(job_id or "", listing.unread),
        waiting=waiting,
        reports=found[:PAGE_SIZE],
        labels=page.job_labels(run.job_id for run in found),
        has_older=len(found) > PAGE_SIZE,
        before=before,
    )


@router.post("/reports/read")
def mark_all(page: CurrentPage, listing: CurrentListing, through: int) -> Response:
    page.veille.inbox.mark_all_read(listing.job or None, through=through)
    return redirect(f"/reports{listing.query()}")


@router.post("/runs/{run}/read")
def mark(page: CurrentPage, form: Form, listing: CurrentListing, run: str, before: str = "") -> Response:
    inbox, run_id = page.veille.inbox, page.veille.runs.get(run).id
    if "undo" in form:
        inbox.mark_unread(run_id)
    else:
        inbox.mark_read(run_id)
        if listing.unread:  # it leaves this list, so the reader goes on from its neighbour
            beside = inbox.neighbours(run_id, job=listing.job or None, unread=True)
            run_id = beside.older or beside.newer or run_id
    return redirect(f"/reports{listing.query(before=before)}#report-{run_id}")


@router.get("/search")
def search(
    page: CurrentPage,
    q: str = "",
    job: str = "",
    since: str = "",
    until: str = "",
    kind: Literal["", "report", "finding"] = "",
    before: int | None = None,
) -> Response:
    results, error = Results(), None
    job = page.veille.jobs.get(job).id if job else ""
    try:
        results = page.veille.archive.search(
            q, job=job or None, since=since, until=until, kind=kind or None, limit=PAGE_SIZE, before=before
        )
    except InvalidError as refused:
        error = refused
    return page.show(
        "search.html",
        error=error,
        query={"q": q, "job": job, "since": since, "until": until, "kind": kind},
        job_names=_job_names(page, job),
        hits=[(hit, _marked(hit)) for hit in results.hits],
        older=results.next,
        has_newer=before is not None,
    )


def _job_names(page: Page, chosen: str) -> dict[str, str]:
    """The list is bounded, and the chosen job may lie beyond it."""
    jobs = [page.veille.jobs.get(chosen)] if chosen else []
    return page.veille.inbox.jobs() | {job.id: job.name for job in jobs}


def _marked(hit: Hit) -> Markup:
    html, done = Markup(), 0
    for start, end in hit.marks:
        html += Markup("{}<mark>{}</mark>").format(hit.excerpt[done:start], hit.excerpt[start:end])
        done = end
    return html + hit.excerpt[done:]
