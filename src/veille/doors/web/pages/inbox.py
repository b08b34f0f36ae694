"""The inbox: the reports, which of them were read or starred, and the search."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Response

from veille.doors.web.pages.formatting import with_marks
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import InvalidError
from veille.records.archive import Hit, HitKind, Results

PAGE_SIZE = 50
HITS = 20
JOBS_BESIDE = 15

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class Listing:
    """Which reports the reader is going through. It follows them into a report, and back."""

    job: str = ""
    unread: bool = False
    starred: bool = False
    oldest: bool = False
    search: str = ""  # the query of the page of hits that they came from
    hit: int = 0  # and the cursor of the one that they opened

    @property
    def words(self) -> str:
        return dict(parse_qsl(self.search)).get("q", "")

    def query(self, **changes: object) -> str:
        given = vars(self) | changes
        query = urlencode({name: 1 if value is True else value for name, value in given.items() if value})
        return f"?{query}" if query else ""

    def way_back(self, page: Page, run_id: str) -> str:
        """The address of the list, at the place of this report."""
        if self.search:
            return f"/search?{urlencode(parse_qsl(self.search))}#hit-{self.hit}"
        place = page.veille.inbox.place(
            run_id,
            PAGE_SIZE,
            job=self.job or None,
            unread=self.unread,
            starred=self.starred,
            oldest_first=self.oldest,
        )
        return f"/reports{self.query(before=place.before)}#report-{place.run_id}"

    def beside(self, page: Page, run_id: str) -> tuple[str | None, str | None]:
        """The previous report, and the next."""
        found = page.veille.inbox.neighbours(
            run_id, job=self.job or None, unread=self.unread, starred=self.starred
        )
        return (found.older, found.newer) if self.oldest else (found.newer, found.older)


CurrentListing = Annotated[Listing, Depends()]


@router.get("/reports")
def reports(page: CurrentPage, listing: CurrentListing, before: str = "", marked: int = 0) -> Response:
    """`marked` is how many were just marked as read at once."""
    inbox, job = page.veille.inbox, page.veille.jobs.get(listing.job) if listing.job else None
    job_id = job.id if job else None
    waiting = inbox.unread(job_id)  # first, so that "mark all" spares what arrives while the page is made
    found = inbox.list(
        job_id,
        unread=listing.unread,
        starred=listing.starred,
        oldest_first=listing.oldest,
        limit=PAGE_SIZE + 1,
        before=before or None,
    )
    counts = inbox.unread_by_job()
    busiest = sorted(counts, key=lambda each: -counts[each])[:JOBS_BESIDE]
    return page.show(
        "reports.html",
        job=job,
        job_names=_job_names(page, listing.job),
        listing=replace(listing, job=job_id or "", search="", hit=0),
        waiting=waiting,
        counts=counts,
        busiest=busiest,
        reports=found[:PAGE_SIZE],
        labels=page.job_labels([*busiest, *(run.job_id for run in found)]),
        has_more=len(found) > PAGE_SIZE,
        before=before,
        marked=marked,
    )


@router.post("/reports/read")
def mark_all(page: CurrentPage, listing: CurrentListing, through: int) -> Response:
    marked = page.veille.inbox.mark_all_read(listing.job or None, through=through)
    return redirect(f"/reports{listing.query(marked=marked)}")


@router.post("/reports/unread")
def undo_mark_all(page: CurrentPage, listing: CurrentListing) -> Response:
    page.veille.inbox.undo_mark_all_read()
    return redirect(f"/reports{listing.query()}")


@router.post("/runs/{run}/read")
def mark(page: CurrentPage, form: Form, listing: CurrentListing, run: str) -> Response:
    inbox = page.veille.inbox
    (inbox.mark_unread if "undo" in form else inbox.mark_read)(run)
    return redirect(listing.way_back(page, run))


@router.post("/runs/{run}/star")
def star(page: CurrentPage, form: Form, listing: CurrentListing, run: str, stay: bool = False) -> Response:
    """With `stay`, the button was on the report's own page."""
    inbox, run_id = page.veille.inbox, page.veille.runs.get(run).id
    (inbox.unstar if "undo" in form else inbox.star)(run_id)
    return redirect(f"/runs/{run_id}{listing.query()}" if stay else listing.way_back(page, run_id))


@router.get("/search")
def search(
    page: CurrentPage,
    q: str = "",
    job: str = "",
    since: str = "",
    until: str = "",
    kind: Literal["", HitKind] = "",
    before: int | None = None,
) -> Response:
    results, error = Results(), None
    job = page.veille.jobs.get(job).id if job else ""
    try:
        results = page.veille.archive.search(
            q, job=job or None, since=since, until=until, kind=kind or None, limit=HITS, before=before
        )
    except InvalidError as refused:
        error = refused
    query = {"q": q, "job": job, "since": since, "until": until, "kind": kind}
    here = urlencode({name: value for name, value in (query | {"before": before}).items() if value})
    return page.show(
        "search.html",
        error=error,
        query=query,
        job_names=_job_names(page, job),
        hits=[(hit, with_marks(hit.excerpt, hit.marks), _path(hit, here)) for hit in results.hits],
        older=results.next,
        has_newer=before is not None,
    )


def _job_names(page: Page, chosen: str) -> dict[str, str]:
    """The list is bounded, and the chosen job may lie beyond it."""
    jobs = [page.veille.jobs.get(chosen)] if chosen else []
    return page.veille.inbox.jobs() | {job.id: job.name for job in jobs}


def _path(hit: Hit, search: str) -> str:
    """Where the hit stands on its run's page."""
    if not hit.run_id:
        return f"/jobs/{hit.job_id}"
    if hit.follow_up_id:
        place = f"follow-up-{hit.follow_up_id}"
    else:
        place = "passed-over" if hit.fate == "passed_over" else "findings" if hit.fate else "found"
    return f"/runs/{hit.run_id}{Listing(search=search, hit=hit.cursor).query()}#{place}"
