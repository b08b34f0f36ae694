"""The web application: the API, the page and its files, all behind the guard."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from veille import Veille
from veille.doors.web import pages
from veille.doors.web.guard import Guard
from veille.doors.web.problems import problem, status_of
from veille.errors import VeilleError


def create_app(veille: Veille, token: str, hosts: Iterable[str] = ()) -> FastAPI:
    """An application over `veille`, which runs no schedule. It answers to `hosts` and the loopback names."""
    app = FastAPI(
        title="veille",
        version=version("veille"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={
            VeilleError: _refused,
            RequestValidationError: _bad_parameter,
            HTTPException: _not_served,
        },
    )
    app.state.veille = veille
    app.add_middleware(Guard, token=token, hosts=hosts)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")), name="static")
    return app


async def _refused(_: Request, error: VeilleError) -> Response:
    return problem(status_of(error), error.cause, error.fix)


async def _bad_parameter(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return problem(422, f"The parameter {first['loc'][-1]!r} cannot be used", f"{first['msg']}.")


async def _not_served(_: Request, error: HTTPException) -> Response:
    return problem(error.status_code, error.detail, "The routes are in /openapi.json.", error.headers)
