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


@table(
    ("prompt", "flags", "warns"),
    {
        "a prompt alone": ("Any news?", ["1d"], True),
        "a tool that reads nothing": ("Any news?", ["1d", "--tools", "finish"], True),
        "a source": ("Any news?", ["1d", "--source", "https://acme.example/"], False),
        "a shell": ("Any news?", ["1d", "--tools", "shell"], False),
        "a page in the prompt": ("Read https://acme.example/", ["1d"], False),
        "leave to fetch": ("Any news?", ["1d", "--fetch", "any"], False),
        "no schedule, as for a hook": ("Announce it.", ["never"], False),
    },
)
def test_a_job_that_will_know_nothing_new_is_warned_only_when_it_is_made(cli, prompt, flags, warns):
    said = cli("create", flags[0], prompt, *flags[1:], "--name", "news").stderr
    assert ("veille follow" in said) is warns
    assert "veille follow" not in cli("show", "news").stderr + cli("edit", "news", "--name", "old").stderr


def test_a_job_file_warns_of_a_new_job_that_will_know_nothing_new(cli, tmp_path):
    (file := tmp_path / "jobs.yaml").write_text("jobs: [{name: news, schedule: 1d, prompt: Any news}]")
    assert [cli("apply", file).stderr.count("nothing new") for _ in range(2)] == [1, 0]
