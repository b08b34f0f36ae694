import random

from tests.support.briefing import Desk, article
from tests.support.shops import shop
from tests.support.tables import table
from veille.deliver.top_story import MAX_WIDTH, top_story

FERRY = "The ferry stops running on Monday"


@table(
    ("report", "story"),
    {
        "one line": ("Rain at noon.", "Rain at noon"),
        "a bullet, without its citation": (f"- {FERRY} ([a.example](https://a.example/x))\n- Tea", FERRY),
        "a bold headline": (f"1. **{FERRY}** — The pier is being mended.", FERRY),
        "a bold subject": (
            "- **The old Harbour Line** stops on Monday.",
            "The old Harbour Line stops on Monday",
        ),
        "a label": ("- **Ferry:** it stops on Monday. Buses run.", "Ferry: it stops on Monday"),
        "a label with a space before its colon": (
            "- **Transports en commun**\xa0: la grève est finie. Les bus roulent.",
            "Transports en commun : la grève est finie",
        ),
        "a heading above French fields": (f"# Revue\n\n## {FERRY}\n\n- **Jusqu’à**\xa0: juin", FERRY),
        "a page that changed twice": (
            f"## [Acme](https://a.example/)\n\n**Tarifs** · ven. 1 janv., 09:30\n\n- {FERRY}",
            FERRY,
        ),
        "a headline above its outlet": (f"- **{FERRY}**  \n  source: The Post", FERRY),
        "a masked address": (
            "Now watching https://a.example/\\*\\*\\* (1 line).",
            "Now watching a.example (1 line)",
        ),
        "a title and a greeting": (
            f"# Town news\n\nGood morning, Ada!\n\n## Travel\n\n{FERRY}. Buses run.",
            FERRY,
        ),
        "a greeting above prose": (f"Bonjour Ada,\n\n{FERRY}. Buses run.", FERRY),
        "an announcement": (f"I found 2 stories for you today.\n\n- {FERRY}\n- Tea is up", FERRY),
        "a lead-in": (f"Hope you slept well.\n\nVoici les nouvelles :\n\n- {FERRY}", FERRY),
        "a plain dated title": (f"Town news, 3 May 2027\n{FERRY}\nTea is up", FERRY),
        "a long note on the period": (
            f"As of 2027-05-03 07:00. {'More words. ' * 30}\n\n## News\n\n- {FERRY}",
            FERRY,
        ),
        "a story's own heading": (f"# News\n\n## Travel\n\n### {FERRY}\n\nThe pier is being mended.", FERRY),
        "a heading above fields": (f"# News\n\n## {FERRY}\n\n- **Until:** June", FERRY),
        "sections as bullets": (f"- **Travel**\n  - {FERRY}", FERRY),
        "a price above its details": ("Tea now costs $12.\n\n- Green\n- Black", "Tea now costs $12"),
        "a note at the end": (f"{FERRY} 3 May.\n\nCould not be checked:\n\n- a: gone", f"{FERRY} 3 May"),
        "an aside": (f"{FERRY} — it is said — for good.", f"{FERRY} — it is said — for good"),
        "abbreviations": (
            "The mayor has met Dr. Ash of the U.S. Navy. It went well.",
            "The mayor has met Dr. Ash of the U.S. Navy",
        ),
        "wrapped prose": ("The ferry stops\nrunning on\nMonday. Buses run.", FERRY),
        "a table": ("| Tea | Price |\n|---|---|\n| Green | $12 |", "Green · $12"),
        "an image": (f"![{FERRY}](https://a.example/x.png)", FERRY),
        "JSON with a text": (
            f'{{"at": "2027-05-03 07:00 UTC", "items": [{{"id": 7, "title": "{FERRY}"}}]}}',
            FERRY,
        ),
        "JSON without one": ('```json\n{"price": 12, "in_stock": true}\n```', "price: 12, in_stock: true"),
        "Arabic": (
            "# نشرة اليوم\n\nصباح الخير،\n\nتتوقف العبارة عن العمل يوم الاثنين. الحافلات تعمل.",
            "تتوقف العبارة عن العمل يوم الاثنين",
        ),
        "Chinese": (
            "# 小镇日报\n\n早上好\uff01\n\n## 交通\n\n渡轮将从下周一起暂停运营。公交照常。",
            "渡轮将从下周一起暂停运营",
        ),
        "only a title": ("# Town news", "Town news"),
        "only an address": ("https://a.example/x", "https://a.example/x"),
    },
)
def test_the_top_story_is_the_first_thing_told(report, story):
    assert top_story(report) == story


def test_of_a_digest_it_is_the_first_entry(veille, site):
    run = Desk(veille, site, prompt=None).run([article("ferry", FERRY, "The pier is old.")], [article("tea")])
    assert top_story(run.report) == FERRY


def test_of_a_page_it_is_what_changed_and_of_a_crossing_the_value(veille, site):
    site.serve("<h1>Plans</h1><p id=price>Pro costs $349 a month</p>")
    watch = veille.jobs.create("1h", name="watch", monitor_url=site.url())
    alert = veille.jobs.create(
        "1h", name="alert", monitor_url=site.url(), values="price=#price", when="price < 300"
    )
    for job in (watch, alert):
        veille.runs.now(job.id)
    site.serve("<h1>Plans</h1><p id=price>Pro costs $279 a month</p>")
    assert top_story(veille.runs.now(watch.id).report) == "Changed: Pro costs [$349 → $279] a month"
    assert top_story(veille.runs.now(alert.id).report).startswith("price < 300 · price: Pro costs $279")


@table(
    ("language", "story"),
    {
        "English": ("en", "price drops 12.5% and in stock · price: 300 EUR (was 400 EUR, down 25%)"),
        "French": ("fr", "prix en baisse de 12,5 % et en stock · prix : 300 EUR (auparavant 400 EUR"),
    },
)
def test_a_long_condition_is_followed_by_its_price(veille, site, language, story):
    when = ["price drops 12.5%", "in stock"]
    job = veille.jobs.create("1h", monitor_url=site.url(), when=when, language=language)
    for price in (400, 300):
        site.serve(shop(price))
        report = veille.runs.now(job.id).report
    assert top_story(report).startswith(story)


def test_any_text_gives_one_short_line():
    chance = random.Random(1)
    pieces = [
        *'#*_`[]()>|-:.!{}"\n\n\n  ',
        "```",
        "---",
        "word",
        "東京",
        "https://a.example/",
        "&#10;",
        "\u202e",
        "2027",
    ]
    for _ in range(1500):
        report = "x" * chance.choice([1, 1, 200]) + "".join(chance.choices(pieces, k=chance.randint(0, 40)))
        story = top_story(report[::-1] if chance.random() < 0.3 else report)
        assert 0 < len(story) <= MAX_WIDTH, report
        assert story.isprintable(), report
