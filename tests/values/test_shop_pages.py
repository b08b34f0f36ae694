"""A shop's markup is held against itself and its page. Where that settles nothing, the user picks a price."""

import json
import shlex

import pytest

from tests.support.shops import offer, page, product, shop
from tests.support.tables import table
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.records.values import PriceChoice
from veille.sources.fetched import Fetched
from veille.values.judging import ValueState, judge
from veille.values.reading import read_facts, survey

URL = "https://shop.example/kettle"
TITLE = "<h1>Kettle</h1>"
MUG = product(offer(4), "Mug", url="/mug")
BARE = {"@type": "Product", "name": "Kettle"}
BUY, NO_BUY = "<button>Add to cart</button>", "<button disabled>Add to cart</button>"
SIZES = "<select name=size><option>S</select>"


def facts(body, *values, url=URL):
    return read_facts(Fetched(body.encode(), url=url), Source(address=url, values=values))


def read(body, option, url=URL):
    [value] = facts(body, option, url=url).values.values()
    return value.plain


def choices(body):
    return survey(Fetched(body.encode(), url=URL), Source(address=URL)).choices


def showing(price, body, availability="InStock"):
    return shop(price, availability, TITLE + body)


def graph(name, content):
    return f'<meta property="product:{name}" content="{content}">'


def cards(inside):
    each = (f'<li><a href="/p{n}"><img src=p.png>Cup</a>{inside.format(n)}</li>' for n in (4, 5, 6))
    return f"<ul>{''.join(each)}</ul>"


def sizes(*stocks):
    variants = [product(offer(20, stock), size=size) for size, stock in zip("SML", stocks, strict=False)]
    return page({"@type": "ProductGroup", "name": "Kettle", "hasVariant": variants})


@table(
    "body",
    {
        "its product has this address": page(BARE | {"url": URL}, MUG),
        "its product has no address": page(BARE, MUG),
        "its product is gone from the markup": page(MUG),
        "neither has an address": page(BARE, product(offer(4), "Mug")),
        "the other's name holds the title": page(product(offer(4), "Kettle descaler", url="/descaler")),
        "the other is only linked": page(product(offer(4), "Mug"), body=f"{TITLE}<a href=/mug>Mug</a>"),
        "the other is in another format": page(BARE, body=TITLE + cards('<b itemprop="price">4 €</b>')),
        "the other's offer has no name": page(
            body=TITLE
            + cards('<p itemscope itemtype="https://schema.org/Offer"><b itemprop="price">4 €</b></p>')
        ),
    },
)
def test_another_products_price_is_never_taken(body):
    with pytest.raises(OutsideError, match=r"no price for its own product|does not publish"):
        read(body, "price")


def test_a_query_tells_products_apart():
    body = page(BARE | {"url": "/p.php?id=1"}, MUG | {"url": "/p.php?id=2"})
    with pytest.raises(OutsideError, match="no price for its own product"):
        read(body, "price", url="https://shop.example/p.php?id=1")


@table(
    "body",
    {
        "under another address": page(product(offer(40), url="/p/17"), MUG),
        "beside a widget for reviews": page(BARE | {"url": URL}, product(offer(40))),
        "struck out": showing(50, "<p><del>50 €</del> <ins>40 €</ins></p>"),
        "struck out by a class": showing(50, '<p>Was <b class="old-price">50 €</b>, now <b>40 €</b></p>'),
        "struck out in one place only": showing(40, "<p><s>40 €</s></p><p>40 €</p>"),
        "struck out, and read aloud": showing(
            50, '<p><del>50 €</del><i class="screen-reader-text">It was 50 €.</i><ins>40 €</ins></p>'
        ),
        "in a box that is named for the sale": showing(40, '<p class="strikethrough"><s>50 €</s> 40 €</p>'),
        "on a page that is tagged strike": showing(
            40, f'<div class="tag-strike"><p>40 €</p>{"Good. " * 20}</div>'
        ),
        "under another name and address": page(
            product(offer(40), "KX200", url="/kx200"), body=f'{TITLE}<p class="price">40 €</p>'
        ),
        "Open Graph is borne out": graph("price:amount", 40) + showing(50, "<p>40,00 €</p>"),
        "JSON-LD is borne out": graph("price:amount", 33) + showing(40, "<p>40,00 €</p>"),
        "Open Graph in dollars": graph("price:amount", 44) + graph("price:currency", "USD") + shop(40),
        "shown in dollars": showing(40, '<p class="price">$44</p>'),
        "shown with its cents apart": showing(40, '<p class="price"><b>40</b><i>00</i> €</p>'),
        "the offer without an address is shown": page(
            product([offer(41, url=URL), offer(40)]), body=f"{TITLE}<p>40 €</p>"
        ),
        "a range, of which another size is shown": page(
            product({"lowPrice": 40, "highPrice": 60}), body=f'{TITLE}<p class="price">60 €</p>'
        ),
        "a sale price": page(
            product(
                offer(
                    None,
                    priceSpecification=[
                        {"price": 50, "priceType": "https://schema.org/RegularPrice"},
                        {"price": 40, "priceType": "https://schema.org/SalePrice"},
                    ],
                )
            )
        ),
        "mainEntityOfPage": """<div itemprop="mainEntityOfPage" itemscope itemtype="https://schema.org/Product">
            <p itemprop="offers" itemscope><b itemprop="price">40</b></p></div>""",
        "microdata around both prices": f'{TITLE}<p itemprop="price"><s>50 €</s> 40 €</p>',
    },
)
def test_the_price_is_what_a_buyer_would_pay(body):
    assert read(body, "price") == 40


@table(
    ("body", "message"),
    {
        "two formats": (graph("price:amount", 40) + shop(50), "gives 50 EUR; 40"),
        "both are shown": (graph("price:amount", 40) + showing(50, "<p>50 €</p><p>40 €</p>"), "in doubt"),
        "with and without an address": (page(product([offer(20, url=URL), offer(19)])), "20 EUR.*19 EUR"),
        "struck out, alone": (showing(50, "<s>50 €</s>"), "strikes out"),
        "struck out, by a saving": (showing(50, "<p><s>50 €</s> Save <b>10 €</b></p>"), "strikes out"),
        "stale": (showing(50, '<p class="price">60 €</p>'), "shows 60 €.*60 € with --value price=.price"),
        "named as the former price": (
            showing(50, '<b class="original-price">50 €</b><b class="price">40 €</b>'),
            "shows 40 € too",
        ),
        "the shown size is gone": (
            page(product([offer(19, "SoldOut"), offer(25)]), body=f"{TITLE}<p>19 €</p>"),
            "several products or offers",
        ),
    },
)
def test_a_price_in_doubt_is_refused(body, message):
    with pytest.raises(OutsideError, match=message):
        read(body, "price")


@table("price", {"text": "0.00", "a number": 0, "with its sign": "0,00 €"})
def test_zero_is_no_price(price):
    assert read(showing(price, "<p>Price on request</p>"), "price") is None


def test_dinars_have_three_decimals():
    assert read(page(product(offer("12.500", priceCurrency="KWD"))), "price") == 12.5


def test_a_selected_price_is_never_one_that_is_struck_out():
    body = "<p><s>399</s> <b>299</b></p>"
    assert (read(body, "price=p"), read(body, "was=s")) == (299, 399)
    with pytest.raises(OutsideError, match="struck out"):
        read(body, "price=s")


@table(
    ("body", "stock"),
    {
        "words and a disabled button": (f"<p>Out of stock</p>{NO_BUY}", "out of stock"),
        "words on the button": ("<button disabled>Ausverkauft</button>", "out of stock"),
        "a size is to be chosen": (SIZES + NO_BUY, "in stock"),
        "scripts have not run": (f"{NO_BUY}<button disabled>Compare</button>", "in stock"),
        "one size is gone": (f"<button disabled>Sold out</button>{BUY}", "in stock"),
        "one size is gone, and none is chosen": (
            f"<label><input type=radio>S</label><label><input type=radio>M <b>Sold out</b></label>{NO_BUY}",
            "in stock",
        ),
        "one swatch is gone, and none is chosen": (
            f"<p class=swatch><button>S</button><button disabled>M <b>Sold out</b></button></p>{NO_BUY}",
            "in stock",
        ),
        "hidden words": (f"<p hidden>Out of stock</p>{SIZES}{NO_BUY}", "in stock"),
        "other products are gone": (cards("<b>{} €</b><button disabled>Sold out</button>"), "in stock"),
    },
)
def test_the_page_may_deny_that_it_is_in_stock(body, stock):
    assert read(showing(1, body), "stock") == stock


@table(
    "body",
    {
        "only a disabled button": showing(1, NO_BUY),
        "only words": showing(1, "<p>Sold out</p>"),
        "words, and a button for something else": showing(1, "<p>Sold out</p><button disabled>Less</button>"),
        "only a pickup is gone": showing(1, "<button>Ajouter</button><button disabled>Indisponible</button>"),
        "the page offers it": showing(1, f"<p>In stock</p>{BUY}", "OutOfStock"),
        "two formats": graph("availability", "oos") + shop(1),
    },
)
def test_a_stock_in_doubt_is_refused(body):
    with pytest.raises(OutsideError, match="'stock' is in doubt"):
        read(body, "stock")


def test_it_is_in_stock_if_any_size_is_and_the_report_names_it():
    source = Source(address=URL, when=("in stock", "stock = in stock"))
    gone = judge(ValueState(), facts(sizes("SoldOut", "SoldOut", "SoldOut"), "stock"), source)
    back = judge(gone.state, facts(sizes("SoldOut", "InStock", "InStock"), "stock"), source)
    assert back.crossing == ["stock: in stock (M, L) (was out of stock)"]
    stored = ValueState.unpack(back.state.pack())
    assert not judge(stored, facts(sizes("InStock", "SoldOut"), "stock"), source).changed


@table(
    ("markup", "selector"),
    {
        "an id": ('<b id="our-price">{} €</b>', "#our-price"),
        "a class that cards have too": ('<div class="buy"><b class="price">{} €</b></div>', ".buy .price"),
        "a sale": ('<p class="price-now"><del>99 €</del> <ins>{} €</ins></p>', ".price-now"),
        "a class from a build tool": ('<b class="price___2QlEj">{} €</b>', None),
        "the sign apart": ("<p><i>€</i><b>{}</b></p>", None),
        "no name at all": ("<p>Now</p><p>{} zł</p>", None),
    },
)
def test_the_first_choice_is_the_products_price_and_follows_it(markup, selector):
    def body(price):
        before, after = "<p>Free delivery from 50 €</p>", cards('<b class="price">{} €</b>')
        return page(body=f"<header>{before}</header>{TITLE}{markup.format(price)}{after}")

    first, *others = choices(body("39,90"))
    assert (first.amount, [each.amount for each in others]) == (39.9, [50])
    assert selector is None or first.option == f"price={selector}"
    assert read(body("1.024,50"), first.option) == 1024.5


def test_a_choice_that_can_be_read_two_ways_has_no_amount_unless_another_tells():
    body = f'{TITLE}<p id="price">1.299 €</p>'
    assert choices(page(body=body))[0].amount is None
    assert choices(page(body=f"{body}<p>4,90 €</p>"))[0].amount == 1299


def test_check_and_its_refusal_list_the_choices(veille, site, cli):
    site.serve(page(body=f'{TITLE}<p id="price">$1,299.00</p>'))
    assert veille.monitors.check(site.url()).price_choices == (
        PriceChoice(1299, "$", "$1,299.00", "price=#price"),
    )
    flag = f"--value {shlex.quote('price=#price')}"
    assert f"$1,299.00  {flag}" in cli("check", site.url()).stdout
    assert (
        json.loads(cli("check", site.url(), "--json").stdout)["price_choices"][0]["option"] == "price=#price"
    )
    with pytest.raises(OutsideError, match=flag):
        veille.monitors.check(site.url(), when="price < 300")


def test_check_says_why_it_gives_no_price(veille, site):
    site.serve(graph("price:amount", 40) + shop(50))
    [doubt] = veille.monitors.check(site.url()).doubts
    assert "50 EUR; 40" in doubt
