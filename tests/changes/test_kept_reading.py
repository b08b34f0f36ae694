import pytest

from veille.changes import compare, kept_reading
from veille.changes.compare import ParsedSource
from veille.changes.snapshot import unpack_baseline
from veille.jobs.source import Source
from veille.sources.fetched import Fetched
from veille.sources.heavy import MAX_LIGHT_BYTES

URL = "https://example.com/plans"
PADDING = f"<style>{' ' * MAX_LIGHT_BYTES}</style>"


def parsed(price, padding=PADDING, **options):
    page = (
        f"<html>{padding}<nav><a href=/a>Blog</a></nav><h1>Plans</h1><aside>Free trial</aside>"
        f"<section><h2 id=pro>Pro, für Teams</h2><p>${price}</p><a href=/buy>Buy it now</a></section>"
    )
    return ParsedSource(Source(address=URL, **options), Fetched(page.encode(), "text/html", url=URL))


def snapshot_of(source, stored=b""):
    return source.pack(source.compare_with(stored).baseline)


@pytest.fixture
def readings(monkeypatch):
    """The old pages that are read again."""
    read, pages = compare.read_source, []
    monkeypatch.setattr(compare, "read_source", lambda page, spec: pages.append(page) or read(page, spec))
    return pages


def test_a_kept_reading_is_the_reading():
    source = parsed(10)
    kept = unpack_baseline(snapshot_of(source)).reading
    assert kept_reading.restore(kept, source.spec) == source.reading


def test_a_change_to_a_large_page_is_found_without_reading_the_old_one(readings):
    [edit] = parsed(12).compare_with(snapshot_of(parsed(10))).edits
    assert edit.old.text == "$10"
    assert readings == []


def test_new_options_read_the_old_page_again():
    assert parsed(10, exclude=("aside",)).compare_with(snapshot_of(parsed(10))).edits == []


def test_new_code_reads_the_old_page_again(readings, monkeypatch):
    stored = snapshot_of(parsed(10))
    monkeypatch.setattr(kept_reading, "_code_digest", lambda: "after an upgrade")
    parsed(12).compare_with(stored)
    assert len(readings) == 1


def test_a_change_that_awaits_confirmation_keeps_the_old_reading():
    stored = snapshot_of(parsed(12, confirm=2), snapshot_of(parsed(10, confirm=2)))
    [edit] = parsed(12, confirm=2).compare_with(stored).edits
    assert edit.old.text == "$10"


def test_a_small_page_keeps_no_reading():
    assert unpack_baseline(snapshot_of(parsed(10, padding=""))).reading == {}
