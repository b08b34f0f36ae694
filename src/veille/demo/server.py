"""One server on loopback for the demo's sources and its scripted model."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer, ThreadingMixIn

from veille.demo import scripted_model, town
from veille.errors import OutsideError

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 1 << 20
STOP_SECONDS = 0.05


class TownServer(ThreadingMixIn, HTTPServer):
    daemon_threads = True
    day = 0

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own also looks up the machine's name, which can hang

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server_address[1]}"


@contextmanager
def serving() -> Iterator[TownServer]:
    try:
        server = TownServer((HOST, 0), _TownHandler)
    except OSError as error:
        raise OutsideError(f"Cannot listen on {HOST}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(STOP_SECONDS,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _TownHandler(BaseHTTPRequestHandler):
    server: TownServer

    def do_GET(self) -> None:
        if page := town.page(self.path, self.server.day, self.server.url):
            self._send(page.body, page.content_type)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        try:
            length = min(abs(int(self.headers["Content-Length"])), MAX_REQUEST_BYTES)
            response = scripted_model.complete(json.loads(self.rfile.read(length)))
        except (ValueError, LookupError, TypeError, AttributeError):
            self.send_error(HTTPStatus.BAD_REQUEST)
        else:
            self._send(json.dumps(response), "application/json")

    def _send(self, text: str, content_type: str) -> None:
        body = text.encode()
        with suppress(ConnectionError):
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", f"{content_type}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The terminal is for the story."""
