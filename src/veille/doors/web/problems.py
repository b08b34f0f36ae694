"""Every refusal in one shape, its cause and its fix: as JSON for a program, and as a page for a browser."""

from collections.abc import Mapping

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from veille.doors.web.pages.page import error_page
from veille.errors import (
    BlockedError,
    ConflictError,
    InvalidError,
    NotFoundError,
    OutsideError,
    StoreError,
    VeilleError,
)
from veille.util.text import clean

MAX_CAUSE_CHARS = 2000  # a cause may quote the value that it refuses
STATUSES: Mapping[type[VeilleError], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    InvalidError: 422,
    BlockedError: 503,
    OutsideError: 503,
    StoreError: 503,
}


def status_of(error: VeilleError) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 400)


def problem(status: int, cause: str, fix: str = "", headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"cause": clean(cause[:MAX_CAUSE_CHARS]), "fix": clean(fix)}, status, headers)


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/")


def refusal(request: Request, status: int, cause: str, fix: str) -> Response:
    return error_page(VeilleError(cause, fix), status) if wants_page(request) else problem(status, cause, fix)
