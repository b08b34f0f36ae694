"""The routes under /api. Each is one call of the public API, made in a worker thread."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.responses import JSONResponse

from veille import Veille
from veille.cost.api import MAX_DAYS
from veille.doors.web.bodies import Body, job_changes, read_fields
from veille.doors.web.schemas import TEXT, array, described, optional, ref
from veille.editing.validation import setting_warnings
from veille.errors import InvalidError
from veille.jobs.options import line, switch
from veille.records import Job, to_json
from veille.util.text import clean

MAX_RUNS = 1000


async def _veille(request: Request) -> Veille:
    veille: Veille = request.app.state.veille
    return veille


Api = Annotated[Veille, Depends(_veille)]
JobRef = Annotated[str, Path(description="A name in any letter case, an id, or four characters of one.")]
Limit = Annotated[int, Query(ge=1, le=MAX_RUNS)]
SAVED_JOB, TRASHED = ref("SavedJob"), ref("Trashed")
JOB, RUN, NOTE, MESSAGE = ref("Job"), ref("Run"), ref("Note"), ref("Message")
NOTE_VALUE = optional() | {"properties": {"value": TEXT, "key": {}}, "required": ["value"]}

router = APIRouter(prefix="/api")


def _answer(value: object, status: int = 200) -> JSONResponse:
    return JSONResponse(to_json(value), status)


def _saved(job: Job) -> dict[str, object]:
    warnings = [*job.edit_warnings, *([] if job.unreadable else setting_warnings(job.spec))]
    return {**to_json(job), **({"warnings": warnings} if warnings else {})}


@router.get("/jobs", **described(array(JOB)))
def list_jobs(veille: Api, all: bool = False) -> JSONResponse:
    """Oldest first. Completed jobs only with `all`."""
    return _answer(veille.jobs.list(all=all))


@router.post("/jobs", **described(SAVED_JOB, 404, body=ref("JobSettings"), status=201))
def create_job(veille: Api, body: Body) -> JSONResponse:
    job = veille.jobs.create(**job_changes(body))
    return JSONResponse(_saved(job), 201, {"Location": f"/api/jobs/{job.id}"})


@router.get("/jobs/{job}", **described(JOB, 404))
def get_job(veille: Api, job: JobRef) -> JSONResponse:
    """Secrets in its settings are masked."""
    return _answer(veille.jobs.get(job))


@router.patch("/jobs/{job}", **described(SAVED_JOB, 404, body=ref("JobSettings")))
def edit_job(veille: Api, job: JobRef, body: Body) -> JSONResponse:
    """Change the settings that are given. A record that was just fetched changes nothing."""
    found = veille.jobs.get(job)
    changes = job_changes(body, found)
    return JSONResponse(_saved(veille.jobs.edit(found.id, **changes) if changes else found))


@router.delete("/jobs/{job}", **described(SAVED_JOB, 404))
def remove_job(veille: Api, job: JobRef, unlink: bool = False) -> JSONResponse:
    """Move it to the trash. `unlink` also takes it out of the jobs that read it."""
    removed = veille.jobs.remove(job, unlink=unlink)
    return _answer({**to_json(removed), "warnings": removed.edit_warnings})


@router.post("/jobs/{job}/pause", **described(JOB, 404, body=optional(reason=str)))
def pause_job(veille: Api, job: JobRef, body: Body) -> JSONResponse:
    return _answer(veille.jobs.pause(job, **read_fields(body, reason=line)))


@router.post("/jobs/{job}/resume", **described(JOB, 404, body=optional(at=str, run_now=bool)))
def resume_job(veille: Api, job: JobRef, body: Body) -> JSONResponse:
    return _answer(veille.jobs.resume(job, **read_fields(body, at=line, run_now=switch)))


@router.post("/jobs/{job}/run", **described(RUN, 404, 409, body=optional(force=bool, urgent=bool)))
def run_job(veille: Api, job: JobRef, body: Body, force: bool = False, urgent: bool = False) -> JSONResponse:
    """Run it now and wait. A run that fails is still an answer: see its `status`.

    With `urgent`, only what cannot wait is told. If that is nothing, the run is not stored.
    """
    given = read_fields(body, force=switch, urgent=switch)
    return _answer(veille.runs.now(job, force=given.get("force", force), urgent=given.get("urgent", urgent)))


@router.post("/jobs/{job}/sample", **described(RUN, 404))
def sample_job(veille: Api, job: JobRef) -> JSONResponse:
    """A report on the newest entries that the sources hold now. Only its cost is stored, and nothing is sent.

    The answer is a run with an empty `id`. One that fails is still an answer: see its `status`.
    """
    return _answer(veille.runs.sample(job))


@router.get("/jobs/{job}/runs", **described(array(RUN), 404))
def list_job_runs(veille: Api, job: JobRef, limit: Limit = 20) -> JSONResponse:
    """Newest first."""
    return _answer(veille.runs.list(job, limit=limit))


@router.get("/jobs/{job}/notepad", **described({"type": "object", "additionalProperties": TEXT}, 404))
def list_notes(veille: Api, job: JobRef) -> JSONResponse:
    return _answer(veille.notepads.list(job))


@router.get("/jobs/{job}/notepad/{key:path}", **described(NOTE, 404))
def get_note(veille: Api, job: JobRef, key: str) -> JSONResponse:
    return _note(key, veille.notepads.get(job, key))


@router.put("/jobs/{job}/notepad/{key:path}", **described(NOTE, 404, body=NOTE_VALUE))
def set_note(veille: Api, job: JobRef, key: str, body: Body) -> JSONResponse:
    """A `key` in the body is ignored, so that a fetched note can be sent back."""
    if not isinstance(value := body.get("value"), str) or body.keys() - {"key", "value"}:
        raise InvalidError("That is not a note", 'Send {"value": "text"}.')
    veille.notepads.set(job, key, value)
    return _note(key, value)


@router.delete("/jobs/{job}/notepad/{key:path}", **described(NOTE, 404))
def delete_note(veille: Api, job: JobRef, key: str) -> JSONResponse:
    value = veille.notepads.get(job, key)
    veille.notepads.delete(job, key)
    return _note(key, value)


def _note(key: str, value: str) -> JSONResponse:
    return _answer({"key": clean(key).strip(), "value": clean(value)})


@router.get("/runs", **described(array(RUN)))
def list_runs(veille: Api, limit: Limit = 20) -> JSONResponse:
    """Of all jobs, newest first."""
    return _answer(veille.runs.list(limit=limit))


@router.get("/runs/{run}", **described(ref("RunLog"), 404))
def get_run(veille: Api, run: str) -> JSONResponse:
    """With its prompts, diff and tool calls."""
    found = veille.runs.get(run)
    return JSONResponse(to_json(found) | to_json(veille.runs.transcript(found.id)))


@router.get("/incidents", **described(array(ref("Incident"))))
def list_incidents(
    veille: Api, state: Literal["open", "acknowledged", "resolved", "all"] = "open"
) -> JSONResponse:
    return _answer(veille.incidents.list(state))


@router.post("/incidents/{id}/ack", **described(ref("Incident"), 404))
def acknowledge_incident(veille: Api, id: str) -> JSONResponse:
    return _answer(veille.incidents.ack(id))


@router.get("/outbox", **described(array(MESSAGE), 404))
def list_messages(veille: Api, job: str | None = None) -> JSONResponse:
    """The messages that wait or have failed, oldest first."""
    return _answer(veille.outbox.list(job))


@router.post("/outbox/retry", **described(array(MESSAGE), 404))
def retry_messages(veille: Api, job: str | None = None) -> JSONResponse:
    """Send them now. The answer shows how each then stands."""
    return _answer(veille.outbox.retry(job))


@router.get("/outbox/{id}", **described(MESSAGE, 404))
def get_message(veille: Api, id: str) -> JSONResponse:
    return _answer(veille.outbox.get(id))


@router.post("/outbox/{id}/retry", **described(array(MESSAGE), 404))
def retry_message(veille: Api, id: str) -> JSONResponse:
    """Send it now. It becomes several if its target was replaced by several."""
    return _answer(veille.outbox.retry(veille.outbox.get(id).id))


@router.delete("/outbox/{id}", **described(MESSAGE, 404, 409))
def discard_message(veille: Api, id: str) -> JSONResponse:
    return _answer(veille.outbox.discard(veille.outbox.get(id).id)[0])


@router.post("/outbox/{id}/restore", **described(MESSAGE, 404))
def restore_message(veille: Api, id: str) -> JSONResponse:
    """Let a discarded message wait again."""
    return _answer(veille.outbox.restore(id))


@router.get("/trash", **described(array(TRASHED)))
def list_trash(veille: Api) -> JSONResponse:
    """The removed jobs and sources, the latest first."""
    return _answer(veille.trash.list())


@router.post("/trash/{id}/restore", **described(TRASHED, 404, 409))
def restore_from_trash(veille: Api, id: str) -> JSONResponse:
    """Put back a job with its history, or a source with its snapshot."""
    return _answer(veille.trash.restore(id))


@router.delete("/trash", **described(array(TRASHED)))
def empty_trash(veille: Api) -> JSONResponse:
    """Delete all of it for good. The answer lists what that was."""
    return _answer(veille.trash.empty())


@router.get("/status", **described(ref("Overview")))
def get_status(veille: Api) -> JSONResponse:
    return _answer(veille.status())


@router.get("/usage", **described(ref("UsageReport"), 404))
def get_usage(
    veille: Api,
    job: str | None = None,
    days: Annotated[int, Query(ge=1, le=MAX_DAYS)] = 30,
    month: str | None = None,
) -> JSONResponse:
    """Calls, tokens and cost in the last `days` days, today included, or in a `month` like 2027-03."""
    return _answer(veille.usage(job, days=days, month=month))
