"""The list of jobs, and one job with its runs and notepad."""

from dataclasses import dataclass, replace
from math import ceil
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Response

from veille.doors.web.pages import fields
from veille.doors.web.pages.page import CurrentPage, Form, JobLabel, Page, PageRoute, redirect
from veille.errors import ConflictError, InvalidError, NotFoundError, VeilleError
from veille.records import FAILURES, Job
from veille.text import fold

PAGE_SIZE = 25
STRIP_RUNS = 24
JOB_RUNS = 15
MAX_JOB_RUNS = 500

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class RefusedNote:
    key: str
    value: str
    is_stale: bool  # the notepad holds a value that the form did not show


@router.get("/jobs")
def all_jobs(page: CurrentPage, q: str = "", state: str = "", p: int = 1) -> Response:
    every = page.veille.jobs.list(all=True)
    ranked = page.veille.jobs.search(q) if q.strip() else sorted(every, key=_failing_first)
    found = [job for job in ranked if state in ("", _standing(job))]
    pages = max(ceil(len(found) / PAGE_SIZE), 1)
    number = min(max(p, 1), pages)
    shown = found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    return page.show(
        "jobs.html",
        rows=[(job, page.veille.runs.list(job.id, limit=STRIP_RUNS)) for job in shown],
        total=len(every),
        found=len(found),
        query={"q": q, "state": state},
        number=number,
        pages=pages,
    )


@router.get("/jobs/{job}")
def one_job(page: CurrentPage, job: str, runs: int = JOB_RUNS) -> Response:
    return _job_page(page, job, min(max(runs, 1), MAX_JOB_RUNS))


@router.post("/jobs/{job}/pause")
def pause(page: CurrentPage, job: str) -> Response:
    return redirect(f"/jobs/{page.veille.jobs.pause(job).id}")


@router.post("/jobs/{job}/resume")
def resume(page: CurrentPage, job: str) -> Response:
    try:
        return redirect(f"/jobs/{page.veille.jobs.resume(job).id}")
    except InvalidError as error:
        return _job_page(page, job, error=error)


@router.get("/jobs/{job}/delete")
def ask_to_delete(page: CurrentPage, job: str) -> Response:
    return page.show("delete.html", job=page.veille.jobs.get(job), readers=page.veille.jobs.readers(job))


@router.post("/jobs/{job}/delete")
def delete(page: CurrentPage, job: str, form: Form) -> Response:
    page.veille.jobs.remove(job, unlink="unlink" in form)
    return redirect("/jobs")


@router.post("/jobs/{job}/notepad")
def change_note(page: CurrentPage, job: str, form: Form) -> Response:
    """`was` is the value that the form showed. A form for a new note has none."""
    job_id, key, value = page.veille.jobs.get(job).id, form.get("key", "").strip(), form.get("value", "")
    try:
        if "delete" in form:
            page.veille.notepads.delete(job_id, key, expected=form.get("was", ...))
        else:
            page.veille.notepads.set(job_id, key, value, expected=form.get("was"))
    except (InvalidError, ConflictError, NotFoundError) as error:
        note = RefusedNote(key, value, is_stale=isinstance(error, ConflictError))
        return _job_page(page, job_id, error=error, note=note)
    return redirect(f"/jobs/{job_id}#notepad")


def _job_page(
    page: Page,
    ref: str,
    limit: int = JOB_RUNS,
    *,
    error: VeilleError | None = None,
    note: RefusedNote | None = None,
) -> Response:
    veille = page.veille
    job = veille.jobs.get(ref)
    runs = veille.runs.list(job.id, limit=max(limit + 1, STRIP_RUNS))
    unresolved = [*veille.incidents.list(), *veille.incidents.list("acknowledged")]
    return page.show(
        "job.html",
        error=error,
        job=job,
        runs=runs[:limit],
        strip=runs[:STRIP_RUNS],
        more=min(limit * 4, MAX_JOB_RUNS) if limit < min(len(runs), MAX_JOB_RUNS) else None,
        reports=veille.inbox.list(job.id, limit=1),
        feedback=veille.feedback.list(job.id),
        label=JobLabel.of(job),
        upcoming=veille.jobs.upcoming(job),
        zone=ZoneInfo(job.spec.timezone or "UTC"),
        warnings=veille.jobs.warnings(job),
        incidents=[each for each in unresolved if each.job_id == job.id],
        notes=veille.notepads.list(job.id),
        note=note,
        settings=fields.summary(replace(job.spec, context_from=_names(page, job.spec.context_from))),
        usage=veille.usage(job.id),
    )


def _names(page: Page, job_ids: tuple[str, ...]) -> tuple[str, ...]:
    labels = page.job_labels(job_ids)
    return tuple(labels[each].name or each for each in job_ids)


def _failing_first(job: Job) -> tuple[bool, bool, str]:
    return _standing(job) != "failing", job.state == "completed", fold(job.name)


def _standing(job: Job) -> str:
    return "failing" if job.state == "scheduled" and job.last_status in FAILURES else job.state
