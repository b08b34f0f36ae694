"""A real web server on loopback that plays a watched site or a webhook."""

import hashlib
import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # with its query
    headers: Message  # looked up in any letter case
    body: bytes
    status: int  # what it was answered

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        received = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, headers, body = site.answer(self.command, self.path, self.headers)
        site.requests.append(Request(self.command, self.path, self.headers, received, status))
        with suppress(ConnectionError):  # a client may hang up on a body that is too large
            self.send_response_only(status)
            usual = {"Date": self.date_time_string(), "Content-Length": len(body)}
            for name, value in (usual | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Site:
    """Answers a GET with what `serve` put at its path, and any POST with `post_status`."""

    handler = Handler

    def __init__(self, port=0):
        self.requests = []
        self.post_status = 200
        self.post_headers = {}
        self._pages = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", port), self.handler, bind_and_activate=False)
        self._server.request_queue_size = 256
        self._server.site = self

    def __enter__(self):
        self._server.server_bind()
        self._server.server_activate()
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def port(self):
        return self._server.server_port

    def url(self, path="/"):
        return f"http://127.0.0.1:{self.port}{path}"

    def serve(
        self, body, path="/", *, status=200, content_type="text/html; charset=utf-8", headers=None, etag=True
    ):
        body = body.encode() if isinstance(body, str) else body
        sent = {"Content-Type": content_type} if content_type else {}
        if etag and status == 200:
            sent["ETag"] = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        self._pages[path] = status, sent | (headers or {}), body

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]

    def answer(self, method, path, asked):
        if method == "POST":
            return self.post_status, self.post_headers, b""
        page = self._pages.get(path) or self._pages.get(urlsplit(path).path)
        status, headers, body = page or (404, {}, b"Not found")
        if "ETag" in headers and asked["If-None-Match"] == headers["ETag"]:
            return 304, {"ETag": headers["ETag"]}, b""
        return status, headers, body
