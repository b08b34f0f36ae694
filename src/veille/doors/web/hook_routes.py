"""`POST /hooks/{job}`, which takes events, and the routes under /api that manage a job's hook."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import JSONResponse

from veille.doors.web.bodies import Body, raw_body, read_fields
from veille.doors.web.guard import log
from veille.doors.web.problems import problem
from veille.doors.web.routes import Api, JobRef
from veille.doors.web.schemas import described, optional, schema_of
from veille.errors import HookRefusedError, NotFoundError, VeilleError
from veille.jobs.options import switch
from veille.records import to_json
from veille.records.hooks import Hook, Receipt

HOOK = schema_of(Hook)
_EVENT = described(schema_of(Receipt), 410, 415, 429, status=202)
_EVENT["openapi_extra"]["security"] = []

router = APIRouter()


@router.post("/hooks/{job}", **_EVENT)
def receive_event(
    veille: Api, job: JobRef, request: Request, body: Annotated[bytes, Depends(raw_body)]
) -> JSONResponse:
    """Store an event, and start the job. It takes the hook's own secret, and not the token.

    The proof is X-Hub-Signature-256, X-Gitlab-Token, a Standard Webhooks signature, or a bearer header.
    """
    sender = request.client.host if request.client else ""
    try:
        return JSONResponse(to_json(veille.hooks.receive(job, request.headers, body, sender=sender)), 202)
    except HookRefusedError as error:
        headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
        headers |= {"WWW-Authenticate": 'Bearer realm="hook"'} if error.status == 401 else {}
        return problem(error.status, error.cause, error.fix, headers)
    except VeilleError as error:  # its words may name the home or the database
        log.error("Cannot store an event: %s", error)
        return problem(503, "veille could not store the event", "Send it again later.")


@router.get("/api/jobs/{job}/hook", **described(HOOK, 404))
def get_hook(veille: Api, job: JobRef) -> JSONResponse:
    if (hook := veille.hooks.get(job)) is None:
        raise NotFoundError("The job has no hook", "Make one with a POST to this address.")
    return JSONResponse(to_json(hook))


@router.post("/api/jobs/{job}/hook", **described(HOOK, 404, body=optional(rotate=bool, secret=str)))
def create_hook(veille: Api, job: JobRef, body: Body) -> JSONResponse:
    """The job's hook, made if it has none. `rotate` makes a new secret, and `secret` sets the sender's."""
    return JSONResponse(to_json(veille.hooks.create(job, **read_fields(body, rotate=switch, secret=str))))


@router.delete("/api/jobs/{job}/hook", **described(HOOK, 404))
def remove_hook(veille: Api, job: JobRef) -> JSONResponse:
    """The events that it has stored still wait."""
    return JSONResponse(to_json(veille.hooks.remove(job)))
