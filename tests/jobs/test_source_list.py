import io

import pytest

from tests.support.tables import table
from veille import Veille
from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.records import to_json

A, A2, B, C = "https://a.example/1", "https://a.example/2", "https://b.example/", "https://c.example/"
SECRET = "Authorization: Bearer s3cr3t-s3cr3t"


@pytest.fixture
def veille(home):
    with Veille() as opened:
        yield opened


def spec_with(**settings):
    return JobSpec().changed(settings)


def headers_by_address(spec):
    return {source.monitor_url: source.headers for source in spec.all_sources() if source.headers}


@table(
    ("changes", "listed"),
    {
        "sources set the whole list": ({"sources": [C]}, [C]),
        "a monitor replaces only the first": ({"monitor_url": C}, [C, B]),
        "an empty monitor removes the first": ({"monitor_url": ""}, [B]),
        "a record sent back with a new monitor": ({"monitor_url": C, "sources": [A, B]}, [C, B]),
        "a record sent back with a shorter list": ({"monitor_url": A, "sources": [B]}, [B]),
        "an empty list clears it": ({"sources": ""}, []),
        "a repeat is one source": ({"sources": [A, B, {"url": A}]}, [A, B]),
    },
)
def test_edits_of_the_list(changes, listed):
    spec = spec_with(sources=[A, B]).changed(changes)
    assert to_json(spec)["sources"] == listed
    assert spec.monitor_url == next(iter(listed), None)


def test_a_source_overrides_or_clears_the_options_of_its_job():
    spec = spec_with(select="main", sources=[A, {"url": B, "select": ".price"}, {"url": C, "select": []}])
    assert [source.select for source in spec.all_sources()] == [("main",), (".price",), ()]


@table(
    ("changes", "reached"),
    {
        "as made": ({}, [A, A2]),
        "the first is removed": ({"monitor_url": ""}, [A2]),
        "another origin moves up": ({"sources": [B, A]}, [A]),
    },
)
def test_a_jobs_headers_reach_one_origin(changes, reached):
    spec = spec_with(headers=SECRET, sources=[A, B, A2]).changed(changes)
    assert headers_by_address(spec) == dict.fromkeys(reached, (SECRET,))


def test_one_address_read_in_two_ways_is_two_sources():
    spec = spec_with(sources=[{"url": A, "select": ".price"}, {"url": A, "select": ".stock"}])
    assert len({source.key for source in spec.all_sources()}) == 2


@table(
    ("sources", "cause"),
    {
        "too many": ([f"{B}{n}" for n in range(1001)], "1,001 sources"),
        "no address": ([A, "b example"], r"not a web address \(source 2\)"),
        "an unknown key": ([{"url": A, "selector": "p"}], "no setting 'selector'"),
        "neither url nor script": ([{"name": "x"}], "either a url or a script"),
        "a bad option": ([{"url": A, "confirm": 0}], "confirm: 0 is out of range"),
        "broken JSON": (["{url"], "not a JSON object"),
    },
)
def test_a_bad_list_is_refused(sources, cause):
    with pytest.raises(InvalidError, match=cause):
        spec_with(sources=sources)


def test_secrets_inside_a_source_are_masked():
    spec = spec_with(sources=[A, {"url": f"{B}?token=hush-hush", "headers": [SECRET]}])
    assert to_json(spec)["sources"][1] == {"url": f"{B}?token=***", "headers": ["Authorization: ***"]}


@table(
    "source",
    {
        "a script": {"script": "check.sh"},
        "an interpreter": {"url": B, "interpreter": "sh"},
        "a header with a variable": {"url": B, "headers": ["X-Key: $OPENAI_API_KEY"]},
    },
)
def test_an_agent_may_not_hide_a_risky_setting_in_a_source(veille, source):
    with pytest.raises(InvalidError, match="An agent may not set"):
        veille.delegate("agent").create({"schedule": "every 1h", "sources": [A, source]})


def test_an_agent_may_not_lead_stored_headers_to_a_new_address(veille):
    job = veille.jobs.create("every 1h", monitor_url=A, headers=SECRET)
    with pytest.raises(InvalidError, match="would go to the new address"):
        veille.delegate("agent").edit(job.id, {"sources": [A, A2]})


def test_a_job_file_keeps_sources_and_their_secrets(veille):
    own = {"url": f"{B}?token=hush-hush", "name": "B", "headers": [SECRET, "X: ${NAME}"], "confirm": 2}
    veille.jobs.create("every 1h", sources=[A, own, {"url": C, "select": []}])
    text = veille.job_files.export()
    assert "s3cr3t" not in text
    assert "hush" not in text
    assert [each.action for each in veille.job_files.apply(io.BytesIO(text.encode()))] == ["unchanged"]


def test_a_job_file_shortens_a_list_to_one_monitor(veille):
    job = veille.jobs.create("every 1h", name="brief", sources=[A, B])
    veille.job_files.apply(io.BytesIO(f"- {{name: brief, schedule: every 1h, monitor_url: '{A}'}}".encode()))
    assert veille.jobs.get(job.id).spec.source_entries() == [A]
