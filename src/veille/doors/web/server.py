"""The daemon's web server: a port that is bound at once, and a thread that serves it once someone calls."""

import errno
import logging
import selectors
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from veille.api import Hosted
from veille.doors.web.access import load_token, sign_in_link
from veille.errors import InvalidError, VeilleError
from veille.net.page_address import configured_hosts
from veille.settings import ADDRESS_FILE, DEFAULT_HOST, DEFAULT_PORT, Home

if TYPE_CHECKING:
    import uvicorn

STOP_SECONDS = 3  # for answers that are under way

log = logging.getLogger("veille")


class WebServer:
    """It shares neither a loop nor a connection with the scheduler, so it cannot hold up or end it."""

    def __init__(self, home: Home, host: str | None, port: int | None) -> None:
        self._token = load_token(home)
        self._hosts = [host or DEFAULT_HOST, *configured_hosts(home.settings())]
        self._veille = Hosted(home.path)
        self._listener = _listen(host or DEFAULT_HOST, port)
        self.url = _url(host or DEFAULT_HOST, self._listener.getsockname()[1])
        self._stopping = threading.Event()
        self._server: uvicorn.Server | None = None

    def link(self, path: str = "/") -> str:
        """A new link that signs one browser in."""
        return sign_in_link(self._veille.home, self.url, self._token, path)

    @contextmanager
    def running(self) -> Iterator[None]:
        alarm, bell = socket.socketpair()
        thread = threading.Thread(target=self._serve, args=(alarm,), name="web", daemon=True)
        thread.start()
        try:
            with _published(self._veille.home, self.url):
                yield
        finally:
            self._stopping.set()
            bell.close()
            if self._server:
                self._server.should_exit = True
            self._veille.halt()
            thread.join(STOP_SECONDS)
            if not thread.is_alive():  # else a handler may still be reading the store
                self._veille.close()

    def _serve(self, alarm: socket.socket) -> None:
        with self._listener, alarm:
            with selectors.DefaultSelector() as selector:
                selector.register(self._listener, selectors.EVENT_READ)
                selector.register(alarm, selectors.EVENT_READ)
                selector.select()
            try:
                if not self._stopping.is_set():
                    self._server = self._load()
                if self._server and not self._stopping.is_set():
                    self._server.run([self._listener])
            except (Exception, SystemExit):  # uvicorn exits when it cannot start
                log.exception("The web server has stopped; jobs still run")

    def _load(self) -> "uvicorn.Server":
        from veille.doors.web.app import create_app
        from veille.doors.web.connections import http_server

        return http_server(create_app(self._veille, self._token, self._hosts))


@contextmanager
def _published(home: Home, url: str) -> Iterator[None]:
    """Leave the address for `veille link`. The daemon can do without, as on a full disk."""
    file = home.path / ADDRESS_FILE
    with suppress(OSError):
        file.write_text(f"{url}\n")
    try:
        yield
    finally:
        with suppress(OSError, VeilleError):
            if home.published_url() == url:
                file.unlink()


def _listen(host: str, port: int | None) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        try:
            return socket.create_server((address[0], DEFAULT_PORT if port is None else port), family=family)
        except OSError as error:
            if port is not None or error.errno != errno.EADDRINUSE:
                raise
        listener = socket.create_server((address[0], 0), family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or "that is no host name").partition(" (while")[0]
        raise InvalidError(
            f"Cannot listen on {host}, port {DEFAULT_PORT if port is None else port}: {reason}",
            "Give another --host or --port, or --no-web.",
        ) from error
    log.warning("Port %d is taken, so the web page is on port %d.", DEFAULT_PORT, listener.getsockname()[1])
    return listener


def _url(host: str, port: int) -> str:
    bare = host.strip("[]")
    name = {"0.0.0.0": DEFAULT_HOST, "::": "::1"}.get(bare, bare)  # a browser cannot visit a wildcard
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
