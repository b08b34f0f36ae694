"""One loopback port for the sources and for a model that has a small context and is often down."""

import json
import threading
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Any

from benchmarks.month import reader
from benchmarks.month.publishers import Publisher

CONTEXT_CHARS = 32_000  # about 8,000 tokens
MODEL_FAULT_RATE = 0.05  # of requests outside an outage, so that batches fail halfway through a run


class Wire(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, sources: Sequence[Publisher], context: int, seed: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sources = {f"/{each.name}": each for each in sources}
        self.fault_rate = MODEL_FAULT_RATE
        self.answered: list[str] = []  # the prompt of each request that the model answered
        self.counts: Counter[str] = Counter()
        self._context = context
        self._random = Random(seed)

    def model(self, request: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        prompt = "\n".join(message["content"] for message in request["messages"])
        if self._random.random() < self.fault_rate:
            self.counts["failed"] += 1
            return 503, {"error": {"message": "The model is down."}}
        if len(prompt) > self._context:
            self.counts["refused as too long"] += 1
            return 400, {"error": {"message": "prompt is too long", "code": "context_length_exceeded"}}
        self.counts["answered"] += 1
        self.counts["of those, asked to choose"] += reader.is_choosing(prompt)
        self.answered.append(prompt)
        message = {"role": "assistant", "content": reader.answer(prompt)}
        tokens = len(prompt) // 32 * 8 + 4  # never a round count, which veille takes for a cut prompt
        return 200, {
            "id": "chat",
            "object": "chat.completion",
            "created": 1_800_000_000,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": 0},
        }


class _Handler(BaseHTTPRequestHandler):
    server: Wire
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # the head and the body leave together, or each answer would wait for an ACK

    def do_GET(self) -> None:
        status, content_type, body = self.server.sources[self.path].answer
        etag = f'"{zlib.crc32(body.encode())}"'
        if status == 200 and self.headers["If-None-Match"] == etag:
            status, body = 304, ""
        self._send(status, body, {"Content-Type": content_type, "ETag": etag})

    def do_POST(self) -> None:
        status, body = self.server.model(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self._send(status, json.dumps(body), {"Content-Type": "application/json"})

    def _send(self, status: int, body: str, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(len(body.encode()))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


@contextmanager
def serving(sources: Sequence[Publisher], context: int, seed: int) -> Iterator[Wire]:
    with Wire(sources, context, seed) as wire:
        threading.Thread(target=wire.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield wire
        finally:
            wire.shutdown()
