"""What it all cost, over the last days or in a calendar month."""

from datetime import timedelta

from fastapi import APIRouter, Response

from veille.doors.web.pages.charts import chart
from veille.doors.web.pages.page import CurrentPage, PageRoute
from veille.errors import InvalidError

MAX_ROWS = 100
SPANS = (7, 30, 90)

router = APIRouter(route_class=PageRoute)


@router.get("/usage")
def usage(page: CurrentPage, days: int = 30, month: str = "") -> Response:
    if days not in SPANS:
        raise InvalidError(f"There is no chart of {days} days", f"Choose from {', '.join(map(str, SPANS))}.")
    report = page.veille.usage(days=days, month=month or None)
    this_month = page.veille.now().date().replace(day=1)
    periods = {f"days={each}": f"{each} days" for each in SPANS}
    periods |= {f"month={day:%Y-%m}": f"{day:%b}" for day in (this_month, this_month - timedelta(days=1))}
    return page.show(
        "usage.html",
        usage=report,
        chart=chart(report),
        periods=periods,
        chosen=f"month={month}" if month else f"days={days}",
        limit=MAX_ROWS,
    )
