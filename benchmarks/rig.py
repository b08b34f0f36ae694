"""The product as a user has it: a fresh home, and one job that watches a page on loopback."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from tempfile import TemporaryDirectory
from unittest.mock import patch

from veille import Run, Veille
from veille.records.findings import Finding

INTERVAL = timedelta(hours=1)


class _Page(HTTPServer):
    body = b""
    content_type = ""


class _Handler(BaseHTTPRequestHandler):
    server: _Page

    def do_GET(self) -> None:
        with suppress(ConnectionError):  # a client may hang up on a body that is too large
            self.send_response_only(200)
            self.send_header("Content-Type", self.server.content_type)
            self.send_header("Content-Length", str(len(self.server.body)))
            self.end_headers()
            self.wfile.write(self.server.body)


class Rig:
    """The job has no prompt, so it needs no model; its transcript still holds what a model would get."""

    def __init__(self, home: str, page: _Page) -> None:
        self._page = page
        self.now = datetime.now(UTC)
        self.veille = Veille(home, clock=lambda: self.now)
        self._job: str | None = None
        self._known: set[str] = set()

    def serve(self, body: bytes, path: str = "/") -> str:
        """Answer every request with `body`. Returns the address of `path`."""
        self._page.body = body
        return f"http://127.0.0.1:{self._page.server_port}{path}"

    def run(self, body: bytes, at: datetime | None = None) -> tuple[Run, str]:
        """Serve `body` and run the job once. Returns the run and its change, which is empty if it slept."""
        url = self.serve(body)
        self.now = self.now + INTERVAL if at is None else at.replace(tzinfo=at.tzinfo or UTC)
        if self._job is None:
            self._job = self.veille.jobs.create("every 1h", monitor_url=url).id
        run = self.veille.runs.now(self._job)
        return run, self.veille.runs.transcript(run.id).diff or ""

    def new_findings(self) -> list[Finding]:
        """Those that no earlier call has returned."""
        assert self._job, "the job has run"
        found = [
            each for each in self.veille.findings.list(self._job, all=True) if each.id not in self._known
        ]
        self._known.update(each.id for each in found)
        return found


@contextmanager
def fresh_home() -> Iterator[str]:
    # Whoever measures may have a database, a proxy or other settings of their own. None of them may be used.
    neutral = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("VEILLE_") and not name.upper().endswith("_PROXY")
    }
    with (
        TemporaryDirectory(prefix="veille-benchmark-") as home,
        patch.dict(os.environ, neutral | {"VEILLE_HOME": home, "VEILLE_TIMEZONE": "UTC"}, clear=True),
    ):
        yield home


@contextmanager
def watching(content_type: str) -> Iterator[Rig]:
    with fresh_home() as home, _Page(("127.0.0.1", 0), _Handler) as page:
        page.content_type = content_type
        rig = Rig(home, page)
        threading.Thread(target=page.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield rig
        finally:
            page.shutdown()
            rig.veille.close()
