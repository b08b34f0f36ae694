"""What is broken: the incidents, and the messages that were not delivered."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from veille.doors.web.pages.page import CurrentPage, PageRoute, redirect
from veille.records import Message

MAX_ROWS = 100

router = APIRouter(route_class=PageRoute)


@router.get("/incidents")
def incidents(
    page: CurrentPage, state: str = "open", sent: int = 0, unsent: int = 0, dropped: int = 0, undo: str = ""
) -> Response:
    """The counts say what became of the messages that were just tried again or discarded.

    `undo` is the one that can be restored.
    """
    found, waiting = page.veille.incidents.list(state), page.veille.outbox.list()
    return page.show(
        "incidents.html",
        state=state,
        incidents=found[:MAX_ROWS],
        total=len(found),
        waiting=waiting[:MAX_ROWS],
        outcome={"sent": sent, "unsent": unsent, "dropped": dropped, "undo": undo},
        labels=page.job_labels(each.job_id for each in found[:MAX_ROWS]),
    )


@router.post("/incidents/{incident}/ack")
def acknowledge(page: CurrentPage, incident: str, back: str = "") -> Response:
    job_id = page.veille.incidents.ack(incident).job_id
    return redirect({"job": f"/jobs/{job_id}", "front": "/"}.get(back, "/incidents"))


@router.post("/outbox/retry")
def retry_all(page: CurrentPage) -> Response:
    return _tell_outcome(page.veille.outbox.retry())


@router.post("/outbox/{message}/retry")
def retry(page: CurrentPage, message: str) -> Response:
    found = page.veille.outbox.get(message)  # it may have gone out since the page was shown
    return _tell_outcome([found] if found.state == "sent" else page.veille.outbox.retry(found.id))


@router.post("/outbox/{message}/discard")
def discard(page: CurrentPage, message: str) -> Response:
    found = page.veille.outbox.get(message)
    if found.state == "sent":
        return _tell_outcome([found])
    page.veille.outbox.discard(found.id)
    return redirect(f"/incidents?dropped=1&undo={found.id}#outcome")


@router.post("/outbox/{message}/restore")
def restore(page: CurrentPage, message: str) -> Response:
    page.veille.outbox.restore(message)
    return redirect("/incidents#waiting")


def _tell_outcome(messages: Sequence[Message]) -> Response:
    counts = Counter(each.state if each.state in ("sent", "dropped") else "unsent" for each in messages)
    return redirect(f"/incidents?{urlencode(counts)}#outcome")
