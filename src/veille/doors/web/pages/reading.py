"""The front page, the inbox of reports, and one run."""

from datetime import timedelta

from fastapi import APIRouter, Response

from veille.doors.web.pages.charts import chart
from veille.doors.web.pages.page import CurrentPage, PageRoute

INBOX_SIZE = 20
FRONT_REPORTS = 5
FRONT_INCIDENTS = 3
FRONT_RUNS = 6
FRONT_DAYS = 30
MAX_COUNTED = 99
FRESH = timedelta(hours=24)

router = APIRouter(route_class=PageRoute)


@router.get("/")
def front(page: CurrentPage) -> Response:
    veille = page.veille
    reports, incidents = veille.runs.reports(limit=MAX_COUNTED + 1), veille.incidents.list()
    since = veille.now() - FRESH
    fresh = sum(run.started_at > since for run in reports)
    reports, incidents = reports[:FRONT_REPORTS], incidents[:FRONT_INCIDENTS]
    latest, usage = veille.runs.list(limit=FRONT_RUNS), veille.usage(days=FRONT_DAYS)
    return page.show(
        "front.html",
        overview=veille.status(),
        fresh=f"{MAX_COUNTED}+" if fresh > MAX_COUNTED else fresh,
        reports=reports,
        incidents=incidents,
        latest=latest,
        names=page.job_names([*(run.job_id for run in reports + latest), *(i.job_id for i in incidents)]),
        usage=usage,
        chart=chart(usage, FRONT_DAYS),
    )


@router.get("/reports")
def inbox(page: CurrentPage, job: str = "", before: str = "") -> Response:
    found = page.veille.runs.reports(job or None, limit=INBOX_SIZE + 1, before=before or None)
    return page.show(
        "reports.html",
        job=page.veille.jobs.get(job) if job else None,
        reports=found[:INBOX_SIZE],
        names=page.job_names(run.job_id for run in found),
        has_older=len(found) > INBOX_SIZE,
        has_newer=bool(before),
    )


@router.get("/runs/{run}")
def one_run(page: CurrentPage, run: str) -> Response:
    found = page.veille.runs.get(run)
    job, transcript = page.veille.jobs.get(found.job_id), page.veille.runs.transcript(found.id)
    return page.show("run.html", run=found, job=job, transcript=transcript)
