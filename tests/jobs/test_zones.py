import pytest

from tests.support.tables import table
from veille.errors import InvalidError
from veille.jobs.zones import parse_zone, system_zone


@table(
    ("text", "key"),
    {
        "as written": ("Europe/Paris", "Europe/Paris"),
        "other case, with spaces around": (" europe/PARIS\r\n", "Europe/Paris"),
        "space for an underscore": ("america/new york", "America/New_York"),
        "lower-case word in the name": ("Africa/Dar_Es_Salaam", "Africa/Dar_es_Salaam"),
        "UTC": ("utc", "UTC"),
    },
)
def test_a_zone_is_found_in_any_letter_case(text, key):
    assert parse_zone(text).key == key


@table(
    ("text", "fix"),
    {
        "misspelt": ("Europe/Pariss", "Did you mean Europe/Paris"),
        "only the city": ("tokyo", "Did you mean Asia/Tokyo"),
        "empty": ("", "Give a name"),
        "an offset": ("UTC+2", "Give a name"),
        "the system's own file": ("localtime", "Give a name"),
        "no city": ("Mars/", "Give a name"),
        "a path upwards": ("../Up", "Give a name"),
        "NUL in the name": ("A/\0", "Give a name"),
        "too long": ("A/" * 999, "Give a name"),
    },
)
def test_an_unknown_zone_is_refused_with_the_nearest(text, fix):
    with pytest.raises(InvalidError, match=fix):
        parse_zone(text)


@table(
    ("variable", "key"),
    {
        "a name": ("Asia/Tokyo", "Asia/Tokyo"),
        "a path": (":/usr/share/zoneinfo/Asia/Tokyo", "Asia/Tokyo"),
        "unknown means UTC": ("nowhere", "UTC"),
    },
)
def test_the_system_zone_follows_tz(monkeypatch, variable, key):
    monkeypatch.setenv("TZ", variable)
    assert system_zone() == key
