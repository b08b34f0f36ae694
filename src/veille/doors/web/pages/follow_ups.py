"""Ask about a run on its page, and decide on what the agent proposes."""

from fastapi import APIRouter, Response

from veille.doors.web.pages.inbox import CurrentListing
from veille.doors.web.pages.page import CurrentPage, Form, PageRoute, redirect
from veille.errors import BlockedError, ConflictError, InvalidError, NotFoundError

router = APIRouter(route_class=PageRoute)


@router.post("/runs/{run}/follow-ups")
def ask(page: CurrentPage, listing: CurrentListing, run: str, form: Form) -> Response:
    veille, message = page.veille, form.get("message", "")
    found = veille.runs.get(run)
    try:
        follow_up = veille.follow_ups.ask(found.id, message)
    except (InvalidError, ConflictError, BlockedError) as error:
        return page.show(
            "follow_ups.html",
            error=error,
            run=found,
            job=veille.jobs.get(found.job_id),
            follow_ups=veille.follow_ups.list(found.id),
            listing=listing,
            typed=message,
        )
    return redirect(f"/runs/{found.id}{listing.query()}#follow-up-{follow_up.id}")


@router.post("/runs/{run}/proposals/{proposal}")
def decide(page: CurrentPage, listing: CurrentListing, run: str, proposal: str, form: Form) -> Response:
    run_id = page.veille.runs.get(run).id
    decided = page.veille.follow_ups.decide(proposal, agree=form.get("agree") == "yes")
    try:
        page.veille.runs.get(run_id)
    except NotFoundError:  # it went with its job
        return redirect(f"/jobs?removed={decided.job_id}")
    return redirect(f"/runs/{run_id}{listing.query(decided=decided.id)}#proposal-{decided.id}")
