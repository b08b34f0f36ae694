"""Which miswritten links are mended to a shown address."""

import random

import pytest

from tests.support.tables import table
from veille.addresses.shown import MAX_NEAR_MISSES, MENDED, TAKEN_OUT, ShownAddresses
from veille.addresses.unlinking import links_in

SITE = "https://news.test"
STORY = f"{SITE}/2027/01/iran-ferries-return-to-the-harbour"
BY_ID, BY_QUERY, PAGED = f"{SITE}/a/123456/tea", f"{SITE}/item?id=8", f"{SITE}/prices.html?lang=en"
SHOWN = [f"{SITE}/", STORY, BY_ID, BY_QUERY, PAGED, f"{SITE}/view", f"{SITE}/the-long-strike-of-1926"]
SHOWN += [f"{SITE}/phone-17-pro-max"]
SHOWN += [f"{SITE}/tea-prices-rise-again-in-{month}" for month in ("march", "may")]


def checked(text, addresses=SHOWN):
    shown, warnings = ShownAddresses(lambda: True), []
    for address in addresses:
        shown.add(address)
    return shown.checked(text, warnings.append), warnings


@table(
    ("written", "meant"),
    {
        "a slash": (f"{STORY}/", STORY),
        "scheme and www": (STORY.replace("https://", "http://www."), STORY),
        "a fragment": (f"{STORY}#top", STORY),
        "an added query": (f"{STORY}?page=2", STORY),
        "a dropped query": (f"{SITE}/prices.html", PAGED),
        "letter case": (STORY.replace("iran", "Iran"), STORY),
        "a cut-off end": (STORY[:-9], STORY),
        "cut after its id": (f"{SITE}/a/123456", BY_ID),
        "a dropped file ending": (f"{SITE}/prices", PAGED),
        "two typos": (STORY.replace("ferries", "feries").replace("harbour", "harbuor"), STORY),
        "a dropped hyphen": (STORY.replace("to-the", "tothe"), STORY),
    },
)
def test_a_near_miss_of_one_address_is_mended(written, meant):
    assert checked(f"[Tea]({written})") == (f"[Tea]({meant})", [MENDED])


@table(
    "written",
    {
        "another id": f"{SITE}/a/123457/tea",
        "another id in the query": f"{SITE}/item?id=7",
        "an id added in the query": f"{SITE}/view?id=7",
        "a query on the front page": f"{SITE}/?p=tea",
        "another month": STORY.replace("/01/", "/02/"),
        "another short word": STORY.replace("iran", "iraq"),
        "a longer slug": f"{STORY}-again",
        "cut inside a number": f"{SITE}/the-long-strike-of-19",
        "cut back to a section": f"{SITE}/2027/01",
        "the start of two": f"{SITE}/tea-prices-rise-again-in-ma",
        "another product": f"{SITE}/phone-17-pro",
        "a short name": f"{SITE}/views",
        "another site": STORY.replace("news.test", "new.test"),
    },
)
def test_a_link_that_may_be_another_article_is_taken_out(written):
    assert checked(f"[Tea]({written})") == ("Tea", [TAKEN_OUT])


@pytest.mark.parametrize(
    "form",
    ["See {}.", "<{}>", '<a href="{}">Tea</a>', "[Tea][1]\n\n[1]: {}", "見て{}。", '{{"link": "{}"}}'],
)
def test_it_is_mended_in_any_markup_and_the_words_around_it_stay(form):
    assert checked(form.format(STORY[:-3])) == (form.format(STORY), [MENDED])


def test_a_right_text_gets_no_warning():
    text = f"{STORY}, {BY_QUERY.removeprefix('https://')} and www.news.test"
    assert checked(text) == (text, [])


def test_whatever_is_written_only_shown_addresses_are_left():
    chance = random.Random(1)
    for _ in range(300):
        address = chance.choice(SHOWN)
        at = chance.randrange(len(SITE) + 1, len(address) + 1)
        written = address[:at] + chance.choice(["", *"aA1/-?#&"]) + address[at + chance.choice([0, 1, 99]) :]
        assert set(links_in(checked(f"[Tea]({written}) {written}")[0])) <= set(SHOWN)


def test_near_misses_are_looked_for_up_to_a_limit():
    stories = [f"{SITE}/{n}/ferries-return-to-the-harbour" for n in range(MAX_NEAR_MISSES + 1)]
    text, warnings = checked(" ".join(each[:-2] for each in stories), stories)
    assert text.split() == [*stories[:-1], "[…]"]
    assert warnings == [TAKEN_OUT, MENDED]
