import re

import pytest

from tests.support.tables import table
from veille.editing.pointing.patterns import patterns_like
from veille.errors import ConflictError, InvalidError
from veille.records.pointing import PointedLine

pytestmark = pytest.mark.both_databases

REST = "<h1>Acme</h1><p>We make anvils for everyone</p>"
PRO = PointedLine("$10", "Pro")


def card(name, price, classes="card"):
    return f"<div class='{classes}'><h3>{name}</h3><div><p>{price}</p></div></div>"


def seen(veille, job):
    return [item.text for item in veille.monitors.check(job.id).items]


def first_offer(veille, job, line, wish, **how):
    return veille.filters.offer(job.id, line, wish, **how).offers[0]


@pytest.fixture
def job(veille, site):
    return veille.jobs.create("every 1h", monitor_url=site.url())


@pytest.mark.own_store
@table(
    ("before", "line", "after", "watched"),
    {
        "an id, though the part moves": (
            "<div id=plans><p>Pro</p><p>$10</p></div>",
            PointedLine("$10"),
            "<p>Sale!</p><section><div id=plans><p>Pro</p><p>$12</p></div></section>",
            ["Pro", "$12"],
        ),
        "not a class that a build makes": (
            "<div class='css-xkqwe Box_aXbQz plans'><p>Pro</p><p>$10</p></div>",
            PointedLine("$10"),
            "<div class='css-pqrst Box_kLmNo plans'><p>Pro</p><p>$12</p></div>",
            ["Pro", "$12"],
        ),
        "not a class of random letters": (
            "<section class='sc-a1 kpwert'><div class='dwCxec plans'><p>Pro</p><p>$10</p></div></section>",
            PointedLine("$10"),
            "<section class='sc-a1 hjutre'><div class='buPpdi plans'><p>Pro</p><p>$12</p></div></section>",
            ["Pro", "$12"],
        ),
        "not a class that tells a state": (
            "<div class='status-green service'><p>API</p><p>Working</p></div>",
            PointedLine("Working"),
            "<div class='status-red service'><p>API</p><p>Broken</p></div>",
            ["API", "Broken"],
        ),
        "a card by its title, in any order": (
            card("Free", "$10") + card("Pro", "$10", "card featured"),
            PRO,
            card("Max", "$99", "card featured") + card("Pro", "$12") + card("Free", "$0"),
            ["Pro", "$12"],
        ),
        "a list, and not its newest entry": (
            "<main><article id=post-7><h2>Version 2.4</h2><p>Faster</p></article></main>",
            PointedLine("Version 2.4"),
            "<main><article id=post-8><h2>Version 2.5</h2></article>"
            "<article id=post-7><h2>Version 2.4</h2><p>Faster</p></article></main>",
            ["Version 2.5", "Version 2.4", "Faster"],
        ),
        "a section with no element of its own": (
            "<h2>Team</h2><p>Ada</p><h2>Jobs</h2><p>Smith</p><h2>Press</h2><p>None</p>",
            PointedLine("Smith", "Jobs"),
            "<h2>Jobs</h2><p>Smith</p><h3>Paris</h3><p>Clerk</p><h2>Team</h2><p>Bob</p>",
            ["Jobs", "Smith", "Paris", "Clerk"],
        ),
        "a table, which gains a row": (
            "<table><tr><td>Free<td>$0<tr><td>Pro<td>$10</table>",
            PointedLine("Pro | $10"),
            "<table><tr><td>Max<td>$99<tr><td>Pro<td>$12</table>",
            ["Max | $99", "Pro | $12"],
        ),
        "a title with a quote in it": (
            card("Free", "$0") + card('The "Pro"', "$10"),
            PointedLine("$10", 'The "Pro"'),
            card('The "Pro"', "$12"),
            ['The "Pro"', "$12"],
        ),
    },
)
def test_a_part_is_still_found_after_the_page_has_changed(veille, site, job, before, line, after, watched):
    site.serve(REST + before)
    veille.filters.add(job.id, first_offer(veille, job, line, "only").filter)
    site.serve(REST + after)
    assert seen(veille, job) == watched


@table(
    ("line", "earlier", "like", "unlike"),
    {
        "numbers": ("1,204 readers online", "", "7 readers online", "7 readers left"),
        "a plural": ("1 reply", "", "12 replies", "12 replies were deleted"),
        "a date": ("Built Mon, 3rd March 2027", "", "Built Friday, 21st May 2028", "Built by Ada"),
        "a time": ("As of 9:05 AM (5 minutes ago)", "", "As of 11:30 PM (1 hour ago)", "As of now"),
        "a range": ("Rows 1-20", "", "Rows 21-40", "Rows"),
        "a sign": ("Index +0.4%", "", "Index -1.25%", "Index closed"),
        "a hash": ("Build 3fa9c1e", "", "Build 77bd0aa", "Build failed"),
        "signs of a pattern": ("a.b (c) [d] *e+ \\", "", "a.b (c) [d] *e+ \\", "axb (c) [d] *e+ \\"),
        "words after a label": (
            "Tip of the day: nap",
            "Tip of the day: run",
            "Tip of the day: eat",
            "Tip jar",
        ),
        "words after a start": (
            "Brought to you by Ada",
            "Brought to you by Bob",
            "Brought to you by C",
            "By C",
        ),
        "a long line": ("word " * 900 + "end", "", "word " * 900 + "other", "word"),
    },
)
def test_a_pattern_takes_lines_of_the_kind_and_no_others(line, earlier, like, unlike):
    pattern = next(patterns_like(line, earlier)).pattern
    assert re.search(pattern, line)
    assert re.search(pattern, like)
    assert not re.search(pattern, unlike)


def test_an_offer_shows_its_effect_and_saves_nothing(veille, site, job):
    site.serve(REST + card("Free", "$0") + card("Pro", "$10"))
    offer = first_offer(veille, job, PRO, "only")
    assert offer.kept == ("Pro", "$10")
    assert offer.left_out == ("Acme", "We make anvils for everyone", "Free", "$0")
    assert offer.warnings[0] == "1 line with a price would no longer be watched, such as “$0”."
    assert not veille.jobs.get(job.id).spec.select


def test_it_warns_when_everything_would_go(veille, site, job):
    site.serve("Queue length 14", content_type="text/plain")
    offer = first_offer(veille, job, "Queue length 14", "ignore")
    assert offer.warnings == ("Nothing would be left to watch.",)


@table(
    ("body", "content_type", "cause"),
    {
        "nothing lasting to go by": (
            "<div><p>Other</p></div><div><p>$10</p></div>",
            "text/html",
            "No smaller",
        ),
        "the line has gone": (REST, "text/html", "no longer on the page"),
        "not a page": ("$10", "text/plain", "Only a web page"),
    },
)
def test_no_part_is_made_up(veille, site, job, body, content_type, cause):
    site.serve(body, content_type=content_type)
    with pytest.raises(InvalidError, match=cause):
        first_offer(veille, job, PRO, "only")


def finding_after(veille, site, job, *pages, path="/"):
    for page in pages:
        site.serve(page, path)
        run = veille.runs.now(job.id)
    return veille.runs.findings(run.id)[0]


@table(
    ("lines", "wish"),
    {
        "a figure": ([f"<p>Anvils shipped: {n}</p>" for n in (5, 6, 7, 8)], "ignore"),
        "a line that is all new each time": (
            [f"<p class=motto>{words}</p>" for words in ("Strike now", "Strike later", "Be calm", "Rest")],
            "ignore",
        ),
    },
)
def test_a_finding_that_was_pointed_at_wakes_nobody_again(veille, site, job, lines, wish):
    finding = finding_after(veille, site, job, REST + lines[0], REST + lines[1])
    veille.filters.add(job.id, veille.filters.offer_for_finding(job.id, finding.id, wish).offers[0].filter)
    for line in lines[2:]:
        site.serve(REST + line)
        assert not veille.findings.collect(job.id)
    site.serve(f"{REST}{lines[3]}<p>We now make hammers</p>")
    assert [each.text for each in veille.findings.collect(job.id)] == ["We now make hammers"]


def test_a_finding_leads_to_its_own_card_though_the_price_has_changed_again(veille, site, job):
    finding = finding_after(veille, site, job, *(card("Free", "$0") + card("Pro", n) for n in ("$9", "$10")))
    site.serve(card("Free", "$10") + card("Pro", "$11"))
    assert veille.filters.offer_for_finding(job.id, finding.id, "only").offers[0].kept == ("Pro", "$11")


def test_what_a_new_part_leaves_out_is_not_reported_as_removed(veille, site, job):
    rest = REST + "".join(f"<p>Paragraph number {n} of a long story</p>" for n in range(50))
    finding = finding_after(veille, site, job, rest + card("Pro", "$9"), rest + card("Pro", "$10"))
    veille.filters.add(job.id, veille.filters.offer_for_finding(job.id, finding.id, "only").offers[0].filter)
    site.serve(rest + card("Pro", "$11"))
    assert [each.text for each in veille.findings.collect(job.id)] == ["$11"]


def test_the_filter_goes_to_the_source_of_the_finding_alone(veille, site):
    site.serve(REST, "/a")
    sources = [{"url": site.url(path), "name": name} for path, name in (("/a", "A"), ("/b", "B"))]
    job = veille.jobs.create("every 1h", sources=sources, ignore=["anvils"])
    finding = finding_after(veille, site, job, f"{REST}<p>Batch 5</p>", f"{REST}<p>Batch 6</p>", path="/b")
    chosen = veille.filters.offer_for_finding(job.id, finding.id, "ignore").offers[0].filter
    veille.jobs.edit(job.id, sources=sources[::-1])
    saved = veille.filters.add(job.id, chosen).spec.all_sources()
    assert {each.name: each.ignore for each in saved} == {"A": ("anvils",), "B": (chosen.value, "anvils")}
    veille.sources.remove(job.id, "B")
    with pytest.raises(ConflictError, match="no longer has that source"):
        veille.filters.add(job.id, chosen)


def test_no_secret_goes_into_a_filter(veille, site, job, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "quite-a-secret")
    site.serve(f"{REST}<p>Signed in with quite-a-secret</p>")
    offered = veille.filters.offer(job.id, PointedLine("Signed in with ***"), "ignore")
    assert offered.offers[0].left_out == ("Signed in with ***",)
    assert "quite-a-secret" not in repr(offered)
