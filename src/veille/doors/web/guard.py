"""What every request passes first: its host, its origin, its credentials and its size."""

import base64
import logging
from collections.abc import Iterable
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from veille.doors.web.access import derive_key
from veille.doors.web.pages.page import render
from veille.doors.web.problems import problem, refusal, wants_page
from veille.doors.web.sessions import Sessions, base_of
from veille.net.page_address import LOOPBACK, host_name
from veille.records.hooks import MAX_EVENT_BYTES
from veille.util.signatures import matches

MAX_BODY_BYTES = 2 << 20
READING = ("GET", "HEAD")
SIGN_IN_PATHS = ("/", "/reports")
FEED = "/feed.atom"
HOOKS = "/hooks/"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",  # our own pages need their base and origin, and no other may have them
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

log = logging.getLogger("veille")


class Guard:
    """ASGI middleware. Every path needs the token unless it is named here as open, also a new route."""

    def __init__(self, app: ASGIApp, token: str, hosts: Iterable[str], sessions: Sessions) -> None:
        self._app, self._token, self._sessions = app, token, sessions
        self._hosts = {*LOOPBACK, *(host_name(host) or host for host in hosts)}
        self._feed_token = derive_key(token, "feed")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self._app(scope, receive, send)
            return
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        base = base_of(scope["path"])
        scope = {**scope, "path": scope["path"].removeprefix(base)}
        request = Request(scope, receive)
        request.state.base = base
        try:
            await self._handle(request, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception:  # a fault of ours: the log gets it, redacted, and the client does not
            log.exception("Cannot answer %s %r", scope["method"], scope["path"])
            if not started:
                answer = refusal(request, 500, "veille could not answer", "See the daemon's log.")
                await answer(scope, receive, send_with_headers)

    async def _handle(self, request: Request, send: Send) -> None:
        # An event brings its own proof, which no other site can borrow. So it may come under any host name.
        is_event = request.method == "POST" and request.scope["path"].startswith(HOOKS)
        limit = MAX_EVENT_BYTES if is_event else MAX_BODY_BYTES
        if not is_event and (answer := self._intercept(request)):
            await answer(request.scope, request.receive, send)
        elif (body := await _read_body(request, limit)) is None:
            answer = refusal(request, 413, "The body is too large", f"The limit is {limit:,} bytes.")
            await answer(request.scope, request.receive, send)
        else:
            await self._app(request.scope, _replay(body, request.receive), send)

    def _intercept(self, request: Request) -> Response | None:
        """The answer to a request that goes no further."""
        path, reads = request.scope["path"], request.method in READING
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._serves(host, request.scope):
            return refusal(
                request, 400, "veille does not answer to this host name", "Add it to VEILLE_WEB_HOSTS."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(request, 403, "The request comes from another site", "Use veille's own page.")
        if reads and (path == "/healthz" or path.startswith("/static/")):
            return None
        if request.method == "GET" and path in SIGN_IN_PATHS and "token" in request.query_params:
            return self._sign_in(request, path)
        if matches(_credentials(request, "bearer"), self._token):
            return None
        if reads and path == FEED and self._may_read_feed(request):
            return None
        if not self._sessions.of(request):
            return _back_under_base(request, host) or _unauthorized(request)
        if reads or origin:
            return None
        return problem(403, "A change made with the cookie needs an Origin header", "Send the token instead.")

    def _serves(self, host: str, scope: Scope) -> bool:
        """A name that we do not know may be another site's, pointed at this machine."""
        reached_at, _ = scope.get("server") or (None, None)  # what 0.0.0.0 stood for, this time
        return (name := host_name(host)) is not None and (name in self._hosts or name == reached_at)

    def _sign_in(self, request: Request, path: str) -> Response:
        rest = [(key, value) for key, value in request.query_params.multi_items() if key != "token"]
        target = f"{path}?{urlencode(rest)}" if rest else path
        if answer := self._sessions.sign_in(request, request.query_params["token"], target):
            return answer
        if self._sessions.of(request):  # it is the link that this browser has used
            return RedirectResponse(request.state.base + target, 303)
        return _unauthorized(request)

    def _may_read_feed(self, request: Request) -> bool:
        """Feed readers send no bearer header. Only the read-only token may stand in an address."""
        password = _password(request)
        return (
            matches(request.query_params.get("token"), self._feed_token)
            or matches(password, self._feed_token)
            or matches(password, self._token)
        )


def _back_under_base(request: Request, host: str) -> Response | None:
    """The pages' links and forms name no base, so it is taken from the page that they are on."""
    base = base_of(request.headers.get("referer", "").partition(f"://{host}")[2])
    if request.state.base or not base:
        return None
    path, query = (request.scope[part].decode("latin-1") for part in ("raw_path", "query_string"))
    return RedirectResponse(f"{base}{path}?{query}" if query else base + path, 307)


def _credentials(request: Request, scheme: str) -> str | None:
    given, _, value = request.headers.get("authorization", "").partition(" ")
    return value.strip() if given.lower() == scheme else None


def _password(request: Request) -> str | None:
    try:
        return base64.b64decode(_credentials(request, "basic") or "").decode().partition(":")[2]
    except ValueError:
        return None


def _unauthorized(request: Request) -> Response:
    path = request.scope["path"]
    if wants_page(request):
        answer: Response = HTMLResponse(render("sign_in.html", had_link="token" in request.query_params), 401)
    else:
        fix = "Send 'Authorization: Bearer TOKEN'. 'veille link --json' gives the token."
        answer = problem(401, "The token is missing or wrong", fix)
    answer.headers["WWW-Authenticate"] = f'{"Basic" if path == FEED else "Bearer"} realm="veille"'
    return answer


async def _read_body(request: Request, limit: int) -> bytes | None:
    """The body, or None as soon as it is known to be over the limit."""
    if int(request.headers.get("content-length", 0)) > limit:
        return None
    body = bytearray()
    async for chunk in request.stream():  # a chunked body declares no length
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)


def _replay(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replayed() -> Message:
        return waiting.pop() if waiting else await receive()

    return replayed
