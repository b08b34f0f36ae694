"""Show, make, rotate and remove a job's hook."""

from dataclasses import dataclass, field

from fastapi import APIRouter, Response

from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import InvalidError

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class HookView:
    url: str = ""
    secret: str = field(default="", repr=False)  # empty unless it was asked for
    error: str = ""  # why its address cannot be told


def hook_view(page: Page, job_id: str, *, with_secret: bool) -> HookView | None:
    try:
        hook = page.veille.hooks.get(job_id)
    except InvalidError as error:  # a wrong public address must not take the job's page away
        return HookView(error=str(error))
    return HookView(hook.url, hook.secret if with_secret else "") if hook else None


@router.post("/jobs/{job}/hook")
def change_hook(page: CurrentPage, job: str, form: Form) -> Response:
    job_id = page.veille.jobs.get(job).id
    if "remove" in form:
        page.veille.hooks.remove(job_id)
    else:
        page.veille.hooks.create(job_id, rotate="rotate" in form, secret=form.get("secret"))
    is_new = "rotate" in form or "secret" in form
    return redirect(f"/jobs/{job_id}{'?rotated=yes' if is_new else ''}#hook")
