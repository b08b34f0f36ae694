"""The cookies of one source, by a browser's rules. The standard library applies those."""

import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from http.cookiejar import CookieJar

    from yarl import URL

MAX_COOKIES = 50
MAX_COOKIE_CHARS = 4_096

_FIELDS = (
    *("version", "name", "value", "port", "port_specified", "domain", "domain_specified"),
    *("domain_initial_dot", "path", "path_specified", "secure", "expires", "discard"),
)
_SESSION_NAME = re.compile(r"sess|sid\b|token|auth|login|secret|key|jwt|[cx]srf", re.IGNORECASE)
_RANDOM = re.compile(r"(?<![^\W_])(?=[^\W\d_]*\d)(?=\d*[^\W\d_])[^\W_]{12}")
_MIN_SECRET_CHARS = 8


class Cookies:
    """Unlike a browser, this keeps apart the servers on other ports of one host."""

    def __init__(self, saved: Iterable[Sequence[Any]] = ()) -> None:
        self._jars: dict[int | None, CookieJar] = {}
        for port, *values in saved:
            from http.cookiejar import Cookie

            self._jar(port).set_cookie(Cookie(*values, None, None, {}))  # type: ignore[call-arg]

    def saved(self) -> list[list[Any]]:
        """What makes these cookies again, as plain JSON."""
        return [
            [port, *(getattr(cookie, name) for name in _FIELDS)]
            for port, jar in self._jars.items()
            for cookie in jar
            if not cookie.is_expired()
        ]

    def secrets(self) -> set[str]:
        """The values that may open a session. Others, such as a language, are ordinary words."""
        return {
            value
            for jar in self._jars.values()
            for cookie in jar
            if len(value := (cookie.value or "").strip('"')) >= _MIN_SECRET_CHARS
            and not value.replace(".", "").isdigit()
            and (_SESSION_NAME.search(cookie.name) or _RANDOM.search(value))
        }

    def header_for(self, url: "URL", given: str) -> str:
        """The Cookie header for a request: the user's own cookies, and the kept ones of other names."""
        if not (jar := self._jars.get(_port(url))):
            return given
        request = _request(url)
        jar.add_cookie_header(request)
        names = {pair.partition("=")[0].strip() for pair in given.split(";")}
        kept = request.get_header("Cookie", "").split("; ")
        return "; ".join(
            filter(None, [given, *(pair for pair in kept if pair.partition("=")[0] not in names)])
        )

    def keep(self, url: "URL", set_cookies: Sequence[str]) -> None:
        """Take an answer's Set-Cookie headers. Over the limit, older cookies make room."""
        from email.message import Message

        headers = Message()
        for line in set_cookies[:MAX_COOKIES]:
            if len(line) <= MAX_COOKIE_CHARS and line.isprintable():
                headers["Set-Cookie"] = line
        jar, request = self._jar(_port(url)), _request(url)
        answer: Any = SimpleNamespace(info=lambda: headers)
        older = {id(cookie): cookie for each in self._jars.values() for cookie in each}
        jar.extract_cookies(answer, request)
        held = [(each, cookie) for each in self._jars.values() for cookie in each]
        held.sort(key=lambda pair: id(pair[1]) in older)
        for each, cookie in held[MAX_COOKIES:]:
            each.clear(cookie.domain, cookie.path, cookie.name)

    def _jar(self, port: int | None) -> "CookieJar":
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        if port not in self._jars:
            policy = DefaultCookiePolicy(
                strict_domain=True, strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain
            )
            self._jars[port] = CookieJar(policy)
        return self._jars[port]


def _port(url: "URL") -> int | None:
    return None if url.is_default_port() else url.port


def _request(url: "URL") -> Any:
    from urllib.request import Request

    return Request(str(url.with_user(None)))
