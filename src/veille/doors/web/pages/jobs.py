"""The list of jobs, and one job with its runs and notepad."""

from collections.abc import Mapping
from math import ceil

from fastapi import APIRouter, Response

from veille.doors.web.pages import fields
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import InvalidError, VeilleError
from veille.records import FAILURES, Job
from veille.redact import redact_spec

PAGE_SIZE = 25
STRIP_RUNS = 24
JOB_RUNS = 15
MAX_JOB_RUNS = 500

router = APIRouter(route_class=PageRoute)


@router.get("/jobs")
def all_jobs(page: CurrentPage, q: str = "", state: str = "", p: int = 1) -> Response:
    every, wanted = page.veille.jobs.list(all=True), q.casefold().split()
    found = [job for job in every if state in ("", _standing(job)) and _matches(job, wanted)]
    found.sort(key=lambda job: (_standing(job) != "failing", job.state == "completed", job.name.casefold()))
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
    return page.show("delete.html", job=page.veille.jobs.get(job))


@router.post("/jobs/{job}/delete")
def delete(page: CurrentPage, job: str) -> Response:
    page.veille.jobs.remove(job)
    return redirect("/jobs")


@router.post("/jobs/{job}/notepad")
def change_note(page: CurrentPage, job: str, form: Form) -> Response:
    job_id, key, value = page.veille.jobs.get(job).id, form.get("key", ""), form.get("value", "")
    try:
        if "delete" in form:
            page.veille.notepads.delete(job_id, key)
        else:
            page.veille.notepads.set(job_id, key, value)
    except InvalidError as error:
        return _job_page(page, job_id, error=error, note={"key": key, "value": value})
    return redirect(f"/jobs/{job_id}#notepad")


def _job_page(
    page: Page,
    ref: str,
    limit: int = JOB_RUNS,
    *,
    error: VeilleError | None = None,
    note: Mapping[str, str] | None = None,
) -> Response:
    veille = page.veille
    job = veille.jobs.get(ref)
    runs = veille.runs.list(job.id, limit=max(limit + 1, STRIP_RUNS))
    return page.show(
        "job.html",
        error=error,
        job=job,
        runs=runs[:limit],
        strip=runs[:STRIP_RUNS],
        more=min(limit * 4, MAX_JOB_RUNS) if limit < min(len(runs), MAX_JOB_RUNS) else None,
        reports=veille.runs.reports(job.id, limit=1),
        upcoming=veille.jobs.upcoming(job),
        warnings=[fields.in_labels(warning) for warning in veille.jobs.warnings(job)],
        incidents=[each for each in veille.incidents.list() if each.job_id == job.id],
        notes=veille.notepads.list(job.id),
        note=note,
        settings=fields.summary(job.spec),
        usage=veille.usage(job.id),
    )


def _standing(job: Job) -> str:
    return "failing" if job.state == "scheduled" and job.last_status in FAILURES else job.state


def _matches(job: Job, wanted: list[str]) -> bool:
    def holds_all(url: str | None) -> bool:
        text = f"{job.id} {job.name} {job.spec.prompt or ''} {url or ''}".casefold()
        return all(word in text for word in wanted)

    # A search must not reveal a masked token, and masking is too slow to do for every job.
    return not wanted or (holds_all(job.spec.monitor_url) and holds_all(redact_spec(job.spec).monitor_url))
