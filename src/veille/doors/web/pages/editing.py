"""Make or edit a job, with previews of its next times and of what its monitor sees."""

from collections.abc import Mapping

from fastapi import APIRouter, Response

from veille.doors.web.pages import fields
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import ConflictError, InvalidError, VeilleError
from veille.jobs.spec import OPTIONS, JobSpec, flag
from veille.records import Job
from veille.records.inspection import Inspection

PREVIEW_TIMES = 4
PREVIEW_ITEMS = 200
STARTING_POINTS = {
    "page": JobSpec(schedule="every 1h", continuity=True),
    "briefing": JobSpec(
        schedule="weekdays at 8am",
        name="Morning briefing",
        prompt="Read https://example.com/news and tell me what matters to me, in five lines at most.",
        continuity=True,
    ),
}

router = APIRouter(route_class=PageRoute)


@router.get("/jobs/new")
def new(page: CurrentPage, like: str = "page") -> Response:
    return _form_page(page, None, fields.texts(STARTING_POINTS.get(like, STARTING_POINTS["page"])))


@router.post("/jobs/new")
def create(page: CurrentPage, form: Form) -> Response:
    return _save(page, None, form)


@router.get("/jobs/{job}/edit")
def edit(page: CurrentPage, job: str) -> Response:
    found = page.veille.jobs.get(job)
    return _form_page(page, found, fields.texts(found.spec))


@router.post("/jobs/{job}/edit")
def update(page: CurrentPage, job: str, form: Form) -> Response:
    return _save(page, page.veille.jobs.get(job), form)


@router.post("/preview/times")
def preview_times(page: CurrentPage, form: Form) -> Response:
    schedule, zone = form.get("schedule", ""), form.get("timezone", "").strip() or None
    try:
        times = page.veille.next_times(schedule, timezone=zone, count=PREVIEW_TIMES)
    except InvalidError as error:
        return page.part("parts/refusal.html", message=fields.in_labels(str(error)))
    is_rough = bool(form.get("active_hours") or form.get("jitter"))
    return page.part("parts/times.html", times=times, is_rough=is_rough)


@router.post("/preview/monitor")
def preview_monitor(page: CurrentPage, form: Form) -> Response:
    try:
        seen = _inspect(page, page.veille.jobs.get(form["job"]) if form.get("job") else None, form)
    except VeilleError as error:
        return page.part("parts/refusal.html", message=fields.in_labels(str(error)))
    return page.part("parts/seen.html", seen=seen, limit=PREVIEW_ITEMS)


def _inspect(page: Page, job: Job | None, form: Mapping[str, str]) -> Inspection:
    spec = job.spec if job else JobSpec()
    watching = {
        name: text for name, text in fields.typed(form, spec).items() if OPTIONS[name].group == "Monitor"
    }
    settings = fields.changes(watching, spec)
    if job:
        return page.veille.monitors.check(job.id, **settings)
    if url := spec.changed(settings).monitor_url:
        return page.veille.monitors.check(url, **settings)
    raise InvalidError("There is no page to look at", "Give its address. A script is shown once it is saved.")


def _save(page: Page, job: Job | None, form: Mapping[str, str]) -> Response:
    spec = job.spec if job else JobSpec()
    values = fields.typed(form, spec)
    if job and form.get("version") != fields.version(spec):
        stale = ConflictError("The job was changed while this form was open", "Save again to overwrite that.")
        return _form_page(page, job, values, stale)
    try:
        changes = fields.changes(values, spec)
        _check_schedule(page, spec.changed(changes))
        saved = page.veille.jobs.edit(job.id, **changes) if job else page.veille.jobs.create(**changes)
    except VeilleError as error:
        return _form_page(page, job, values, error)
    return redirect(f"/jobs/{saved.id}")


def _check_schedule(page: Page, spec: JobSpec) -> None:
    """Saving would refuse it too, but without naming the field."""
    try:
        page.veille.next_times(spec.schedule, timezone=spec.timezone or None, count=1)
    except InvalidError as error:
        raise InvalidError(f"{flag('schedule')}: {error.cause}", error.fix) from error


def _form_page(
    page: Page, job: Job | None, values: Mapping[str, str], error: VeilleError | None = None
) -> Response:
    blamed = fields.setting_at_fault(error, values) if error else None
    message = str(error).removeprefix(f"{flag(blamed)}: ") if blamed else str(error or "")
    defaults = fields.texts(JobSpec())
    return page.show(
        "form.html",
        error=error,
        job=job,
        fields=fields.FIELDS,
        folded=fields.ADVANCED_GROUPS,
        values=values,
        version=fields.version(job.spec) if job else "",
        chosen={name for name, text in values.items() if text != defaults[name]},
        blamed=blamed,
        message=fields.in_labels(message),
        model=page.veille.status().model,
    )
