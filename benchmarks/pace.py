"""How much of busy feeds a daily job sees, and for how many requests: `python -m benchmarks.pace FILE`.

FILE is JSON, or JSON in xz, whose `entries` each have an `outlet`, a `title`, a `link`, a `text` and the time
at which they were `published`. Each outlet is served as a feed of its latest entries, by a simulated clock.
One daily job of all the feeds is made at the end of the first day, and `tick` is called each minute until
the end of the last.
"""

import json
import lzma
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from xml.sax.saxutils import escape

import click

from benchmarks.rig import fresh_home
from benchmarks.table import table
from veille import Veille

SETTINGS = ("off", "auto", "15m")
STEP = timedelta(minutes=1)


@dataclass(frozen=True)
class Entry:
    outlet: str
    title: str
    link: str
    text: str
    published: datetime


@dataclass(frozen=True)
class Result:
    found: int
    published: int
    requests: int


class _Feeds(HTTPServer):
    request_queue_size = 64

    def __init__(self, entries: Sequence[Entry], size: int, *, has_dates: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.entries = sorted(entries, key=lambda each: each.published)
        self.outlets = list(dict.fromkeys(each.outlet for each in entries))
        self.size, self.has_dates, self.requests = size, has_dates, 0
        self.now = _midnight_after(self.entries[0].published)

    def feed(self, outlet: str) -> str:
        out = [each for each in self.entries if each.outlet == outlet and each.published <= self.now]
        items = (
            f"<item><title>{escape(each.title)}</title><link>{escape(each.link)}</link>"
            f"<description>{escape(each.text)}</description>"
            f"<pubDate>{format_datetime(each.published) if self.has_dates else ''}</pubDate></item>"
            for each in reversed(out[-self.size :])
        )
        return f"<rss><channel><title>{escape(outlet)}</title>{''.join(items)}</channel></rss>"


class _Handler(BaseHTTPRequestHandler):
    server: _Feeds

    def do_GET(self) -> None:
        self.server.requests += 1
        body = self.server.feed(self.server.outlets[int(self.path[1:])]).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/rss+xml; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def replay(entries: Sequence[Entry], check_every: str, size: int, *, has_dates: bool = True) -> Result:
    with fresh_home() as home, _Feeds(entries, size, has_dates=has_dates) as feeds:
        threading.Thread(target=feeds.serve_forever, args=(0.01,), daemon=True).start()
        start, end = feeds.now, _midnight_after(feeds.entries[-1].published)
        urls = [f"http://127.0.0.1:{feeds.server_port}/{number}" for number in range(len(feeds.outlets))]
        with Veille(home, clock=lambda: feeds.now) as veille:
            job = veille.jobs.create("every 1d", sources=urls, check_every=check_every).id
            while feeds.now <= end:
                veille.tick()
                feeds.now += STEP
            titles = {each.title for each in veille.findings.list(job, all=True)}
        feeds.shutdown()
    later = [each for each in entries if each.published > start]
    return Result(sum(" ".join(each.title.split()) in titles for each in later), len(later), feeds.requests)


def _midnight_after(moment: datetime) -> datetime:
    return datetime.combine(moment.astimezone(UTC).date() + timedelta(days=1), time(), UTC)


def load(file: Path) -> list[Entry]:
    data = file.read_bytes()
    return [
        Entry(row["outlet"], row["title"], row["link"], row["text"], datetime.fromisoformat(row["published"]))
        for row in json.loads(lzma.decompress(data) if file.suffix == ".xz" else data)["entries"]
    ]


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--size", default=10, type=click.IntRange(1), help="How many entries a feed holds.")
@click.option("--dates/--no-dates", default=True, help="Whether the feeds date their entries.")
def main(file: Path, size: int, dates: bool) -> None:
    """Replay the entries of FILE to a daily job, with each setting of --check-every."""
    entries = load(file)
    results = {each: replay(entries, each, size, has_dates=dates) for each in SETTINGS}
    rows = [
        (
            setting,
            f"{each.found} of {each.published} ({each.found / each.published:.1%})",
            f"{each.requests:,} ({each.requests / results['15m'].requests:.1%})",
        )
        for setting, each in results.items()
    ]
    click.echo(table(("--check-every", "Entries found", "Requests"), rows))


if __name__ == "__main__":
    main()
