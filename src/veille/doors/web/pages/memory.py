"""Memory, and its journal."""

from collections.abc import Mapping

from fastapi import APIRouter, Response

from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import VeilleError

JOURNAL_LINES = 50

router = APIRouter(route_class=PageRoute)


@router.get("/memory")
def memory(page: CurrentPage) -> Response:
    return _memory_page(page)


@router.post("/memory")
def change(page: CurrentPage, form: Form) -> Response:
    target, old, text = form.get("target", "memory"), form.get("old", ""), form.get("text", "")
    try:
        if "delete" in form:
            page.veille.memory.remove(old, target, exact=True)
        elif old:
            page.veille.memory.replace(old, text, target, exact=True)
        else:
            page.veille.memory.add(text, target)
    except VeilleError as error:
        return _memory_page(
            page, error, None if "delete" in form else {"target": target, "old": old, "text": text}
        )
    return redirect("/memory")


@router.post("/memory/undo/{change}")
def undo(page: CurrentPage, change: int) -> Response:
    try:
        page.veille.memory.undo(change)
    except VeilleError as error:
        return _memory_page(page, error)
    return redirect("/memory")


def _memory_page(
    page: Page, error: VeilleError | None = None, draft: Mapping[str, str] | None = None
) -> Response:
    journal, files = page.veille.memory.log(JOURNAL_LINES), page.veille.memory.show()
    entries = {file.target: file.entries for file in files}
    return page.show(
        "memory.html",
        error=error,
        draft=draft,
        files=files,
        journal=journal,
        undone={each.undoes for each in journal},
        reversible={each.id for each in journal if each.is_in_effect(entries[each.target])},
        labels=page.job_labels(each.job_id for each in journal),
    )
