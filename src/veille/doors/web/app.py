"""The web application: the API, the page and its files, all behind the guard."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from veille import Veille
from veille.doors.web import (
    archive_routes,
    feed,
    follow_up_routes,
    hook_routes,
    metrics,
    pages,
    routes,
    schemas,
    source_routes,
)
from veille.doors.web.guard import Guard
from veille.doors.web.pages.tickets import RecentPosts
from veille.doors.web.problems import problem, refusal, status_of, wants_page
from veille.doors.web.sessions import Sessions
from veille.errors import VeilleError


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return super().openapi() | {"components": schemas.components()}


def create_app(veille: Veille, token: str, hosts: Iterable[str] = ()) -> FastAPI:
    """An application over `veille`, which runs no schedule. It answers to `hosts` and the loopback names."""
    app = _App(
        title="veille",
        version=version("veille"),
        generate_unique_id_function=lambda route: route.name,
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
    app.state.recent_posts = RecentPosts()
    app.state.sessions = Sessions(veille.home, token)
    app.add_middleware(Guard, token=token, hosts=hosts, sessions=app.state.sessions)
    app.add_api_route("/healthz", _healthz, name="check_health")
    app.add_api_route("/healthz", _healthz, methods=["HEAD"], include_in_schema=False)
    for router in (
        routes.router,
        archive_routes.router,
        source_routes.router,
        follow_up_routes.router,
        hook_routes.router,
        metrics.router,
        feed.router,
    ):
        app.include_router(router)
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")), name="static")
    return app


async def _healthz() -> dict[str, str]:
    """Needs no token. It says that the process answers; /metrics says how the jobs are doing."""
    return {"status": "ok"}


async def _refused(_: Request, error: VeilleError) -> Response:
    return problem(status_of(error), error.cause, error.fix)


async def _bad_parameter(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return problem(422, f"The parameter {first['loc'][-1]!r} cannot be used", f"{first['msg']}.")


async def _not_served(request: Request, error: HTTPException) -> Response:
    if wants_page(request):
        return refusal(request, error.status_code, "There is no page at this address", "Start from the menu.")
    return problem(error.status_code, error.detail, "The routes are in /openapi.json.", error.headers)
