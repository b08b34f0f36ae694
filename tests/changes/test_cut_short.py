"""A source that is read while it is being written is no change."""

import pytest

from tests.support.tables import table
from tests.support.versions import reports

ROWS = [(f"Thé {number}", "in stock", f"{20 + number}.50") for number in range(30)]
TABLE = "name,state,price\n" + "".join(",".join(row) + "\n" for row in ROWS)
QUOTED = "name,note\n" + "".join(f'{name},"First line.\nIt is {price}."\n' for name, _, price in ROWS)
TEXT = "".join(f"{name} is {state} at {price}\n" for name, state, price in ROWS)
PAGE = "<html><body><table>" + "".join(f"<tr><td>{'<td>'.join(row)}</tr>" for row in ROWS) + "</table>"
LIST = "<html><body><ul>" + "".join(f"<li>{' '.join(row)}</li>" for row in ROWS) + "</ul></body></html>"
CSV = {"content_type": "text/csv"}


def cut(text, before="2.50"):
    return text[: text.index(before)]


@table(
    ("whole", "part", "options"),
    {
        "in the last cell": (TABLE, cut(TABLE), CSV),
        "in the first cell": (TABLE, cut(TABLE, "é 5"), CSV),
        "in a character": (
            TABLE,
            cut(TABLE, " 5,").encode()[:-1],
            {"content_type": "text/csv; charset=utf-8"},
        ),
        "in the last row": (TABLE, TABLE[:-5], CSV),
        "in a new value": (TABLE, cut(TABLE.replace(",22.50", ",77.50"), "7.50"), CSV),
        "with no final line end": (TABLE.strip(), cut(TABLE), CSV),
        "with CRLF": (TABLE.replace("\n", "\r\n"), cut(TABLE.replace("\n", "\r\n")), CSV),
        "after a line end in a quoted cell": (QUOTED, cut(QUOTED, "It is 22"), CSV),
        "undeclared": (TABLE, cut(TABLE, "stock,22"), {"content_type": "text/plain"}),
        "selected": (TABLE, cut(TABLE), {**CSV, "select": "[].{name: name, price: price}"}),
        "under a condition": (
            TABLE,
            cut(TABLE),
            {**CSV, "values": "price=[?name=='Thé 2'].price", "when": "price < 10"},
        ),
        "under --confirm": (TABLE, cut(TABLE), {**CSV, "confirm": 2}),
        "a text": (TEXT, cut(TEXT), {"content_type": "text/plain"}),
        "a page's table": (PAGE, cut(PAGE), {}),
        "a page's list": (LIST, cut(LIST), {}),
    },
)
def test_a_source_that_is_whole_again_tells_nothing(veille, site, whole, part, options):
    assert reports(veille, site, whole, part, whole, part, whole, **options) == [None] * 4


def test_what_changed_meanwhile_is_told_from_the_whole_table(veille, site):
    held, told = reports(veille, site, TABLE, cut(TABLE), TABLE.replace("22.50", "23.10"), **CSV)
    assert held is None
    assert "22.50 → 23.10" in told
    assert told.count("\n- ") == 1


@pytest.mark.parametrize("confirm", [1, 2])
def test_rows_that_stay_away_are_told(veille, site, confirm):
    held, told, after = reports(veille, site, TABLE, *[cut(TABLE)] * 3, confirm=confirm, **CSV)
    assert (held, after) == (None, None)
    assert told.count("Removed") == 27


def test_a_table_that_is_cut_anew_at_each_check_is_not_held_for_ever(veille, site):
    *held, told = reports(veille, site, TABLE, *(cut(TABLE, f"{n}.50") for n in range(2, 6)), **CSV)
    assert held == [None] * 3
    assert "Removed" in told


@table(
    ("old", "new"),
    {
        "whole rows leave": (TABLE, cut(TABLE, "Thé 3,")),
        "in a table that never ends its last line": (TABLE.strip(), cut(TABLE, "\nThé 3,")),
        "its last value gets shorter": (TABLE.strip(), TABLE.strip()[:-1]),
        "it always has a short last row": (f"{TABLE}The end", f"{TABLE}The end".replace("22.50", "2")),
    },
)
def test_a_table_that_ends_as_usual_is_told_at_once(veille, site, old, new):
    assert reports(veille, site, old, new, **CSV) != [None]


def test_check_says_why_nothing_is_told(veille, site):
    reports(veille, site, TABLE, name="tea", **CSV)
    site.serve(cut(TABLE), **CSV)
    assert "The source is cut short" in [each.text for each in veille.monitors.check("tea").ignored]
