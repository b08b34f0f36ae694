"""What a person reads, and what a model is shown, of the same findings."""

import json
from dataclasses import replace
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from markdown_it import MarkdownIt

from tests.support.feeds import entry, rss
from tests.support.findings import SEEN, URL, found, read
from tests.support.tables import table
from veille.changes.excerpt import excerpt_of
from veille.records.findings import Finding, News, Unchecked
from veille.report.digest import with_crossings, with_notes, write_digest
from veille.report.listing import BATCH_CHARS, changed_lines, for_model

SERVICES = "services[].{name:name,status:status}"


def digest(findings, **news):
    return write_digest(News(findings=findings, **news), UTC).text


def services(status, **more):
    records = [{"name": "api", "status": status, **more}, {"name": "web", "status": "operational", **more}]
    return json.dumps({"services": records})


@table(
    ("selector", "line"),
    {
        "a record of two fields": (SERVICES, "api: operational → degraded"),
        "with spaces": ("services[].{name: name, status: status}", "api: operational → degraded"),
        "whole records": ("services[*]", "api: status: operational → degraded"),
        "one value": ("services[?name=='api'].status | [0]", "status: [operational → degraded]"),
        "named values": ("{api: services[0].status}", "api: [operational → degraded]"),
        "a very long one": (
            f"services[?name!='{'x' * 200}'] | [0].status",
            "status: [operational → degraded]",
        ),
    },
)
def test_a_selector_is_never_a_label(selector, line):
    findings = found(services("operational", zone="eu"), services("degraded", zone="eu"), select=(selector,))
    assert digest(findings).endswith(f"\n- Changed: {line}")
    assert "services[" not in digest(findings) + for_model(News(findings=findings), UTC)


def test_a_first_look_names_no_selector():
    excerpt = excerpt_of(read(services("up"), select=(SERVICES,)), URL, "first")
    assert "> name: api; status: up" in digest([], excerpts=[excerpt])
    assert "services[" not in for_model(News(excerpts=[excerpt]), UTC)


@table(
    "page",
    {
        "a row for each plan": "<table><tr><th>Plan<th>Price<tr><td>Basic<td class=price>{}"
        "<tr><td>Pro<td class=price>{}</table>",
        "a column for each plan": "<table><tr><th><th>Basic<th>Pro<tr><td>Price<td class=price>{}"
        "<td class=price>{}</table>",
        "only columns": "<table><tr><th>Basic<th>Pro<tr><td class=price>{}<td class=price>{}</table>",
        "cards": "<h1>Plans</h1><div><h3>Basic</h3><p>For you</p><p><b class=price>{}</b></p></div>"
        "<div><h3>Pro</h3><p>For teams</p><p><b class=price>{}</b></p></div>",
        "cards without headings": "<h1>Plans</h1><div><div>Basic</div><div class=price>{}</div></div>"
        "<div><div>Pro</div><div class=price>{}</div></div>",
    },
)
def test_a_selected_price_names_its_plan(page):
    findings = found(page.format("$9", "$25"), page.format("$11", "$29"), select=(".price",))
    assert digest(findings).endswith("- Changed: Basic: [$9 → $11]\n- Changed: Pro: [$25 → $29]")
    assert "@@ Pro\n- $25\n+ $29" in for_model(News(findings=findings), UTC)


def test_a_new_plan_is_one_bullet():
    old = "<h1>Plans</h1><div><h3>Basic</h3><p>$9</p></div>"
    new = old + "<div><h3>Team</h3><p>$40</p><ul><li>Ten seats</li></ul><a href=/team>Choose it</a></div>"
    assert digest(found(old, new)).endswith(
        "**Plans**\n\n- Added: [Team](https://acme.example/team) — $40 · Ten seats · Choose it"
    )


def test_many_sources_are_grouped_with_a_linked_title_and_a_short_excerpt():
    def post(number, source, **fields):
        return found(rss(entry(0)), rss(entry(number, **fields)), source=source)

    findings = post(1, "Lab", description="word " * 500) + post(2, "Wire") + post(3, "Lab", author="Ada")
    assert digest(findings, sources=2) == (
        f"## Lab\n\n- [Story 1 of the week](https://acme.example/posts/1) — {'word ' * 39}…\n"
        "- [Story 3 of the week](https://acme.example/posts/3)\n\n"
        "## Wire\n\n- [Story 2 of the week](https://acme.example/posts/2)"
    )


def test_a_change_and_its_reversal_are_told_with_their_times():
    out, sale = "<h1>Boots</h1><p>Sold out</p>", "<h1>Boots</h1><p>On sale</p>"
    findings = found(out, sale) + found(sale, out, seen_at=SEEN + timedelta(hours=2))
    assert "**Boots** · Mon 04 Jan, 11:00\n\n- Changed: [On sale → Sold out]" in digest(findings)
    shown = for_model(News(findings=findings), ZoneInfo("Europe/Oslo"))
    assert shown.index("Monday 2027-01-04 10:00") < shown.index("+ On sale") < shown.index("2027-01-04 12:00")


@table(
    "text",
    {
        "a link": "x](https://evil.example) [y](https://evil.example)",
        "a picture": "![x](https://evil.example/p.png)",
        "markup": "<img src=x> **bold** `code` _slanted_",
        "a heading": "# Big\n\n# Bigger\n===",
        "a last backslash": "ends in \\",
    },
)
@table("kind", {"an entry": "added", "a line": "removed", "a payload": "payload"})
@table("link", {"linked": "https://acme.example/a_(b)> c", "with a script for a link": "javascript:go()"})
def test_outside_text_stays_text(text, kind, link):
    is_entry = "digest" if kind == "added" else ""
    finding = Finding(
        source=text, kind=kind, title=text, text=text, link=link, seen_at=SEEN, entry_digest=is_entry
    )
    html = MarkdownIt().render(digest([finding], sources=2))
    assert not [
        tag for tag in ("<img", "<strong", "<code", "<em", "<h1", 'href="https://evil') if tag in html
    ]
    assert html.count("<a ") == (kind == "added" and link.startswith("https"))


def test_what_does_not_fit_in_a_digest_waits_and_the_reader_is_told():
    findings = [Finding(source=URL, kind="added", text=f"Line {n} " * 50, seen_at=SEEN) for n in range(300)]
    news = News(findings=findings, more=7)
    report = write_digest(news, UTC)
    assert len(report.text) < BATCH_CHARS + 100
    assert report.shown == [each.id for each in findings[: report.text.count("- Added")]]
    assert f"the rest ({307 - len(report.shown)} findings)" in with_notes(report.text, news, report.waiting)


def test_the_reader_is_told_which_sources_could_not_be_checked():
    news = News(unchecked=[Unchecked(f"Feed {number}", "It answered 500") for number in range(12)])
    text = with_notes("All is calm.", news, 0)
    assert text.startswith("All is calm.\n\nCould not be checked:\n\n- Feed 0: It answered 500\n")
    assert text.endswith("- and 2 other sources")


def test_a_dead_source_leaves_a_report_that_is_json_as_it_is():
    assert with_notes("[1]", News(unchecked=[Unchecked("Feed", "It answered 500")]), 0) == "[1]"


def test_a_dead_source_makes_no_report_out_of_silence():
    assert with_notes(None, News(unchecked=[Unchecked("Feed", "It answered 500")]), 0) is None


def test_the_model_is_shown_each_entrys_source_link_and_date():
    new = rss(entry(1, description="It is out.", pubDate="2027-01-03T08:00:00Z"))
    findings = found(rss(entry(0)), new, source="Lab") + found("<p>Open</p>", "<p>Closed</p>")
    assert (
        "Source: Lab\n\nSeen Monday 2027-01-04 09:00:\n+ Story 1 of the week — It is out."
        " <https://acme.example/posts/1> (published Sunday 2027-01-03 08:00)"
    ) in for_model(News(findings=findings), UTC)


@table(
    ("document", "is_shown"),
    {
        "a small page": ("<p>In stock</p><p>$280</p>", True),
        "a small data source": ('{"stock": true, "price": 280}', True),
        "a large page": ("".join(f"<p>Line {number} of the page</p>" for number in range(1000)), False),
        "a feed": (rss(entry(1)), False),
    },
)
def test_only_a_small_source_that_is_no_feed_is_shown_whole(document, is_shown):
    assert bool(excerpt_of(read(document), URL, "context")) == is_shown


def test_the_ledger_is_told_which_lines_came_and_went():
    assert changed_lines(found("<p>Open</p>", "<p>Closed</p>")) == (["Closed"], ["Open"])


def test_an_entry_that_returns_with_other_words_is_shown_once_as_an_edit():
    [new] = found(rss(entry(0)), rss(entry(1, description="Now recalled.")))
    findings = [replace(new, kind="changed")]
    assert digest(findings).endswith("posts/1) — Now recalled.")
    assert for_model(News(findings=findings), UTC).count("Now recalled.") == 1


def test_an_entrys_link_is_whole_though_it_holds_a_hash():
    link = f"https://acme.example/commit/{'3f9a' * 10}"
    assert f"({link})" in digest(found(rss(entry(0)), rss(entry(1, link=link))))


@table(
    ("old", "new", "line"),
    {
        "an object": (
            {"pan": {"price": 1, "stock": 3}},
            {"pan": {"price": 2, "stock": 3}},
            "pan: price: 1 → 2",
        ),
        "a row without a key": (
            {"rows": [{"city": "Oslo", "cold": 3}]},
            {"rows": [{"city": "Oslo", "cold": 5}]},
            "city: Oslo; cold: [3 → 5]",
        ),
    },
)
def test_a_changed_field_says_whose_it_is(old, new, line):
    assert digest(found(json.dumps(old), json.dumps(new))).endswith(f"- Changed: {line}")


def test_every_crossing_that_a_silent_run_takes_is_told_however_many():
    crossings = [
        Finding(source=URL, kind="crossing", title="in stock", text=f"<{n}> {'x' * 400}", seen_at=SEEN)
        for n in range(2 * BATCH_CHARS // 400)
    ]
    report = with_crossings(None, crossings, 1, UTC)
    assert report.count("**in stock**") == len(crossings)


def test_a_digest_cuts_nothing_that_no_link_leads_to(veille, site):
    record = {"name": "db1", "log": "word " * 200 + "end", **{f"field{n}": "some value" for n in range(60)}}
    site.serve('[{"name": "db0", "log": "quiet"}]')
    job = veille.jobs.create("1h", monitor_url=site.url())
    veille.runs.now(job.id)
    site.serve(json.dumps([{"name": "db0", "log": "quiet"}, record]))

    report = veille.runs.now(job.id).report
    assert "word end" in report
    assert [n for n in range(60) if f"field{n}:" not in report] == []
