"""What a side works against: the tests' site and scripted model, which also count its requests."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from benchmarks.peers.figures import expect, percentile
from benchmarks.peers.page import page

# The tests' servers carry no annotations, so they are kept out of the type checker's sight.
_site, _model = import_module("tests.support.site"), import_module("tests.support.model")

PROMPT = "Say what is new today."
REPLY = "The bridge reopens on Monday."
SPACING_SECONDS = 0.006  # 10,000 jobs a minute

Kind = Literal["same", "etag", "nonce", "tiny"]
Sample = Callable[[], float]


@dataclass(frozen=True)
class Sizes:
    listed: int = 1_000
    agent_runs: int = 20
    unchanged: int = 100
    nonces: int = 100
    held: int = 1_000
    scheduled: int = 10_000
    due: int = 500


@dataclass(frozen=True)
class Visit:
    number: int
    status: int
    at: float


class World:
    def __init__(self, folder: Path, sizes: Sizes, site: Any, model: Any) -> None:
        self.folder, self.sizes = folder, sizes
        self.model_url: str = model.url
        self.site_url: str = site.url("/")
        self.visits: list[Visit] = []
        self.answers = 0
        self.notes: list[str] = []
        site.answer, model.default = self._page, self._reply

    def urls(self, kind: Kind, count: int) -> list[str]:
        return [f"{self.site_url}{kind}/{number}" for number in range(count)]

    def take_visits(self, count: int, status: int = 200) -> list[Visit]:
        """Check that each of the first `count` pages was fetched once since the last call."""
        visits, self.visits = self.visits, []
        expect("answers of the site", Counter(visit.status for visit in visits), {status: count})
        expect("pages fetched", {visit.number for visit in visits}, set(range(count)))
        return visits

    def take_answers(self, count: int) -> None:
        answers, self.answers = self.answers, 0
        expect("model calls", answers, count)

    def due_times(self, lead_seconds: float) -> list[float]:
        first = time.time() + lead_seconds
        return [first + n * SPACING_SECONDS for n in range(self.sizes.due)]

    def lateness_ms(self, due: Sequence[float]) -> float:
        """The p99 of the time from a job's slot until its request reached the site."""
        late = [(visit.at - due[visit.number]) * 1000 for visit in self.take_visits(len(due))]
        expect("jobs that ran early", sum(each < 0 for each in late), 0)
        return percentile(late, 99)

    def highest_peak(self, first_mib: float, unchanged: Sample) -> Sample:
        """The higher of two passes: the first, which is too slow to repeat, and one that finds no change."""

        def sample() -> float:
            later = unchanged()
            self.notes[:] = [f"{first_mib:.0f} MiB in the first pass, {later:.0f} MiB in an unchanged one"]
            return max(first_mib, later)

        return sample

    def _page(self, method: str, path: str, asked: Any) -> tuple[int, dict[str, str], bytes]:
        at = time.time()
        kind, _, number = path.strip("/").partition("/")
        if not number.isdigit():  # such as a favicon
            return 404, {}, b""
        headers = {"Content-Type": "text/html; charset=utf-8"}
        if kind == "etag":
            headers["ETag"] = f'"page-{number}"'
        status = 304 if kind == "etag" and asked["If-None-Match"] == headers["ETag"] else 200
        self.visits.append(Visit(int(number), status, at))
        if status == 304:
            return status, headers, b""
        if kind == "tiny":
            return status, headers, f"<h1>Service {number}</h1><p>All systems are running.</p>".encode()
        return status, headers, page(number, secrets.token_hex(16) if kind == "nonce" else "5f" * 16)

    def _reply(self, body: dict[str, Any]) -> Any:
        if PROMPT not in json.dumps(body):  # a client that asks what kind of server this is
            return _model.fails(404)
        self.answers += 1
        if not body.get("stream"):
            return REPLY
        chunk = _model.chat_completion(_model.says(REPLY), body["model"], self.answers)
        chunk["object"] = "chat.completion.chunk"
        chunk["choices"][0]["delta"] = chunk["choices"][0].pop("message")
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return _model.raw(events.encode(), {"Content-Type": "text/event-stream"})


@contextmanager
def world(sizes: Sizes) -> Iterator[World]:
    with (
        TemporaryDirectory(prefix="veille-peers-") as folder,
        _site.Site() as site,
        _model.ScriptedModel() as model,
    ):
        yield World(Path(folder), sizes, site, model)
