"""A run that is started from the page."""

import json
import threading
from collections.abc import Iterator
from queue import Empty, SimpleQueue

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from veille import Veille
from veille.doors.web.pages.advice import for_page
from veille.doors.web.pages.page import CurrentPage, Form, PageRoute, redirect
from veille.errors import VeilleError

# A blank line this often keeps proxies patient, and lets the server see a reader leave.
KEEP_ALIVE_SECONDS = 1

Events = SimpleQueue[dict[str, str] | None]

router = APIRouter(route_class=PageRoute)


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
