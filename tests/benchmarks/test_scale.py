import pytest

from benchmarks.scale import SHAPES, measure, page


@pytest.mark.parametrize("kind", SHAPES)
def test_the_edited_page_differs_in_one_record(kind):
    before, after = (page(SHAPES[kind], 20_000, edited=edited).splitlines() for edited in (False, True))
    assert sum(old != new for old, new in zip(before, after, strict=True)) == 1


@pytest.mark.parametrize("kind", SHAPES)
def test_the_run_that_is_measured_finds_the_edit(kind):
    assert measure(kind, 0.02).error is None
