"""Reports and findings as the pages show them."""

import threading
from datetime import UTC, datetime

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.support.pages import found, texts
from tests.support.tables import table
from veille.doors.web.pages import diffs, formatting
from veille.doors.web.pages.formatting import clipped
from veille.records.findings import Finding

LINK = "https://example.com/wiki/Mercury_(planet)"


def hrefs(response, selector):
    return [node.attrs["href"] for node in found(response, selector)]


def changed(**values):
    return Finding(source="page", kind="changed", seen_at=datetime.now(UTC), **values)


@table(
    ("old", "new", "marks"),
    {
        "a price in yen": ("1000円", "1200円", ["1000", "1200"]),
        "a long Chinese paragraph": ("今天" * 500 + "下雨。", "今天" * 500 + "下雪。", ["雨", "雪"]),
        "Arabic": ("السعر عشرة دولارات فقط", "السعر خمسة دولارات فقط", ["عشرة", "خمسة"]),
        "Thai": ("ราคา100บาท", "ราคา120บาท", ["100", "120"]),
        "one word": ("Open", "Closed", ["Open", "Closed"]),
        "words in a row": (
            "Ships on Monday to you",
            "Ships next Friday to you",
            ["on Monday", "next Friday"],
        ),
        "nothing in common": ("One two three four", "Five six seven eight", []),
    },
)
def test_the_words_that_changed_are_marked_and_their_link_is_not(old, new, marks):
    lines = diffs.lines(changed(old_text=old, text=new, link=LINK))
    assert [piece.text for line in lines for piece in line.pieces if piece.is_changed] == marks


def test_a_line_between_two_findings_is_shown_once():
    first = changed(old_text="$1", text="$2", after="Yearly")
    second = changed(old_text="$10", text="$20", before="Yearly")
    assert [line.kind for line in diffs.lines(second, first)] == ["removed", "added"]


def test_a_changed_link_is_marked_and_its_text_is_not():
    lines = diffs.lines(changed(text="Download", old_link=f"{LINK}/1", link=f"{LINK}/2"))
    assert [piece.text for piece in lines[1].pieces if piece.is_changed] == [f"{LINK}/2"]


@table(
    "text",
    {
        "masked": "<https://example.com/?key=***>",
        "masked, in a sentence": "See https://example.com/?key=*** now",
        "cut short": "<https://example.com/a-very-lo…",
        "a script": "<javascript:alert(1)>",
    },
)
def test_an_address_that_would_mislead_is_no_link(text):
    assert not any(piece.is_link for piece in diffs.linked(text))


@table("start", {"bare": "{}", "labelled": "[Mercury]({})", "in angle brackets": "<{}>"})
def test_a_link_across_the_cut_keeps_its_address(start):
    html = formatting.markdown(formatting.clipped(f"{start.format(LINK)} and more words", 25))
    assert [node.attrs["href"] for node in LexborHTMLParser(html).css("a")] == [LINK]


def test_a_run_links_its_page_and_its_findings_also_once_its_prompt_is_pruned(web, veille, job, site, model):
    veille.jobs.edit(job.id, prompt="What is new?")
    model.script("First", "Second")
    veille.runs.now(job.id)
    site.serve(f'<h1>Prices</h1><p>The team plan costs $10 a month</p><p><a href="{LINK}">A new plan</a></p>')
    run = veille.runs.now(job.id)
    forget_transcripts(veille)
    response = web.get(f"/runs/{run.id}")
    assert hrefs(response, ".diff ins a") == [LINK]
    assert site.url() in hrefs(response, ".lead a")
    assert "no longer kept" in texts(response, "#pruned")[0]


def test_a_run_without_findings_shows_the_text_that_it_kept_or_says_that_it_is_gone(web, veille, job):
    path = f"/runs/{veille.runs.now(job.id).id}"
    assert "The team plan costs $10 a month" in texts(web.get(path), ".diff")[0]
    assert not found(web.get(path), "#pruned")
    forget_transcripts(veille)
    assert "What this run saw is no longer kept" in texts(web.get(path), "#pruned")[0]


def forget_transcripts(veille):
    db = veille._session.db
    with db.transaction():
        db.execute("DELETE FROM transcripts")


def test_a_repeat_is_rendered_and_leads_to_its_first_telling(web, veille, model):
    job = veille.jobs.create("every 1h", "News?", continuity=True)
    model.script(*["- The **free plan** is limited to three projects"] * 2)
    first, second = veille.runs.now(job.id), veille.runs.now(job.id)
    response = web.get(f"/runs/{second.id}")
    assert texts(response, "#repeats strong") == ["free plan"]
    assert hrefs(response, "#repeats .quiet a") == [f"/runs/{first.id}"]


def test_a_slow_run_that_ends_last_is_listed_first(web, veille, job, model):
    has_begun, may_answer = threading.Event(), threading.Event()
    model.script(lambda _: has_begun.set() or (may_answer.wait(60) and "At last"))
    slow = threading.Thread(target=veille.runs.now, args=[veille.jobs.create("every 1h", "Slow").id])
    slow.start()
    has_begun.wait(60)
    quick = veille.runs.now(job.id)
    may_answer.set()
    slow.join()
    assert texts(web.get("/reports"), ".row .cut") == ["Slow", "prices"]
    assert [run.id for run in veille.runs.reports(before=veille.runs.reports()[0].id)] == [quick.id]


@pytest.mark.parametrize(
    "item", ["- **Story {}** is [told](https://a.example/) {}\n", "Story {} **is {}**.\n\n"]
)
def test_a_card_ends_with_a_whole_item(item):
    items = [item.format(number, "word " * number + "end") for number in range(40)]
    report = "".join(f"## Part\n\n{each}" if number % 3 else each for number, each in enumerate(items))
    for width in range(100, 2000, 37):
        shown = clipped(report, width)
        assert len(shown) <= width
        assert shown.endswith(tuple(each.strip() for each in items))
    assert clipped("word " * 2000, 100) == ""
