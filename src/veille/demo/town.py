"""The invented town of Orrowby: what its feeds and pages show on each day of the demo."""

import json
from dataclasses import dataclass
from html import escape

DAYS = 5
FEEDS = {"gazette": "Orrowby Gazette", "council": "Town council", "harbour": "Harbour news"}
KETTLE_PRICES = (89, 89, 89, 84, 69, 69)  # by day; day 0 is the eve of the first
FIRST_FERRY = ("07:10", "07:10", "07:10", None, "06:50", "06:50")  # None: the page is gone that day


@dataclass(frozen=True)
class Story:
    slug: str
    title: str
    text: str
    published: dict[str, int]  # the day on which each feed takes it up


STORIES = (
    Story("fair", "The autumn fair is over", "It drew record crowds.", dict.fromkeys(FEEDS, 0)),
    Story("tram", "Council approves the tram line", "It is to cost 42 million euros.", {"council": 1}),
    Story("library", "The library opens on Sundays", "From next month, ten to four.", {"gazette": 1}),
    Story("seals", "Seals are back on the sandbank", "Rangers counted 31.", {"harbour": 1, "gazette": 2}),
    Story("bridge", "Mill Bridge closes for repairs", "Cyclists can use the weir path.", {"council": 2}),
    Story("market", "A fish market comes to the quay", "Twelve stalls, every Friday.", {"harbour": 2}),
    Story("bakery", "Quelmar Bakery wins the rye prize", "It beat 60 other loaves.", {"gazette": 4}),
    Story("storm", "Gale warning for the weekend", "Gusts may reach 90 km/h.", {"harbour": 4}),
    Story("choir", "The choir seeks tenors", "It meets on Mondays.", {"gazette": 4}),
    Story("dogs", "Dog licences move online", "The fee stays the same.", {"council": 4}),
    Story("bids", "Builders bid for the rail works", "The lowest is 51 million euros.", {"council": 5}),
    Story("train", "A night train will stop in town", "It leaves for the capital at 23:40.", {"gazette": 5}),
    Story("lamp", "The lighthouse seeks volunteers", "Guides are trained in spring.", {"harbour": 5}),
)
# A feed that takes up another's story gives it a headline of its own.
HEADLINES = {("gazette", "seals"): "Our whiskered neighbours return"}


@dataclass(frozen=True)
class TownPage:
    body: str
    content_type: str = "text/html"


def page(path: str, day: int, site: str) -> TownPage | None:
    """What `path` shows on `day`, if it exists then. `site` is the address that links start with."""
    pages = {f"/{feed}.xml": _feed(feed, day, site) for feed in FEEDS}
    pages |= {f"/news/{each.slug}": _html(each.title, each.text) for each in STORIES}
    pages["/kettle"] = _shop(KETTLE_PRICES[day])
    if departure := FIRST_FERRY[day]:
        pages["/ferry"] = _html(
            "Ferry timetable", f"The first ferry to the island leaves at {departure} daily."
        )
    return pages.get(path)


def _feed(feed: str, day: int, site: str) -> TownPage:
    items = "".join(
        f"<item><title>{escape(HEADLINES.get((feed, story.slug), story.title))}</title>"
        f"<link>{site}/news/{story.slug}</link>"
        f"<description>{escape(story.text)}</description></item>"
        for story in reversed(STORIES)
        if feed in story.published and story.published[feed] <= day
    )
    channel = f"<channel><title>{FEEDS[feed]}</title>{items}</channel>"
    return TownPage(f'<rss version="2.0">{channel}</rss>', "application/rss+xml")


def _shop(price: int) -> TownPage:
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"}
    product = json.dumps({"@type": "Product", "name": "Copper kettle", "offers": offer})
    head = f'<script type="application/ld+json">{product}</script>'
    return _html("Copper kettle", f"It boils a litre in two minutes, and costs {price} euros.", head)


def _html(title: str, text: str, head: str = "") -> TownPage:
    body = f"<h1>{escape(title)}</h1><p>{escape(text)}</p>"
    return TownPage(f"<html><head><title>{escape(title)}</title>{head}</head><body>{body}</body></html>")
