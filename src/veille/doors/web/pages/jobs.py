"""The list of jobs, one job with its runs and notepad, and a run that is started from the page."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from queue import Empty, SimpleQueue

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from veille import Veille
from veille.doors.web.pages import fields
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import ConflictError, InvalidError, NotFoundError, VeilleError
from veille.records import FAILURES, Job
from veille.redact import redact_spec

PAGE_SIZE = 25
STRIP_RUNS = 24
JOB_RUNS = 15
MAX_JOB_RUNS = 500

router = APIRouter(route_class=PageRoute)

KEEP_ALIVE_SECONDS = (
    1  # a blank line this often keeps proxies patient, and lets the server see a reader leave
)

Events = SimpleQueue[dict[str, str] | None]


@dataclass(frozen=True)
class RefusedNote:
    key: str
    value: str
    is_stale: bool  # the notepad holds a value that the form did not show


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


@router.post("/jobs/{job}/run")
def run_and_wait(page: CurrentPage, job: str, form: Form) -> Response:
    """For a browser without JavaScript."""
    return redirect(f"/runs/{page.veille.runs.now(job, force='force' in form).id}")


@router.post("/jobs/{job}/run/live")
def run_live(page: CurrentPage, job: str, form: Form) -> Response:
    """One JSON object a line: a `stage` for each stage, then the `run` or an `error`."""
    events = Events()
    # In a thread of its own, the run goes on when the page is closed.
    threading.Thread(target=_run, args=(page.veille, job, "force" in form, events), daemon=True).start()
    return StreamingResponse(_lines(events), media_type="application/x-ndjson")


def _run(veille: Veille, job: str, force: bool, events: Events) -> None:
    try:
        run = veille.runs.now(job, force=force, on_stage=lambda stage: events.put({"stage": stage}))
        events.put({"run": run.id})
    except VeilleError as error:
        events.put({"error": str(error)})
    finally:
        events.put(None)


def _lines(events: Events) -> Iterator[str]:
    while True:
        try:
            event = events.get(timeout=KEEP_ALIVE_SECONDS)
        except Empty:
            yield "\n"
            continue
        if event is None:
            return
        yield f"{json.dumps(event)}\n"
