import pytest

from tests.support.tables import table
from veille import InvalidError, NotFoundError
from veille.memory.notepad import MAX_KEY, MAX_VALUE, Notepad


@table(
    ("key", "value"),
    {
        "empty key": ("", "v"),
        "key of two lines": ("a\nb", "v"),
        "key too long": ("k" * (MAX_KEY + 1), "v"),
        "value too long in bytes": ("k", "é" * (MAX_VALUE // 2 + 1)),
    },
)
def test_a_note_out_of_bounds_is_refused(key, value):
    notepad = Notepad({})
    with pytest.raises(InvalidError):
        notepad.set(key, value)
    assert notepad.notes == {}


def test_a_full_notepad_refuses_more_but_lets_a_note_be_replaced():
    notepad = Notepad(dict.fromkeys("abc", "x" * MAX_VALUE))
    with pytest.raises(InvalidError, match="delete notes"):
        notepad.set("d", "x" * MAX_VALUE)
    notepad.set("a", "y" * MAX_VALUE)
    assert list(notepad.changes) == ["a"]


def test_a_missing_key_names_those_that_exist():
    with pytest.raises(NotFoundError, match="version"):
        Notepad({"version": "1"}).delete("vresion")


def test_a_note_is_the_owners_until_a_model_writes_another_value():
    notepad = Notepad({"a": "1", "b": "2", "c": "3"}, {"a": "owner", "b": "owner", "c": "model"})
    notepad.set("a", "1")
    notepad.set("b", "two")
    assert notepad.owners_texts() == ["1"]
