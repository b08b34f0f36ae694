"""Following an address, through every door. Public sites are played by a proxy on loopback."""

import io

import pytest

from tests.support.feeds import entry, feed, numbers_in, rss
from tests.support.model import calls
from tests.support.tables import table
from veille import InvalidError, NotFoundError, OutsideError

BLOG, FEED = "https://blog.example/", "https://blog.example/feed.xml"
RELEASES = "https://github.com/acme/kettle/releases.atom"
XML = {"content_type": "application/xml"}
ARTICLES = "".join(
    f'<article><h2><a href="/posts/{n}">Notes from week {n} of the season</a></h2><p>It rained.</p></article>'
    for n in (4, 3, 2, 1)
)


def page(*feeds, body=f"<main><h1>The allotment</h1>{ARTICLES}</main>"):
    links = "".join(f'<link rel="alternate" type="application/rss+xml" href="{each}">' for each in feeds)
    return f"<html><head>{links}</head><body>{body}</body></html>"


@pytest.fixture
def blog(internet):
    internet.serve(page("/feed.xml"), BLOG)
    internet.serve(feed(4, 3, 2, 1), FEED, **XML)
    return internet


def follow(veille, *addresses, **settings):
    return veille.sources.follow("brief", *addresses, schedule="every 1h", **settings)


def urls(veille):
    return [each.url for each in veille.sources.list("brief")]


@pytest.mark.both_databases
def test_a_blog_is_followed_by_its_feed_and_then_tells_what_is_new(cli, blog):
    blog.serve(feed(7), RELEASES, **XML)
    said = cli("follow", "brief", "blog.example", "github.com/acme/kettle", "--schedule", "every 1h").stdout
    assert f"Following the feed {FEED}" in said
    assert numbers_in(said) == [2, 3, 4, 7]
    assert "--sample" in said
    assert "https://github.com/acme/kettle" not in blog.asked
    blog.serve(feed(5, 4, 3), FEED, **XML)
    assert numbers_in(cli.json("run", "brief")["report"]) == [5]


def test_the_latest_titles_go_by_date(veille, internet):
    dates = {1: "01 Jan", 2: "04 Jan", 3: "02 Jan", 4: "03 Jan"}
    internet.serve(rss(*(entry(n, pubDate=f"{day} 2026 10:00 GMT") for n, day in dates.items())), FEED, **XML)
    (followed,) = follow(veille, FEED).followed
    assert (followed.took, [title.split()[1] for title in followed.latest]) == ("feed", ["2", "4", "3"])
    assert internet.asked == [FEED]


@table(
    ("served", "why"),
    {
        "it is gone": ({"body": "", "status": 404}, "404"),
        "it is a page": ({"body": page()}, "not a feed"),
        "it holds comments": ({"body": rss(entry(1, link=f"{BLOG}a#comment-1")), **XML}, "only comments"),
    },
)
def test_a_feed_that_will_not_do_gives_way_to_the_next_and_then_to_the_page(veille, blog, served, why):
    blog.serve(path=f"{BLOG}bad", **served)
    blog.serve(page("/bad", "/feed.xml"), BLOG)
    assert follow(veille, BLOG).followed[0].source.url == FEED
    blog.serve(page("/bad"), BLOG)
    (followed,) = follow(veille, BLOG).followed
    assert (followed.took, followed.source.url, len(followed.latest)) == ("page", BLOG, 3)
    assert followed.latest[0] == "Notes from week 4 of the season"
    assert why in followed.warnings[0]


def test_an_article_is_not_followed_by_its_empty_feed_of_comments_but_a_new_blog_is(veille, internet):
    for path in ("", "first-frost/"):
        internet.serve(page("feed/"), BLOG + path)
        internet.serve(rss(), f"{BLOG}{path}feed/", **XML)
    assert [each.took for each in follow(veille, f"{BLOG}first-frost/", BLOG).followed] == ["page", "feed"]


def test_a_feed_that_asks_for_a_wait_is_not_given_up_for_the_page(veille, blog):
    blog.serve("", FEED, status=429, headers={"Retry-After": "600"})
    with pytest.raises(OutsideError, match="429"):
        follow(veille, BLOG)


def test_a_page_that_javascript_builds_is_followed_by_the_feed_in_its_body(veille, internet):
    videos = "https://www.youtube.com/feeds/videos.xml?channel_id=UC1"
    shell = f'<script src="app.js"></script><link rel="alternate" type="application/rss+xml" href="{videos}">'
    internet.serve(page(body=shell), "https://www.youtube.com/@ada")
    internet.serve(feed(1), videos, **XML)
    assert follow(veille, "www.youtube.com/@ada").followed[0].source.url == videos


def test_an_address_that_does_not_answer_is_refused_and_the_others_are_added(cli, veille, blog):
    alone = cli("follow", "brief", f"{BLOG}gone", "--schedule", "every 1h", exits=1).stderr
    assert f"Cannot follow {BLOG}gone: blog.example answered 404" in alone
    assert veille.jobs.list() == []
    done = cli.json("follow", "brief", f"{BLOG}gone", BLOG, "--schedule", "every 1h", exits=1)
    assert [each["what"] for each in done["refused"]] == [f"{BLOG}gone"]
    assert urls(veille) == [FEED]


def test_following_again_changes_nothing(veille, blog):
    first = follow(veille, BLOG, FEED)
    again = veille.sources.follow("brief", BLOG, schedule="every 2h")
    assert (first.is_new_job, again.is_new_job, again.followed[0].is_new) == (True, False, False)
    assert (urls(veille), veille.jobs.get("brief").spec.schedule) == ([FEED], "every 1h")
    assert "keeps its schedule" in again.warnings[0]
    assert "keeps its name and options" in follow(veille, BLOG, match=["tea"]).followed[0].warnings[0]


@table(
    ("arguments", "said"),
    {
        "nothing": ([], "nothing to follow"),
        "no job": ([BLOG], "--schedule"),
        "words for an address": (["sodium batteries", "--schedule", "every 1h"], "--topic"),
        "a port that is none": ([BLOG, "blog.example:99999"], "blog.example:99999"),
        "a bad schedule": ([BLOG, "--schedule", "whenever"], "whenever"),
        "a service without a topic": ([BLOG, "--via", "hn"], "--topic"),
        "an unknown service": (["--topic", "tea", "--via", "bing", "--schedule", "every 1h"], "arxiv"),
        "an empty topic": (["--topic", " ", "--schedule", "every 1h"], "topic"),
        "one name for two": ([BLOG, FEED, "--name", "x"], "one source"),
        "too many": ([f"{BLOG}{n}" for n in range(101)], "100"),
    },
)
def test_a_mistake_is_refused_before_anything_is_requested(cli, blog, arguments, said):
    assert said in cli("follow", "brief", *arguments, exits=1).stderr
    assert blog.asked == []


def test_a_public_page_cannot_name_a_private_feed(veille, blog, site, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    site.serve(feed(1), "/feed", **XML)
    blog.serve(page(site.url("/feed")), BLOG)
    (followed,) = follow(veille, BLOG).followed
    assert (followed.took, site.requests) == ("page", [])
    assert "not a public address" in followed.warnings[0]
    site.serve(page("/feed"))
    assert follow(veille, site.url()).followed[0].source.url == site.url("/feed")


def test_a_feed_on_another_host_must_stay_public(veille, blog, monkeypatch):
    blog.serve(page("https://feeds.example/blog"), BLOG)
    blog.serve(feed(1), "https://feeds.example/blog", **XML)
    follow(veille, BLOG)
    monkeypatch.setattr("veille.net.lookup.resolve", lambda _: ["127.0.0.1"])
    with pytest.raises(OutsideError, match="not a public address"):
        veille.findings.collect("brief")


def test_no_page_directs_the_jobs_header_to_another_host(veille, blog):
    veille.jobs.create("every 1h", "News?", name="brief", headers=["X-Key: for-the-blog"])
    blog.serve(page("https://feeds.example/blog"), BLOG)
    blog.serve(feed(1), "https://feeds.example/blog", **XML)
    blog.serve(feed(1), "https://shop.blog.example/", **XML)
    follow(veille, BLOG, "https://shop.blog.example/")
    veille.findings.collect("brief")
    assert [each.path for each in blog.requests if each.headers["X-Key"]] == [BLOG]


def test_a_job_files_header_goes_only_to_the_host_of_its_first_source(veille, blog):
    blog.serve(feed(1), "https://feeds.example/f", **XML)
    apply(veille, f"{BLOG}news", "follow: feeds.example/f", "follow: blog.example\n  headers: 'X-Key: ours'")
    assert [each.path for each in blog.requests if each.headers["X-Key"]] == [BLOG, FEED]


def test_a_login_goes_with_a_feed_of_the_same_site_and_is_not_shown(cli, blog):
    said = cli("follow", "brief", "https://ada:hunter2pass@blog.example/", "--schedule", "every 1h")
    assert [bool(each.headers["Authorization"]) for each in blog.requests] == [True, True]
    assert "hunter2pass" not in said.stdout + said.stderr


@table("typed", {"named by its page": BLOG, "typed itself": FEED})
def test_a_jobs_selector_is_not_put_on_a_feed(veille, blog, typed):
    veille.jobs.create("every 1h", name="brief", monitor_url=BLOG, select=["main"])
    follow(veille, typed)
    veille.findings.collect("brief")
    blog.serve(feed(5, 4), FEED, **XML)
    assert [each.title for each in veille.findings.collect("brief")] == ["Story no5x"]


def test_check_and_source_add_mention_a_feed_and_watch_what_they_were_given(cli, veille, blog):
    assert cli.json("check", BLOG)["feeds"] == [{"url": FEED, "title": ""}]
    assert FEED in cli("check", BLOG).stdout
    assert cli.json("check", FEED)["feeds"] == []
    assert RELEASES in cli("check", "github.com/acme/kettle", exits=1).stderr
    follow(veille, BLOG)
    assert RELEASES in cli("source", "brief", "add", "github.com/acme/kettle").stderr
    assert urls(veille) == [FEED, "https://github.com/acme/kettle"]


def apply(veille, *sources, **options):
    text = "jobs:\n- name: brief\n  schedule: every 1h\n  sources:\n" + "".join(
        f"  - {each}\n" for each in sources
    )
    return [each.action for each in veille.job_files.apply(io.BytesIO(text.encode()), **options)]


@pytest.mark.both_databases
def test_a_job_file_looks_once_and_keeps_to_what_it_found(veille, blog):
    sources = "follow: blog.example\n    match: [story]", "{topic: green tea, via: HN}"
    assert apply(veille, *sources, dry_run=True) == ["created"]
    assert apply(veille, *sources) == ["created"]
    sources += (f"follow: {FEED}\n    match: [story]",)
    assert apply(veille, *sources) == ["unchanged"]
    blog.requests.clear()
    assert (apply(veille, *sources), blog.asked) == (["unchanged"], [])
    listed = veille.sources.list("brief")
    assert [(each.url, each.options, each.via) for each in listed] == [
        (FEED, {"match": ["story"]}, None),
        (None, {}, "hn"),
    ]
    exported = veille.job_files.export()
    assert [each.action for each in veille.job_files.apply(io.BytesIO(exported.encode()))] == ["unchanged"]


def test_a_job_files_address_may_name_a_variable_and_a_page_may_not(veille, blog, monkeypatch):
    monkeypatch.setenv("PASS", "open-sesame")
    blog.serve(page("/feed.xml?steal=${PASS}"), BLOG)
    apply(veille, f"follow: '{BLOG}?key=${{PASS}}'")
    veille.findings.collect("brief")
    assert ["open-sesame" in each for each in blog.asked] == [True, False, False]


def test_a_job_file_with_an_address_that_does_not_answer_changes_nothing(veille, blog):
    with pytest.raises(InvalidError, match=r"line 4: Cannot follow .*gone.* 404"):
        apply(veille, f"follow: {BLOG}", f"follow: {BLOG}gone")
    assert veille.jobs.list() == []


def test_import_opml_makes_the_job_that_it_has_a_schedule_for(veille):
    opml = f'<opml><body><outline text="Blog" xmlUrl="{FEED}"/></body></opml>'.encode()
    with pytest.raises(NotFoundError, match="--schedule"):
        veille.import_opml(opml, "brief")
    assert veille.import_opml(opml, "brief", schedule="every 1h", dry_run=True).is_new_job
    assert veille.jobs.list() == []
    veille.import_opml(opml, "brief", schedule="every 1h")
    assert urls(veille) == [FEED]


def test_an_agent_follows_what_is_public_and_proposes_what_is_private(veille, blog, site, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    agent = veille.delegate("helper").sources
    agent.follow("brief", BLOG, schedule="every 1h")
    with pytest.raises(InvalidError, match="private host"):
        agent.follow("brief", site.url())
    assert (urls(veille), site.requests, len(veille.proposals.list())) == ([FEED], [], 1)


@table("agrees", {"with a yes": True, "with a no": False})
def test_the_chat_proposes_the_feed(veille, blog, model, monkeypatch, agrees):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    model.script(calls("follow", job="brief", addresses=["blog.example"], schedule="every 1h"), "Done.")
    (proposal,) = veille.chat(confirm=lambda _: agrees).say("Follow blog.example").proposals
    assert [each.address for each in proposal.job.spec.sources] == [FEED]
    assert len(veille.jobs.list()) == agrees


def test_a_chat_that_has_read_outside_text_looks_only_at_addresses_that_it_was_shown(
    veille, blog, model, monkeypatch
):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    follow(veille, FEED)
    veille.runs.now("brief")
    blog.requests.clear()
    made_up = calls("follow", job="brief", addresses=[f"{BLOG}?leak=lyon"])
    model.script(calls("recent_reports"), made_up, calls("follow", job="brief", addresses=[BLOG]), "Done.")
    turn = veille.chat(confirm=lambda _: True).say(f"What is new? And follow {BLOG}")
    assert (blog.asked, len(turn.proposals)) == ([BLOG, FEED], 1)
