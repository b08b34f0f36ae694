"""A page that lists articles, offers or jobs is read like a feed."""

import re
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from tests.support.findings import found
from tests.support.tables import table

HEADLINES = [
    "Ferry pier reopens after the storm",
    "Council votes on a new library",
    "Night buses return in the spring",
    "Bakers win a prize for their rye",
    "School roof gets solar panels at last",
    "Old mill is to become a museum",
    "Swimmers brave the lake in January",
]
CARD = "<article><a href=/{n}><h4>Harbour</h4><h3>{title}</h3></a></article>"
MARKUPS = {
    "a kicker over the headline": CARD,
    "only the kicker is a heading": "<li><a href=/{n}><h4>Topic {n}</h4><p class=title>{title}</p></a></li>",
    "a link around it all": "<a href=/{n}><h2>{title}</h2><p>More on this, soon.</p></a>",
    "a category's link first": "<div><a href=/local>Local</a><h2><a href=/{n}>{title}</a></h2></div>",
    "read more": "<div class=post><h3>{title}</h3><p>It was so.</p><a href=/{n}>Read more</a></div>",
    "a link laid over it": "<div class=post><h3>{title}</h3><p>It was so.</p><a class=o href=/{n}></a></div>",
    "no element of its own": "<h2><a href=/{n}>{title}</a></h2><p>It was so, part {n}.</p>",
    "a plain link": "<li><a href=/{n}>{title}</a></li>",
    "a link and a date": "<li><a href=/{n}>{title}</a><span>2027-01-0{n}</span></li>",
    "a date and a definition": "<dt>2027年1月{n}日</dt><dd><a href=/{n}>{title}</a></dd>",
    "a row": "<tr><td><a href=/{n}>{title}</a></td><td>ana</td></tr>",
    "no heading": "<div class=c><div>Local</div><div><a href=/{n}>{title}</a></div><div>By Ana</div></div>",
    "a custom element": "<x-post><div><a href=/{n}>{title}</a></div><div>By Ana</div></x-post>",
    "a picture, and tags": "<div><a href=/{n}><img src=/{n}.jpg></a><h2><a href=/{n}>{title}</a></h2>"
    "<ul><li><a href=/t/a>Town</a><li><a href=/t/{n}>Tag{n}</a></ul></div>",
    "two rows": "<tr class=a><td><span class=title><a href=/{n}>{title}</a></span></td></tr>"
    "<tr><td>by <a href=/u/{n}>ana</a> | <a href=/talk/{n}>{n} comments</a></td></tr>",
    "lines parted by breaks": "2027-01-0{n} <a href=/{n}>{title}</a><br>",
    "a link of several parts": "<a href=/{n}><span>2027.01.0{n}</span><span>{title}</span></a>",
    "its position in its link": "<li><a href='/{n}?pos={at}'>{title}</a></li>",
    "its number in the list": "<li><p>{at}.</p><h3><a href=/{n}>{title}</a></h3></li>",
}


def cards(numbers, markup=CARD):
    return "".join(markup.format(n=n, at=at, title=HEADLINES[n - 1]) for at, n in enumerate(numbers, 1))


def news(*numbers, markup=CARD, around="<div>{}</div>"):
    around = "<table>{}</table>" if markup.startswith("<tr") else around
    return f"<h1>News</h1>{around.format(cards(numbers, markup))}<p>Write to us.</p>"


def added(*numbers):
    return [("added", HEADLINES[number - 1]) for number in numbers]


def shop(*offers):
    card = "<li class='{3}'><h3><a href='/p/{0}'>{0}</a></h3><p>{1}</p><p>{2}</p></li>"
    return f"<h1>Shop</h1><ul>{''.join(card.format(*offer, '') for offer in offers)}</ul>"


MUG, POT, TRAY, JUG = (
    ("Mug", "$5", "1 kg"),
    ("Pot", "$9", "5 kg"),
    ("Tray", "$7", "2 kg"),
    ("Jug", "$6", "3 kg"),
)


@table("markup", MARKUPS)
def test_a_card_comes_on_top_and_the_last_falls_off(watch, site, markup):
    [[finding]] = watch(news(4, 3, 2, 1, markup=markup), news(5, 4, 3, 2, markup=markup))
    assert (finding.kind, finding.title) == ("added", HEADLINES[4])
    assert finding.link.partition("?")[0] == site.url("/5")
    assert HEADLINES[4] not in finding.text


@table(
    "title",
    {"Japanese": "市立図書館の開館時間が変わります第{}報", "Chinese": "关于调整图书馆开放时间的通知（{}）"},
)
def test_a_headline_needs_no_spaces(watch, title):
    pages = ("".join(f"<li><a href=/{n}>{title.format(n)}</a></li>" for n in each) for each in ("321", "432"))
    assert watch.titles(*pages) == [[("added", title.format(4))]]


@table(
    "around",
    {
        "related articles": "<section class=related-articles>{}</section>",
        "a sidebar": "<aside>{}</aside>",
        "a menu": "<nav>{}</nav>",
        "a footer": "<footer>{}</footer>",
        "advertisements": "<div class=advertisement>{}</div>",
    },
)
@table("markup", {name: MARKUPS[name] for name in ("a kicker over the headline", "a plain link")})
def test_the_main_list_counts_whatever_it_is_called(watch, around, markup):
    pages = (news(n + 2, n + 1, n, markup=markup, around=around) for n in range(1, 6))
    assert watch.titles(*pages) == [added(n) for n in range(4, 8)]


def test_a_new_article_is_one_line_with_its_date(watch, veille, site):
    markup = (
        "<article><h2><a href=/{n}>{title}</a></h2><time datetime=2026-12-0{n}T09:00Z>Dec</time></article>"
    )
    watch(news(2, 1, markup=markup))
    veille.runs.now(watch.job)
    [[finding]] = watch(news(2, 1, markup=markup), news(3, 2, markup=markup))
    assert finding.published_at == datetime(2026, 12, 3, 9, tzinfo=UTC)
    lines = [line for line in veille.runs.now(watch.job).report.splitlines() if line.startswith("- ")]
    assert len(lines) == 1
    assert f"[{HEADLINES[2]}]({site.url('/3')})" in lines[0]


def test_one_post_in_three_lists_is_one_finding(watch):
    def page(*numbers):
        plain = cards(numbers, MARKUPS["a plain link"])
        return f"{news(*numbers)}<h2>Popular</h2><ul>{plain}</ul><aside>{cards(numbers[:2])}</aside>"

    assert watch.titles(page(3, 2, 1), page(4, 3, 2)) == [added(4)]


def test_a_lead_story_that_joins_the_list_has_only_moved(watch):
    def page(lead, *numbers):
        top = cards(
            [lead], "<article class=lead><h2><a href=/{n}>{title}</a></h2><p>It was so.</p></article>"
        )
        return f"<section>{top}</section>{news(*numbers)}"

    assert watch.titles(page(4, 3, 2, 1), page(5, 4, 3, 2)) == [added(5)]


@table(
    ("numbers", "gone"),
    {
        "from the middle": ((5, 4, 2, 1), 3),
        "with nothing new": ((4, 3, 2), 1),
        "replaced at the end": ((4, 3, 2, 5), 1),
    },
)
def test_a_card_that_leaves_is_told(watch, numbers, gone):
    [told] = watch.titles(news(4, 3, 2, 1), news(*numbers))
    assert [each for each in told if each[0] == "removed"] == [("removed", HEADLINES[gone - 1])]


def test_moving_returning_and_a_new_picture_are_no_news(watch):
    markup = CARD.replace("<h4>", "<img width=600 src=/{at}.jpg><h4>")
    pages = (news(*each, markup=markup) for each in [(3, 2, 1), (1, 3, 2), (4, 1, 3), (4, 1, 3, 2)])
    assert watch.titles(*pages) == [[], added(4), []]


def test_a_list_that_grows_from_one_card_tells_only_the_second(watch):
    assert watch.titles(news(1), news(2, 1), news(2)) == [added(2), [("removed", HEADLINES[0])]]


def test_the_heading_of_a_day_comes_and_goes_with_its_cards(watch):
    def page(*days):
        return "".join(f"<h2>{day} May</h2><div>{cards([2 * day, 2 * day - 1])}</div>" for day in days)

    assert watch.titles(page(2, 1), page(3, 2)) == [added(6, 5)]


def test_an_offer_that_replaces_another_is_no_edit_of_it(watch):
    assert watch.titles(shop(MUG, POT, TRAY), shop(MUG, JUG, TRAY)) == [
        [("added", "Jug"), ("removed", "Pot")]
    ]


def test_an_offer_that_is_back_is_told(watch):
    assert all(watch.wakes(*[shop(MUG, POT, TRAY), shop(MUG, TRAY)] * 3))


@table(
    "edit",
    {"a price": ("$8", "5 kg"), "a measure": ("$9", "6 kg"), "a status": ("$9", "5 kg</p><p>Elfogyott")},
)
def test_what_a_card_says_counts_even_as_it_moves(watch, edit):
    new = shop(JUG, MUG, ("Pot", *edit)).replace("''><h3><a href='/p/Pot", "'sale'><h3><a href='/p/Pot")
    assert watch.titles(shop(MUG, POT, TRAY), new) == [[("added", "Jug"), ("changed", "Pot")]]


SUMMED_UP = "<article><h3><a href=/{n}>{title}</a></h3><p>Tickets are sold at door {n}.</p></article>"


@table("number", {"the first": 3, "a later one": 2})
def test_a_sentence_that_a_card_loses_as_it_moves_is_told(watch, number):
    new = news(4, 3, 2, 1, markup=SUMMED_UP).replace(f"<p>Tickets are sold at door {number}.</p>", "")
    told = watch.titles(news(3, 2, 1, markup=SUMMED_UP), new)
    assert told == [[*added(4), ("changed", HEADLINES[number - 1])]]


@table("length", {"of a fixed length": 4, "that grows": 9})
def test_only_the_top_of_a_list_may_have_summaries(watch, length):
    def page(newest):
        numbers = range(newest, 0, -1)[:length]
        plain = re.sub("<p>.*</p>", "", SUMMED_UP)
        return news(*numbers[:2], markup=SUMMED_UP, around=f"<div>{{}}{cards(numbers[2:], plain)}</div>")

    assert watch.titles(page(4), page(5), page(7)) == [added(5), added(7, 6)]


def test_notices_that_all_lead_to_one_page_are_told_each(watch):
    markup = CARD.replace("/{n}", "/notices")
    assert watch.titles(news(2, 1, markup=markup), news(4, 3, 2, 1, markup=markup)) == [added(4, 3)]


def test_the_dates_of_one_show_come_and_go_each(watch):
    def page(*days):
        shows = "".join(f"<li><h3><a href=/lear>King Lear</a></h3><p>{day} May</p></li>" for day in days)
        return shop(MUG, POT).replace("</ul>", f"{shows}</ul>")

    changes = watch(page(3), page(3, 10), page(3, 10, 17), page(3, 17))
    told = [(each.kind, each.text) for [each] in changes]
    assert told == [("added", "10 May"), ("added", "17 May"), ("removed", "10 May")]


def test_one_post_is_one_finding_though_like_lists_describe_it_differently(watch):
    def page(*numbers):
        markups = (CARD.replace("Harbour", kicker) for kicker in ("Harbour", "Town", "Sea"))
        return "".join(f"<div>{cards(numbers, markup)}</div>" for markup in markups)

    assert watch.titles(page(3, 2, 1), page(4, 3, 2, 1)) == [added(4)]


def test_a_lead_story_needs_no_heading(watch):
    lead = "<section><article><a href=/{n}><div>Harbour</div><div>{title}</div></a></article></section>"
    assert watch.titles(*(cards([n], lead) + news(n - 1, n - 2) for n in (3, 4))) == [added(4)]


def test_a_post_that_is_shown_whole_is_one_card(watch):
    body = "".join(f"<p>Part {part} of post {{n}} {'goes on and on ' * 9}</p>" for part in range(50))
    markup = f"<article><h2><a href=/{{n}}>{{title}}</a></h2>{body}</article>"
    assert watch.titles(news(3, 2, 1, markup=markup), news(4, 3, 2, markup=markup)) == [added(4)]


@table("pinned", {"all": [], "all but a pinned one": [7]})
def test_articles_with_ages_that_are_replaced_have_rolled_over(watch, pinned):
    markup = CARD.replace("</a>", "</a><p>vor {n} Stunden</p>")
    pages = (news(*numbers, *pinned, markup=markup) for numbers in ((3, 2, 1), (6, 5, 4)))
    assert watch.titles(*pages) == [added(6, 5, 4)]


def test_a_badge_counts_on_the_card_that_a_new_one_pushes_from_the_top(watch):
    markup = "<li><h3><a href=/{n}>{title}</a></h3></li>"
    filled = cards([2], markup).replace("<li>", "<li class=filled>").replace("</h3>", "</h3><p>Betöltve</p>")
    new = news(3, 2, 1, markup=markup).replace(cards([2], markup), filled)
    assert watch.titles(news(2, 1, markup=markup), new) == [[*added(3), ("changed", HEADLINES[1])]]


@table("line", {"a figure": "Tote: {}", "a document": "<a href=/plan-{}.pdf>Plan</a>"})
def test_a_card_that_returns_with_another_figure_or_document_is_told(watch, line):
    card = f"<article><h3><a href=/flood>Flood warning</a></h3><p>{line}</p></article>"
    pages = (news(2, 1, around=f"<div>{top}{{}}</div>") for top in (card.format(3), "", card.format(30)))
    assert watch.wakes(*pages) == [True, True]


def test_a_new_headline_counts_though_the_sidebar_has_long_had_its_link(watch):
    aside = "<aside><article><h2><a href=/4>All about bread</a></h2></article></aside>"
    assert watch.titles(news(3, 2, 1) + aside, news(4, 3, 2) + aside) == [added(4)]


def test_a_card_that_returns_with_another_date_or_measure_is_told(watch):
    warning = "<article><h3><a href=/flood>Flood warning</a></h3><p>{} cm</p></article>"
    pages = (
        news(2, 1, around=f"<div>{top}{{}}</div>") for top in (warning.format(310), "", warning.format(420))
    )
    assert watch.wakes(*pages) == [True, True]


def test_a_new_line_in_a_card_counts_when_the_markup_changes_too(watch):
    new = shop(MUG, ("Pot", "$9", "5 kg</p><p>No longer made of glass")).replace("<ul>", "<ul class=grid>")
    assert watch.titles(shop(MUG, POT), new) == [[("changed", "Pot")]]


def test_a_new_document_in_a_card_is_told_with_its_address(watch, site):
    pages = (shop(MUG, ("Pot", "$9", f"<a href=/care-{n}.pdf>Care</a>")) for n in (1, 2))
    [[finding]] = watch(*pages)
    assert site.url("/care-2.pdf") in finding.text


def test_a_card_that_goes_under_another_heading_is_told(watch):
    def page(first, second):
        return f"<h2>Nyitott</h2><div>{cards(first)}</div><h2>Betöltött</h2><div>{cards(second)}</div>"

    assert watch.titles(page((1, 2, 3), (4, 5)), page((1, 3), (2, 4, 5))) == [[("moved", HEADLINES[1])]]
    grown, passed_on = watch.titles(
        page((1, 3), (2, 4, 5)), page((6, 1), (3, 2, 4, 5)), page((7, 6), (1, 3, 2, 4))
    )
    assert grown == [*added(6), ("moved", HEADLINES[2])]
    assert passed_on == added(7)


@pytest.mark.parametrize("setting", ["exact", "keep_order"])
def test_a_new_order_and_a_card_that_falls_off_count_on_request(watch, setting):
    moved, shifted = watch(news(3, 2, 1), news(2, 3, 1), news(4, 2, 3), **{setting: True})
    assert moved
    assert any(HEADLINES[0] in f"{each.title} {each.text}" for each in shifted)


def test_the_cards_of_a_selection_are_entries_too(watch):
    assert watch.titles(news(3, 2, 1), news(4, 3, 2), select=["article"]) == [added(4)]


def test_a_list_of_cards_is_paced_like_a_feed(veille, site, clock):
    start = clock()

    def publish():
        newest = (clock() - start) // timedelta(hours=1)
        card = "<article><h2><a href=/{0}>Story {0}</a></h2><time datetime={1}></time>Local</article>"
        times = {n: (start + timedelta(hours=n)).isoformat() for n in range(newest, newest - 5, -1)}
        site.serve("<h1>News</h1>" + "".join(card.format(*each) for each in times.items()))

    publish()
    job = veille.jobs.create("every 1d", monitor_url=site.url())
    veille.runs.now(job.id)
    for _ in range(24):
        clock.skip(minutes=30)
        publish()
        veille.tick()
    assert {f"Story {n}" for n in range(1, 11)} <= {each.title for each in veille.findings.list(job.id)}


def any_markup(dice, depth=0):
    if (kind := dice.randrange(depth, 9)) > 6:
        return dice.choice(
            [*HEADLINES, "Pot", "$5", "1.", "12 Leser", "2027-01-02", "<br>", "<img src=/a.jpg>"]
        )
    inner = "".join(any_markup(dice, depth + 2) for _ in range(dice.randint(1, 3)))
    tags = [
        "div",
        "div class=c",
        "article",
        "li",
        "ul",
        "ol",
        "h2",
        "h3",
        "p class=title",
        "dt",
        "dd",
        "table",
    ]
    tag = f"a href=/{dice.randrange(6)}" if kind > 4 else dice.choice(tags)
    return f"<{tag}>{'<tr><td>' * (tag == 'table')}{inner}</{tag.split()[0]}>"


def test_a_new_word_is_told_whatever_the_markup_and_whatever_else_changes():
    for seed in range(300):
        dice = Random(seed)
        old = "<h1>News</h1>" + "".join(any_markup(dice) for _ in range(4))
        at = dice.choice([each.end() for each in re.finditer(r"News|storm|library|spring|rye|Pot", old)])
        new = f"{old[:at]} Zárva{old[at:]}".replace("</h1>", f"</h1>{any_markup(dice)}")
        assert any("Zárva" in f"{each.title} {each.text}" for each in found(old, new)), (old, new)
