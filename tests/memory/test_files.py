import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tables import table
from veille.errors import InvalidError
from veille.memory.files import MemoryFile, entry_text

SAVED_AS = {
    "plain": "café\n§\nthé\n".encode(),
    "no last newline": "café\n§\nthé".encode(),
    "BOM and CRLF": "café\r\n§\r\nthé\r\n".encode("utf-8-sig"),
    "CR": "café\r§\rthé\r".encode(),
    "Windows-1252": "café\n§\nthé\n".encode("cp1252"),
    "UTF-16": "café\r\n§\r\nthé\r\n".encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + "café\n§\nthé\n".encode("utf-16-be"),
    "blank lines and spare separators": "§\n\ncafé\n\n  § \n§\nthé\n§\n".encode(),
}
each_way_of_saving = pytest.mark.parametrize("data", SAVED_AS.values(), ids=SAVED_AS)


@each_way_of_saving
def test_a_file_reads_alike_however_it_was_saved(data):
    assert MemoryFile(data).entries == ["café", "thé"]


@each_way_of_saving
def test_an_addition_leaves_every_earlier_byte_alone(data):
    new = MemoryFile(data).edited({}, ["crème\nbrûlée"])
    assert new.startswith(data)
    assert MemoryFile(new).entries == ["café", "thé", "crème\nbrûlée"]


def test_a_rewrite_keeps_the_mark_the_line_ends_and_the_bytes_of_other_entries():
    data = codecs.BOM_UTF8 + b"one\r\n\xc2\xa7\r\n  caf\xe9 \x81\x00\r\n\r\n\xa7\r\nthree"
    new = MemoryFile(data).edited({"one": None, "three": "3\n4"}, [])
    assert new == codecs.BOM_UTF8 + b"  caf\xe9 \x81\x00\r\n\r\n\xa7\r\n3\r\n4\r\n"


def test_a_file_without_separators_is_one_entry():
    text = "# Notes\n\n- see § 4\n- and more"
    assert MemoryFile(text.encode()).entries == [text]


@table(
    "text",
    {
        "only a separator": "§",
        "separator inside": "a\n§\nb",
        "separator between carriage returns": "a\r § \rb",
        "separator among invisible characters": "a\n\x00§\ufeff\nb",
        "separator after a colour code": "a\n\x1b[0m§\nb",
        "blank": " \n",
    },
)
def test_text_that_would_not_be_one_entry_is_refused(text):
    with pytest.raises(InvalidError):
        entry_text(text)


PIECES = [
    b"a",
    b"b",
    b"\n",
    b"\r",
    b" ",
    b"\xc2\xa7",
    b"\xa7",
    b"\xe9",
    b"\x00",
    b"\xff\xfe",
    b"\xef\xbb\xbf",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES)).map(b"".join), st.text("xé§ \n\r\x00\x85\u2028\ufeff"), st.integers(0)
)
def test_any_file_reads_back_as_it_was_edited(data, text, choice):
    document = MemoryFile(data)
    try:
        added = entry_text(f"new{text}")
    except InvalidError:
        added = "new"
    assert MemoryFile(document.edited({}, [added])).entries == [*document.entries, added]
    if document.entries:
        old = document.entries[choice % len(document.entries)]
        assert MemoryFile(document.edited({old: None}, [])).entries == [
            e for e in document.entries if e != old
        ]
