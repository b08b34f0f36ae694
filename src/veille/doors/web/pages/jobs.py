"""The list of jobs, and one job with all that belongs to it."""

from collections import Counter
from dataclasses import dataclass, replace
from math import ceil
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from veille.doors.web.pages import charts, fields
from veille.doors.web.pages.hooks import hook_view
from veille.doors.web.pages.page import CurrentPage, Form, JobLabel, Page, PageRoute, redirect
from veille.doors.web.pages.sources import source_list
from veille.editing.validation import creation_warnings
from veille.errors import ConflictError, InvalidError, NotFoundError, VeilleError
from veille.jobs.spec import JobSpec
from veille.records import FAILURES, Job, Run
from veille.records.incidents import Incident
from veille.util.text import fold

PAGE_SIZE = 25
STRIP_RUNS = 24
JOB_RUNS = 15
JOB_SOURCES = 8
JOB_CONDITIONS = 20
JOB_FINDINGS = 20
JOB_VALUES = 4
MAX_SHOWN = 500  # of runs, of waiting findings, and of values
CHARTED_CHANGES = 5_000

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class RefusedNote:
    key: str
    value: str
    is_stale: bool  # the notepad holds a value that the form did not show


@dataclass(frozen=True)
class View:
    """What the address of a job's page asks to see."""

    runs: int = JOB_RUNS
    waiting: int = JOB_FINDINGS
    values: int = JOB_VALUES
    secret: bool = False  # the hook's
    rotated: bool = False
    created: bool = False
    found: int | None = None  # by the check that was just made


_USUAL = View()


@router.get("/jobs")
def all_jobs(page: CurrentPage, q: str = "", state: str = "", p: int = 1) -> Response:
    every = page.veille.jobs.list(all=True)
    dead = Counter(each.job_id for each in _unresolved(page) if each.kind in ("source", "blind"))

    def standing(job: Job) -> str:
        is_failing = job.state == "scheduled" and (job.last_status in FAILURES or dead[job.id])
        return "failing" if is_failing else job.state

    def failing_first(job: Job) -> tuple[bool, bool, str]:
        return standing(job) != "failing", job.state == "completed", fold(job.name)

    ranked = page.veille.jobs.search(q) if q.strip() else sorted(every, key=failing_first)
    found = [job for job in ranked if state in ("", standing(job))]
    pages = max(ceil(len(found) / PAGE_SIZE), 1)
    number = min(max(p, 1), pages)
    shown = found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    return page.show(
        "jobs.html",
        rows=[(job, page.veille.runs.list(job.id, limit=STRIP_RUNS)) for job in shown],
        dead=dead,
        total=len(every),
        found=len(found),
        query={"q": q, "state": state},
        number=number,
        pages=pages,
    )


@router.get("/jobs/{job}")
def one_job(page: CurrentPage, job: str, view: Annotated[View, Depends()]) -> Response:
    return job_page(page, job, view)


@router.post("/jobs/{job}/pause")
def pause(page: CurrentPage, job: str) -> Response:
    return redirect(f"/jobs/{page.veille.jobs.pause(job).id}")


@router.post("/jobs/{job}/resume")
def resume(page: CurrentPage, job: str) -> Response:
    try:
        return redirect(f"/jobs/{page.veille.jobs.resume(job).id}")
    except InvalidError as error:
        return job_page(page, job, error=error)


@router.get("/jobs/{job}/delete")
def ask_to_delete(page: CurrentPage, job: str) -> Response:
    return page.show("delete.html", job=page.veille.jobs.get(job), readers=page.veille.jobs.readers(job))


@router.post("/jobs/{job}/delete")
def delete(page: CurrentPage, job: str, form: Form) -> Response:
    removed = page.veille.jobs.remove(job, unlink="unlink" in form)
    return redirect(f"/jobs?removed={removed.id}")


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
        return job_page(page, job_id, error=error, note=note)
    return redirect(f"/jobs/{job_id}#notepad")


def job_page(
    page: Page,
    ref: str,
    view: View = _USUAL,
    *,
    error: VeilleError | None = None,
    note: RefusedNote | None = None,
    said: str | None = None,
    sample: Run | None = None,
) -> Response:
    veille = page.veille
    job, limit = veille.jobs.get(ref), _bounded(view.runs)
    runs = veille.runs.list(job.id, limit=max(limit + 1, STRIP_RUNS))
    findings, values = _bounded(view.waiting), _bounded(view.values)
    waiting = veille.findings.list(job.id, limit=findings + 1)
    recorded = veille.values.list(job.id, limit=CHARTED_CHANGES)
    histories = charts.histories(recorded, job.spec.all_sources() if recorded else (), veille.now())
    hook, named = hook_view(page, job.id, with_secret=view.secret), _with_job_names(page, job.spec)
    return page.show(
        "job.html",
        error=error,
        said=said,
        sample=sample,
        job=job,
        runs=runs[:limit],
        strip=runs[:STRIP_RUNS],
        more=_more(limit, len(runs)),
        reports=veille.inbox.list(job.id, limit=1),
        feedback=veille.feedback.list(job.id),
        label=JobLabel.of(job),
        upcoming=veille.jobs.upcoming(job),
        warnings=[*veille.jobs.warnings(job), *(creation_warnings(job.spec) if view.created else ())],
        incidents=[each for each in _unresolved(page) if each.job_id == job.id],
        notes=veille.notepads.list(job.id),
        note=note,
        settings=fields.summary(named),
        after=named.after,
        usage=veille.usage(job.id),
        forecast=veille.jobs.forecast(job),
        hook=hook,
        rotated=view.rotated,
        sources=source_list(page, job.id, JOB_SOURCES),
        found=view.found,
        waiting=waiting[:findings],
        has_more_waiting=len(waiting) > findings,
        more_waiting=_more(findings, len(waiting)),
        conditions=sorted(veille.values.conditions(job.id), key=lambda each: not each.holds),
        shown_conditions=JOB_CONDITIONS,
        histories=histories[:values],
        more_values=_more(values, len(histories)),
    )


def _bounded(asked: int) -> int:
    return min(max(asked, 1), MAX_SHOWN)


def _more(shown: int, found: int) -> int | None:
    """How many a "More" link asks for, if there are more to show."""
    return _bounded(shown * 4) if shown < min(found, MAX_SHOWN) else None


def _with_job_names(page: Page, spec: JobSpec) -> JobSpec:
    after = _names(page, (spec.after,))[0] if spec.after else None
    return replace(spec, context_from=_names(page, spec.context_from), after=after)


def _names(page: Page, job_ids: tuple[str, ...]) -> tuple[str, ...]:
    labels = page.job_labels(job_ids)
    return tuple(labels[each].name or each for each in job_ids)


def _unresolved(page: Page) -> list[Incident]:
    return [*page.veille.incidents.list(), *page.veille.incidents.list("acknowledged")]
