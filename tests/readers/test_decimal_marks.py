"""A filter reads `1,459` as the rest of its column is written."""

import json

from tests.support.tables import table

CHEAP, DEAR = "[?price < `1.5`].name", "[?price > `1000`].name"


def prices(*cells, delimiter=";"):
    rows = [("name", "price"), *zip(("Anna", "Bert", "Cleo"), cells, strict=False)]
    return "".join(f"{delimiter.join(row)}\n" for row in rows)


FUEL = prices("1,459", "1,7", "1,55")


@table(
    ("body", "options"),
    {
        "commas start decimals": (FUEL, {"select": CHEAP}),
        "with tabs": (prices("1,459 €", "1,7 €", delimiter="\t"), {"select": CHEAP}),
        "points part thousands": (prices("1.459", "999,50"), {"select": DEAR}),
        "commas part thousands, despite semicolons": (prices("1,459", "999.50"), {"select": DEAR}),
        "only the semicolons tell": (prices("1,459", "1,659"), {"select": CHEAP}),
        "semicolons do not make a point part thousands": (prices("1.459", "1.659"), {"select": CHEAP}),
        "another column tells": ("name|price|tax\nAnna|1,459|0,2\nBert|1,659|0,3\n", {"select": CHEAP}),
        "its own column comes first": ("name;price;v\nAnna;1,459;2.1\nBert;1,7;2.2\n", {"select": CHEAP}),
        "nothing tells": (prices("1,459", "999", delimiter="\t"), {"select": DEAR}),
        "--decimal tells": (prices("1,459", "1,659", delimiter="\t"), {"select": CHEAP, "decimal": "comma"}),
        "a function": (FUEL, {"select": "min_by(@, &price).name"}),
        "an exclusion": (FUEL, {"exclude": "[?price > `1.5`]"}),
        "text in JSON": (
            json.dumps([{"name": "Anna", "price": "1,459"}, {"name": "Bert", "price": "1,7"}]),
            {"select": CHEAP},
        ),
    },
)
def test_a_filter_finds_the_one_row(veille, site, body, options):
    site.serve(body, content_type="text/csv")
    seen = " ".join(item.text for item in veille.monitors.check(site.url(), **options).items)
    assert [name for name in ("Anna", "Bert", "Cleo") if name in seen] == ["Anna"]


def test_a_value_is_computed_from_the_same_numbers(veille, site):
    site.serve(FUEL, content_type="text/csv")
    [value] = veille.monitors.check(site.url(), values="low=min([].price)").values
    assert str(value.value) == "1.459"
