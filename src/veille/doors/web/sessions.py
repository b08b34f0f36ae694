"""Which browsers are signed in. A cookie proves itself, so only the signing out is stored.

The file's first line is the time at which everyone was last signed out, and is part of every proof. Each
other line is a session that has ended since.
"""

import re
import secrets
import threading
import time

from starlette.requests import Request
from starlette.responses import Response

from veille.doors.web.access import SIGN_IN_CODE_SECONDS, derive_key, is_sign_in_code
from veille.settings import Home, read_file, write_file
from veille.util.signatures import matches
from veille.util.text import decode

SIGNED_OUT_FILE = "web.signed-out"
COOKIE_SECONDS = 90 * 24 * 3600
_SESSION = re.compile(r"([0-9]{1,12})-[0-9a-f]{16}")


class Sessions:
    def __init__(self, home: Home, token: str) -> None:
        self._file, self._token = home.path / SIGNED_OUT_FILE, token
        # Cookies are shared between ports, and two homes on one machine must not sign each other out.
        self._cookie = f"veille-{derive_key(token, 'cookie')[:8]}"
        self._writing = threading.Lock()

    def accepts(self, given: str) -> bool:
        """Whether a link's token or code may sign a browser in. Signing out everywhere ends the codes."""
        if not is_sign_in_code(given, self._token, time.time()):
            return matches(given, self._token)
        since, made = self._read()[0].partition(".")[0], int(given.partition(".")[0]) - SIGN_IN_CODE_SECONDS
        return not since.isdecimal() or made > int(since)

    def sign_in(self, request: Request, answer: Response) -> None:
        session = f"{int(time.time())}-{secrets.token_hex(8)}"
        cookie = f"{session}.{self._proof(session, self._read()[0])}"
        secure = request.scope["scheme"] == "https"
        answer.set_cookie(
            self._cookie, cookie, COOKIE_SECONDS, httponly=True, samesite="strict", secure=secure
        )

    def of(self, request: Request) -> str | None:
        """The request's session, if it has one that still holds."""
        cookie, (since, ended) = request.cookies.get(self._cookie, ""), self._read()
        session, _, proof = cookie.partition(".")
        if not (_is_young(session) and matches(proof, self._proof(session, since))):
            return None
        return None if session in ended else session

    def sign_out(self, request: Request, answer: Response) -> None:
        with self._writing:
            if session := self.of(request):
                since, ended = self._read()
                self._write(since, *filter(_is_young, ended), session)
        answer.delete_cookie(self._cookie)

    def sign_out_everywhere(self, answer: Response) -> None:
        with self._writing:
            self._write(f"{time.time():.6f}")
        answer.delete_cookie(self._cookie)

    def _proof(self, session: str, since: str) -> str:
        return derive_key(self._token, f"session {session} {since}")

    def _read(self) -> tuple[str, list[str]]:
        since, *ended = decode(read_file(self._file)).split("\n")
        return since, ended

    def _write(self, *lines: str) -> None:
        write_file(self._file, "\n".join(lines).encode() + b"\n")


def _is_young(session: str) -> bool:
    found = _SESSION.fullmatch(session)
    return found is not None and time.time() < int(found[1]) + COOKIE_SECONDS
