import pytest

from tests.support.documents import read, same, texts
from tests.support.tables import table
from veille.errors import OutsideError

TABLE = "name,price\nTea,4\nJam,5\n"


@table(
    "sheet",
    {
        "commas": TABLE,
        "semicolons, BOM and blank rows": "\ufeffname;price\r\n\r\nJam;5\r\n;\r\nTea;4",
        "tabs, other column order": "price\tname\n4\tTea\n5\tJam",
        "declared separator and quotes": 'sep=|\n"name"|"price"\n"Tea"| 4\nJam|5',
    },
)
def test_rows_are_labelled_by_the_header_in_any_dialect(sheet):
    rows = ["Columns: name, price", "[Jam]: name: Jam; price: 5", "[Tea]: name: Tea; price: 4"]
    assert sorted(texts(sheet, "text/csv")) == rows


@table(
    "sheet",
    {
        "title above the header": "Prices {}\na,b\nx,y",
        "no header": "Tea,{}\nJam,5",
        "repeated column name": "a,a\n{},3",
        "more cells than columns": "a,b\nx,y,{}",
        "one column": "a\n{}",
    },
)
def test_no_cell_of_an_untidy_table_is_lost(sheet):
    assert not same(sheet.format(1), sheet.format(2), "text/csv")


def test_jmespath_narrows_a_table():
    assert same(TABLE, TABLE.replace("5", "6"), "text/csv", select=("[?name == 'Tea']",))


TEA = ("[?name == 'Tea'].price",)


@table("content_type", {"declared": "text/csv", "as plain text": "text/plain"})
@table(
    "sheet",
    {
        "a title as wide as the table": "Price list,May 2026\n" + TABLE,
        "a title with a date": "Exported,2026-05-03\n\n" + TABLE,
        "two titles": "Price list\nCurrency:,EUR\n" + TABLE,
        "a space after each comma": "name, price\nTea, 4\nJam, 5",
        "a trailing comma on every row": "name,price,\nTea,4,\nJam,5,",
        "a trailing comma on one row": "name,price\nTea,4,\nJam,5",
        "one row": "name,price\nTea,4",
    },
)
def test_the_real_header_is_found(sheet, content_type):
    assert "[Tea]: name: Tea; price: 4" in texts(sheet, content_type)
    assert texts(sheet, content_type, select=TEA) == [f"{TEA[0]}: [4]"]


@table(
    "sheet",
    {
        "a title that only the selector tells from a header": "Price list,Spring\n" + TABLE,
        "capitals in the header": "Name,PRICE\nTea,4",
        "rows of uneven width": "name,price,note\nTea,4\nJam,5,new\nTotal",
    },
)
def test_a_selector_finds_its_columns_in_a_script_s_output(sheet):
    assert texts(sheet, select=TEA, exact=True) == [f"{TEA[0]}: [4]"]


def test_sentences_in_its_cells_do_not_make_a_table_prose():
    assert read('name,note\nTea,"Hot, and best with milk."\nJam,Made here.', "text/plain").kind == "csv"


def test_a_title_is_outside_the_selection():
    assert same("Prices,May 2026\n" + TABLE, "Prices,June 2026\n" + TABLE, select=TEA)


@table(
    "text",
    {
        "a letter": "Dear Ann,\nThanks, that helps.\nYours, Bob",
        "sentences": "First, wash it.\nThen, dry it.\nLast, fold it.",
        "bullets": "Menu\n- tea, hot\n- jam, cold\n- bun, warm",
        "two short lines": "Hello, world\nBye, now",
    },
)
def test_prose_with_commas_is_no_table(text):
    assert read(text, "text/plain").kind == "text"


@table(
    "selector",
    {
        "in a filter": "[?nmae == 'Tea']",
        "beside a right one": "[*].[name, nmae]",
        "under its own name": "[*].{nmae: nmae, price: price}",
    },
)
def test_an_unknown_column_fails_and_the_known_ones_are_named(selector):
    with pytest.raises(OutsideError, match=r"no column 'nmae'.*name, price"):
        read(TABLE, "text/csv", select=(selector,))


@table(
    ("selector", "found"),
    {
        "over a number": ("[?price > `9`].name", "[Cake, Oven]"),
        "over a quoted number": ("[?price > '9.5' && price < '100'].name", "[Cake]"),
        "equal to a number": ("[?price == `4.5`].name", "[Tea]"),
        "a code stays text": ("[?code == '7'].name", "[Cake]"),
        "the dearest": ("max_by([?price > `0`], &price).name", "Oven"),
        "a sum": ("sum([?price < `100`].price)", "14.5"),
        "a column that the selector makes": ("[*].{n: name} | [?n == 'Tea'].n", "[Tea]"),
    },
)
def test_numbers_compare_as_numbers(selector, found):
    sheet = "name;price;code\nTea;4,50 €;007\nCake;1.0E+01;7\nOven;$1,299.00;8\nJam;n/a;9"
    assert texts(sheet, select=(selector,)) == [f"{selector}: {found}"]


@table(
    ("written", "number"),
    {
        "a comma before three figures parts thousands": ("1,234", "1234"),
        "a point starts decimals": ("1.234", "1.234"),
        "a month with its zero": ("05", "5"),
        "a debt in brackets": ("($12.50)", "-12.5"),
        "a scale, as conditions read it": ("1.2k", "1200"),
        "Indian groups, as conditions read them": ("₹1,29,900", "129900"),
    },
)
def test_a_cell_is_read_as_the_number_that_it_shows(written, number):
    selector = f"[?price == `{number}`].name"
    assert texts(f"name;price\nTea;{written}\nJam;0", select=(selector,)) == [f"{selector}: [Tea]"]
