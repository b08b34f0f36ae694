from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tables import table
from veille.errors import InvalidError
from veille.jobs.durations import MAX_DAYS, format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1h30m", 5400), (" 1 Hour  30 MINS ", 5400), ("1.5h", 5400), ("2 weeks", 1_209_600)],
)
def test_a_duration_is_read_as_typed(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@table(
    "text",
    {
        "empty": "",
        "no unit": "5",
        "no number": "h",
        "negative": "-5m",
        "trailing mark": "5m!",
        "last part without a unit": "1h30",
        "decimal comma": "1,5h",
        "exponent": "1e9s",
        "zero": "0s",
        "under a second": "0.2s",
        "over the limit": f"{MAX_DAYS + 1}d",
        "huge number": "9" * 99 + "s",
    },
)
def test_a_wrong_duration_is_refused(text):
    with pytest.raises(InvalidError, match="duration"):
        parse_duration(text)


@table(
    ("seconds", "units", "text"),
    {
        "zero": (0, 4, "0s"),
        "two units": (90, 4, "1m30s"),
        "empty units are left out": (86_405, 4, "1d5s"),
        "cut to two adjacent units": (86_405, 2, "1d"),
        "smaller units are dropped": (93_784, 2, "1d2h"),
    },
)
def test_a_duration_is_written_in_its_largest_units(seconds, units, text):
    assert format_duration(timedelta(seconds=seconds), units=units) == text


@settings(derandomize=True, deadline=None)
@given(st.integers(1, MAX_DAYS * 86400))
def test_what_is_written_can_be_typed_back(seconds):
    duration = timedelta(seconds=seconds)
    assert parse_duration(format_duration(duration)) == duration
