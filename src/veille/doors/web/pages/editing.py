"""Make or edit a job, with previews of its next times and of what its monitor sees."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response

from veille.doors.web.pages import fields, pointing
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import InvalidError, VeilleError
from veille.jobs.spec import OPTIONS, JobSpec, flag
from veille.jobs.zones import zone_names
from veille.masking.redact import source_label
from veille.records import Job
from veille.records.inspection import Inspection
from veille.records.pointing import Wish

PREVIEW_TIMES = 4
PREVIEW_ITEMS = 200
LOOK_TIMEOUT = "1m"
NEW_JOB = JobSpec(schedule="every 1h", continuity=True)

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class Look:
    """What the form's preview looks at."""

    settings: dict[str, Any]
    sources: dict[str, str]  # their names, by their numbers
    source: str | None
    filters: list[str]  # the descriptions of those that were chosen by pointing


@router.get("/jobs/new")
def new(page: CurrentPage) -> Response:
    return form_page(page, None, fields.texts(NEW_JOB))


@router.post("/jobs/new")
def create(page: CurrentPage, form: Form) -> Response:
    return _save(page, None, form)


@router.get("/jobs/{job}/edit")
def edit(page: CurrentPage, job: str) -> Response:
    found = page.veille.jobs.get(job)
    return form_page(page, found, fields.texts(found.spec))


@router.post("/jobs/{job}/edit")
def update(page: CurrentPage, job: str, form: Form) -> Response:
    return _save(page, page.veille.jobs.get(job), form)


@router.post("/preview/times")
def preview_times(page: CurrentPage, form: Form) -> Response:
    try:
        job = _edited(page, form)
        changes = _changes_in("When", job, form)
        times = page.veille.jobs.next_runs(job.id if job else None, count=PREVIEW_TIMES, **changes)
    except VeilleError as error:
        return page.part("parts/refusal.html", message=error)
    return page.part("parts/times.html", times=times, is_rough=bool(form.get("jitter") and not job))


@router.get("/preview/models")
def preview_models(page: CurrentPage, provider: str) -> Response:
    return page.part("parts/models.html", known_models=page.veille.setup.known_models(provider))


@router.post("/preview/monitor")
def preview_monitor(page: CurrentPage, form: Form) -> Response:
    try:
        job = _edited(page, form)
        look = _look(job, form)
        seen = _inspect(page, job, look)
    except VeilleError as error:
        return page.part("parts/refusal.html", message=error)
    lines = list(pointing.pointable(seen.items[:PREVIEW_ITEMS]))
    return page.part("parts/seen.html", seen=seen, lines=lines, look=look, limit=PREVIEW_ITEMS)


@router.post("/preview/offers")
def preview_offers(page: CurrentPage, form: Form, wish: Wish) -> Response:
    try:
        job, line = _edited(page, form), pointing.pointed_line(form)
        look = _look(job, form)
        offered = page.veille.filters.offer(
            job.id if job else None, line, wish, source=look.source, **look.settings
        )
    except VeilleError as error:
        return page.part("parts/refusal.html", message=error)
    return page.part("parts/pointed.html", offered=offered)


@router.post("/jobs/{job}/look")
def look_after_saving(page: CurrentPage, job: str) -> Response:
    """What is wrong with a job's page or its selectors. Saving does not wait for this."""
    try:
        warnings = page.veille.monitors.check(job, timeout=LOOK_TIMEOUT).warnings
    except VeilleError as error:
        warnings = (f"The job is saved, but its page could not be read: {error}",)
    return page.part("parts/warnings.html", warnings=warnings)


def _edited(page: Page, form: Mapping[str, str]) -> Job | None:
    return page.veille.jobs.get(form["job"]) if form.get("job") else None


def _changes_in(group: str, job: Job | None, form: Mapping[str, str]) -> dict[str, Any]:
    spec = job.spec if job else JobSpec()
    values = fields.merged(form, spec)[0] if job else fields.typed(form, fields.texts(spec))
    typed = {name: text for name, text in values.items() if OPTIONS[name].group == group}
    return fields.changes(typed, spec)


def _look(job: Job | None, form: Mapping[str, str]) -> Look:
    spec, settings = job.spec if job else JobSpec(), _changes_in("Monitor", job, form)
    filters, descriptions = pointing.chosen_filters(form, spec.changed(settings))
    sources = spec.changed(settings).all_sources()
    names = {str(number): source_label(each) for number, each in enumerate(sources, start=1)}
    source = form["looked_at"] if form.get("looked_at") in names else None
    return Look(settings | filters | {"timeout": LOOK_TIMEOUT}, names, source, descriptions)


def _inspect(page: Page, job: Job | None, look: Look) -> Inspection:
    settings = look.settings
    if job:
        return page.veille.monitors.check(job.id, source=look.source, **settings)
    first = next(iter(JobSpec().changed(settings).sources), None)
    if first and first.kind in ("url", "mailbox"):
        return page.veille.monitors.check(first.address, source=look.source, **settings)
    raise InvalidError(
        "There is no page to look at", "Give its address. A script or a topic is shown once it is saved."
    )


def _save(page: Page, job: Job | None, form: Mapping[str, str]) -> Response:
    spec = job.spec if job else JobSpec()
    values, clashes = fields.merged(form, spec) if job else (fields.typed(form, fields.texts(spec)), [])
    if clashes:
        stale = fields.clash_error(fields.FIELDS[name].label for name in clashes)
        return form_page(page, job, values, stale, form.get("filters", ""))
    try:
        changes = fields.changes(values, spec)
        changes |= pointing.chosen_filters(form, spec.changed(changes))[0]
        _check_schedule(page, spec.changed(changes))
        saved = page.veille.jobs.edit(job.id, **changes) if job else page.veille.jobs.create(**changes)
    except VeilleError as error:
        return form_page(page, job, values, error, form.get("filters", ""))
    if not job and saved.edit_warnings:
        return redirect(f"/jobs/{saved.id}?created=true")
    gone = {each.key for each in spec.all_sources()} - {each.key for each in saved.spec.all_sources()}
    return redirect(f"/jobs/{saved.id}?removed={saved.id}" if gone else f"/jobs/{saved.id}")


def _check_schedule(page: Page, spec: JobSpec) -> None:
    """Saving would refuse it too, but without naming the field."""
    try:
        page.veille.next_times(spec.schedule, timezone=spec.timezone or None, count=1)
    except InvalidError as error:
        raise InvalidError(f"{flag('schedule')}: {error.cause}", error.fix) from error


def form_page(
    page: Page,
    job: Job | None,
    values: Mapping[str, str],
    error: VeilleError | None = None,
    filters: str = "",
    *,
    is_suggested: bool = False,
) -> Response:
    defaults, left_out = fields.texts(JobSpec()), fields.left_out(job.spec) if job else set()
    shown = {name: text for name, text in values.items() if name not in left_out}
    return page.show(
        "form.html",
        job=job,
        folded=fields.ADVANCED_GROUPS,
        values=shown,
        filters=filters,
        version=fields.version(fields.texts(job.spec)) if job else "",
        chosen={name for name, text in shown.items() if text != defaults[name]},
        is_suggested=is_suggested,
        **form_context(page, shown, error),
    )


def form_context(page: Page, shown: Mapping[str, str], error: VeilleError | None) -> dict[str, Any]:
    """What parts/fields.html needs: the choices of the pickers, and the field that a refusal is about."""
    setup, blamed = page.veille.setup, fields.setting_at_fault(error, shown) if error else None
    blamed = blamed if blamed in shown else None
    return {
        "error": error,
        "blamed": blamed,
        "message": str(error).removeprefix(f"{flag(blamed)}: ") if blamed else str(error or ""),
        "fields": fields.FIELDS,
        "model": None if setup.model_problem() else setup.model().value,
        "providers": setup.providers(),
        "targets": setup.targets(),
        "zones": zone_names(),
        "is_zone_set": bool(setup.timezone().origin),
    }
