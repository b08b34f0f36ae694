"""A condition decides when a source is reported: once for each crossing, and never less."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import script
from tests.support.model import fails
from tests.support.shops import SHOWN, shop
from tests.support.tables import table
from veille.errors import InvalidError
from veille.masking.redact import redact_url
from veille.records.values import SeenCondition, SeenValue
from veille.store import retention

pytestmark = pytest.mark.both_databases

CHEAP = ["price < 300"]


@pytest.fixture
def watch(veille, site):
    """Make the job "kettle", and give a function that shows it pages and returns each run's report."""

    def make(when=CHEAP, prompt=None, **settings):
        veille.jobs.create("1h", prompt, name="kettle", monitor_url=site.url(), when=when, **settings)
        return show

    def show(*pages):
        reports = []
        for each in pages:
            site.serve(each if isinstance(each, str) else shop(each))
            run = veille.runs.now("kettle")
            assert run.error is None
            reports.append(run.report)
        return reports

    return make


def reported(reports):
    return [at for at, report in enumerate(reports) if report]


@table(
    ("when", "pages", "expected"),
    {
        "once, and again after it stopped holding": (CHEAP, [349, 320, 279, 250, 300, 299], [2, 5]),
        "it holds at the first check": (CHEAP, [279, 279], [0]),
        "a bound that is included": (["price <= 300"], [301, "300.00"], [1]),
        "all must hold": ([*CHEAP, "in stock"], [349, (279, "PreOrder"), 279], [2]),
        "sold out without a price": (CHEAP, [279, (None, "SoldOut"), 279], [0, 2]),
        "out of stock": (["out of stock"], [5, (5, "SoldOut")], [1]),
        "a drop counts from the first value, then from the last told": (
            ["price drops 10%"],
            [100, 120, 95, 90, 85, 81, 70],
            [3, 5, 6],
        ),
        "a rise": (["price rises 50%"], [10, 14, 15, 15], [2]),
        "equality is of numbers": (["price = 19.9"], [20, "19.90"], [1]),
    },
)
def test_a_crossing_is_one_report(watch, when, pages, expected):
    shown = [shop(*each) if isinstance(each, tuple) else shop(each) for each in pages]
    assert reported(watch(when)(*shown)) == expected


@table(
    ("when", "texts", "expected"),
    {
        "contains": ("contains tickets", ["Soon", "TICKETS here", "Tickets there"], [1]),
        "lacks": ("lacks 'Sold out'", ["Sold out", "Sold-out!", "Open"], [2]),
        "text that is equal": ("state = open", ["Shut", "Open"], [1]),
        "text that differs": ("state != open", ["Open", "Shut", "Gone"], [1]),
    },
)
def test_a_condition_on_text(watch, when, texts, expected):
    show = watch([when], values=["state=b"])
    assert reported(show(*(f"{SHOWN}<b>{text}</b>" for text in texts))) == expected


def test_stock_may_be_read_from_words(watch):
    show = watch(["in stock"], values=["stock=b"])
    assert reported(show(*(f"{SHOWN}<b>{text}</b>" for text in ("Not in stock", "Only 3 left")))) == [1]


def test_the_report_names_the_value_what_it_was_and_the_link(watch, site):
    assert watch([*CHEAP, "in stock"])(349, 279.9)[1] == (
        f"The condition is met at {site.url()}\n\n"
        "- **price < 300 and in stock**  \n  price: 279.90 EUR (was 349 EUR)  \n  stock: in stock"
    )


PRODUCT = "/p/123e4567-e89b-12d3-a456-426614174000"


@table(
    ("path", "canonical", "linked"),
    {
        "the page publishes it": (PRODUCT, PRODUCT, PRODUCT),
        "the page publishes it without the token": ("/p?token=hunter2hunter2", "/p", "/p"),
        "the page does not publish it": (PRODUCT, "", None),
        "it has a token": ("/p?token=hunter2hunter2", "/p?token=hunter2hunter2", None),
        "it says that it is private": (f"/private{PRODUCT}", f"/private{PRODUCT}", None),
        "the page names another site": (PRODUCT, "https://other.test/p", None),
    },
)
def test_a_masked_address_gets_a_link_that_works_or_none(veille, site, path, canonical, linked):
    site.serve(f'<link rel="canonical" href="{canonical}">{shop(279)}', path=path.partition("?")[0])
    veille.jobs.create("1h", name="kettle", monitor_url=site.url(path), when=CHEAP, confirm=2)
    report = [veille.runs.now("kettle").report for _ in range(2)][1]

    links = re.findall(r"http\S+", report.replace("\\", ""))
    assert links == [site.url(linked) if linked else redact_url(site.url(path))]  # which is only its name
    assert "279" in report


@table(
    ("markup", "settings"),
    {
        "an attribute": ('<p data-n="{}">Kettle</p>', {"values": ["price=//p/@data-n"]}),
        "what a noise rule masks": ("<p><b>{}</b> views</p>", {"values": ["price=b"]}),
        "what --ignore masks": ("<b>{}</b>", {"values": ["price=b"], "ignore": [r"\d+"]}),
        "outside --select": ("<b>{}</b>", {"values": ["price=b"], "select": ["h1"]}),
        "what --match would hold back": ("<b>{}</b>", {"values": ["price=b"], "match": ["teapot"]}),
    },
)
def test_a_value_is_seen_where_the_comparison_does_not_look(watch, markup, settings):
    pages = [SHOWN + markup.format(price) for price in (349, 348, 279)]
    assert reported(watch(**settings)(*pages)) == [2]


@table("body", {"no visible text": "", "heavy": SHOWN + "<!-- -->" * 40_000})
def test_any_page_that_publishes_a_price_can_be_watched(watch, body):
    assert reported(watch()(*(shop(price, body=body) for price in (349, 279, 279)))) == [1]


def test_a_new_or_edited_condition_is_judged_on_an_unchanged_page(watch, veille):
    show = watch(None)
    show(279)
    for when, expected in (("price < 200", []), ("price < 300", [0]), ("price < 290", [0])):
        veille.jobs.edit("kettle", when=[when])
        assert reported(show(279, 279)) == expected


def test_another_edit_does_not_tell_a_crossing_again(watch, veille):
    show = watch()
    show(279)
    veille.jobs.edit("kettle", ignore=["minutes"], values=["stock"])
    assert show(279) == [None]


def test_what_a_condition_held_back_does_not_wait(watch, veille):
    show, changed = watch(), shop(349, body=f"{SHOWN}<p>Now in red</p>")
    show(349, changed)
    veille.jobs.edit("kettle", when=None)
    assert show(changed) == [None]


def test_confirm_passes_over_a_blip(watch):
    reports = watch(confirm=2)(349, 1, 349, 279, 279, 279)
    assert reported(reports) == [4]
    assert "(was 349 EUR)" in reports[4]


def test_confirm_passes_over_a_blip_on_the_way_back(watch):
    assert reported(watch(confirm=2)(349, 279, 279, 349, 279, 279, 349, 349, 279, 279)) == [2, 9]


@table("markup", {"in the text": "<b>{}</b>", "in an attribute": '<b title="{}">Kettle</b>'})
def test_confirm_holds_for_a_value_without_a_condition(watch, markup):
    show = watch(None, values=["price=//b/@title" if "title" in markup else "price=b"], confirm=2)
    reports = show(*(SHOWN + markup.format(price) for price in (349, 1, 349, 279, 279, 279)))
    assert reported(reports) == [0, 4]
    assert reports[4].count("349 → 279") == 1


@table(
    ("written", "when", "pages", "expected"),
    {
        "as a report prints them": ("price < 300 and in stock", 2, [(279, "SoldOut"), (279,)], [1]),
        "in words": ("price under 300", 1, [(300,), (299,)], [1]),
        "in more words": ("price is at most €300 and price above 100", 2, [(100,), (300,)], [1]),
        "an 'and' among the words to find": ("contains salt and pepper", 1, [(5,)], []),
        "words that only start like a condition": ("contains new and in stock soon", 1, [(5,)], []),
        "an exclamation": ("contains now or never!", 1, [(5,)], []),
        "a currency's code": ("in stock and price under EUR 300", 2, [(300,), (299,)], [1]),
        "a condition within quotes": ("contains 'new and in stock'", 1, [(5,)], []),
    },
)
def test_conditions_may_be_joined_and_put_in_words(watch, veille, written, when, pages, expected):
    assert reported(watch([written])(*(shop(*each) for each in pages))) == expected
    assert len(veille.jobs.get("kettle").spec.when) == when


@table("shown", {"millions": "2,3 M€", "thousands": "12 k€", "milliards": "1,5 Md€", "cents": "100€90"})
def test_a_large_amount_is_not_under_a_small_limit(watch, shown):
    assert watch(["prix < 100"], values=["prix=b"])(f"{SHOWN}<b>{shown}</b>") == [None]


@table(
    ("later", "ending"),
    {
        "it has ended": (349, "It no longer holds.  \n  price now: 349 EUR"),
        "it has gone further": (250, "09:00.  \n  price now: 250 EUR"),
    },
)
def test_a_crossing_that_has_waited_says_when_it_held_and_what_holds_now(
    watch, veille, site, clock, later, ending
):
    show = watch(timezone="Europe/Paris")
    clock.set("2031-01-06T08:00:00Z")
    site.serve(shop(279))
    veille.findings.collect("kettle")
    clock.set("2031-01-07T08:00:00Z")
    (report,) = show(later)
    assert report.startswith("The condition was met at")
    assert "price: 279 EUR  \n  That was on Monday 2031-01-06 09:00." in report
    assert report.endswith(ending)


def test_a_model_cannot_state_a_past_crossing_as_current(watch, veille, site, model):
    show = watch(prompt="Should I buy it?")
    site.serve(shop(279))
    veille.findings.collect("kettle")
    model.script(f"It is 279 euros: {site.url()}")
    assert "It no longer holds." in show(349)[0]
    assert "price now: 349 EUR" in model.prompts[0]


@table("price", {"a comma": "279,90 €", "no zero": "EUR 279.9"})
def test_a_report_may_write_the_price_in_its_own_way(watch, site, model, price):
    model.script(answer := f"La bouilloire est à {price} : {site.url()}")
    assert watch(prompt="Préviens-moi.")(349, 279.9)[1] == answer


def test_a_report_with_the_price_alone_gets_only_the_link(watch, site, model):
    model.script("It is 279 euros.")
    assert watch(prompt="Should I buy it?")(279) == [f"It is 279 euros.\n\n{site.url()}"]


def test_a_value_without_a_condition_is_reported_when_it_changes(watch):
    assert "[349 → 279] EUR" in watch(None, values=["price"])(349, 279)[1]


def test_no_model_is_called_until_the_condition_holds(watch, model):
    watch(prompt="Should I buy it?")(349, 320, 279, 270)
    (prompt,) = model.prompts
    assert "price: 279 EUR (was 320 EUR)" in prompt


def test_a_crossing_outlasts_an_outage_and_a_change_back(watch, veille, site, model):
    show = watch(prompt="Should I buy it?")
    site.serve(shop(279))
    model.script(fails(400))
    assert veille.runs.now("kettle").status == "failed"
    assert "price: 279 EUR" in show(349)[0]


def test_a_silent_model_cannot_lose_a_crossing(watch, model):
    model.script("[SILENT]")
    assert "price: 279 EUR" in watch(prompt="Should I buy it?")(279)[0]


def test_a_report_with_the_figures_and_the_link_gets_no_digest(watch, site, model):
    model.script(answer := f"Down from 349 to 279 euros: {site.url()}")
    assert watch(prompt="Should I buy it?")(349, 279)[1] == answer


def test_the_ledger_cannot_drop_a_second_crossing(watch, site, model):
    model.script(*[f"- Down from 349 to 279 euros: {site.url()}"] * 2)
    assert reported(watch(prompt="Tell me.", continuity=True)(349, 279, 349, 279)) == [1, 3]


def test_each_source_is_judged_by_itself(veille, site):
    site.serve(shop(279), "/a")
    site.serve(shop(279), "/b")
    sources = [{"url": site.url("/a"), "name": "A"}, {"url": site.url("/b"), "when": ["price < 100"]}]
    job = veille.jobs.create("1h", sources=sources, when=CHEAP)
    report = veille.runs.now(job.id).report
    assert report == f"## A\n\n- **price < 300**  \n  price: 279 EUR  \n  {site.url('/a')}"


@pytest.mark.slow
def test_a_script_has_values_too(veille, home):
    script(home, "load.sh", "echo 'load: 4.5'")
    job = veille.jobs.create("1h", monitor_script="load.sh", values=["load"], when=["load > 4"])
    assert "load: 4.5" in veille.runs.now(job.id).report


def test_checks_at_the_same_time_find_one_crossing(watch, veille, site):
    watch()(349)
    site.serve(shop(279))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(veille.findings.collect, ["kettle"] * 4))
    assert [each.kind for each in veille.findings.list("kettle")] == ["crossing"]


def test_a_value_that_is_gone_is_an_incident_and_arms_nothing(watch, veille, site):
    show = watch()
    show(279)
    site.serve(f"<html>{SHOWN}")
    assert "'price' cannot be read" in veille.runs.now("kettle").error
    assert len(veille.incidents.list()) == 1
    assert show(279) == [None]
    assert veille.incidents.list() == []


@table(
    ("settings", "message"),
    {
        "no operator": ({"when": ["cheap"]}, "not a condition. Write it like 'price < 300'"),
        "code": ({"when": ["price < 2 ** 8"]}, "not a condition"),
        "a choice": ({"when": ["price < 300 or in stock"]}, "Make a job for each"),
        "no share": ({"when": ["price drops 0%"]}, "not a condition"),
        "an ambiguous threshold": ({"when": ["price < 1.500"]}, "may be 1500 or 1.5"),
        "an unknown value": ({"when": ["temp > 3"]}, "--value 'temp=SELECTOR'"),
        "no name": ({"values": [".price"]}, "not NAME=SELECTOR"),
        "one name twice": ({"values": ["a=b", "a=i"]}, "two values are named 'a'"),
        "a broken selector": ({"values": ["a=b[["]}, "not CSS, XPath or JMESPath"),
        "a broken pattern": ({"values": ["a=re:("]}, "not a regular expression"),
        "no source": ({"when": CHEAP, "monitor_url": None}, "need a source"),
    },
)
def test_a_bad_setting_is_refused_with_an_example(veille, site, settings, message):
    with pytest.raises(InvalidError, match=message):
        veille.jobs.create("1h", "Tell me.", **{"monitor_url": site.url()} | settings)


def test_check_shows_the_values_and_what_holds(veille, site):
    site.serve(shop(349))
    found = veille.monitors.check(site.url(), when=[*CHEAP, "in stock"])
    assert found.values == (SeenValue("price", 349, "349 EUR"), SeenValue("stock", "in stock", "in stock"))
    assert found.conditions == (SeenCondition("price < 300", False), SeenCondition("in stock", True))


def test_check_foretells_a_crossing_and_does_not_use_it_up(watch, veille, site):
    show = watch()
    show(349)
    site.serve(shop(279))
    assert veille.monitors.check("kettle").report == show(279)[0]


def test_the_history_has_each_change_oldest_first(watch, veille):
    watch()(349, shop("349.00"), 279.5, 349)
    assert [each.value for each in veille.values.list("kettle")] == [349, 279.5, 349]


def test_the_oldest_values_are_pruned(watch, veille):
    watch()(1, 2, 3)
    db, job = veille._session.db, veille.jobs.get("kettle")
    with db.transaction():
        retention.prune_job(db, job.id, retention.Policy(values=2), veille.now(), 1, 100)
    assert [each.value for each in veille.values.list("kettle")] == [2, 3]


def test_text_stays_text_in_the_csv(watch, veille):
    texts = ["=1+1", "-5", "007", "Open, at last", "a;=1"]
    watch(None, values=["n=b"])(*(f"{SHOWN}<b>{text}</b>" for text in texts))
    rows = csv.DictReader(io.StringIO(veille.values.csv("kettle")))
    assert [row["value"] for row in rows] == ["'=1+1", "-5", "'007", "Open, at last", "a;'=1"]


def test_a_job_that_stops_after_one_report_ends_at_the_crossing(watch, veille):
    show = watch([*CHEAP, "in stock"], stop_after=1)
    show(349, 320)
    assert veille.jobs.get("kettle").state == "scheduled"
    assert "has ended" in show(279)[0]
    assert veille.jobs.get("kettle").state == "completed"


def test_a_crossing_counts_for_stop_after_although_the_script_is_silent(veille, watch, home):
    show = watch(script=script(home, "quiet.sh", "true"), no_agent=True, stop_after=1)
    assert reported(show(349, 279)) == [1]
    assert veille.jobs.get("kettle").state == "completed"


def test_a_value_does_not_show_the_secret_of_the_address(veille, site):
    key = "k3yOfTheShop2030"
    site.serve(f'<p>Kettles</p><p class="next">Go on at /?api_key={key}&amp;page=2</p>')
    url = f"{site.url()}?api_key={key}"
    veille.jobs.create("1h", name="kettle", monitor_url=url, values=["next=.next"], when=["contains Kettles"])
    report = veille.runs.now("kettle").report

    assert "page=2" in report
    assert key not in report
    assert key not in veille.values.csv("kettle")
