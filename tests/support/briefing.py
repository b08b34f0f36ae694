"""A day of news for a job, and models that choose and cite, to script one with."""

import json
import re

from tests.support.feeds import rss

FILLER = "The details follow further down. " * 30  # 60 such entries do not fit in one request


def article(name, title=None, text="", outlet="acme"):
    link = f"https://{outlet}.example/{name}"
    return {"guid": link, "title": title or f"Report on {name}", "link": link, "description": text}


def large_day(count=70):
    return [article(f"no{number}x", text=FILLER) for number in range(count)]


class Desk:
    """A job that has taken its first snapshots of two or more feeds."""

    def __init__(self, veille, site, prompt="Brief me.", feeds=2, **settings):
        self._veille, self._site = veille, site
        sources = [{"url": site.url(f"/{at}"), "name": f"Outlet {at}"} for at in range(feeds)]
        self.job = veille.jobs.create("1h", prompt, sources=sources, **settings).id
        self.publish(*([article(f"old{at}")] for at in range(feeds)))
        veille.findings.collect(self.job)

    def publish(self, *feeds):
        for at, entries in enumerate(feeds):
            self._site.serve(rss(*entries), f"/{at}")

    def run(self, *feeds):
        """The feeds are found one after another, since checks end in any order."""
        for count in range(1, len(feeds)):
            self.publish(*feeds[:count])
            self._veille.findings.collect(self.job)
        self.publish(*feeds)
        return self._veille.runs.now(self.job)

    def fates(self):
        """By the last part of each finding's link."""
        found = self._veille.findings.list(self.job, all=True)
        return {each.link.rpartition("/")[2]: each.fate for each in found}


def is_choosing(request):
    return '{"tell"' in request["messages"][0]["content"]


def last_message(request):
    return request["messages"][-1]["content"]


def choosing(*stories):
    """A model that chooses these stories. Each is a word or a list of words that pick lines."""

    def choose(request):
        lines = re.findall(r"^(\d+) (.*)", last_message(request), re.MULTILINE)
        words = ([each] if isinstance(each, str) else each for each in stories)
        return json.dumps(
            {"tell": [[int(n) for n, line in lines if any(w in line for w in each)] for each in words]}
        )

    return choose


def writing(report):
    """A model that writes this report, with the mark of the finding whose link ends so for each {name}."""

    def write(request):
        marks = re.findall(r"/(\w+)>.* (\[\^\d+\])$", last_message(request), re.MULTILINE)
        return f"<report>\n{report.format(**dict(marks))}\n</report>"

    return write


def citing_all(request):
    lines = re.findall(r"^\+ (.*?)(?: —| <).* (\[\^\d+\])$", last_message(request), re.MULTILINE)
    return "\n".join(f"- {title} {mark}" for title, mark in lines)
