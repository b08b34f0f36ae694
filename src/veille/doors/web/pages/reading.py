"""The inbox of reports, and one run."""

from collections.abc import Iterable
from contextlib import suppress

from fastapi import APIRouter, Response

from veille.doors.web.pages.page import CurrentPage, JobLabel, Page, PageRoute
from veille.errors import NotFoundError

INBOX_SIZE = 20
FINDINGS = 200
MAX_FINDINGS = 5000

router = APIRouter(route_class=PageRoute)


@router.get("/reports")
def inbox(page: CurrentPage, job: str = "", before: str = "") -> Response:
    found = page.veille.runs.reports(job or None, limit=INBOX_SIZE + 1, before=before or None)
    return page.show(
        "reports.html",
        job=page.veille.jobs.get(job) if job else None,
        reports=found[:INBOX_SIZE],
        labels=page.job_labels(run.job_id for run in found),
        has_older=len(found) > INBOX_SIZE,
        has_newer=bool(before),
    )


@router.get("/runs/{run}")
def one_run(page: CurrentPage, run: str, findings: int = FINDINGS) -> Response:
    runs, limit = page.veille.runs, min(max(findings, 1), MAX_FINDINGS)
    found = runs.get(run)
    job, taken = page.veille.jobs.get(found.job_id), runs.findings(found.id, limit=limit + 1)
    return page.show(
        "run.html",
        run=found,
        job=job,
        label=JobLabel.of(job),
        transcript=runs.transcript(found.id),
        findings=taken[:limit],
        is_cut=len(taken) > limit,
        more=MAX_FINDINGS if limit < min(len(taken), MAX_FINDINGS) else None,
        first_runs=_still_kept(page, (item.first_run_id for item in found.suppressed)),
    )


def _still_kept(page: Page, run_ids: Iterable[str | None]) -> set[str]:
    kept = set()
    for run_id in filter(None, set(run_ids)):
        with suppress(NotFoundError):
            kept.add(page.veille.runs.get(run_id).id)
    return kept
