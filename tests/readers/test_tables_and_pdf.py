import io

import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from tests.support.documents import read, same, texts
from tests.support.tables import table
from veille.errors import OutsideError
from veille.readers.pdf import MAX_PAGES, MAX_STREAM_BYTES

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


def pdf(*pages, producer="One"):
    writer = pypdf.PdfWriter()
    writer.add_metadata({"/Producer": producer})
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Helvetica")}
    )
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = DictionaryObject(
            {NameObject("/Font"): DictionaryObject({NameObject("/F"): font})}
        )
        stream = DecodedStreamObject()
        lines = "".join(f"({line}) Tj 0 -14 Td " for line in text.split("\n"))
        stream.set_data(f"BT /F 12 Tf 50 700 Td {lines} ET".encode())
        page.replace_contents(stream.flate_encode())
    writer.write(output := io.BytesIO())
    return output.getvalue()


def test_a_pdf_is_its_sentences_however_it_was_exported():
    old = pdf("The fee is\ndue in May. Tea costs 4.\nPage 1 of 1")
    assert texts(old) == ["The fee is due in May.", "Tea costs 4."]
    assert same(old, pdf("The fee is due\nin May.", "Tea costs 4.", producer="Two"))
    assert not same(old, pdf("The fee is due in May. Tea costs 5."))


def test_a_pdf_without_text_is_its_digest():
    assert not same(pdf(""), pdf("", producer="Two"))


def test_a_damaged_long_or_swollen_pdf_is_refused():
    with pytest.raises(OutsideError, match="cut short"):
        read(pdf("Tea")[:200])
    with pytest.raises(OutsideError, match="500 pages"):
        read(pdf(*[""] * (MAX_PAGES + 1)))
    with pytest.raises(OutsideError, match="unpack"):
        read(pdf("a" * (MAX_STREAM_BYTES + 1)))
    with pytest.raises(OutsideError, match="pieces of text"):
        read(pdf("a\n" * 30_000))
