"""Telegram, Discord, Slack and ntfy on loopback, each refusing what the real one refuses."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

from tests.support.site import Request

TOKEN = "1234567:not-a-real-token"


def units(text):
    return len(text.encode("utf-16-le")) // 2


def telegram_tree(html):
    return ElementTree.fromstring(f"<m>{html}</m>")


def shown(request):
    """The text of a request as a reader gets it. Discord's keeps its markup."""
    if "/ntfy/" in request.path:
        return request.body.decode()
    if "/telegram/" in request.path:
        return "".join(telegram_tree(request.json["text"]).itertext())
    if "/discord/" in request.path:
        return request.json["content"]
    (block,) = request.json["blocks"]
    return "".join(leaf["text"] for section in block["elements"] for leaf in section["elements"])


def is_acceptable(request):
    with suppress(ElementTree.ParseError):
        text, service = shown(request), request.path.split("/")[1]
        size = len(request.body) + 1 if service == "ntfy" else units(text)
        return bool(text.strip()) and size <= {"discord": 2000, "slack": 3000}.get(service, 4096)
    return False


class Services(ThreadingHTTPServer):
    """`answers` maps a request's number, from 1, to the status, body and headers that it gets instead."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.taken, self.answers, self.count = [], {}, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def variables(self):
        found = {"NTFY_SERVER_URL": f"{self.url}/ntfy", "NTFY_TOPIC": "news"}
        for name in ("TELEGRAM", "DISCORD", "SLACK"):
            found[f"{name}_BASE_URL"] = f"{self.url}/{name.lower()}"
            found[f"{name}_BOT_TOKEN"], found[f"{name}_HOME_CHANNEL"] = TOKEN, "42"
        return found

    def answer(self, request):
        self.count += 1
        if self.count in self.answers:
            return self.answers[self.count]
        if not is_acceptable(request):
            return 400, {"ok": False, "description": "Bad Request: empty, too long or badly marked up"}, {}
        self.taken.append(request)
        return 200, {"ok": True}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        received = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer, headers = self.server.answer(Request("POST", self.path, self.headers, received, 0))
        body = json.dumps(answer).encode()
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
