import pytest

from veille.errors import InvalidError
from veille.jobs.zones import parse_zone, system_zone


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Europe/Paris", "Europe/Paris"),
        (" europe/PARIS\r\n", "Europe/Paris"),
        ("america/new york", "America/New_York"),
        ("Africa/Dar_Es_Salaam", "Africa/Dar_es_Salaam"),
        ("utc", "UTC"),
    ],
)
def test_a_zone_is_found_in_any_letter_case(text, key):
    assert parse_zone(text).key == key


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("Europe/Pariss", "Did you mean Europe/Paris"),
        ("tokyo", "Did you mean Asia/Tokyo"),
        *((text, "Give a name") for text in ["", "UTC+2", "localtime", "Mars/", "../Up", "A/\0", "A/" * 999]),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_an_unknown_zone_is_refused_with_the_nearest(text, fix):
    with pytest.raises(InvalidError, match=fix):
        parse_zone(text)


@pytest.mark.parametrize(
    ("variable", "key"),
    [("Asia/Tokyo", "Asia/Tokyo"), (":/usr/share/zoneinfo/Asia/Tokyo", "Asia/Tokyo"), ("nowhere", "UTC")],
)
def test_the_system_zone_follows_tz(monkeypatch, variable, key):
    monkeypatch.setenv("TZ", variable)
    assert system_zone() == key
