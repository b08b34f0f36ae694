"""What waits for the owner, each with a yes and a no."""

from fastapi import APIRouter, Response

from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import ConflictError, VeilleError

MAX_SHOWN = 100

router = APIRouter(route_class=PageRoute)


@router.get("/proposals")
def all_waiting(page: CurrentPage) -> Response:
    return _proposals_page(page)


@router.post("/proposals/{proposal}")
def decide(page: CurrentPage, proposal: str, form: Form) -> Response:
    proposals = page.veille.proposals
    decided = proposals.accept(proposal) if form.get("agree") == "yes" else proposals.decline(proposal)
    if decided.state == "failed":
        return _proposals_page(page, ConflictError(decided.outcome or ""))
    return redirect("/proposals")


def _proposals_page(page: Page, error: VeilleError | None = None) -> Response:
    waiting = page.veille.proposals.list()
    return page.show("proposals.html", error=error, proposals=waiting[:MAX_SHOWN], total=len(waiting))
