"""All that outlives the daemon, on one loopback port: changing pages and feeds, a model and a webhook."""

import json
import re
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Any

CHANGE_RATE = 0.7  # of checks find a new change
MODEL_FAULT_RATE = 0.1  # of requests; a run makes two
WEBHOOK_FAULT_RATE = 0.25
LONGEST_DELAY = 0.02  # seconds before an answer
NOTE = "newest"
_CHANGE = r"Release \S+ is out\."

Answer = tuple[int, bytes] | None  # None drops the connection


@dataclass(frozen=True)
class Post:
    """A report that the webhook has recorded. Unless `accepted`, the sender was told that it failed."""

    key: str
    run_id: str
    job: str
    text: str
    accepted: bool


def change(job: str, number: int) -> str:
    return f"Release {job}-{number} is out."


def numbers(text: str) -> list[int]:
    """The changes that a text names, in order."""
    return [int(number) for number in re.findall(r"Release [a-z]+-(\d+) is out", text)]


class World(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, jobs: Iterable[str], seed: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.published = dict.fromkeys(jobs, 0)  # each job's changes are numbered from 1 to this
        self._stored: dict[str, int] = {}  # the newest version of each feed that the daemon says it has
        self.rolled_off: set[str] = set()  # entries that left a feed before the model had reported them
        self._reported: set[str] = set()
        self.posts: list[Post] = []
        self.faults: Counter[str] = Counter()
        self.lock = threading.Lock()
        self.random = Random(seed)
        self._calm = False

    def calm(self) -> None:
        """From now on the site stands still and nothing fails."""
        with self.lock:
            self._calm = True

    def page(self, job: str) -> tuple[str, bytes]:
        """The ETag and the body. A page keeps all its changes."""
        newest = self.published[job] = max(self.published[job] + self._happens(CHANGE_RATE), 1)
        items = "".join(f"<li>{change(job, number)}</li>" for number in range(newest, 0, -1))
        return f'"{newest}"', f"<html><body><main><ul>{items}</ul></main></body></html>".encode()

    def feed(self, path: str, job: str, etag: str | None) -> tuple[str, bytes]:
        """A feed rolls over as fast as any could be followed: it drops what the daemon says it has stored.

        The daemon says so by sending that version's ETag. Nothing is published before its first snapshot.
        """
        if etag:
            self._stored[path] = max(self._stored.get(path, 0), int(etag.strip('"')))
        if path in self._stored:
            self.published[job] += self._happens(CHANGE_RATE)
        newest = self.published[job]
        oldest = min(self._stored.get(path, 0) + 1, newest)
        self.rolled_off |= {change(job, number) for number in range(1, oldest)} - self._reported
        items = "".join(
            f"<item><title>{change(job, number) if number else 'Welcome'}</title>"
            f"<link>https://releases.example/{job}/{number}</link><guid>{path}/{number}</guid></item>"
            for number in range(newest, oldest - 1, -1)
        )
        return f'"{newest}"', f"<rss><channel><title>Releases</title>{items}</channel></rss>".encode()

    def model(self, request: dict[str, Any]) -> Answer:
        if self._happens(MODEL_FAULT_RATE):
            return self._fail("model")
        message = _reply(request["messages"])
        self._reported.update(re.findall(_CHANGE, message.get("content", "")))
        reason = "tool_calls" if "tool_calls" in message else "stop"
        completion = {
            "id": "chat",
            "object": "chat.completion",
            "created": 1_800_000_000,
            "model": request["model"],
            "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
        }
        return 200, json.dumps(completion).encode()

    def webhook(self, key: str, body: dict[str, Any]) -> Answer:
        fails = self._happens(WEBHOOK_FAULT_RATE)
        if fails and self._happens(0.5):
            return self._fail("webhook")
        if body["kind"] == "report":
            self.posts.append(Post(key, body["run_id"], body["job_name"], body["text"], accepted=not fails))
        return self._fail("webhook, after recording") if fails else (200, b"{}")

    def _happens(self, rate: float) -> bool:
        return not self._calm and self.random.random() < rate

    def _fail(self, who: str) -> Answer:
        self.faults[who] += 1
        status = self.random.choice([500, 502, 503, None, None])
        return (status, b'{"error": {"message": "scripted failure"}}') if status else None


def _reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Note and remember the newest change in the prompt, then report them all. The model has no state."""
    prompt = next(message["content"] for message in messages if message["role"] == "user")
    if '{"tell"' in messages[0]["content"]:  # the odd releases are urgent
        lines = re.findall(r"^(\d+) (.*)", prompt, re.MULTILINE)
        return {"content": json.dumps({"tell": [number for number, line in lines if numbers(line)[0] % 2]})}
    source = prompt.partition("## The monitored source")[2].partition("## For reference")[0]
    # A line of a first look has no sign or mark, an added one has both, and context is indented.
    seen = dict(re.findall(rf"^(?:\+ )?({_CHANGE}).*?( \[\^\d+\])?$", source, re.MULTILINE))
    if not seen:
        return {"content": "[SILENT]"}
    if "## Urgent" in prompt or any(message["role"] == "tool" for message in messages):
        return {"content": "\n".join(f"- {line}{mark}" for line, mark in seen.items())}
    newest = max(seen, key=numbers)
    calls = {
        "notepad_set": {"key": NOTE, "value": newest},
        "memory_add": {"target": "memory", "text": newest},
    }
    return {
        "tool_calls": [
            {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for name, arguments in calls.items()
        ]
    }


class _Handler(BaseHTTPRequestHandler):
    server: World

    def handle(self) -> None:
        with suppress(ConnectionError):  # the daemon was killed
            super().handle()

    def do_GET(self) -> None:
        job, known = self.path.rpartition("/")[2], self.headers["If-None-Match"]
        is_page = self.path.startswith("/pages/")
        with self.server.lock:
            etag, body = self.server.page(job) if is_page else self.server.feed(self.path, job, known)
        answer = (304, b"") if known == etag else (200, body)
        self._send(answer, {"Content-Type": "text/html" if is_page else "application/rss+xml", "ETag": etag})

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        except ValueError:  # killed halfway through its request
            return
        with self.server.lock:
            if self.path.startswith("/hook"):
                answer = self.server.webhook(self.headers["Idempotency-Key"], body)
            else:
                answer = self.server.model(body)
        self._send(answer, {"Content-Type": "application/json"})

    def _send(self, answer: Answer, headers: dict[str, str]) -> None:
        time.sleep(self.server.random.uniform(0, LONGEST_DELAY))
        if answer is None:
            return
        status, body = answer
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def running(jobs: Iterable[str], seed: str) -> Iterator[World]:
    with World(jobs, seed) as world:
        threading.Thread(target=world.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield world
        finally:
            world.shutdown()
