"""Teach a job: less or more of an item, a sentence of one's own, and a repeat that was news."""

from collections.abc import Sequence

from fastapi import APIRouter, Response
from markupsafe import Markup

from veille.doors.web.pages.inbox import CurrentListing
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect, render
from veille.errors import InvalidError, NotFoundError
from veille.records.archive import RatedItem

router = APIRouter(route_class=PageRoute)


def buttons(items: Sequence[RatedItem], run_id: str, query: str, source: str) -> dict[int, Markup]:
    """The two buttons of each item, by the line of the report that they follow.

    `source` is the one address that the whole report rests on, if it has one. An item with no link gets that.
    """
    return {
        item.last_line: Markup(
            render("parts/rating.html", item=item, number=number, run_id=run_id, query=query, source=source)
        )
        for number, item in enumerate(items, start=1)
    }


@router.post("/runs/{run}/items/{number}")
def rate(page: CurrentPage, form: Form, listing: CurrentListing, run: str, number: int) -> Response:
    feedback, found = page.veille.feedback, page.veille.runs.get(run)
    items = feedback.items(found.id)
    if not 1 <= number <= len(items):
        raise NotFoundError("The report has no such item", "Open the report again.")
    item, kind = items[number - 1], form.get("kind")
    try:
        if kind in ("less", "more"):
            feedback.add(found.job_id, item.text, kind="less" if kind == "less" else "more")
        elif item.feedback:
            feedback.remove(found.job_id, item.feedback.id)
    except InvalidError as error:
        return refused(page, found.job_id, error)
    return redirect(f"/runs/{found.id}{listing.query()}#item-{number}")


@router.post("/runs/{run}/repeats/{number}")
def send_repeat(page: CurrentPage, listing: CurrentListing, run: str, number: int) -> Response:
    run_id = page.veille.runs.get(run).id
    page.veille.feedback.send_repeat(run_id, number)
    return redirect(f"/runs/{run_id}{listing.query()}#repeats")


@router.post("/jobs/{job}/feedback")
def change(page: CurrentPage, form: Form, listing: CurrentListing, job: str, run: str = "") -> Response:
    """`run` is the report to return to, if the form stood beside one."""
    job_id = page.veille.jobs.get(job).id
    back = f"/runs/{page.veille.runs.get(run).id}{listing.query()}" if run else f"/jobs/{job_id}"
    try:
        if "remove" in form:
            page.veille.feedback.remove(job_id, form["remove"])
        else:
            page.veille.feedback.add(job_id, form.get("text", ""))
    except NotFoundError:
        pass  # it was removed in another tab
    except InvalidError as error:
        return refused(page, job_id, error, form.get("text", ""))
    return redirect(f"{back}#feedback")


def refused(page: Page, job_id: str, error: InvalidError, typed: str = "") -> Response:
    job, feedback = page.veille.jobs.get(job_id), page.veille.feedback.list(job_id)
    return page.show("feedback.html", error=error, job=job, feedback=feedback, typed=typed)
