"""One run. Opening its page marks its report as read."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from veille.doors.outcomes import only_snapshots
from veille.doors.web.pages.feedback import buttons
from veille.doors.web.pages.inbox import CurrentListing, Listing
from veille.doors.web.pages.page import CurrentPage, JobLabel, Page, PageRoute
from veille.doors.web.pages.passed_over import passed_over
from veille.errors import NotFoundError
from veille.records import Job, Run

FINDINGS = 200
MAX_FINDINGS = 5000

router = APIRouter(route_class=PageRoute)


@router.get("/runs/{run}")
def one_run(
    page: CurrentPage,
    listing: CurrentListing,
    run: str,
    findings: int = FINDINGS,
    passed: int = 0,
    again: str = "",
) -> Response:
    """`passed` is how many passed-over findings to skip, and `again` one that was just called back."""
    runs, limit = page.veille.runs, min(max(findings, 1), MAX_FINDINGS)
    found = runs.get(run)
    job, taken = page.veille.jobs.get(found.job_id), runs.findings(found.id, limit=limit + 1)
    if found.report:
        page.veille.inbox.mark_read(found.id)
    return page.show(
        "run.html",
        run=found,
        job=job,
        only_snapshots=only_snapshots(found),
        label=JobLabel.of(job),
        follow_ups=page.veille.follow_ups.list(found.id),
        transcript=runs.transcript(found.id),
        findings=taken[:limit],
        is_cut=len(taken) > limit,
        more=MAX_FINDINGS if limit < min(len(taken), MAX_FINDINGS) else None,
        passed_over=passed_over(page, found, passed, again),
        first_runs=_still_kept(page, (item.first_run_id for item in found.suppressed)),
        **_for_the_reader(page, job, found, listing),
    )


def _for_the_reader(page: Page, job: Job, run: Run, listing: Listing) -> dict[str, Any]:
    """The ways on to other reports, and the ways to answer this one. Only a model can take feedback."""
    inbox, feedback = page.veille.inbox, page.veille.feedback
    items = feedback.items(run.id) if run.report and job.spec.uses_model else []
    return {
        "listing": listing,
        "neighbours": inbox.neighbours(run.id, job=listing.job or None, unread=listing.unread),
        "ratings": buttons(items, run.id, listing.query()),
        "feedback": feedback.list(job.id),
        "sent_repeats": feedback.sent_repeats(run.id),
    }


def _still_kept(page: Page, run_ids: Iterable[str | None]) -> set[str]:
    kept = set()
    for run_id in filter(None, set(run_ids)):
        with suppress(NotFoundError):
            kept.add(page.veille.runs.get(run_id).id)
    return kept
