"""Each door says so when a new job will not do what it seems to."""

import pytest

from tests.support.tables import table

pytestmark = pytest.mark.both_databases


def test_create_warns_of_the_schedule_and_the_hours(cli):
    said = cli("create", "*/120 * * * *", "Say hello", "--active-hours", "9-5").stderr
    assert "once each hour" in said
    assert "through the night" in said


def test_next_warns(cli):
    assert "once each hour" in cli("next", "*/120 * * * *").stderr


@table(
    ("path", "warns"),
    {
        "a spreadsheet": ("/Prices.XLSX?v=2", True),
        "a document": ("/terms.docx", True),
        "an export": ("/export?format=xlsx&id=3", True),
        "a page about one": ("/terms.docx.html", False),
        "a word in the query": ("/search?type=doc", False),
    },
)
def test_a_file_that_cannot_be_read_is_pointed_out(veille, site, path, warns):
    job = veille.jobs.watch(site.url(path))
    assert any("only its digest" in warning for warning in veille.jobs.warnings(job)) is warns


@table(
    ("body", "flags", "said"),
    {
        "a file whose address hides its kind": (b"PK\x03\x04\0\0\0\0", [], "only its digest"),
        "a filter that no row passes": (
            "name,price\nTea,4",
            ["--select", "[?name == 'Te']"],
            "finds nothing",
        ),
        "a pattern that ignores everything": ("Open today", ["--ignore", ".*"], "leave nothing"),
    },
)
def test_the_first_check_warns_of_a_watch_that_is_blind(cli, site, body, flags, said):
    site.serve(body, content_type="application/octet-stream")
    assert said in cli("check", site.url(), *flags).stderr
    cli("create", "1h", "--name", "blind", "--no-agent", "--monitor-url", site.url(), *flags)
    assert said in cli("run", "blind").stderr


def test_a_watch_that_sees_has_no_warning(veille, site):
    site.serve("name,price\nTea,4", content_type="text/csv")
    assert not veille.monitors.check(site.url(), select=["[?name == 'Tea']"]).warnings
