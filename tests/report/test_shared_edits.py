"""The same edit in many rows is one bullet."""

import json

from tests.support.tables import table
from tests.support.versions import reports

OLD, NEW = "2030-03-01", "2030-04-02"
STARTS = ("Red", "Blue", "Black", "Gold", "Wild", "Sea", "Sun", "Star", "Snow", "Oak")
ENDS = ("berry", "wood", "leaf", "root", "moss", "fern", "mint", "rose", "bell", "corn", "weed", "nut")
NAMES = [start + end for start in STARTS for end in ENDS]


def rows(date, **changes):
    return [{"name": name, "price": "4.50", "until": date, **changes.get(name, {})} for name in NAMES]


def as_csv(rows):
    return "name,price,until\n" + "".join(",".join(row.values()) + "\n" for row in rows)


def as_table(rows):
    cells = ("".join(f"<td class={name}>{value}" for name, value in row.items()) for row in rows)
    return f"<html><h1>Teas</h1><table><tr>{'<tr>'.join(cells)}</table>"


def as_list(rows):
    return "<html><ul>" + "".join("<li>{name} costs {price} until {until}".format(**row) for row in rows)


JSON = {"content_type": "application/json"}
WHOLE = {
    "a page's table": (as_table, {}),
    "a page's list": (as_list, {}),
    "CSV": (as_csv, {"content_type": "text/csv"}),
    "JSON": (json.dumps, JSON),
    "selected rows": (as_table, {"select": "tr"}),
    "selected records": (json.dumps, {**JSON, "select": "[?price > `1`]"}),
}
DATES_ALONE = {
    "selected cells": (as_table, {"select": ".until"}),
    "a selected column": (json.dumps, {**JSON, "select": "[].until"}),
}


def bullets(report):
    return [line for line in report.split("\n") if line.startswith("- ")]


@table(("write", "options"), WHOLE | DATES_ALONE)
def test_a_new_date_in_every_row_is_told_once(veille, site, write, options):
    report, after = reports(veille, site, write(rows(OLD)), *[write(rows(NEW))] * 2, **options)
    [bullet] = bullets(report)
    assert "Changed in 120 " in bullet
    assert f"{OLD} → {NEW}" in bullet
    assert len(bullet) < 200
    assert after is None


@table(("write", "options"), WHOLE)
def test_what_differs_is_still_told(veille, site, write, options):
    new = rows(NEW, Seamint={"price": "5.25"}, Oaknut={"until": "2030-05-03"})
    [report] = reports(veille, site, write(rows(OLD)), write(new), **options)
    shared, price, date = bullets(report)
    assert "Changed in 119 rows" in shared
    assert all(each in price for each in ("Seamint", "4.50 → 5.25"))
    assert OLD not in price
    assert all(each in date for each in ("Oaknut", f"{OLD} → 2030-05-03"))


@table(("write", "options"), {name: WHOLE[name] for name in ("a page's table", "CSV", "JSON")})
def test_every_row_of_a_new_price_is_named(veille, site, write, options):
    new = rows(OLD, **{name: {"price": "3.90"} for name in NAMES[::3]})
    [report] = reports(veille, site, write(rows(OLD)), write(new), **options)
    [bullet] = bullets(report)
    assert "Changed in 40 rows" in bullet
    assert [name for name in NAMES if name in bullet] == NAMES[::3]


@table(
    ("old", "new"),
    {
        "French": ("31 mars 2030", "1er avril 2030"),
        "American": ("March 3, 2030", "March 4, 2030"),
        "German": ("03.03.2030", "04.03.2030"),
        "Japanese": ("2030年3月3日", "2030年3月4日"),
    },
)
def test_a_date_is_told_whole(veille, site, old, new):
    [report] = reports(veille, site, as_list(rows(old)), as_list(rows(new)))
    [bullet] = bullets(report)
    assert bullet.startswith(f"- Changed in 120 rows: {old} → {new} — ")
    assert bullet.endswith("and 117 more")


def test_the_same_edit_in_another_column_is_another_edit(veille, site):
    old = [{"name": name, "small": "4.50", "large": "4.50"} for name in NAMES[:10]]
    new = [{**row, "small" if at < 5 else "large": "3.90"} for at, row in enumerate(old)]
    [report] = reports(veille, site, json.dumps(old), json.dumps(new), **JSON)
    assert [each.partition(" — ")[0] for each in bullets(report)] == [
        "- Changed in 5 rows: small: 4.50 → 3.90",
        "- Changed in 5 rows: large: 4.50 → 3.90",
    ]


def test_a_few_rows_keep_their_own_bullets(veille, site):
    [report] = reports(veille, site, as_table(rows(OLD)[:4]), as_table(rows(NEW)[:4]))
    assert len(bullets(report)) == 4


def test_no_row_is_lost_when_the_report_is_full(veille, site):
    old = [{"id": n, "note": f"{n} " + "tea " * 10, "until": OLD} for n in range(1500)]
    new = [
        {**row, "until": NEW, "note": row["note"].replace("tea", "rice", row["id"] % 3 * 4)} for row in old
    ]
    told = reports(veille, site, json.dumps(old), *[json.dumps(new)] * 4, **JSON)
    assert "More is waiting" in told[0]
    assert told[-1] is None
    assert sum("rice" in bullet for report in told if report for bullet in bullets(report)) == 1000
