"""The removed jobs and sources, each with a button that puts it back."""

from math import ceil

from fastapi import APIRouter, Response

from veille.doors.web.pages.page import CurrentPage, Page, PageRoute, redirect
from veille.errors import BlockedError, ConflictError, InvalidError, NotFoundError, VeilleError

PAGE_SIZE = 50

router = APIRouter(route_class=PageRoute)


@router.get("/trash")
def all_removed(page: CurrentPage, p: int = 1) -> Response:
    return _trash_page(page, p)


@router.post("/trash/{item}/restore")
def restore(page: CurrentPage, item: str) -> Response:
    try:
        return redirect(f"/jobs/{page.veille.trash.restore(item).job_id}")
    except (BlockedError, ConflictError, InvalidError, NotFoundError) as error:
        return _trash_page(page, 1, error)


def _trash_page(page: Page, number: int, error: VeilleError | None = None) -> Response:
    items = page.veille.trash.list()
    pages = max(ceil(len(items) / PAGE_SIZE), 1)
    number = min(max(number, 1), pages)
    shown = items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    return page.show("trash.html", error=error, items=shown, number=number, pages=pages)
