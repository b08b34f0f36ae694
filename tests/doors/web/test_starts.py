"""The three starts: what they make, what they refuse, and what a preview leaves behind."""

import base64
import os
from datetime import timedelta

from tests.support.feeds import feed, numbers_in
from tests.support.mail import mail
from tests.support.model import calls
from tests.support.pages import filled, found, texts
from tests.support.shops import shop
from tests.support.tables import table

RSS = "application/rss+xml"
KETTLE = "https://shop.example/kettle"


def form(web, start, **typed):
    return filled(web.get(f"/start/{start}")) | typed


def file_of(*outlines):
    """An OPML file with a byte order mark, as the form sends it."""
    opml = f"<opml>{''.join(f'<outline {each}/>' for each in outlines)}</opml>"
    return base64.b64encode(opml.encode("utf-8-sig")).decode()


def test_a_sample_is_booked_and_leaves_no_job(web, veille, site, model):
    site.serve(feed(1), content_type=RSS)
    model.script("- The first story is out")
    answer = web.post("/preview/briefing", data=form(web, "briefing", addresses=site.url(), prompt="Stories"))
    assert texts(answer, ".report") == ["The first story is out"]
    assert (veille.jobs.list(all=True), veille.trash.list()) == ([], [])
    assert veille.tallies().usage.model_calls == 1
    assert "Samples of new jobs" in web.get("/usage").text


def test_a_sample_says_what_a_month_costs(web, site, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-tests-only")
    site.serve(feed(1), content_type=RSS)
    typed = form(web, "briefing", addresses=site.url(), prompt="Stories", model="openai:gpt-4o")
    assert "a month for 30 runs" in texts(web.post("/preview/briefing", data=typed), "p")[0]


def test_a_briefing_leaves_its_namesake_alone_and_needs_no_model(web, veille, site):
    first = veille.jobs.create("1d", name="Briefing", monitor_url=site.url("/old"))
    opml = file_of(f'xmlUrl="{site.url()}"')
    web.post("/start/briefing", data=form(web, "briefing", opml=opml, name="Briefing"))
    kept, made = veille.jobs.list()
    assert kept == first
    assert (made.spec.monitor_url, made.spec.schedule) == (site.url(), "every day at 08:00")
    assert made.next_run_at


def test_a_second_briefing_is_offered_a_name_of_its_own(web, veille):
    veille.jobs.create("1d", "Hello", name="briefing")
    assert form(web, "briefing")["name"] == "Briefing 2"


def test_a_briefing_of_one_site_has_a_first_report_at_once_as_its_page_says(web, veille, site):
    site.serve(feed(1), content_type=RSS)
    answer = web.post("/start/briefing", data=form(web, "briefing", addresses=site.url()))
    assert "what your source holds now" in answer.text
    assert "Story no1x" in veille.runs.now("Briefing").report


def test_a_dead_address_and_what_a_file_skips_are_named_and_the_rest_is_made(web, veille, site):
    site.serve(feed(1), content_type=RSS)
    site.serve(feed(2), "/two", content_type=RSS)
    opml = file_of(f'xmlUrl="{site.url("/two")}"', 'text="&lt;b&gt;Diary" type="rss"')
    typed = form(web, "briefing", addresses=f"{site.url()}, {site.url('/gone')}\n\n", opml=opml)
    answer = web.post("/start/briefing", data=typed)
    assert texts(answer, "#left-out bdi") == [site.url("/gone"), "<b>Diary"]
    assert "Try a sample" in texts(answer, "#run .primary")
    assert "Try a sample" in texts(web.get("/jobs/Briefing"), "#runs .empty")[0]
    assert {each.address for each in veille.jobs.list()[0].spec.sources} == {site.url(), site.url("/two")}


def test_what_the_feeds_of_a_file_publish_before_the_first_run_is_told(web, veille, site):
    site.serve(feed(1), "/a", content_type=RSS)
    site.serve(feed(2), "/b", content_type=RSS)
    opml = file_of(*(f'xmlUrl="{site.url(path)}"' for path in ("/a", "/b", "/dead")))
    made = web.post("/start/briefing", data=form(web, "briefing", addresses=site.url("/gone"), opml=opml))
    assert texts(made, "#dead a") == ["1 source"]
    site.serve(feed(3, 1), "/a", content_type=RSS)
    assert numbers_in(veille.runs.now("Briefing").report) == [3]


def test_a_briefing_of_a_topic_tells_what_the_search_finds(web, veille, internet):
    internet.serve(feed(1), "https://news.google.com/rss/search", content_type=RSS)
    web.post("/start/briefing", data=form(web, "briefing", topics=" night trains \n\n"))
    assert [each.topic for each in veille.sources.list("Briefing")] == ["night trains"]
    assert numbers_in(veille.runs.now("Briefing").report) == [1]


def test_a_start_sends_the_reader_to_the_settings_for_mail(web, site):
    site.serve(feed(1), content_type=RSS)
    answer = web.post("/start/page", data=form(web, "page", monitor_url=site.url(), deliver="a@example.com"))
    assert texts(answer, ".notice")[0].endswith("Set them in Settings.")


def test_a_briefing_with_nothing_that_can_be_followed_is_not_made(web, veille, site):
    typed = form(web, "briefing", addresses=site.url("/gone"))
    answer = web.post("/start/briefing", data=typed)
    assert "/gone" in texts(answer, "[role=alert]")[0]
    assert filled(answer) == typed
    assert not veille.jobs.list()


@table(
    ("start", "typed", "said"),
    {
        "no source": ("briefing", {}, "nothing to read"),
        "half a mailbox": ("briefing", {"mail_user": "me"}, "all three"),
        "words for a site": ("briefing", {"addresses": "night trains"}, "give them as a topic"),
        "no file": ("briefing", {"opml": "aGk="}, "not OPML"),
        "no page": ("page", {}, "address is missing"),
        "no limit": ("price", {"monitor_url": KETTLE, "limit": "cheap"}, "not an amount"),
        "a limit of nothing": ("price", {"monitor_url": KETTLE, "limit": "0"}, "above zero"),
        "a limit in doubt": ("price", {"monitor_url": KETTLE, "limit": "1.500"}, "1500 or 1.5"),
    },
)
def test_a_start_says_what_it_lacks(web, veille, start, typed, said):
    assert said in texts(web.post(f"/start/{start}", data=form(web, start, **typed)), "[role=alert]")[0]
    assert not veille.jobs.list()


def test_a_limit_in_another_currency_is_refused(web, veille, site):
    site.serve(shop(349))
    typed = form(web, "price", monitor_url=site.url())
    assert "349 EUR" in texts(web.post("/start/price", data=typed | {"limit": "$300"}), "[role=alert]")[0]
    web.post("/start/price", data=typed | {"limit": "300 €"})
    assert [job.spec.when for job in veille.jobs.list()] == [("price < 300 €",)]


def test_a_price_that_reads_two_ways_is_asked_about(web, veille, site):
    site.serve('<h1>Kettle</h1><p class="price">1.299 €</p>')
    typed = form(web, "price", monitor_url=site.url(), limit="1 300")
    assert "pick it" in texts(web.post("/start/price", data=typed), "[role=alert]")[0]
    (label,) = [
        each for each in found(web.post("/preview/price", data=typed), "label") if "1299" in each.text()
    ]
    typed["picked"] = label.css_first("input").attrs["value"]
    assert "in stock" in texts(web.post("/start/price", data=typed | {"in_stock": "yes"}), "[role=alert]")[0]
    web.post("/start/price", data=typed)
    assert veille.monitors.check(veille.jobs.list()[0].id).values[0].value == 1299


@table(
    ("settings", "action", "held"),
    {
        "a price": (
            {"monitor_url": KETTLE, "when": ["price under 300", "in stock"]},
            "/start/price",
            {"monitor_url": KETTLE, "limit": "300", "in_stock": "yes"},
        ),
        "a page": ({"monitor_url": KETTLE}, "/start/page", {"monitor_url": KETTLE}),
        "a briefing": (
            {"sources": [KETTLE, {"topic": "tea"}], "prompt": "Tea"},
            "/start/briefing",
            {"addresses": KETTLE, "topics": "tea", "prompt": "Tea"},
        ),
        "more than a start shows": ({"monitor_url": KETTLE, "match": ["red"]}, "/jobs/new", {"match": "red"}),
    },
)
def test_a_sentence_fills_in_the_right_screen_and_makes_nothing(web, veille, model, settings, action, held):
    model.script(calls("create_job", schedule="every 6h", **settings), "Here it is.")
    answer = web.post("/start", data={"sentence": f"Watch {KETTLE}"})
    assert found(answer, "#job")[0].attrs["action"] == action
    assert filled(answer).items() >= held.items()
    assert not veille.jobs.list()


def test_a_sentence_cannot_set_what_an_agent_may_not(web, model):
    model.script(
        calls("create_job", schedule="1d", monitor_url=KETTLE, deliver=["file:out.md"]), "I may not."
    )
    answer = web.post("/start", data={"sentence": "Write it to a file"})
    assert "I may not." in texts(answer, "[role=alert]")[0]
    assert not found(answer, "#job")


def test_a_price_that_falls_later_is_told_then(web, veille, site):
    site.serve(shop(349))
    web.post("/start/price", data=form(web, "price", monitor_url=site.url(), limit="300"))
    (job,) = veille.jobs.list()
    assert not veille.runs.now(job.id).report
    site.serve(shop(279))
    assert "279" in veille.runs.now(job.id).report


def test_the_settings_set_the_zone_of_new_jobs(web, veille, monkeypatch):
    monkeypatch.delenv("VEILLE_TIMEZONE", raising=False)
    assert web.post("/settings/timezone", data={"VEILLE_TIMEZONE": "Mars"}).status_code == 400
    web.post("/settings/timezone", data={"VEILLE_TIMEZONE": "Europe/Paris"})
    assert not found(web.get("/start/page"), "[data-suggest-zone]")
    assert veille.jobs.create("1d", "Hello").spec.timezone == "Europe/Paris"


def test_a_mailbox_alone_gets_its_password_which_only_a_made_job_keeps(
    web, veille, home, account, site, monkeypatch
):
    password = os.environ["VEILLE_IMAP_PASSWORD"]
    monkeypatch.delenv("VEILLE_IMAP_PASSWORD")
    account.put(mail("Ferry times"))
    site.serve(feed(1), content_type=RSS)
    server = account.address.rpartition("@")[2].partition("/")[0]
    typed = form(web, "briefing", addresses=site.url(), mail_user=account.user, mail_server=server)
    tried = web.post("/preview/briefing", data=typed | {"mail_password": password})
    refused = web.post("/start/briefing", data=typed | {"mail_password": "not-the-password"})
    assert "Ferry times" in tried.text
    assert (refused.status_code, "not-the-password" in refused.text) == (400, False)
    assert "PASSWORD" not in (home / ".env").read_text()
    assert "PASSWORD" not in texts(refused, "[role=alert]")[0]

    web.post("/start/briefing", data=typed | {"mail_password": password})
    (job,) = veille.jobs.list()
    assert [bool(each.password_env) for each in job.spec.all_sources()] == [False, True]
    account.put(mail("Bus times", "The bus leaves at ten."), received=veille.now() + timedelta(seconds=1))
    assert "Bus times" in veille.runs.now(job.id).report
