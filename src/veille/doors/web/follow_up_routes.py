"""The routes under /api for the stored conversation about a run, and for proposals."""

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from veille.doors.web.bodies import Body, read_fields
from veille.doors.web.routes import Api
from veille.doors.web.schemas import TEXT, array, described, schema_of
from veille.jobs import options
from veille.records import to_json
from veille.records.chat import MAX_MESSAGE, FollowUp
from veille.records.proposals import StoredProposal

FOLLOW_UP, PROPOSAL = schema_of(FollowUp), schema_of(StoredProposal)
QUESTION = {"type": "object", "properties": {"message": TEXT}, "required": ["message"]}

router = APIRouter(prefix="/api")


@router.get("/runs/{run}/follow-ups", **described(array(FOLLOW_UP), 404))
def list_follow_ups(veille: Api, run: str) -> JSONResponse:
    """The conversation about a run, oldest first."""
    return JSONResponse(to_json(veille.follow_ups.list(run)))


@router.post("/runs/{run}/follow-ups", **described(FOLLOW_UP, 404, 409, body=QUESTION, status=201))
def ask_follow_up(veille: Api, run: str, body: Body) -> JSONResponse:
    """Ask, and wait for the answer. If the model fails or the budget is spent, its `error` says so.

    While no model is set, the answer is 409.
    """
    message = read_fields(body, message=options.text(MAX_MESSAGE)).get("message", "")
    return JSONResponse(to_json(veille.follow_ups.ask(run, message)), 201)


@router.get("/proposals", **described(array(PROPOSAL)))
def list_proposals(veille: Api) -> JSONResponse:
    """What waits for a yes or a no, oldest first."""
    return JSONResponse(to_json(veille.proposals.list()))


@router.post("/proposals/{id}/accept", **described(PROPOSAL, 404))
def accept_proposal(veille: Api, id: str) -> JSONResponse:
    """Make the change. The first decision stands, and `state` and `outcome` tell it."""
    return JSONResponse(to_json(veille.proposals.accept(id)))


@router.post("/proposals/{id}/decline", **described(PROPOSAL, 404))
def decline_proposal(veille: Api, id: str) -> JSONResponse:
    return JSONResponse(to_json(veille.proposals.decline(id)))
