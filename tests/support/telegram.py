"""A Telegram bot on loopback, which keeps the documented rules of `sendMessage` and `getUpdates`.

- An update is offered until a later offset confirms it, and is then gone for good.
- A request waits for an update up to its `timeout`, and a second request ends the first with 409.
- `allowed_updates` is remembered, and a webhook makes every poll a 409.
- A topic must exist to be named.
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.deliver.services import shown, telegram_refusal
from tests.support.command import wait_until
from tests.support.site import Request

BOT = 7001
TOKEN = f"{BOT}:not-a-real-token-of-a-bot"
ADA, BOB, STRANGER = 42, 43, 666
GROUP, FORUM, TOPIC = -1005, -1006, 9
CHATS = {ADA: "private", BOB: "private", STRANGER: "private", GROUP: "supergroup", FORUM: "supergroup"}
NAMES = {"@team": GROUP}

LONGEST_POLL = 0.5  # the real one holds a request for up to 50 seconds


@dataclass(frozen=True)
class Sent:
    id: int
    chat: int
    topic: int | None
    text: str
    answers: int | None  # the id of the message that it replies to


def _error(status, description, **more):
    return status, {"ok": False, "error_code": status, "description": description, **more}


class Telegram(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sent, self.unconfirmed, self.polls = [], [], []
        self.conflicts = 0
        self.has_webhook = False
        self.refusals = {"getUpdates": [], "sendMessage": []}  # answers to give first
        self.on_confirm = lambda update: None
        self.update_ids = count(500)
        self.longest_poll = LONGEST_POLL
        self._message_ids = {chat: count(100) for chat in CHATS}
        self._allowed = []
        self._reader = None
        self._changed = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.interrupt()
        self.shutdown()
        self.server_close()

    def write(self, text, *, to=None, user=ADA, chat=None, topic=None, kind="message"):
        """A user writes, perhaps in reply `to` what the bot has sent. Returns the message's id."""
        chat, topic = (to.chat, to.topic) if to else (chat or user, topic)
        message = self._message(chat, user, topic) | ({"text": text} if text else {"sticker": {}})
        if to:
            message["reply_to_message"] = {"message_id": to.id, "from": {"id": BOT, "is_bot": True}}
            if CHATS[chat] == "supergroup":
                message.setdefault("message_thread_id", to.id)
        elif topic:
            opening = {"message_id": topic, "from": {"id": BOT}, "forum_topic_created": {"name": "News"}}
            message["reply_to_message"] = opening
        with self._changed:
            if kind in (self._allowed or [kind]):
                self.unconfirmed.append({"update_id": next(self.update_ids), kind: message})
            self._changed.notify_all()
        return message["message_id"]

    def answers_to(self, message_id, at_least=1):
        def found():
            return [each for each in self.sent if each.answers == message_id]

        wait_until(lambda: len(found()) >= at_least)
        return found()

    def ask(self, text, **where):
        """Write, and wait for the first message of the answer."""
        return self.answers_to(self.write(text, **where))[0]

    def interrupt(self):
        """End the request that waits, as another program's request would."""
        with self._changed:
            self._reader = None
            self._changed.notify_all()

    def answer(self, request):
        token, _, method = request.path.removeprefix("/telegram/bot").partition("/")
        if token != TOKEN:
            return _error(401, "Unauthorized")
        if self.refusals[method]:
            return self.refusals[method].pop(0)
        return self._get_updates(request.json) if method == "getUpdates" else self._send(request)

    def _get_updates(self, asked):
        with self._changed:
            self.polls.append(asked)
            if self.has_webhook:
                return _error(409, "Conflict: can't use getUpdates method while webhook is active")
            self._allowed = asked.get("allowed_updates", self._allowed)
            for update in [each for each in self.unconfirmed if each["update_id"] < asked.get("offset", 0)]:
                self.on_confirm(update)
                self.unconfirmed.remove(update)
            me = self._reader = object()
            self._changed.notify_all()
            seconds = min(asked.get("timeout", 0), self.longest_poll)
            self._changed.wait_for(lambda: self.unconfirmed or self._reader is not me, seconds)
            if self._reader is not me:
                self.conflicts += 1
                return _error(409, "Conflict: terminated by other getUpdates request")
            return 200, {"ok": True, "result": self.unconfirmed[: asked.get("limit", 100)]}

    def _send(self, request):
        if refusal := telegram_refusal(request):
            return refusal
        fields = request.json
        chat, topic = NAMES.get(fields["chat_id"]) or int(fields["chat_id"]), fields.get("message_thread_id")
        if topic and (chat, topic) != (FORUM, TOPIC):
            return _error(400, "Bad Request: message thread not found")
        message = self._message(chat, BOT, topic)
        answers = fields.get("reply_parameters", {}).get("message_id")
        self.sent.append(Sent(message["message_id"], chat, topic, shown(request), answers))
        return 200, {"ok": True, "result": message}

    def _message(self, chat, user, topic):
        return {
            "message_id": next(self._message_ids[chat]),
            "from": {"id": user, "is_bot": user == BOT},
            "chat": {"id": chat, "type": CHATS[chat]},
            **({"message_thread_id": topic, "is_topic_message": True} if topic else {}),
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        received = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = self.server.answer(Request("POST", self.path, self.headers, received, 0))
        body = json.dumps(answer).encode()
        try:
            self.send_response_only(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:  # the reader was stopped while it waited
            pass
