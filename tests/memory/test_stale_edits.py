"""A change made from an old reading of memory or of a note is refused."""

import pytest

from tests.support.tables import table
from veille.errors import ConflictError

pytestmark = pytest.mark.both_databases


@pytest.fixture
def job(veille):
    job = veille.jobs.create("every 1h", "Hello").id
    veille.notepads.set(job, "version", "2.0")
    return job


def test_an_exact_change_never_takes_an_entry_that_only_contains_the_text(veille):
    veille.memory.add("Dislikes Google Meet")
    with pytest.raises(ConflictError):
        veille.memory.remove("Likes Go", exact=True)
    with pytest.raises(ConflictError):
        veille.memory.replace("Google", "Likes Rust", exact=True)
    assert veille.memory.remove("Dislikes Google Meet", exact=True).before == "Dislikes Google Meet"


@table("expected", {"it has changed": "1.0", "it was empty": "", "it did not exist": None})
def test_a_note_is_not_changed_over_a_value_that_was_not_seen(veille, job, expected):
    with pytest.raises(ConflictError, match=r"2\.0"):
        veille.notepads.set(job, "version", "mine", expected=expected)
    with pytest.raises(ConflictError, match=r"2\.0"):
        veille.notepads.delete(job, "version", expected=expected)
    assert veille.notepads.get(job, "version") == "2.0"


def test_a_deleted_note_does_not_come_back_unasked(veille, job):
    with pytest.raises(ConflictError, match="deleted"):
        veille.notepads.set(job, "gone", "mine", expected="1.0")


@table(("expected", "value"), {"it is as expected": ("2.0", "3.0"), "it already holds that": ("1.0", "2.0")})
def test_a_note_is_written_where_nothing_is_lost(veille, job, expected, value):
    veille.notepads.set(job, "version", value, expected=expected)
    assert veille.notepads.get(job, "version") == value
