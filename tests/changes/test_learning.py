"""Noise needs evidence, and is learned by its place. What has stood still and then changes is news."""

import hashlib
import json
import re
import sqlite3
import zlib
from contextlib import closing
from itertools import count
from uuid import NAMESPACE_URL, uuid5

import pytest

from tests.support.feeds import entry, rss
from tests.support.tables import table

LEARNED = [True, True, False, False, False]
TOKENS = [str(uuid5(NAMESPACE_URL, str(number))) for number in range(40)]
ADVERTS = [
    "<a href=/shop>Vedd meg új szakácskönyvünket még ma</a>",
    "<a href=/club>Lépj be olvasóink klubjába, és nyerj</a>",
]


def page(main="", *, top="", bottom=""):
    about = "The town's own paper has reported on the harbour and the hills for a hundred years. " * 3
    return f"{top}<main><h1>The Herald</h1><p>{about}</p>{main}</main>{bottom}"


def articles(*lines, title="Story {} of the week"):
    card = "<article><h2><a href=/{}>{}</a></h2><p>{}</p></article>"
    return page("".join(card.format(at, title.format("ABCDEFG"[at]), line) for at, line in enumerate(lines)))


def rising(line, *, start=310, step=7, size=6, **options):
    return [
        articles(*(line.format(start + step * n + at) for at in range(size)), **options) for n in range(6)
    ]


@table("line", {"German": "{} Leser", "Finnish": "{} lukijaa", "Chinese": "{}人看过", "Korean": "댓글 {}"})
def test_a_count_that_rises_in_many_cards_at_once_is_noise(watch, line):
    assert not any(watch.wakes(*rising(f"3 May 2027</p><p>{line}")))


def test_in_cards_without_a_date_such_a_count_is_told_twice_since_it_may_be_a_price(watch):
    assert watch.wakes(*rising("{} lukijaa")) == LEARNED


@table(
    "line", {"a label": "Vízállás: {}", "a noun": "{} Tote", "a score": "Leeds: {}", "Chinese": "死者{}人"}
)
@pytest.mark.parametrize("kind", ["cards", "feed"])
def test_a_figure_that_rises_in_one_card_or_entry_counts(watch, kind, line):
    def version(*lines):
        entries = (entry(at, description=each) for at, each in enumerate(lines))
        return rss(*entries) if kind == "feed" else articles(*(f"3 May 2027</p><p>{each}" for each in lines))

    assert all(watch.wakes(*(version(line.format(n), *[line.format(3)] * 4) for n in range(41, 47))))


def test_a_figure_that_only_one_card_has_beside_its_time_counts(watch):
    assert all(watch.wakes(*(articles(f"09:12 · {n} Tote", "08:30") for n in range(3, 9))))


def test_figures_that_rise_in_entries_which_are_dated_anew_count(watch):
    def entries(n):
        date = f"Fri, 01 Jan 2027 0{n}:00:00 GMT"
        return (entry(at, description=f"Vízállás: {310 + n + at}", pubDate=date) for at in range(5))

    assert [len(found) for found in watch(*(rss(*entries(n)) for n in range(6)))] == [5] * 5


@table("row", {"a cell": "<td>{}", "a definition": "<td><dl><dt>Vízállás<dd>{}</dl>"})
def test_a_bare_figure_that_rises_in_every_row_counts(watch, row):
    def rows(n):
        return "".join(f"<tr><td><a href=/{at}>The river at {at}</a>{row.format(n)}" for at in "ABCDE")

    assert all(watch.wakes(*(page(f"<table>{rows(n)}</table>") for n in range(310, 316))))


def test_a_learned_count_hides_no_other_that_starts_like_it(watch):
    *pages, last = rising("{} Leser</p><p>Lesesäle: 3")
    assert watch.wakes(*pages, last.replace("säle: 3", "säle: 4", 1))[-1]


def test_the_points_of_posts_hide_none_in_a_league_table(watch):
    table_ = "<ul>{}</ul></main>"
    team = "<li><h3><a href=/t/{0}>West {0} United</a></h3><p>{1} pistettä</p></li>"
    pages = (
        each.replace("</main>", table_.format(team.format("Ham", 9 + n // 5) + team.format("Brom", 7)))
        for n, each in enumerate(rising("09:12 · {} pistettä"))
    )
    assert watch.wakes(*pages) == [False, False, False, False, True]


@table("line", {"German": "09:12 Uhr {} Kommentare", "Hungarian": "09:12 · {} hozzászólás"})
def test_a_count_that_rises_in_one_card_is_learned(watch, line):
    assert not any(watch.wakes(*(articles(line.format(n), line.format(3)) for n in range(41, 47)))[2:])


@table(
    "line",
    {
        "a price": "{} €",
        "a price in words": "{} forint",
        "a price in Japanese": "{}円",
        "a price in Thai": "{} บาท",
        "a price under a label": "Preis: {}",
        "a measurement": "{} cm",
        "a measurement under a label": "Vízállás: {} cm",
        "a measurement in Russian": "{} метров",
        "a fraction": "Index {}.5",
        "a share": "{}%",
        "a stock": "{} in stock",
        "an episode": "Episode {}",
        "a figure in a sentence": "Rescuers have now found {} sheep.",
    },
)
def test_a_price_or_a_measurement_that_rises_in_every_card_counts(watch, line):
    assert [len(found) for found in watch(*rising(line))] == [6] * 5


def test_a_count_that_falls_is_a_stock_and_counts_when_it_rises_too(watch):
    assert all(watch.wakes(*(articles(*[f"{n} darab"] * 6) for n in (9, 7, 12, 14, 15, 16))))


def test_the_points_of_teams_count_even_where_some_have_long_names(watch):
    pages = rising("{} pistettä", title="Team{}", size=7)
    pages = (re.sub("Team([ABC])", r"West Team\1 United", each) for each in pages)
    assert [len(found) for found in watch(*pages)] == [7] * 5


def test_a_tick_that_moves_to_another_column_of_a_card_counts(watch):
    row = "<tr><td><a href=/{0}>The plan for {0}</a>{1}"
    pages = (
        row.format("teams", each) + row.format("schools", "<td>✓<td>") for each in ("<td>✓<td>", "<td><td>✓")
    )
    assert watch.wakes(*(page(f"<table>{each}</table>") for each in pages)) == [True]


def test_a_figure_in_a_headline_counts(watch):
    assert all(
        watch.wakes(*(articles("", "", title=f"Fire {{}} drives {n} people out") for n in range(4, 9)))
    )


def test_a_learned_count_hides_nothing_beside_it(watch):
    *pages, last = rising("{} lukijaa")
    assert watch.wakes(*pages, last.replace("lukijaa", "lukijaa, peruttu", 1))[-1]


@table(
    "lines",
    {
        "an age becomes a time": (
            "vor 9 Min.",
            "11:42 Uhr",
            "gestern, 11:42 Uhr",
            "28. Januar 2027, 11:42 Uhr",
        ),
        "in any language, where the markup has the date": [
            f"<time datetime=2027-01-01T09:00Z>{words}</time>"
            for words in ("juuri nyt", "tunti sitten", "eilen")
        ],
    },
)
def test_the_age_of_a_card_is_noise(watch, lines):
    assert not any(watch.wakes(*(articles(line, "") for line in lines)))


@table(
    ("line", "values"),
    {
        "its hour": ("3 May 2027, {}:00", range(14, 20)),
        "under the same date in the markup": ("<time datetime=2027-05-03>3 May, {}:00</time>", range(14, 20)),
        "its day, beside an age": ("Posted {} days ago, starts {}", [(2, "Monday"), (3, "Tuesday")]),
    },
)
def test_the_time_of_an_event_in_a_card_counts(watch, line, values):
    lines = (line.format(*each) if isinstance(each, tuple) else line.format(each) for each in values)
    assert all(watch.wakes(*(articles(each, "") for each in lines)))


@table(
    "words",
    {
        "a date gives way to a word": ("3 May", "Elmarad"),
        "a date gains a remark": ("3 May", "3 May, in the town hall"),
        "so does one that veille cannot read": ("május 3.", "május 3. (telt ház)"),
    },
)
def test_words_that_are_no_age_count_though_the_markup_keeps_its_date(watch, words):
    lines = (f"<time datetime=2027-05-03>{each}</time>" for each in words)
    assert watch.wakes(*(articles(line, "") for line in lines)) == [True]


@table("line", {"points": "Points: {}", "in another language": "Pisteet: {}"})
def test_a_count_that_rises_in_a_feeds_entries_is_noise(watch, line):
    feeds = (rss(*(entry(at, description=line.format(36 + n + at)) for at in range(19))) for n in range(4))
    assert not any(watch.wakes(*feeds, content_type="text/xml"))


@table(
    "place",
    {
        "a sidebar": "<aside>{}</aside>",
        "beside the main content": "<div>{}</div>",
        "a header": "<header>{}</header>",
    },
)
def test_two_adverts_that_take_turns_are_learned_and_a_notice_in_their_place_is_told(watch, place):
    texts = [*ADVERTS * 3, "<a href=/shop>A szakácskönyvet azonnal vissza kell küldeni</a>"]
    assert watch.wakes(*(page(top=place.format(text)) for text in texts)) == [*LEARNED, True]


def test_two_adverts_that_take_turns_among_the_cards_are_told_once(watch):
    card = "<article><h2>{}</h2></article>"
    pages = (
        articles("a", "b").replace("<article>", card.format(each) + "<article>", 1) for each in ADVERTS * 3
    )
    assert not any(watch.wakes(*pages)[2:])


@table("markup", {"one line": "<span>{} {}°</span>", "two lines": "<div>{}</div><div class=t>{}° / 2°</div>"})
def test_the_weather_in_the_masthead_is_learned(watch, markup):
    days = zip(["napos", "borult", "esős", "napos", "ködös", "havas"], [9, 8, 5, 11, 3, -1], strict=True)
    assert watch.wakes(*(page(top=f"<header>{markup.format(*day)}</header>") for day in days)) == LEARNED


@table("line", {"a counter": "Látogatók: {}", "the id of a request": "Kérés: 9f3a{}c07be"})
def test_figures_that_always_move_in_a_footer_are_learned_but_not_the_hours_beside_them(watch, line):
    footers = [
        f"<footer><p>{line.format(n * n)}</p><p>Nyitva 9–{17 + n // 9}</p></footer>" for n in range(3, 10)
    ]
    assert watch.wakes(*(page(bottom=each) for each in footers)) == [*LEARNED, True]


@table(
    "markup",
    {
        "a gauge": "<p>Vízállás: {}</p>",
        "a gauge in a box": "<div class=widget><p>{} cm</p></div>",
        "a gauge beside the text": "<aside>{} cm</aside>",
        "a row": "<table><tr><td><a href=/a>Fulham</a><td>{}<tr><td><a href=/b>Leeds</a><td>3</table>",
    },
)
def test_a_figure_that_always_moves_in_the_main_content_counts(watch, markup):
    assert all(watch.wakes(*(page(markup.format(n)) for n in range(310, 316))))


@table(
    "pages",
    {
        "a status in the main content": [page(f"<p>A híd most {each}</p>") for each in ("nyitva", "zárva")],
        "a status in a page builder's widget": [
            page(f"<div class=elementor-widget><p>{each}</p></div>")
            for each in ("A komp ma menetrend szerint jár", "Az árvíz miatt nincs átkelés")
        ],
        "a status in a header": [page(top=f"<header>{each}</header>") for each in ("Nyitva", "Zárva")],
        "a price in a sidebar": [page(bottom=f"<aside>Now {each} €</aside>") for each in (9, 12)],
    },
)
def test_a_state_that_goes_back_and_forth_counts(watch, pages):
    assert all(watch.wakes(*pages * 3))


def test_new_headlines_in_a_sidebar_count_at_every_check(watch):
    lines = (
        f"<aside><a href=/{n}>Story {word} of the week is out</a></aside>" for n, word in enumerate("ABCDEF")
    )
    assert all(watch.wakes(*(page(bottom=line) for line in lines), hours=7 * 24))


@table(("line", "hours"), {"a clock": ("Kello on {:%H.%M}", 1), "today's date": ("Tänään {:%d.%m.%Y}", 24)})
def test_what_follows_the_clock_is_learned(watch, line, hours):
    assert watch.wakes(*[lambda now: page(f"<p>{line.format(now)}</p>")] * 6, hours=hours) == LEARNED


def test_a_time_of_boarding_counts(watch):
    times = ["14:30", "16:30", "16:45", "19:10", "19:30"]
    assert all(watch.wakes(*(page(f"<p>Boarding, local time {each}</p>") for each in times)))


@table(
    "pages",
    {
        "a footer": [page(bottom=f"<footer>Látogatók: {n}</footer>") for n in range(6)],
        "cards": rising("{} Leser"),
    },
)
def test_nothing_is_learned_of_a_selection(watch, pages):
    assert all(watch.wakes(*pages, select=["footer, article"]))


def test_check_shows_what_was_learned_and_how_to_undo_it(watch, veille, cli):
    watch(*(page(bottom=f"<footer>Látogatók: {n}</footer>") for n in range(4)))
    printed = cli("check", watch.job).stdout.partition("Learned as noise")[2]
    assert "only its figures move" in printed
    assert "Látogatók: 3" in printed
    assert "--select" in printed
    veille.jobs.edit(watch.job, select=["footer"])
    assert watch.wakes(*(page(bottom=f"<footer>Látogatók: {n}</footer>") for n in (3, 4))) == [True]


@table("link", {"a file": "/{}/menu.pdf", "an id": "/get?fileid={}", "a shared file": "/file/d/{}/view"})
def test_a_weekly_menu_is_told_each_week(watch, link):
    assert all(
        watch.wakes(*(page(f"<a href={link.format(each)}>Menu</a>") for each in TOKENS[:6]), hours=168)
    )


def test_a_documents_token_that_is_new_at_every_request_is_learned_by_asking_again(watch, site):
    numbers, answer = count(), site.answer

    def answer_afresh(*request):
        site.serve(page(f"<a href=/{TOKENS[next(numbers)]}/menu.pdf>Menu</a>"))
        return answer(*request)

    site.answer = answer_afresh
    assert not any(watch.wakes(*[""] * 6))
    assert [each.method for each in site.requests] == ["GET"] * 7


def test_a_source_that_is_posted_to_is_never_asked_again(watch, site):
    site.answer = lambda *_: (200, {"Content-Type": "text/html"}, next(pages).encode())
    pages = (page(f"<a href=/{each}/menu.pdf>Menu</a>") for each in TOKENS)
    assert all(watch.wakes(*[""] * 5, method="POST"))
    assert len(site.requests) == 5


@table(
    "markup",
    {
        "a line": "<p><a href=/help?site-did={}>Help</a></p>",
        "a card": articles("", "").replace("=/1>", "=/1?site-did={}>"),
    },
)
def test_a_new_uuid_in_a_link_is_learned(watch, markup):
    assert watch.wakes(*(page(markup.format(each)) for each in TOKENS[:6])) == LEARNED


@table(
    ("old", "new", "told"),
    {
        "opening hours in the footer": ("<footer>Open 9–17</footer>", "<footer>Open 9–15</footer>", "9–15"),
        "beside a link": (
            *(f"<footer><a href=/c>Shop</a>: {d} closed</footer>" for d in ("Mon", "Tue")),
            "Tue",
        ),
        "a linked notice in the footer": (
            *(
                f"<footer><p>Acme</p>{a}</footer>"
                for a in ("", "<p><a href=/n>Forralja fel a vizet ivás előtt</a>")
            ),
            "Forralja",
        ),
        "a notice beside a menu": (
            *(f"<nav><a href=/a>Ma</a>{p}</nav>" for p in ("", "<p>Holnap nem nyit ki a fürdő</p>")),
            "Holnap",
        ),
        "a hidden pop-up": (
            "",
            "<div class=modal style='display:none'><p>Älä syö keksejä</p></div>",
            "Älä syö",
        ),
        "a hidden dialog": ("", "<div role=dialog hidden><p>We recall batch 7</p></div>", "batch 7"),
        "a pop-up that is shown": (
            *(f"<div class=popup {a}>Älä syö</div>" for a in ("hidden", "")),
            "Älä syö",
        ),
    },
)
def test_what_stood_still_around_the_content_is_news(watch, old, new, told):
    [[finding]] = watch(page(bottom=old), page(bottom=new))
    assert told in finding.text


@table("size", {"large": "width=900", "of no stated size": ""})
def test_the_picture_that_is_the_menu_is_told_each_week(watch, site, size):
    weeks = watch(*(page(f"<img {size} src=/menu-{n}.jpg?v={n} alt=Menu>") for n in range(5)), hours=168)
    assert [finding.link for [finding] in weeks] == [site.url(f"/menu-{n}.jpg") for n in range(1, 5)]


@table(
    ("old", "new"),
    {
        "the footer's year": ("<footer>© 2026 Acme</footer>", "<footer>© 2027 Acme</footer>"),
        "the footer's menu": tuple(
            f"<footer><a href=/a>Jobs</a> | <a href=/{n}>{n}</a></footer>" for n in ("Blog", "Press")
        ),
        "a language switch": ("<a href=/news>DE</a>", "<a href=/news?L=0>DE</a>"),
        "a newsletter's pop-up goes": (
            "<div class=newsletter-popup><p>Get $5 off</p><button>Join</button></div>",
            "",
        ),
        "a logo": ("<img src=/logo-1.png>", "<img src=/logo-2.png>"),
    },
)
def test_what_is_noise_from_the_start(watch, old, new):
    assert watch.wakes(page(bottom=old), page(bottom=new)) == [False]


@table(
    "entry_",
    {"names": "<li>{}", "links": "<li><a href=/{0}>{0}</a> FC", "cards": "<li><h3><a href=/{0}>{0}</a></h3>"},
)
@pytest.mark.parametrize("tag", ["ol", "ul"])
def test_only_a_numbered_list_has_an_order(watch, tag, entry_):
    orders = ["Leeds Fulham Derby", "Fulham Leeds Derby", "York Fulham Leeds Derby"]
    swapped, grown = watch(
        *(page(f"<{tag}>{''.join(map(entry_.format, each.split()))}</{tag}>") for each in orders)
    )
    assert [each.text.removesuffix(" FC") for each in swapped] == (
        ["1. Fulham", "2. Leeds"] if tag == "ol" else []
    )
    assert len(grown) == 1


@pytest.mark.parametrize("size", [20, 600])
def test_a_blocks_last_link_is_told_with_its_own_address(watch, site, size):
    pages = (
        page(f"<p>{' '.join(f'<a href=/{n}>No{n}</a>' for n in range(end))}</p>") for end in (size, size + 1)
    )
    assert watch(*pages)[0][-1].link == site.url(f"/{size}")


@table("document", {"in a list": '{{"generated_at": "{1}", "docs": [{0}, {{"id": 2}}]}}', "alone": "{0}"})
def test_a_documents_own_time_of_update_counts(watch, document):
    def at(updated, generated):
        own = json.dumps({"id": 1, "title": "Terms", "updated_at": f"2026-05-0{updated}T09:00:00Z"})
        return document.format(own, f"2026-06-0{generated}T09:00:00Z")

    assert watch.wakes(at(1, 1), at(1, 2), at(2, 3), content_type="application/json") == [False, True]


def test_a_corrected_link_in_an_entry_is_told_but_not_its_tracking(watch):
    links = [
        "https://meet.example/1?utm_source=a",
        "https://meet.example/1?utm_source=b",
        "https://meet.example/2",
    ]
    feeds = (rss(entry(1, description=f'<a href="{link}">Join here</a>')) for link in links)
    quiet, [finding] = watch(*feeds, content_type="text/xml")
    assert not quiet
    assert finding.kind == "changed"
    assert "https://meet.example/2" in finding.text


def test_an_episode_links_to_its_audio_whose_signature_is_noise(watch):
    item = "<item><title>Episode {0}</title><enclosure type='audio/mpeg' url='https://a.example/{0}.mp3?k={1}'/></item>"
    feeds = (
        f"<rss><channel>{''.join(item.format(n, end) for n in range(end))}</channel></rss>" for end in (1, 2)
    )
    [[finding]] = watch(*feeds, content_type="text/xml")
    assert finding.link == "https://a.example/1.mp3?k=2"


def test_a_snapshot_of_an_earlier_release_wakes_nobody_and_keeps_what_it_had_learned(
    watch, veille, site, home
):
    """It has the raw page, and the counts under their old names. Its digests match nothing."""
    around = "<aside>{}</aside><a href=/form?x={}>Form</a><footer>Open 9–17</footer><img src=/menu.jpg>"
    tips = "Press the star to keep a page", "Invite your whole team by mail"
    old, new = (articles("a", "b") + around.format(*each) for each in zip(tips, TOKENS, strict=False))
    names = [
        hashlib.sha256(each.encode()).hexdigest()[:16] for each in (*tips, f"127.0.0.1:{site.port} /form")
    ]
    flaps = dict.fromkeys([*names[:2], f"link {names[2]}"], 2)
    head = {"format": 2, "content_type": "text/html", "url": site.url(), "controls": {}, "sightings": {}}
    watch(old)
    content = zlib.compress(json.dumps(head | {"flaps": flaps}).encode() + b"\n" + old.encode())
    with closing(sqlite3.connect(next(home.glob("*.db")))) as db, db:
        db.execute("UPDATE source_contents SET content = ?", [content])
        db.execute("UPDATE sources SET digest = ''")
    site.serve(new)
    assert veille.findings.collect(watch.job) == []
    assert watch.wakes(old, old.replace("9–17", "9–15")) == [True]
