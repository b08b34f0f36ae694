"""A run that is started from the page."""

import json
import threading
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from veille import Veille
from veille.doors.outcomes import nothing_urgent
from veille.doors.web.pages.advice import for_page
from veille.doors.web.pages.jobs import job_page
from veille.doors.web.pages.page import CurrentPage, Form, PageRoute, redirect, render
from veille.errors import VeilleError

# A blank line this often keeps proxies patient, and lets the server see a reader leave.
KEEP_ALIVE_SECONDS = 1

Events = SimpleQueue[dict[str, str] | None]

router = APIRouter(route_class=PageRoute)


@router.post("/jobs/{job}/run")
def run_and_wait(page: CurrentPage, job: str, form: Form) -> Response:
    """For a browser without JavaScript."""
    if "sample" in form:
        return job_page(page, job, sample=page.veille.runs.sample(job))
    end = _run(page.veille, job, form, lambda _: None)
    return redirect(f"/runs/{end['run']}") if "run" in end else job_page(page, job, said=end["said"])


@router.post("/jobs/{job}/run/live")
def run_live(page: CurrentPage, job: str, form: Form) -> Response:
    """One JSON object a line: each `stage`, then the `run`, a `sample`, an `error` or what is `said`."""
    events = Events()
    # In a thread of its own, the run goes on when the page is closed.
    threading.Thread(target=_follow, args=(page.veille, job, form, events), daemon=True).start()
    return StreamingResponse(_lines(events), media_type="application/x-ndjson")


def _run(veille: Veille, job: str, form: Form, on_stage: Callable[[str], None]) -> dict[str, str]:
    if "sample" in form:
        return {"sample": render("parts/sample.html", sample=veille.runs.sample(job, on_stage=on_stage))}
    run = veille.runs.now(job, force="force" in form, urgent="urgent" in form, on_stage=on_stage)
    if said := nothing_urgent(run):
        return {"said": for_page(" ".join(filter(None, (said, *run.warnings, run.cause))))}
    return {"run": run.id}


def _follow(veille: Veille, job: str, form: Form, events: Events) -> None:
    try:
        events.put(_run(veille, job, form, lambda stage: events.put({"stage": stage})))
    except VeilleError as error:
        events.put({"error": for_page(error)})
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
