"""What is broken, and what it all cost."""

from fastapi import APIRouter, Response

from veille.doors.web.pages.charts import chart
from veille.doors.web.pages.page import CurrentPage, PageRoute, redirect
from veille.errors import InvalidError

MAX_ROWS = 100
SPANS = (7, 30, 90)

router = APIRouter(route_class=PageRoute)


@router.get("/incidents")
def incidents(page: CurrentPage, state: str = "open") -> Response:
    found, waiting = page.veille.incidents.list(state), page.veille.outbox.list()
    return page.show(
        "incidents.html",
        state=state,
        incidents=found[:MAX_ROWS],
        total=len(found),
        waiting=waiting[:MAX_ROWS],
        names=page.job_names(each.job_id for each in found[:MAX_ROWS]),
    )


@router.post("/incidents/{incident}/ack")
def acknowledge(page: CurrentPage, incident: str) -> Response:
    page.veille.incidents.ack(incident)
    return redirect("/incidents")


@router.post("/outbox/retry")
def retry(page: CurrentPage) -> Response:
    page.veille.outbox.retry()
    return redirect("/incidents")


@router.get("/usage")
def usage(page: CurrentPage, days: int = 30) -> Response:
    if days not in SPANS:
        raise InvalidError(f"There is no chart of {days} days", f"Choose from {', '.join(map(str, SPANS))}.")
    report = page.veille.usage(days=days)
    return page.show(
        "usage.html", usage=report, chart=chart(report, days), days=days, spans=SPANS, limit=MAX_ROWS
    )
