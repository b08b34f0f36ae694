import gzip

import pytest

from tests.support.documents import read, same, texts
from tests.support.tables import table
from veille.errors import OutsideError

FRENCH, JAPANESE = "Société à vendre : 12 €, dès l’été", "本日の価格は、税込みで千円になります。"
RUSSIAN = "Сегодня магазин закрыт, приходите завтра утром. Цены остаются прежними до конца месяца."


@table(
    ("text", "encoding", "head", "content_type"),
    {
        "Latin-1 label means cp1252": (FRENCH, "cp1252", "", "text/html; charset=ISO-8859-1"),
        "unlabelled cp1252": (FRENCH, "cp1252", "", "text/html"),
        "one word of Latin-1": ("Größe", "latin-1", "", "text/html"),
        "unlabelled cp1250": ("Sklep jest dziś zamknięty, zapraszamy jutro.", "cp1250", "", "text/html"),
        "UTF-16 named by the header": (JAPANESE, "utf-16-le", "", "text/html; charset=utf-16le"),
        "unlabelled cp1251": (RUSSIAN, "cp1251", "", "text/html"),
        "Shift JIS by meta tag": (JAPANESE, "shift_jis", '<meta charset="Shift_JIS">', "text/html"),
        "unlabelled Shift JIS": (JAPANESE, "shift_jis", "", "text/html"),
        "unlabelled EUC-JP": (JAPANESE, "euc_jp", "", "text/html"),
        "UTF-16 BOM beats the header": (JAPANESE, "utf-16", "", "text/html; charset=utf-8"),
        "UTF-32": (JAPANESE, "utf-32", "", "text/html"),
        "UTF-8 BOM beats the header": (JAPANESE, "utf-8-sig", "", "text/html; charset=latin1"),
        "meta tag wrongly says UTF-16": (JAPANESE, "utf-8", '<meta charset="utf-16">', "text/html"),
        "meta tag in a comment": (JAPANESE, "utf-8", '<!-- <meta charset="latin1"> -->', "text/html"),
        "charset that is no text encoding": (JAPANESE, "utf-8", "", "text/html; charset=zlib"),
        "HTML served as JSON": (JAPANESE, "utf-8", "<!DOCTYPE html>", "application/json"),
        "XHTML": (JAPANESE, "utf-8", '<?xml version="1.0"?><html>', "application/xhtml+xml"),
    },
)
def test_any_encoding_gives_the_same_page(text, encoding, head, content_type):
    page = f"{head}<p>{text}</p>"
    assert read(page.encode(encoding), content_type) == page


@table(
    ("text", "encoding", "content_type"),
    {
        "cp1252 labelled as UTF-8": (FRENCH, "cp1252", "text/html; charset=utf-8"),
        "UTF-8 labelled as Latin-1": (FRENCH, "utf-8", "text/html; charset=latin1"),
        "UTF-16 LE without a mark": (JAPANESE, "utf-16-le", "text/html"),
        "UTF-16 BE served as binary": (JAPANESE, "utf-16-be", "application/octet-stream"),
    },
)
def test_a_source_that_a_browser_misreads_is_mended_by_naming_its_encoding(text, encoding, content_type):
    page = f"<html><p>{text}</p>"
    assert read(page.encode(encoding), content_type) != page
    assert read(page.encode(encoding), content_type, encoding=encoding) == page


def test_a_table_saved_in_windows_1252_opens_whole():
    table = "name,price\nTea,£5\nCake,£12\n".encode("cp1252")
    assert "name: Tea; price: £5" in texts(table, "text/csv")[1]


def test_the_users_encoding_outranks_the_header():
    assert texts("łódź".encode("cp1250"), "text/plain; charset=latin1", encoding="cp1250") == ["łódź"]


def test_xml_names_its_own_encoding():
    document = '<?xml version="1.0" encoding="Shift_JIS"?><a><b>価格</b></a>'
    assert texts(document.encode("shift_jis")) == ["b: 価格"]


@table(
    "content_type",
    {
        "no label": "",
        "labelled HTML": "text/html",
        "labelled text": "text/plain",
        "labelled JSON": "application/json",
    },
)
@table(
    ("body", "kind"),
    {
        "JSON after a BOM": ('\ufeff {"a": "<b>"}', "json"),
        "JSON after a guard prefix": (')]}\'\n{"a": 1}', "json"),
        "JSONP": ('load({"a": 1});', "json"),
        "feed after a blank line": ("\n<?xml version='1.0'?><rss><channel/></rss>", "feed"),
        "XML": ("<urlset><url><loc>a</loc></url></urlset>", "xml"),
        "CSV": ("a,b\nx,1\ny,2", "csv"),
        "text with a comma": ("Open today, as ever", "text"),
        "binary": (bytes(range(256)), "binary"),
        "gzipped XML": (gzip.compress(b"<urlset/>", mtime=0), "xml"),
    },
)
def test_the_content_outranks_its_label(body, kind, content_type):
    assert read(body, content_type).kind == kind


@pytest.mark.parametrize("line", ["[2027-01-02 10:00] started", "[1] A note", "[Home](/) and more", "{name}"])
def test_text_that_opens_with_a_bracket_is_text(line):
    assert texts(line, "text/plain") == [line]


def test_markdown_lines_sit_under_their_headings():
    items = read("Log\r\n===\r\n\r\n## 2.0\r\n```\r\n# code\r\n```\r\n- Fixed\r\n## 1.0\r\n- Made").items
    sections = {item.text: item.section for item in items}
    assert sections["- Fixed"] == "Log > 2.0"
    assert sections["- Made"] == "Log > 1.0"


def test_a_binary_file_changes_with_any_byte():
    assert not same(b"\0\1\2", b"\0\1\3")


def test_a_gzip_bomb_stays_packed():
    assert read(gzip.compress(b"a" * 21_000_000, 1)).kind == "binary"


def test_an_empty_source_and_a_selector_on_plain_text_fail():
    with pytest.raises(OutsideError, match="empty"):
        read(" \n")
    with pytest.raises(OutsideError, match="items matches nothing"):
        read("Service unavailable", select=("items",))


def test_a_table_that_ends_in_an_accent_opens_whole():
    assert "café" in texts("id,name\n1,tea\n2,café".encode("cp1252"), "text/csv")[-1]


def test_json_stays_utf_8_despite_a_cut_character_or_a_tag_in_a_string():
    body = '{"a": "<meta charset=latin1> Диск", "b": "Д'.encode()[:-1] + b'"}'
    assert texts(body, "application/json")[0].endswith("Диск")
