import pytest

from tests.support.archive import Author
from tests.support.pages import found, submit, texts
from tests.support.tables import table


@pytest.fixture
def news(veille):
    return Author(veille)


@pytest.fixture
def brief(veille, model, hook):
    return veille.jobs.create("1h", "Go.", name="brief", continuity=True, deliver=hook.url("/"))


def test_only_opening_a_report_marks_it(web, veille, news):
    run, _ = news.reports("One"), news.reports("Two")
    for path in ("/", "/reports", "/jobs/news", "/search?q=one"):
        assert texts(web.get(path), ".count.unread") == ["2 unread"]
    assert texts(web.get(f"/runs/{run.id}"), ".count.unread") == ["1 unread"]
    assert texts(web.get("/reports?unread=1"), ".row h3") == ["Two"]


def test_mark_all_spares_other_jobs_and_what_the_page_had_not_counted(web, veille, news):
    news.reports("Shown")
    Author(veille, "other").reports("Of another job")
    (form,) = found(web.get("/reports?job=news"), ".filters form[method]")
    news.reports("Later")
    submit(web, form)
    assert [run.report for run in veille.inbox.list(unread=True)] == ["Later", "Of another job"]


def test_a_hit_is_text_with_its_words_marked(web, news):
    news.finds("<b id=planted>Café</b>", link="javascript:alert(1)")
    answer = web.get("/search", params={"q": "cafe <b"})
    assert texts(answer, ".hit .prose") == ["<b id=planted>Café</b>"]
    assert "Café" in texts(answer, ".hit mark")
    assert not found(answer, "#planted, [href^=javascript]")


def test_the_search_pages_on_and_keeps_a_refused_query(web, news):
    for number in range(21):
        news.finds(f"Tea {number}")
    (older,) = found(web.get("/search?q=tea&job=news"), "[rel=next]")
    assert texts(web.get(older.attrs["href"]), ".hit .prose") == ["Tea 0"]
    refused = web.get("/search?q=tea&since=soon")
    assert "not a time" in texts(refused, "[role=alert]")[0]
    assert found(refused, "[name=q]")[0].attrs["value"] == "tea"


@table(
    ("report", "holder", "expected"),
    {
        "bullets": ("## News\n- Tea is up\n- Coffee is down", "li", ["Tea is up", "Coffee is down"]),
        "paragraphs": ("Tea is up.\n\nCoffee is down.", "p", ["Tea is up.", "Coffee is down."]),
        "a story with its detail": (
            "- Tea is up\n  - Why it matters: rain",
            "li li",
            ["Why it matters: rain"],
        ),
        "rows": ("| Drink | Price |\n|---|---|\n| Tea | 3 |\n| Coffee | 4 |", "td", ["3", "4"]),
    },
)
def test_each_item_ends_with_its_buttons(web, veille, model, brief, report, holder, expected):
    model.script(report)
    answer = web.get(f"/runs/{veille.runs.now('brief').id}")
    assert texts(answer, f".prose {holder}:has(> .rating)") == expected


def test_refused_feedback_comes_back_as_typed(web, brief):
    (form,) = found(web.get("/jobs/brief"), "#feedback .adding")
    answer = submit(web, form, text="a" * 501)
    assert "500 characters" in texts(answer, "[role=alert]")[0]
    assert found(answer, "[name=text]")[0].attrs["value"] == "a" * 501


def test_this_was_news_sends_the_repeat(web, veille, model, hook, brief):
    model.script("- Tea is up", "- Tea is up")
    veille.runs.now("brief")
    (form,) = found(web.get(f"/runs/{veille.runs.now('brief').id}"), "#repeats form")
    assert not found(submit(web, form), "#repeats form")
    submit(web, form, ticket="of another tab")
    assert [post.json["text"] for post in hook.posts] == ["- Tea is up", "Tea is up"]
