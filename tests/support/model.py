"""A scripted model server on loopback: chat completions, OpenAI responses and Anthropic messages.

It refuses what the real ones refuse (see `providers`), and such a request uses up no scripted reply.
"""

import json
import select
import threading
from collections import deque
from dataclasses import dataclass, field, replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import providers

CHARS_PER_TOKEN = 4
INPUT_TOKENS = 100
OUTPUT_TOKENS = 20


@dataclass(frozen=True)
class Says:
    text: str | None = None
    reasoning: str | None = None
    cut_off: bool = False
    tool_calls: tuple = ()  # of (name, arguments as JSON text)
    finish: str | None = None  # the reason as the provider spells it
    input_tokens: int = INPUT_TOKENS
    cached_tokens: int = 0  # of the input, read from the provider's cache
    cache_writes: int = 0  # of the input, written to Anthropic's cache
    reasoning_tokens: int = 0  # beyond OUTPUT_TOKENS


@dataclass(frozen=True)
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


class Hangs:
    pass


def says(text=None, *, reasoning=None, cut_off=False):
    return Says(text, reasoning, cut_off)


def calls(name, /, **arguments):
    return calls_with(name, json.dumps(arguments))


def calls_with(name, arguments):
    """A tool call whose arguments are sent exactly as given, valid or not."""
    return Says(tool_calls=((name, arguments),))


def beside(text, call):
    """Text and a tool call in one turn."""
    return replace(call, text=text)


def fails(status, message="", headers=None):
    return Raw(status, {"error": {"type": "error", "message": message or "scripted failure"}}, headers or {})


def raw(body, headers=None):
    """Answer 200 with these bytes or this JSON value."""
    return Raw(200, body, headers or {})


def hangs():
    """Never answer. `ScriptedModel.hung_up` is set when the client gives up."""
    return Hangs()


class ScriptedModel:
    """A reply is a str, one of the values above, or a function from the request's body to a reply."""

    def __init__(self, default="Nothing was scripted.", *, provider=None, context_tokens=None):
        self.default = default
        self.provider = provider  # whose habits it has; else a key `key-of-NAME` names one
        self.context_tokens = context_tokens
        self.refused = []
        self.queries = []
        self.requests = []
        self.paths = []
        self.headers = []
        self.hanging = threading.Event()
        self.hung_up = threading.Event()
        self.closed = threading.Event()
        self._queue = deque()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies):
        self._queue.extend(replies)

    @property
    def prompts(self):
        """Each request's messages as one text."""
        return [_prompt(body) for body in self.requests]

    def provider_of(self, headers):
        key = headers.get("x-api-key") or headers.get("authorization", "")
        return self.provider or key.partition("key-of-")[2] or "custom"

    def take(self, path, headers, body):
        provider, sent = self.provider_of(headers), len(_prompt(body)) // CHARS_PER_TOKEN
        overflows = self.context_tokens is not None and sent > self.context_tokens
        refusal = providers.refusal(provider, path.rpartition("/")[2], body)
        if overflows and provider != "ollama":
            refusal = providers.too_long(provider, sent, self.context_tokens)
        with self._lock:
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(body)
            number = len(self.requests)
            if refusal:
                self.refused.append(refusal)
                return number, Raw(*refusal)
            reply = self._queue.popleft() if self._queue else self.default
        while callable(reply):
            reply = reply(body)
        reply = Says(reply) if isinstance(reply, str) else reply
        if overflows and isinstance(reply, Says):  # Ollama cuts the prompt, and answers
            reply = replace(reply, input_tokens=self.context_tokens)
        return number, reply


def _prompt(body):
    return "\n".join(_texts([body.get(part) for part in ("system", "instructions", "messages", "input")]))


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, dict):
        yield from _texts([value.get(key) for key in ("content", "text", "output")])


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, _, query = self.path.partition("?")
        headers = {key.lower(): value for key, value in self.headers.items()}
        model.queries.append(query)
        number, reply = model.take(path, headers, body)
        if isinstance(reply, Hangs):
            self._hang(model)
            return
        if isinstance(reply, Says):
            write = _FORMATS[path.rpartition("/")[2]]
            if write is chat_completion:
                write = partial(write, provider=model.provider_of(headers))
            reply = raw(write(reply, body["model"], number))
        self._send(reply)

    def _hang(self, model):
        model.hanging.set()
        while not model.closed.is_set():
            if select.select([self.connection], [], [], 0.02)[0]:
                model.hung_up.set()
                return

    def _send(self, reply):
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(data)} | reply.headers
        try:
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            self.server.model.hung_up.set()

    def log_message(self, *_):
        pass


def chat_completion(reply, model, number, provider="custom"):
    message = {"role": "assistant", "content": reply.text}
    if reply.reasoning is not None:
        message["reasoning_content"] = reply.reasoning
    if reply.tool_calls:
        message["tool_calls"] = [
            {"id": f"call_{number}_{i}", "type": "function", "function": {"name": name, "arguments": given}}
            for i, (name, given) in enumerate(reply.tool_calls)
        ]
    reason = "length" if reply.cut_off else "tool_calls" if reply.tool_calls else "stop"
    return {
        "id": f"chat_{number}",
        "object": "chat.completion",
        "created": 1_800_000_000,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish or reason}],
        "usage": _chat_usage(reply, provider),
    }


def _chat_usage(reply, provider):
    output = OUTPUT_TOKENS + reply.reasoning_tokens
    usage = {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": OUTPUT_TOKENS if provider in ("xai", "google") else output,
        "total_tokens": reply.input_tokens + output,
    }
    if reply.reasoning_tokens and provider != "google":
        usage["completion_tokens_details"] = {"reasoning_tokens": reply.reasoning_tokens}
    if cached := reply.cached_tokens:
        usage |= {
            "deepseek": {
                "prompt_cache_hit_tokens": cached,
                "prompt_cache_miss_tokens": reply.input_tokens - cached,
            },
            "moonshot": {"cached_tokens": cached},
        }.get(provider, {"prompt_tokens_details": {"cached_tokens": cached}})
    return usage


def _anthropic_message(reply, model, number):
    content = [{"type": "thinking", "thinking": reply.reasoning, "signature": "s"}] if reply.reasoning else []
    content += [{"type": "text", "text": reply.text}] if reply.text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{number}_{i}", "name": name, "input": json.loads(given)}
        for i, (name, given) in enumerate(reply.tool_calls)
    ]
    reason = "max_tokens" if reply.cut_off else "tool_use" if reply.tool_calls else "end_turn"
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": reply.finish or reason,
        "usage": {
            "input_tokens": reply.input_tokens - reply.cached_tokens - reply.cache_writes,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": reply.cache_writes,
            "output_tokens": OUTPUT_TOKENS + reply.reasoning_tokens,
        },
    }


def _openai_response(reply, model, number):
    output = [
        {"type": "function_call", "id": f"fc_{number}_{i}", "call_id": f"call_{number}_{i}"}
        | {"name": name, "arguments": given}
        for i, (name, given) in enumerate(reply.tool_calls)
    ]
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        output.insert(0, {"type": "reasoning", "id": f"rs_{number}", "summary": summary})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1_800_000_000,
        "model": model,
        "status": "incomplete" if reply.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
        "output": output,
        "usage": {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens": OUTPUT_TOKENS + reply.reasoning_tokens,
            "output_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
            "total_tokens": reply.input_tokens + OUTPUT_TOKENS + reply.reasoning_tokens,
        },
    }


_FORMATS = {"completions": chat_completion, "messages": _anthropic_message, "responses": _openai_response}
