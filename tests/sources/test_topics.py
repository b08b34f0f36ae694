"""Topics. Each service is played at its real address, in the form of its real answers."""

import json
from urllib.parse import parse_qs, urlsplit
from xml.sax.saxutils import escape

import pytest

from tests.support.feeds import feed, numbers_in
from tests.support.tables import table
from veille import InvalidError, OutsideError


def google_news(numbers, words):
    items = (
        f"<item><title>Cells no{n}x - The Courier</title>"
        f"<link>https://news.google.com/rss/articles/CBMi{n}?oc=5</link>"
        f'<guid isPermaLink="false">CBMi{n}</guid><pubDate>0{n} Mar 2026 10:15 GMT</pubDate>'
        f"<description>{escape(f'<a href=/{n}>{words}</a>&nbsp;<font>The Courier</font>')}"
        '</description><source url="https://courier.example">The Courier</source></item>'
        for n in numbers
    )
    return f'<rss version="2.0"><channel><generator>NFE/5.0</generator>{"".join(items)}</channel></rss>'


def hacker_news(numbers, words):
    hits = [
        {"objectID": str(n), "title": f"Cells no{n}x", "points": len(words), "num_comments": len(words)}
        | {"created_at": f"2026-03-0{n}T10:15:00Z", "_tags": ["story"], "_highlightResult": {"title": words}}
        | ({"url": f"https://courier.example/{n}"} if n % 2 else {"story_text": f"<p>{words}"})
        for n in numbers
    ]
    return json.dumps({"hits": hits, "nbHits": len(hits), "processingTimeMS": len(words)})


def atom(entries):
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Search</title>{"".join(entries)}</feed>'


def arxiv(numbers, words):
    return atom(
        f"<entry><id>http://arxiv.org/abs/2603.0000{n}v{len(words)}</id><title>Cells\n  no{n}x</title>"
        f"<published>2026-03-0{n}T10:15:00Z</published><summary>{words}</summary>"
        f'<link href="http://arxiv.org/abs/2603.0000{n}v{len(words)}" rel="alternate" type="text/html"/>'
        "<author><name>A. Volta</name></author></entry>"
        for n in numbers
    )


def reddit(numbers, words):
    return atom(
        f'<entry><author><name>/u/volta</name></author><category term="energy"/><content type="html">{words}'
        f'</content><id>t3_{n}</id><link href="https://www.reddit.com/r/energy/comments/{n}/cells/"/>'
        f"<published>2026-03-0{n}T10:15:00+00:00</published><title>Cells no{n}x</title></entry>"
        for n in numbers
    )


def searxng(numbers, words, failed=()):
    results = [
        {"url": f"https://courier.example/{n}", "title": f"Cells no{n}x", "content": words}
        | {"publishedDate": None, "engines": [words], "score": len(words)}
        for n in numbers
    ]
    return json.dumps({"query": "cells", "results": results, "unresponsive_engines": failed})


SEARXNG = "http://search.lan/search"
SERVICES = {
    "news": ("news", "https://news.google.com/rss/search", google_news),
    "hn": ("hn", "https://hn.algolia.com/api/v1/search_by_date", hacker_news),
    "arxiv": ("arxiv", "https://export.arxiv.org/api/query", arxiv),
    "reddit": ("reddit", "https://www.reddit.com/search.rss", reddit),
    "searxng": ("searxng", SEARXNG, searxng),
}


@pytest.fixture(autouse=True)
def own_searxng(home, monkeypatch):
    monkeypatch.setenv("VEILLE_SEARXNG_URL", "http://search.lan")


def follow(veille, via, topic="sodium cells", job="brief"):
    return veille.sources.follow(job, topic=topic, via=[via], schedule="every 1h").followed[0]


@table(("via", "address", "answer"), SERVICES)
def test_only_a_result_that_was_never_seen_is_news(veille, internet, clock, via, address, answer):
    def found_in(numbers, words="Cheap"):
        clock.skip(minutes=2)
        internet.serve(answer(numbers, words), address, content_type="")
        return veille.findings.collect("brief")

    internet.serve(answer([1, 2, 3, 4], "Cheap"), address, content_type="")
    followed = follow(veille, via)
    assert (followed.took, len(followed.latest), followed.warnings) == ("topic", 3, ())
    assert followed.terms
    clock.skip(minutes=2)
    assert numbers_in(veille.runs.now("brief").report) == [1, 2, 3, 4]
    assert found_in([4, 3, 2, 1]) == []
    assert found_in([3, 4], "Reworded") == []
    assert found_in([]) == []
    (new,) = found_in([1, 5, 2, 3], "Worded a third way")
    assert (new.kind, numbers_in(new.title), new.source) == ("added", [5], f"sodium cells ({via})")
    assert new.link.startswith("http")
    clock.skip(minutes=2)
    assert numbers_in(veille.runs.now("brief").report) == [5]


@table(
    ("via", "topic", "field", "sent"),
    {
        "any character stays text": ("news", "R&D #1 = café?", "q", "R&D #1 = café?"),
        "arXiv gets every word": (
            "arxiv",
            'sodium "solid state"',
            "search_query",
            'all:"sodium" AND all:"solid state"',
        ),
        "and its own syntax as it is": (
            "arxiv",
            "cat:cs.AI OR ti:agent",
            "search_query",
            "cat:cs.AI OR ti:agent",
        ),
        "or alternatives": ("arxiv", "cats OR dogs", "search_query", 'all:"cats" OR all:"dogs"'),
        "SearXNG": ("searxng", "a&format=html", "q", "a&format=html"),
    },
)
def test_the_query(veille, internet, via, topic, field, sent):
    _, address, answer = SERVICES[via]
    internet.serve(answer([1], "Cheap"), address)
    follow(veille, via, topic)
    assert parse_qs(urlsplit(internet.asked[0]).query)[field] == [sent]


def test_a_service_of_ones_own_may_be_private_and_gets_no_header(cli, veille, site, home):
    veille.jobs.create("every 1h", "News?", name="brief", headers=["X-Key: for-another"], select=["main"])
    (home / "config.toml").write_text(
        f'[topic_services]\nMine = "{site.url()}s?key=s3cr3t-value&q={{query}}"\n'
    )
    site.serve(feed(1), "/s")
    said = cli("follow", "brief", "--topic", "green tea", "--via", "mine")
    assert (site.requests[0].path, site.requests[0].headers["X-Key"]) == (
        "/s?key=s3cr3t-value&q=green%20tea",
        None,
    )
    assert (
        "s3cr3t" not in said.stdout + cli("export").stdout + cli("source", "brief", "list", "--json").stdout
    )
    (home / "config.toml").write_text("")
    with pytest.raises(OutsideError, match="no search service 'mine'"):
        veille.findings.collect("brief")


@table(
    "line",
    {"no place for the query": 'x = "https://a.example/"', "no address": 'x = "{query}"', "no text": "x = 3"},
)
def test_a_service_that_is_written_wrongly_is_named(veille, home, line):
    veille.jobs.list()
    (home / "config.toml").write_text(f"[topic_services]\n{line}\n")
    with pytest.raises(InvalidError, match=r"x in \[topic_services\]"):
        follow(veille, "x")


@table(
    ("via", "served", "said"),
    {
        "a consent page": (
            "news",
            {"body": "<html><body><p>Before you go on</p></body></html>"},
            "search results",
        ),
        "an error as JSON": ("hn", {"body": '{"hits": 3}'}, "search results"),
        "a refusal": ("reddit", {"body": "", "status": 429}, "429"),
        "engines that are down": (
            "searxng",
            {"body": searxng([], "", [["brave", "timeout"]])},
            "brave: timeout",
        ),
    },
)
def test_a_service_that_fails_is_no_empty_result(veille, internet, clock, via, served, said):
    internet.serve(path=SERVICES[via][1], **served)
    if said == "search results":
        with pytest.raises(OutsideError, match=said):
            follow(veille, via)
        veille.jobs.create("every 1h", name="brief", sources=[{"topic": "cells", "via": via}])
    else:
        assert said in follow(veille, via).warnings[0]
    clock.skip(minutes=2)
    with pytest.raises(OutsideError, match=said):
        veille.findings.collect("brief")


def test_a_searxng_without_json_is_refused_with_the_fix(veille, internet):
    internet.serve("Forbidden", SEARXNG, status=403)
    with pytest.raises(OutsideError, match=r"search\.formats"):
        follow(veille, "searxng")


def test_the_same_words_on_another_service_start_afresh(veille, internet, clock):
    internet.serve(google_news([1, 2], "Cheap"), SERVICES["news"][1])
    internet.serve(hacker_news([3, 4], "Cheap"), SERVICES["hn"][1])
    veille.jobs.create("every 1h", sources=[{"topic": "cells"}], name="brief")
    veille.findings.collect("brief")
    assert veille.sources.edit("brief", "cells (news)", via="hn").name == "cells (hn)"
    assert veille.findings.collect("brief") == []
    assert veille.sources.edit("brief", "1", url="https://blog.example/").via is None


@pytest.mark.both_databases
def test_all_jobs_together_keep_to_a_services_rate_and_each_has_its_turn(veille, internet, clock):
    feeds = [f"https://www.reddit.com/r/s{n}/.rss" for n in range(8)]
    for address in (SERVICES["reddit"][1], *feeds):
        internet.serve(reddit([1], "Cheap"), address)
    veille.jobs.create("every 1d", sources=feeds, timeout="1m")
    veille.jobs.create("every 1d", sources=[{"topic": "cells", "via": "reddit"}], timeout="1m")
    for minute in range(1, 10):
        veille.tick()
        assert len(set(internet.asked)) == len(internet.asked) == minute
        clock.skip(seconds=61)
    assert veille.incidents.list("all") == []


def test_each_topic_is_followed_and_what_comes_before_the_first_run_is_news(cli, internet):
    internet.serve(searxng([1], "Cheap"), SEARXNG)
    cli("follow", "brief", "--topic", "tea", "--topic", "figs", "--via", "searxng", "--schedule", "every 1h")
    internet.serve(searxng([1, "2024v1", "2024v2"], "Cheap"), f"{SEARXNG}?q=figs&format=json")
    assert [each["source"] for each in cli.json("collect", "brief")] == ["figs (searxng)"] * 2
