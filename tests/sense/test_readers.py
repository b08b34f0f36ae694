import json

import pytest

from veille.errors import OutsideError
from veille.sense.items import MAX_ITEM_CHARS, MAX_ITEMS
from veille.sense.readers import read_document, read_output


def texts(body, content_type="text/html"):
    return [
        item.text for item in read_document(body.encode() if isinstance(body, str) else body, content_type)
    ]


def test_a_page_is_its_visible_blocks():
    page = """<title>T</title><style>p{}</style><h1>Plans</h1><!-- build 7 --><script>n=1</script>
        <p>Only
        <b>$1</b>0&nbsp;now<br>Hurry</p><p hidden>a</p><p style="display: none">b</p>
        <table><tr><td><p>Pro</p></td><td>$20</td></tr></table><pre>one\ntwo</pre>"""
    assert texts(page) == ["Plans", "Only $10 now", "Hurry", "Pro | $20", "one", "two"]


def test_content_that_is_hidden_only_until_it_is_shown_counts():
    assert texts('<div hidden id="S:1">a</div><div hidden="until-found">b</div>') == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "encoding", "head", "content_type"),
    [
        ("café €", "cp1252", "", "text/html; charset=ISO-8859-1"),
        ("café", "latin-1", "", "text/html"),
        ("価格", "shift_jis", '<meta charset="Shift_JIS">', "text/html"),
        ("価格", "utf-16", "", "text/html; charset=utf-8"),
        ("価格", "utf-8-sig", "", "text/html; charset=latin1"),
        ("価格", "utf-8", '<meta charset="utf-16">', "text/html"),
        ("価格", "utf-8", "", "text/html; charset=zlib"),
        ("価格", "utf-8", "<!DOCTYPE html>", "application/octet-stream"),
    ],
)
def test_any_encoding_gives_the_same_text(text, encoding, head, content_type):
    assert texts(f"{head}<p>{text}</p>".encode(encoding), content_type) == [text]


def test_other_text_is_its_lines_even_if_served_as_html():
    assert texts("a <b>\r\n\r\n  c \r\n", "text/plain") == ["a <b>", "  c"]
    assert texts('{"a": "<b>",\n"c": 1}') == ['{"a": "<b>",', '"c": 1}']


def test_a_binary_file_is_one_line_that_changes_with_it():
    [one], [other] = texts(b"%PDF-1", "application/pdf"), texts(b"%PDF-2", "application/pdf")
    assert one != other
    assert one.startswith("A binary file of 6 bytes")


@pytest.mark.parametrize(
    "line", [json.dumps([{"id": n} for n in range(999)]), "x" * 9999], ids=["json", "word"]
)
def test_a_long_line_is_cut_without_loss(line):
    pieces = texts(line, "application/json")
    assert "".join(pieces) == line
    assert max(map(len, pieces)) <= MAX_ITEM_CHARS


def test_deep_nesting_is_read_up_to_the_limit_and_sloppy_markup_is_not_deep():
    assert texts("<div>" * 3000 + "deep") == ["deep"]
    assert len(texts("<div><span>a</div>" * 6000)) == 6000
    with pytest.raises(OutsideError, match="nests tags"):
        texts("<div>" * 100_000)


def test_too_many_lines_are_refused():
    with pytest.raises(OutsideError, match="limit of 500,000 lines"):
        read_output("\n" * (MAX_ITEMS + 1))
