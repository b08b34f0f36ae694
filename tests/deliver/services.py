"""Telegram, Discord, Slack and ntfy on loopback, each refusing what the real one refuses."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

from tests.support.site import Request

TOKEN = "1234567:not-a-real-token"
OLD_GROUP, SUPERGROUP = "-77", -10077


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


def telegram_refusal(request):
    """From the Bot API's manual; the limit on entities is from its maintainers (telegram-bot-api, 165)."""

    def bad(why, **more):
        return 400, {"ok": False, "error_code": 400, "description": f"Bad Request: {why}", **more}

    if request.json["chat_id"] == OLD_GROUP:
        return bad(
            "group chat was upgraded to a supergroup chat", parameters={"migrate_to_chat_id": SUPERGROUP}
        )
    if request.json.get("message_thread_id") == 1:
        return bad("message thread not found")
    try:
        tree, text = telegram_tree(request.json["text"]), shown(request)
    except ElementTree.ParseError:
        return bad("can't parse entities")
    if {each.tag for each in tree.iter()} - {"m", "a", "b", "i", "s", "u", "code", "pre", "blockquote"}:
        return bad("can't parse entities: Unsupported start tag")
    if not text.strip():
        return bad("message text is empty")
    if units(text) > 4096:
        return bad("message is too long")
    if sum(len(link.get("href")) + len(link.text or "") for link in tree.iter("a")) > 9500:
        return bad("ENTITIES_TOO_LONG")
    return None


def discord_refusal(request):
    if not re.match(r"DiscordBot \(.+, .+\)", request.headers["User-Agent"] or ""):
        return 403, {"message": "internal network error", "code": 40333}
    if not shown(request).strip():
        return 400, {"message": "Cannot send an empty message", "code": 50006}
    for name, limit in (("content", 2000), ("nonce", 25)):
        if units(request.json.get(name, "")) > limit:
            error = {"code": "BASE_TYPE_MAX_LENGTH", "message": f"Must be {limit} or fewer in length."}
            return 400, {
                "message": "Invalid Form Body",
                "code": 50035,
                "errors": {name: {"_errors": [error]}},
            }
    return None


def slack_refusal(request):
    """Its API answers 200 whatever happens, and its incoming webhooks a bare word."""
    (block,) = request.json["blocks"]
    if not all(leaf["text"] for section in block["elements"] for leaf in section["elements"]):
        error = "invalid_blocks"
    elif not shown(request).strip():
        error = "no_text"
    elif units(shown(request)) > 3000:
        error = "msg_blocks_too_long"
    else:
        return None
    return (400, error) if "/services/" in request.path else (200, {"ok": False, "error": error})


def ntfy_refusal(request):
    """A longer message would become an attachment, which a server need not allow."""
    if len(request.body) >= 4096:
        return 400, {"code": 40014, "http": 400, "error": "invalid request: attachments not allowed"}
    return None


REFUSALS = {
    "telegram": telegram_refusal,
    "discord": discord_refusal,
    "slack": slack_refusal,
    "ntfy": ntfy_refusal,
}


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
        service = request.path.split("/")[1]
        if refusal := REFUSALS[service](request):
            return *refusal, {}
        self.taken.append(request)
        if "/services/" in request.path:
            return 200, "ok", {}
        return 200, {"ok": True} if service in ("telegram", "slack") else {"id": str(self.count)}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        received = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer, headers = self.server.answer(Request("POST", self.path, self.headers, received, 0))
        body = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
