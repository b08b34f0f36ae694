import io
import textwrap

import pypdf
import pytest
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    TextStringObject,
)

from tests.support.documents import edits, read, same, texts
from tests.support.tables import table
from veille.errors import OutsideError
from veille.readers.pdf import MAX_PAGES, MAX_STREAM_BYTES

FONTS = {"Font": {"F": {"Subtype": "/Type1", "BaseFont": "/Helvetica"}}}
TERMS = (
    "Payment is due within 30 days of the date on the invoice. A well-known carrier in New York delivers"
    " on Monday, 3 May, unless the Buyer and the Seller agree otherwise. Prices rise by 4 percent in 2027"
    " (see Annex B), and I confirm that Jean-Paul may sign for 12 000 euros."
)


def value_of(plain):
    if isinstance(plain, dict) and not isinstance(plain, DictionaryObject):
        return DictionaryObject({NameObject(f"/{name}"): value_of(part) for name, part in plain.items()})
    if isinstance(plain, list):
        return ArrayObject(map(value_of, plain))
    if isinstance(plain, str):
        return NameObject(plain) if plain.startswith("/") else TextStringObject(plain)
    return NumberObject(plain) if isinstance(plain, int) else plain


def stream(data, **entries):
    made = DecodedStreamObject()
    made.set_data(data if isinstance(data, bytes) else data.encode())
    made.update(value_of(entries))
    return made.flate_encode()


def lines(text, x=50, y=700):
    shown = "".join(f"<{line.encode().hex()}> Tj 0 -14 Td " for line in text.split("\n"))
    return f"BT /F 12 Tf {x} {y} Td {shown} ET "


def drawn(*contents, producer="One", objects=None, annotations=()):
    writer = pypdf.PdfWriter()
    writer.add_metadata({"/Producer": producer})
    named = {name: writer._add_object(each) for name, each in (objects or {}).items()}
    for content in contents:
        page = writer.add_blank_page(600, 800)
        page.update(value_of({"Resources": FONTS | {"XObject": named}, "Annots": list(annotations)}))
        page.replace_contents(stream(content))
    writer.write(output := io.BytesIO())
    return output.getvalue()


def pdf(*pages, producer="One"):
    return drawn(*map(lines, pages), producer=producer)


def form(content, **entries):
    return stream(content, Subtype="/Form", BBox=[0, 0, 600, 800], **entries)


def scan(pixels, text="Scanned with a phone", size="600 0 0 800", **options):
    picture = stream(
        pixels, Subtype="/Image", Width=2, Height=1, BitsPerComponent=8, ColorSpace="/DeviceGray"
    )
    return drawn(f"q {size} 0 0 cm /Scan Do Q {lines(text)}", objects={"Scan": picture}, **options)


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
        read(pdf("a" * MAX_STREAM_BYTES))
    with pytest.raises(OutsideError, match="pieces of text"):
        read(pdf("a\n" * 30_000))


@table("text", {"under a watermark": "COPY", "under recognised text": textwrap.fill(TERMS)})
def test_a_scan_changes_with_its_picture_and_not_with_its_export(text):
    assert edits(scan(b"ab", text), scan(b"ac", text))
    assert not edits(scan(b"ab", text), scan(b"ab", text, producer="Two"))


def test_a_logo_beside_text_does_not_count():
    assert not edits(*(scan(pixels, textwrap.fill(TERMS), "40 0 0 40") for pixels in (b"ab", b"ac")))


def test_letters_that_are_drawn_as_shapes_count():
    old, new = (drawn(f"0 0 m {f'1 2 3 4 5 {y} c ' * 200} f {lines('COPY')}") for y in (6, 7))
    assert edits(old, new)


@table(
    "annotation",
    {
        "a field": lambda value: {"Subtype": "/Widget", "T": "fee", "V": value},
        "a field's parent": lambda value: {"Subtype": "/Widget", "Parent": {"T": "fee", "V": f"/{value}"}},
        "a link": lambda value: {"Subtype": "/Link", "A": {"URI": f"https://example.org/{value}.pdf"}},
        "a note": lambda value: {"Subtype": "/FreeText", "Contents": value},
    },
)
def test_what_lies_over_a_page_counts(annotation):
    old, new = (drawn(lines("Apply here."), annotations=[annotation(value)]) for value in ("May", "June"))
    assert len(edits(old, new)) in (1, 2)


@table("in_form", {"on the page": False, "in a form object": True})
def test_a_table_that_is_drawn_by_column_is_read_by_row(in_form):
    prices = "q 1 0 0 1 250 100 cm /Prices Do Q" if in_form else lines("4\n5", x=300)
    objects = {"Prices": form(lines("4\n5", y=600), Resources=FONTS)}
    assert texts(drawn(lines("Tea\nJam") + prices, objects=objects)) == ["Tea 4", "Jam 5"]


def test_two_columns_of_prose_are_read_one_after_the_other():
    wrapped = textwrap.wrap(TERMS, 40)
    page = lines("\n".join(wrapped[:4])) + lines("\n".join(wrapped[4:]), x=320)
    assert not edits(pdf(TERMS), drawn(page))


def test_a_form_object_past_a_limit_fails():
    for content in (lines("a" * MAX_STREAM_BYTES), lines("a\n" * 30_000)):
        outer = form("/Inner Do", Resources=FONTS | {"XObject": {"Inner": form(content, Resources=FONTS)}})
        with pytest.raises(OutsideError, match="over the limit"):
            read(drawn(lines("Tea") + "/Outer Do", objects={"Outer": outer}))


def test_a_form_object_whose_text_cannot_be_read_counts_by_its_digest():
    old, new = (drawn(lines(TERMS) + "/Bare Do", objects={"Bare": form(lines(fee))}) for fee in "45")
    assert edits(old, new)


def test_other_margins_are_no_change():
    exports = [pdf(textwrap.fill(TERMS, width)) for width in range(20, 120, 3)]
    assert not [edit for export in exports for edit in edits(exports[0], export)]


def test_a_change_under_other_margins_shows_alone():
    old, new = pdf(textwrap.fill(TERMS, 40)), pdf(textwrap.fill(TERMS.replace("30", "14"), 60))
    assert [edit.new.text for edit in edits(old, new)] == [
        "Payment is due within 14 days of the date on the invoice."
    ]


@table(
    ("old", "new", "is_change"),
    {
        "a hyphenated word": ("Late pay-\nment costs more.", "Late payment\ncosts more.", False),
        "a date of printing": ("Tea 4\nPrinted on 3 May", "Tea 4\nPrinted on 4 May", False),
        "a time of making": ("A\nGenerated: 2026-05-03 10:00", "A\nGenerated: 2026-05-04 11:30", False),
        "a date in a sentence": ("Passes printed on 3 May", "Passes printed on 4 May", True),
        "an amount that was generated": ("Generated 450 MWh", "Generated 460 MWh", True),
        "figures that part": ("Rooms 1 23", "Rooms 12 3", True),
    },
)
def test_only_the_layout_and_the_stamp_are_ignored(old, new, is_change):
    assert bool(edits(pdf(old), pdf(new))) is is_change


def test_running_heads_and_page_numbers_do_not_cut_a_sentence():
    parts = ("The fee is due", "in May.")
    pages = [lines("Terms", y=770) + lines(part) + lines(f"- {n} -", y=30) for n, part in enumerate(parts, 1)]
    assert texts(drawn(*pages)) == ["Terms", "The fee is due in May."]
