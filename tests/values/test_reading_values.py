"""Values are read from what a shop publishes, or by a selector, and are never guessed."""

import pytest

from tests.support.shops import offer, page, product
from tests.support.tables import table
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.sources.fetched import Fetched
from veille.values.reading import read_facts

URL = "https://shop.example/kettle"
SMALL, LARGE = (
    product(offer(price, stock, url=f"/kettle?variant={size}"), f"Kettle {size}", sku=f"K-{size}")
    for price, stock, size in ((199, "SoldOut", "S"), (299, "InStock", "L"))
)
GROUP = page({"@type": "ProductGroup", "hasVariant": [SMALL, LARGE]})
RATES = "currency;rate\nUSD;1,085\nGBP;0,86\n"


def read(body, *values, url=URL, **options):
    source = Source(address=url, values=values, **options)
    facts = read_facts(Fetched(body.encode(), url=url), source)
    return {name: value.plain for name, value in facts.values.items()}


@table(
    "body",
    {
        "a number": page(product(offer(299))),
        "text": page(product(offer("299.00"))),
        "text with a decimal comma": page(product(offer("299,00"))),
        "a list of types in a graph": page(
            {"@graph": [{**product([offer(299)]), "@type": ["Thing", "Product"]}]}
        ),
        "an offer by reference": page([product({"@id": "#o"}), {**offer(299), "@id": "#o"}]),
        "the page's main entity": page({"@type": "WebPage", "mainEntity": product(offer(299))}),
        "the same offer twice": page(product(offer(299)), product(offer("299.0"))),
        "a related product": page(product(offer(299), isRelatedTo=product(offer(5), "Cup"))),
        "a product of another page": page(product(offer(299), url=URL), product(offer(5), "Cup", url="/cup")),
        "a struck-out price": page(
            product(
                offer(None, priceSpecification=[{"price": 399, "priceType": "ListPrice"}, {"price": 299}])
            )
        ),
        "a range": page(product({"lowPrice": 299, "offers": [offer("299.00"), offer(350, "SoldOut")]})),
        "a broken script beside it": '<html><script type="application/ld+json">{"a": </script>'
        + page(product(offer(299))),
        "a last comma": page(product(offer(299))).replace("}}", "},}"),
        "a product that refers to itself": page(product(offer(299), hasVariant={"@id": "p"}, **{"@id": "p"})),
        "microdata": """<div itemscope itemtype="https://schema.org/Product"><div itemprop="offers" itemscope>
            <b itemprop="price" content="299">299,- €</b><link itemprop="availability" href="InStock"></div>
            <p itemprop="isRelatedTo" itemscope><i itemprop="offers" itemscope><b itemprop="price">5""",
        "Open Graph": """<meta property="product:price:amount" content="299,00">
            <meta property="og:availability" content="in stock">""",
        "the stock in another format": '<meta property="product:availability" content="instock">'
        + page(product({"price": 299})),
    },
)
def test_a_shop_needs_no_selector(body):
    assert read(body, "price", "stock") == {"price": 299, "stock": "in stock"}


@table(
    ("availability", "stock"),
    {
        "limited": ("LimitedAvailability", "in stock"),
        "a pre-order": ("PreOrder", "pre-order"),
        "a back order": ("BackOrder", "on order"),
        "discontinued": ("discontinued", "out of stock"),
    },
)
def test_availability_is_put_in_plain_words(availability, stock):
    assert read(page(product(offer(1, availability))), "stock") == {"stock": stock}


@table("price", {"none": None, "zero": "0.00"})
def test_a_product_that_is_sold_out_may_have_no_price(price):
    assert read(page(product(offer(price, "OutOfStock"))), "price") == {"price": None}


def test_the_address_chooses_the_variant():
    assert read(GROUP, "price", url=f"{URL}?variant=L&ref=mail") == {"price": 299}


@table("choice", {"by its SKU": "k-s", "by its name": "Kettle S", "by its place": "#1"})
def test_a_chosen_product_holds_for_price_and_stock(choice):
    assert read(GROUP, f"price=product:{choice}", "stock") == {"price": 199, "stock": "out of stock"}


@table(
    ("body", "selector", "value"),
    {
        "CSS": ("<p>Now <b>1.299,00 €</b></p>", "b", 1299),
        "an attribute": ('<p data-n="4.5">Stars</p>', "//p/@data-n", 4.5),
        "a meta tag": ('<meta name="n" content="7">', "meta[name=n]", 7),
        "raised cents": ("<p>$299<sup>99</sup></p>", "p", 299.99),
        "one value twice": ("<p>19.9</p><p>19.90</p>", "p", 19.9),
        "words": ("<p>Closed for 2 days</p>", "p", "Closed for 2 days"),
        "thousands in English": ('<html lang="en-GB"><p>1,299</p>', "p", 1299),
        "thousands in German": ('<html lang="de"><p>1.299 €</p>', "p", 1299),
        "a pattern": ("<p>Only 3 left of 20</p>", r"re:Only (\d+)", 3),
        "a JSON number": ('{"a": {"b": 1.299}}', "a.b", 1.299),
        "a JSON zero": ('{"a": 0}', "a", 0),
        "a JSON false": ('{"a": false}', "a", "false"),
        "a JSON function": ('{"a": [4, 5]}', "length(a)", 2),
        "a table settles its own numbers": (RATES, "[?currency=='USD'].rate", 1.085),
        "a column of one row": ("day,Level\nMonday,4\n", "level", 4),
        "XML": ('<?xml version="1.0"?><r xmlns="urn:x"><c n="a" v="2.5"/></r>', "//c[@n='a']/@v", 2.5),
        "a labelled line": ("host: web\nload: 3.2\n", "load", 3.2),
        "all of a text": ("42\n", "@", 42),
    },
)
def test_a_selector_finds_any_other_value(body, selector, value):
    assert read(body, f"n={selector}") == {"n": value}


@table(("mark", "value"), {"comma": ("comma", 1299), "point": ("point", 1.299)})
def test_the_user_settles_an_ambiguous_number(mark, value):
    assert read("<p>1.299</p>", "n=p", decimal=mark) == {"n": value}


@table(
    ("body", "value", "message"),
    {
        "several products": (GROUP, "price", r"product:K-S \(Kettle S, 199 EUR.*K-L.*'price=product:K-S'"),
        "offers with no name of their own": (page(product([offer(1), offer(2)])), "price", "#1.*#2"),
        "a product that is not there": (GROUP, "price=product:K-M", "no price for 'K-M'.*K-S"),
        "no published price": (page(), "price", "does not publish it.*--value"),
        "an ambiguous published price": (page(product(offer("1.299"))), "price", "may be 1299 or 1.299"),
        "an ambiguous number": ('<html lang="en"><p>1.299</p>', "price=p", "--decimal comma for 1299"),
        "several matches": ("<p>1</p><p>2</p>", "price=p", "several values: 1; 2"),
        "two prices": ("<p><i>399</i> <b>299</b></p>", "price=p", "numbers.*399; 299"),
        "no number": ("<p>Ask us</p>", "price=p", "not a number: 'Ask us'"),
        "no match": ("<p>1</p>", "price=b", "'b' matches nothing"),
        "null": ('{"a": null}', "price=a", "'a' matches nothing"),
        "a record": ('{"a": {"net": 1}}', "price=a", "fields are: net"),
        "an unknown column": (RATES, "price=[?currency=='USD'].cost", "no column 'cost'"),
        "too long": (f"<p>{'x' * 501}</p>", "price=p", "limit of 500"),
    },
)
def test_what_cannot_be_read_for_sure_is_refused_with_the_choices(body, value, message):
    with pytest.raises(OutsideError, match=message):
        read(body, value, when=("price < 300",))
