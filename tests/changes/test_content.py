import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.changes import change_after
from tests.support.tables import table
from veille.changes.compare import ParsedSource
from veille.changes.normalise import NormalizedItem, check_filters
from veille.errors import InvalidError, OutsideError
from veille.jobs.source import Source
from veille.sources.fetched import Fetched

URL = "https://example.com/plans/"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def look(body, **controls):
    return ParsedSource(Source(address=URL, **controls), Fetched(body.encode(), "text/html", url=URL))


def changes(*bodies, **controls):
    """The change, or None, at each body after the first."""
    stored, found = b"", []
    for body in bodies:
        seen = look(f"<h1>Acme</h1>{body}", **controls)
        comparison = seen.compare_with(stored)
        stored = comparison.baseline.pack()
        found.append(change_after(seen, comparison))
    return found[1:]


def wakes(*bodies, **controls):
    return [change is not None for change in changes(*bodies, **controls)]


NOISE = {
    "update stamp": ("<p>Last updated: {}</p>", "3 May 2026", "2026-05-04T10:00:00Z"),
    "stamp in a definition list": ("<dl><dt>Last updated<dd>{}</dl>", "May 3, 2026", "May 4, 2026"),
    "stamp in French": ("<p>Mis à jour le {}</p>", "3 mai 2026", "4 juin 2026"),
    "relative time": ("<p>Posted {} ago</p>", "3 hours", "a day"),
    "copyright year": ("<p>© {} Acme</p>", "2025", "2026"),
    "request id": ("<p>Request ID: {}</p>", "8f3a1c", "77b2e0"),
    "tracking parameter": ("<a href='/a?utm_source={}'>Guide</a>", "x", "y"),
    "navigation": ("<nav><a href=/a>{}</a></nav>", "Blog", "News"),
    "cookie banner": ("<div class=cookie-bar>Cookies from {} partners<button>Accept</button></div>", 8, 9),
    "related articles": ("<div><h2>Related articles</h2><a href=/a>{}</a></div>", "One", "Two"),
    "hidden text": ("<span hidden>{}</span>", "a", "b"),
    "order of a list": ("<ul>{}</ul>", "<li>Pears<li>3 figs", "<li>3 figs<li>Pears"),
    "order of sentences": ("<p>{}</p>", "Who are you? What is this?", "What is this? Who are you?"),
    "comment count": ("<p>{}</p>", "1 Comment", "2 Comments"),
    "star count": ("<p>Star {}</p>", "4.1k", "4.2k"),
    "applicant count": ("<p>Designer · {} applicants</p>", 20, 34),
    "related items in a custom element": (
        "<related-items class=related><a href=/a>{}</a></related-items>",
        "Mug",
        "Torch",
    ),
    "reaction count": ("<p>👍 {}</p>", 3, 4),
    "time of issue": ("<p>Issued at {} 2026</p>", "08:14 UTC Mon Mar 09", "15:27 UTC Tue Mar 10"),
    "stamp with an author": ("<p>Last updated on {}</p>", "May 3, 2026 by ana", "May 4, 2026 by Mei Lin"),
    "countdown": ("<p>Order within {} for dispatch today</p>", "1 hr 12 mins", "3 hrs 8 mins"),
    "date of a day without incidents": (
        "<p>{}</p><p>No incidents reported.</p>",
        "May 3, 2026",
        "May 4, 2026",
    ),
    "stamp in Japanese": ("<p>{}現在</p>", "3月9日22時40分", "3月11日18時00分"),
    "arithmetic captcha": ("<p>What is {}?</p>", "3 + 4", "5 + 1"),
    "build hash": ("<p>Build ID: {}</p>", "8f3a1c", "77b2e0"),
    "stamp with only a time": ("<p>Last updated time: {}</p>", "10:45", "11:15"),
    "stamp before another date": ("<p>Updated {} May, 12 June 2026</p>", 3, 4),
    "stamp in two zones": ("<p>Updated {}</p>", "10:00 EST (15:00 UTC)", "11:00 EST (16:00 UTC)"),
    "stamp in another format": (
        "<p>Updated {}</p>",
        "2026-05-04T10:00:00+05:30",
        "Mon May 4 10:00:00 UTC 2026",
    ),
}
CONTENT = {
    "deadline": ("<p>Apply by {}</p>", "3 May 2026", "4 May 2026"),
    "date of a coming update": ("<p>Prices will be updated on {}</p>", "3 May 2026", "4 May 2026"),
    "date in a sentence": ("<p>As of {}, the fee is $5.</p>", "3 May 2026", "4 May 2026"),
    "version beside a stamp": ("<p>Version {}, updated today</p>", "2.4.0", "2.4.1"),
    "status in the header": ("<header>Status: {}</header>", "up", "down"),
    "hidden tab": ("<div role=tabpanel hidden>{}</div>", "Ten seats", "Five seats"),
    "form with a noisy class": ("<form class=related><p>{}</p></form>", "Open", "Closed"),
    "cookie policy": ("<section id=cookies><p>We use cookies for {} months.</p></section>", 12, 24),
    "address of a download": ("<a href='/app-{}.zip'>Download</a>", "1.0", "1.1"),
    "tick in another column": ("<table><tr><td>SSO{}</table>", "<td>✓<td>", "<td><td>✓"),
    "repeated item": ("<ul>{}</ul>", "<li>Seat", "<li>Seat<li>Seat"),
    "effective date": ("<p>Effective {}</p>", "3 May 2026", "4 May 2026"),
    "date of new prices": ("<p>New prices as of {}</p>", "3 May 2026", "4 May 2026"),
    "date of planned work": ("<p>Work starts at 02:00 server time on {}</p>", "3 May 2026", "4 May 2026"),
    "time of a warning": ("<p>Flood warning issued at {}</p>", "10:00", "14:00"),
    "days ago in a rule": ("<p>Orders placed more than {} days ago are final.</p>", 30, 14),
    "download allowance": ("<ul><li>{} downloads</ul>", 500, 250),
    "lifetime in a rule": ("<p>A token expires in 1 hour {} minutes.</p>", 30, 15),
    "rescheduled time": ("<p>Updated time: {}</p>", "10:45", "11:15"),
    "rescheduled time in a definition list": ("<dl><dt>Updated time<dd>{}</dl>", "10:45", "11:15"),
    "build version": ("<p>Build ID: {}</p>", "2026.2", "2026.3"),
    "build number": ("<p>Build ID: {}</p>", 4512, 4513),
    "second date after a stamp": ("<p>Last updated 3 May 2026 - {} June 2026</p>", 12, 19),
    "second date in a definition list": ("<dl><dt>Last updated<dd>3 May 2026, {} June 2026</dl>", 12, 19),
    "second time after a stamp": ("<p>Last updated 10:45, {}</p>", "14:30", "15:30"),
    "price after a stamp": ("<p>Last updated 10:45 {} €</p>", 1299, 1499),
    "seats after a stamp": ("<p>Last updated May 3, {} seats</p>", 2500, 1200),
    "count after today": ("<p>Last updated today, {} listings</p>", 25, 26),
    "count in place of a stamp": ("<p>Last checked: {} outages</p>", 2, 3),
    "days before, in Japanese": ("<p>キャンセルは{}日前まで</p>", 3, 7),
    "rescheduled date": ("<p>Exam date updated: {}</p>", "3 May 2026", "4 May 2026"),
    "sentence after a stamp's label": ("<p>Updated: {} is the last day</p>", "3 May", "9 May"),
    "small download allowance": ("<ul><li>{} downloads</ul>", 3, 7),
    "version in the navigation": ("<nav><a href=/r>v{}</a></nav>", "2.4.0", "2.4.1"),
    "id in a link's query": ("<a href='/show?job={}'>Engineer</a>", 1, 2),
    "rating in stars": ("<p>{} stars</p>", 4, 5),
    "stock left": ("<p>{} left</p>", 3, 2),
    "people affected": ("<p>{} customers affected</p>", 312, 977),
    "applicants in a sentence": ("<p>We will invite {} applicants</p>", 12, 8),
    "incident on a quiet day": ("<p>May 3, 2026</p><p>{}</p>", "No incidents reported.", "Writes were slow."),
    "linked notice in the navigation, in any language": (
        "<nav><ul><li><a href=/a>Koti</a></ul><p><a href=/n>Kirjasto on kiinni {} remontin vuoksi</a></nav>",
        "maanantaina",
        "tiistaina",
    ),
    "notice in the navigation": (
        "<nav><a href=/a>Home</a><p><a href=/s>{}</a></nav>",
        "Status",
        "Outage in Europe",
    ),
    "deadline in the footer": ("<p>Grants</p><footer>Deadline: {} May</footer>", 3, 4),
    "advice under a noisy class": (
        "<div class=recommendations><p>Take {} doses, says <a href=/a>the guide</a>.</div>",
        2,
        3,
    ),
    "button becomes enabled": ("<button {}>Book</button>", "disabled", ""),
    "item moves to another list": (
        "<p>Open:</p><ul><li>Elm{}<li>Ash</ul>",
        "<li>Oak</ul><p>Shut:</p><ul>",
        "</ul><p>Shut:</p><ul><li>Oak",
    ),
}
NOISE_ROWS = list(NOISE.values())
CONTENT_ROWS = list(CONTENT.values())


@table(("page", "old", "new"), NOISE)
def test_noise_wakes_nobody(page, old, new):
    assert wakes(page.format(old), page.format(new)) == [False]


@table(
    "months",
    {
        "English": "January February March April May June July August September October November December",
        "abbreviations": (
            "Jan. Feb. Mar. Apr. Jun. Jul. Aug. Sep. Sept. Oct. Nov. Dec. janv. févr. avr. juil. déc."
        ),
        "French": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        "German, Dutch and Swedish": (
            "Januar Februar März Juni Juli Oktober Dezember januari februari maart mei augustus augusti"
        ),
        "Spanish": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        "Italian": "gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre",
        "Portuguese": "janeiro fevereiro março maio junho julho setembro outubro novembro dezembro",
        "Polish": (
            "stycznia lutego marca kwietnia maja czerwca "
            "lipca sierpnia września października listopada grudnia"
        ),
        "Russian": "января мая сентября",
    },
)
def test_a_stamp_may_name_its_month_in_the_main_languages(months):
    assert not any(wakes(*(f"<p>Last updated 3 {month} 2026</p>" for month in months.split())))


@table(("page", "old", "new"), CONTENT)
def test_content_wakes_every_time_that_it_goes_back_and_forth(page, old, new):
    assert all(wakes(*[page.format(old), page.format(new)] * 3))


@table(
    "plan",
    {
        "under headings": "<h2>{}</h2><p>{}</p>",
        "in paragraphs": "<p>{}</p><p>{}</p>",
        "in boxes": "<div><div>{}</div><div>{}</div></div>",
    },
)
def test_plans_may_swap_places_but_not_prices(plan):
    basic, pro = plan.format("Basic", "$10"), plan.format("Pro", "$20")
    swapped = plan.format("Basic", "$20") + plan.format("Pro", "$10")
    assert wakes(basic + pro, pro + basic, swapped) == [False, True]


@seeded
@given(st.permutations(NOISE_ROWS), st.integers(1, len(NOISE)))
def test_injected_noise_never_wakes(noises, count):
    old, new = (
        "".join(f"<section>{n[0].format(n[side])}</section>" for n in noises[:count]) for side in (1, 2)
    )
    assert wakes(old, new) == [False]


@seeded
@given(st.integers(0, 9), st.from_regex(r"[a-z0-9]{1,5}", fullmatch=True), st.sampled_from(NOISE_ROWS))
def test_any_edit_to_a_word_or_a_number_wakes(at, extra, noise):
    words = ["Pro", "2.4", "costs", "$10", "until", "3", "May", "2026", "in", "Paris"]
    old = f"<p>{' '.join(words)}</p>{noise[0].format(noise[1])}"
    words[at] += extra
    [change] = changes(old, f"<p>{' '.join(words)}</p>{noise[0].format(noise[2])}")
    assert f"+ {' '.join(words)}" in change.for_model()


@seeded
@given(st.sampled_from(CONTENT_ROWS), st.lists(st.sampled_from(NOISE_ROWS), unique=True))
def test_no_mix_of_noise_hides_a_change(content, noises):
    old, new = (
        "".join(f"<section>{n[0].format(n[side])}</section>" for n in [*noises, content]) for side in (1, 2)
    )
    assert wakes(old, new) == [True]


def test_a_selected_counter_counts():
    assert wakes("<p>17 likes</p>", "<p>18 likes</p>", select=("p",)) == [True]


def test_a_value_that_keeps_moving_is_confirmed():
    assert wakes(*(f"<p>Pro costs ${n}</p>" for n in (10, 11, 12)), confirm=2) == [False, True]


def test_a_rotating_tip_is_learned():
    tips = ["<aside>Press the star to keep a page</aside>", "<aside>Invite your whole team by mail</aside>"]
    assert wakes(*tips * 3) == [True, True, False, False, False]


def test_the_controls_decide_what_wakes():
    a, b = "<p>Apples</p>", "<p>Beans</p>"
    assert wakes(a + b, b + a, keep_order=True) == [True]
    assert wakes("© 2025", "© 2026", exact=True) == [True]
    assert wakes(a + b, a, a + b, only_added=True) == [False, True]
    assert wakes(a, b, a, b, b, b, confirm=2) == [False, False, False, True, False]
    assert wakes("7 teams", "8 teams", "8 firms", ignore=(r"\d+ teams",)) == [False, True]


@table(("select", "exclude"), {"CSS": ("#a", "i"), "XPath": ("//div[@id='a']", "//i")})
def test_a_part_is_selected_by_css_or_xpath(select, exclude):
    page = "<p>out</p><div id=a><p><a href=pro>in</a><i>not</i></p></div>"
    [item] = look(page, select=(select,), exclude=(exclude,)).comparable.items
    assert item.text == "in"
    assert item.link == f"{URL}pro"
    with pytest.raises(OutsideError, match="matches nothing") as refusal:
        look("<p>out</p>", select=(select,)).compare_with(b"")
    assert select in str(refusal.value)


@table(
    "controls",
    {
        "broken CSS": {"select": ("p[",)},
        "broken XPath": {"exclude": ("//[",)},
        "broken pattern": {"ignore": ("(",)},
    },
)
def test_a_bad_control_is_refused(controls):
    with pytest.raises(InvalidError):
        check_filters(Source(**controls))


def test_a_pathological_pattern_is_stopped():
    with pytest.raises(InvalidError, match="too long"):
        look(f"<p>{'a' * 200}!</p>", ignore=("(a|aa)+$",)).compare_with(b"")


def test_nesting_is_read_up_to_its_limit():
    assert look("<div>" * 3000 + "deep").comparable.items[0].text == "deep"
    with pytest.raises(OutsideError, match="nests tags"):
        look("<div>" * 100_000).compare_with(b"")


def test_an_item_is_hashed_in_the_form_that_stored_snapshots_have():
    item = NormalizedItem("It's $10", "", ("Pro",), ())

    assert item.for_digest() == """Mark(text="It's $10", link='', section=('Pro',), label=())"""
