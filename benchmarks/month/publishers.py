"""Feeds and pages that gain entries by the hour, drop their oldest, and now and then answer wrongly."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial
from random import Random

START = datetime(2027, 1, 4, 0, 30, tzinfo=UTC)  # a Monday
FAULT_RATES = {"stale copies": 0.03, "empty feeds": 0.01, "empty bodies": 0.01, "server errors": 0.01}
OLDEST_STALE_COPY = 6  # hours
EDIT_RATE = 0.01  # of a feed's hours
BURST_RATE = 0.01  # of hours bring half a feed at once
WORDS = (
    "anode cathode lithium sodium solid polymer silicon graphite cobalt nickel cycling thermal dendrite "
    "coating separator recycling capacity voltage ageing charging binder electrolyte interface yield"
)

Version = tuple[str, int]  # an entry's name and its revision
Answer = tuple[int, str, str]  # status, content type and body

_VERSION = re.compile(r"Result (\w+-\d+), revision (\d+)")


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    summary: str
    published: datetime
    revision: int = 1

    @property
    def text(self) -> str:
        return f"Result {self.name}, revision {self.revision}: {self.summary}."

    @property
    def link(self) -> str:
        return f"https://papers.example/{self.name}"


def versions_in(text: str) -> list[Version]:
    return [(name, int(revision)) for name, revision in _VERSION.findall(text)]


def _rss(entries: Sequence[Entry], hour: int, *, guid: str = "{name}", alike: bool = False) -> Answer:
    items = []
    for each in entries:
        title = "Weekly notes" if alike else each.title
        link = f"https://papers.example/read?paper={each.name}" if alike else each.link
        identity = guid and f'<guid isPermaLink="false">{guid.format(name=each.name, hour=hour)}</guid>'
        items.append(
            f"<item><title>{title}</title><link>{link}</link>{identity}<description>{each.text}</description>"
            f"<pubDate>{format_datetime(each.published)}</pubDate></item>"
        )
    return 200, "application/rss+xml", f"<rss><channel><title>Papers</title>{''.join(items)}</channel></rss>"


def _atom(entries: Sequence[Entry], _hour: int) -> Answer:
    items = "".join(
        f'<entry><title>{each.title}</title><link href="{each.link}"/><id>urn:paper:{each.name}</id>'
        f"<summary>{each.text}</summary><updated>{each.published.isoformat()}</updated></entry>"
        for each in entries
    )
    head = '<feed xmlns="http://www.w3.org/2005/Atom"><title>Papers</title>'
    return 200, "application/atom+xml", f"{head}{items}</feed>"


def _json_feed(entries: Sequence[Entry], _hour: int) -> Answer:
    items = [{"id": e.name, "url": e.link, "title": e.title, "content_text": e.text} for e in entries]
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "Papers", "items": items}
    return 200, "application/feed+json", json.dumps(feed)


def _page(entries: Sequence[Entry], _hour: int, *, around: str, each: str) -> Answer:
    body = around.format("".join(each.format(entry=entry) for entry in entries))
    return 200, "text/html", f"<html><title>Lab</title><body><main><h1>News</h1>{body}</main></body></html>"


Layout = Callable[[Sequence[Entry], int], Answer]

FEEDS: list[Layout] = [
    _rss,
    _atom,
    _json_feed,
    partial(_rss, guid=""),
    partial(_rss, guid="{name}@{hour}"),  # its ids are made up anew
    partial(_rss, guid="", alike=True),  # one title and one page for all its entries
]
_LINKED = '<a href="{entry.link}">{entry.title}</a>'
PAGES: list[Layout] = [
    partial(_page, around="<ul>{}</ul>", each="<li>{entry.text}</li>"),
    partial(_page, around="{}", each=f"<article><h2>{_LINKED}</h2><p>{{entry.text}}</p></article>"),
    partial(_page, around="<table>{}</table>", each=f"<tr><td>{_LINKED}</td><td>{{entry.text}}</td></tr>"),
]


class Publisher:
    """`answer` is what it says to every request of the hour, whether or not one comes."""

    def __init__(self, name: str, layout: Layout, seed: int) -> None:
        self.name, self._layout, self._random = name, layout, Random(f"{seed} {name}")
        self._is_feed = layout in FEEDS
        self.is_edited = self._is_feed
        self.copies: Publisher | None = None  # whose entries it carries in the place of its own
        self.dead_hours = range(0)
        self._length = self._random.randint(8, 20)
        self._rate = self._random.uniform(0.02, 0.4 if self._is_feed else 0.08)  # of new entries in an hour
        self.published: list[str] = []
        self.entries: list[Entry] = []
        self.offered: set[Version] = set()  # what any answer has held
        self.faults: Counter[str] = Counter()
        self._history: list[Answer] = []
        self.answer: Answer = (404, "text/plain", "")

    def advance(self, hour: int, *, calm: bool) -> None:
        """In a `calm` hour it answers truly, and gains nothing but the entries that it starts with."""
        if self.copies:
            self.entries = self.copies.entries
        elif not (calm and self.entries):
            self._publish(hour)
        self._history = [*self._history[-OLDEST_STALE_COPY:], self._layout(self.entries, hour)]
        self.answer = self._history[-1] if calm else self._perhaps_wrong(hour)
        self.offered.update(versions_in(self.answer[2]))

    def _publish(self, hour: int) -> None:
        random = self._random
        count = self._length // 2 if random.random() < BURST_RATE else int(random.random() < self._rate)
        for _ in range(count if self.entries else self._length):
            self.published.append(f"{self.name}-{len(self.published) + 1}")
            title, summary = (" ".join(random.sample(WORDS.split(), size)) for size in (5, 14))
            title = f"Paper {self.published[-1]} on {title}"
            entry = Entry(self.published[-1], title.capitalize(), summary, START + timedelta(hours=hour))
            self.entries = [entry, *self.entries][: self._length]
        if hour and self.is_edited and random.random() < EDIT_RATE:
            at = random.randrange(len(self.entries))
            self.entries[at] = replace(self.entries[at], revision=self.entries[at].revision + 1)

    def _perhaps_wrong(self, hour: int) -> Answer:
        true = self._history[-1]
        wrong = {"empty bodies": (200, true[1], ""), "server errors": (503, "text/plain", "Try again.")}
        if self._is_feed:  # a page that goes back has changed, for all that anyone can tell
            wrong |= {"stale copies": self._random.choice(self._history), "empty feeds": self._layout([], 0)}
        if hour in self.dead_hours:
            self.faults["hours of the dead source"] += 1
            return 404, "text/plain", "Not found."
        for fault, answer in wrong.items():
            if self._random.random() < FAULT_RATES[fault] and answer != true:
                self.faults[fault] += 1
                return answer
        return true


def publishers(feeds: int, pages: int, hours: int, seed: int) -> list[Publisher]:
    """The last feed copies the first, and the second is dead for a sixth of the time."""
    made = [Publisher(f"feed{n}", FEEDS[n % len(FEEDS)], seed) for n in range(feeds - 1)]
    made.append(Publisher("mirror", _atom, seed))
    made[-1].copies, made[0].is_edited = made[0], False
    made[1].dead_hours = range(hours // 2, hours * 2 // 3)
    return made + [Publisher(f"page{n}", PAGES[n % len(PAGES)], seed) for n in range(pages)]
