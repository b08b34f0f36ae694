"""The front page: what is unread, and what is broken."""

from datetime import timedelta

from fastapi import APIRouter, Response

from veille.doors.web.pages.charts import chart
from veille.doors.web.pages.page import CurrentPage, PageRoute

REPORTS = 8
FAULTS = 3  # of each kind
RUNS = 6
DAYS = 30
MAX_COUNTED = 99
FRESH = timedelta(hours=24)

router = APIRouter(route_class=PageRoute)


@router.get("/")
def front(page: CurrentPage) -> Response:
    veille = page.veille
    since = veille.now() - FRESH
    fresh = sum(
        (run.finished_at or run.started_at) > since for run in veille.runs.reports(limit=MAX_COUNTED + 1)
    )
    reports = veille.inbox.list(unread=True, limit=REPORTS) or veille.inbox.list(limit=REPORTS)
    acknowledged = veille.incidents.list("acknowledged")
    incidents = [*veille.incidents.list(), *acknowledged]
    known = {each.job_id for each in incidents if each.kind == "run"}
    obstacles = [each for each in veille.incidents.foreseen() if each.job_id not in known]
    incidents = incidents[:FAULTS]
    latest, usage = veille.runs.list(limit=RUNS), veille.usage(days=DAYS)
    return page.show(
        "front.html",
        overview=veille.status(),
        fresh=f"{MAX_COUNTED}+" if fresh > MAX_COUNTED else fresh,
        reports=reports,
        proposals=len(veille.proposals.list()),
        incidents=incidents,
        acknowledged=len(acknowledged),
        obstacles=obstacles[:FAULTS],
        blocked=len(obstacles),
        refused=sum(bool(message.error) for message in veille.outbox.list()),
        latest=latest,
        labels=page.job_labels(
            [*(run.job_id for run in (*reports, *latest)), *(i.job_id for i in incidents)]
        ),
        usage=usage,
        chart=chart(usage),
    )
