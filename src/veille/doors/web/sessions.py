"""Which browsers are signed in. A cookie proves itself, so only the signing out is stored.

A browser sends a host's cookies to every port of it, but only for addresses under the cookie's path. So a
signed-in browser finds the pages under a secret path, its *base*, which another port cannot know.

The file's first line is the time at which everyone was last signed out, and is part of every proof. Each
other line is a session that has ended since.
"""

import re
import secrets
import threading
import time

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from veille.doors.web.access import derive_key, forget_codes, spend_code
from veille.settings import Home, read_file, write_file
from veille.util.signatures import matches
from veille.util.text import decode

SIGNED_OUT_FILE = "web.signed-out"
COOKIE = "veille"
COOKIE_SECONDS = 90 * 24 * 3600
_BASE = re.compile(r"/s/[0-9a-f]{24}(?=/)")
_SESSION = re.compile(r"([0-9]{1,12})-[0-9a-f]{16}")


def base_of(path: str) -> str:
    """The base that a path starts with, whether or not it is the right one; else ""."""
    return found[0] if (found := _BASE.match(path)) else ""


class Sessions:
    def __init__(self, home: Home, token: str) -> None:
        self._home, self._file, self._token = home, home.path / SIGNED_OUT_FILE, token
        self._writing = threading.Lock()

    def sign_in(self, request: Request, code: str, target: str) -> Response | None:
        """Spend `code` on a session, and send the browser to `target` under its base; or None."""
        if not spend_code(self._home, self._token, code):
            return None
        session, since = f"{int(time.time())}-{secrets.token_hex(8)}", self._read()[0]
        base = f"/s/{derive_key(self._token, f'base {since}')[:24]}"
        answer = RedirectResponse(base + target, 303)
        answer.set_cookie(
            COOKIE,
            f"{session}.{self._proof(session, since, base)}",
            COOKIE_SECONDS,
            path=base,
            httponly=True,
            samesite="strict",
            secure=request.scope["scheme"] == "https",
        )
        return answer

    def of(self, request: Request) -> str | None:
        """The request's session, if it has one that still holds."""
        cookie, (since, ended) = request.cookies.get(COOKIE, ""), self._read()
        session, _, proof = cookie.partition(".")
        if not (_is_young(session) and matches(proof, self._proof(session, since, request.state.base))):
            return None
        return None if session in ended else session

    def sign_out(self, request: Request, answer: Response) -> None:
        with self._writing:
            if session := self.of(request):
                since, ended = self._read()
                self._write(since, *filter(_is_young, ended), session)
        answer.delete_cookie(COOKIE, request.state.base)

    def sign_out_everywhere(self, request: Request, answer: Response) -> None:
        with self._writing:
            self._write(f"{time.time():.6f}")
        forget_codes(self._home)
        answer.delete_cookie(COOKIE, request.state.base)

    def _proof(self, session: str, since: str, base: str) -> str:
        return derive_key(self._token, f"session {session} {since} {base}")

    def _read(self) -> tuple[str, list[str]]:
        since, *ended = decode(read_file(self._file)).split("\n")
        return since, ended

    def _write(self, *lines: str) -> None:
        write_file(self._file, "\n".join(lines).encode() + b"\n")


def _is_young(session: str) -> bool:
    found = _SESSION.fullmatch(session)
    return found is not None and time.time() < int(found[1]) + COOKIE_SECONDS
