import io
import json

import pytest

from tests.support.tables import table
from veille import Veille
from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.records import to_json

A, A2, B, C = "https://a.example/1", "https://a.example/2", "https://b.example/", "https://c.example/"
SECRET = "Authorization: Bearer s3cr3t-s3cr3t"
OWN = json.dumps({"url": A, "headers": SECRET})


@pytest.fixture
def veille(home):
    with Veille() as opened:
        yield opened


def spec_with(**settings):
    return JobSpec().changed(settings)


def headers_by_address(spec):
    return {source.url: source.headers for source in spec.all_sources() if source.headers}


@table(
    ("changes", "listed"),
    {
        "sources set the whole list": ({"sources": [C]}, [C]),
        "a monitor joins the list beside it": ({"monitor_url": C, "sources": [A, B]}, [C, A, B]),
        "a monitor that is in the list stays where it is": ({"monitor_url": A, "sources": [B, A]}, [B, A]),
        "the monitor that it has changes nothing": ({"monitor_url": A, "monitor_script": None}, [A, B]),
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
        "the first is removed": ({"sources": [B, A2]}, [A2]),
        "another origin moves up": ({"sources": [B, A]}, [A]),
        "it moves up, and the header is given again": ({"sources": [B, A], "headers": SECRET}, [A]),
        "no source of that origin is left": ({"sources": [B]}, []),
        "none is left, and the header is given again": ({"sources": [B], "headers": SECRET}, [B]),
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
    assert veille.jobs.get(job.id).spec.sources == job.spec.sources[:1]


@table("typed", {"another address": C, "none": ""})
def test_a_monitor_alone_is_refused_where_there_are_several_sources(typed):
    with pytest.raises(InvalidError, match="has 2 sources"):
        spec_with(sources=[A, B]).changed({"monitor_url": typed})


def test_a_monitor_beside_a_source_gives_both_each_time(cli):
    cli("create", "every 1h", "--name", "brief", "--monitor-url", A)
    for _ in range(2):
        assert cli.json("edit", "brief", "--monitor-url", A, "--source", B)["sources"] == [A, B]


@table("sources", {"one": [A], "one with a name": [{"url": A, "name": "Ay"}], "several": [A, B]})
def test_a_job_that_is_fetched_and_sent_back_is_unchanged(veille, sources):
    job = veille.jobs.create("every 1h", sources=sources, headers="Accept: text/csv")
    assert veille.jobs.edit(job.id, **to_json(job.spec)).spec == job.spec
    assert veille.jobs.edit(job.id, **vars(job.spec)).spec == job.spec


@table(
    "listed",
    {
        "reordered": [B, {"url": A, "select": "b"}, {"url": A, "name": "Ay"}],
        "given options": [
            {"url": B, "exact": True},
            {"url": A, "select": "i"},
            {"url": A, "name": "Ay", "exact": True},
        ],
        "renamed": [
            {"url": B, "name": "Bee"},
            {"url": A, "select": "b", "name": "Bold"},
            {"url": A, "name": "Aye"},
        ],
        "moved under its name": [B, {"url": A, "select": "b"}, {"url": C, "name": "Ay"}],
    },
)
def test_a_list_without_ids_is_matched_to_the_stored_one(listed):
    spec = spec_with(sources=[{"url": A, "name": "Ay"}, {"url": A, "select": "b"}, B])
    edited = spec.changed({"sources": listed})
    assert [each.id for each in edited.sources] == [each.id for each in reversed(spec.sources)]


def test_a_source_is_named_by_its_id_and_keeps_it_when_it_moves(veille):
    job = veille.jobs.create("every 1h", sources=[A, B])
    listed = veille.sources.list(job.id)[1]
    moved = veille.sources.edit(job.id, listed.id, url=C)
    assert (moved.id, moved.kind, moved.url) == (listed.id, "url", C)


@table(
    ("made", "line"),
    {
        "the job's, by --monitor-url": (
            ["--monitor-url", A, "--header", SECRET],
            ["edit", "j", "--monitor-url"],
        ),
        "the job's, by `source edit`": (
            ["--source", A, "--header", SECRET],
            ["source", "j", "edit", "1", "--url"],
        ),
        "its own, by --monitor-url": (["--source", OWN], ["edit", "j", "--monitor-url"]),
        "its own, by `source edit`": (["--source", OWN], ["source", "j", "edit", "1", "--url"]),
    },
)
@table(
    ("moved", "follows"),
    {
        "within its origin": ([A2], True),
        "to another host": ([B], False),
        "to another host, with the header given again": ([B, "--header", SECRET], True),
    },
)
def test_a_header_stays_behind_when_its_source_moves_and_veille_says_so(
    veille, cli, made, line, moved, follows
):
    cli("create", "every 1h", "--name", "j", *made)
    said = cli(*line, *moved).stderr
    assert headers_by_address(veille.jobs.get("j").spec) == ({moved[0]: (SECRET,)} if follows else {})
    assert ("now goes without it" in said) != follows


@table("header", {"a variable": "Authorization: Bearer $TOKEN", "a kept secret": SECRET})
def test_a_job_file_that_puts_another_host_first_leaves_the_header_with_its_source(veille, header):
    job = veille.jobs.create("every 1h", sources=[A, B], headers=header)
    text = veille.job_files.export().replace(A, "FIRST").replace(B, A).replace("FIRST", B)
    [applied] = veille.job_files.apply(io.BytesIO(text.encode()))
    assert headers_by_address(veille.jobs.get(job.id).spec) == {A: (header,)}
    assert "now goes without it" in applied.warnings[0]
    [again] = veille.job_files.apply(io.BytesIO(text.encode()))
    assert again.action == "unchanged"


@table("header", {"a variable": "Authorization: Bearer $TOKEN", "a kept secret": SECRET})
@table("sources", {"its source moves": [A], "its source is deleted": [A, B]})
def test_no_apply_hands_a_header_to_the_host_that_is_left(veille, header, sources):
    job = veille.jobs.create("every 1h", sources=sources, headers=header)
    text = veille.job_files.export().replace(A, B).encode()
    applied = [veille.job_files.apply(io.BytesIO(text))[0] for _ in range(2)]
    assert headers_by_address(veille.jobs.get(job.id).spec) == {}
    assert [(each.action, len(each.warnings)) for each in applied] == [("updated", 1), ("unchanged", 1)]


def test_a_new_token_is_refused_where_it_could_be_for_either_host():
    spec = spec_with(headers=SECRET, sources=[A, B]).changed({"sources": [B, A]})
    with pytest.raises(InvalidError, match="not clear which source the job's Authorization"):
        spec.changed({"sources": [B, A], "headers": "Authorization: Bearer new"})


def test_a_list_that_leaves_out_a_sources_header_says_so(veille):
    job = veille.jobs.create("every 1h", sources=[B, OWN])
    assert "now goes without it" in veille.jobs.warnings(veille.jobs.edit(job.id, sources=[B, A]))[-1]


def test_a_header_that_another_source_shares_opens_no_way_for_the_others():
    spec = spec_with(
        headers=["Accept: text/csv", SECRET], sources=[A, {"url": B, "headers": "Accept: text/csv"}]
    )
    reached = headers_by_address(spec.changed({"sources": [B, A]}))
    assert [url for url, headers in reached.items() if SECRET in headers] == [A]


def test_watching_the_first_address_of_a_briefing_makes_a_job_of_its_own(veille):
    briefing = veille.jobs.create("daily at 7am", sources=[A, B])
    assert veille.jobs.watch(A, every="5m").id != briefing.id
    assert veille.jobs.get(briefing.id).spec == briefing.spec


@table("which", {"the first": "1", "the second": "2"})
def test_one_of_two_sources_at_an_origin_moves_and_is_told_that_the_header_stays(veille, which):
    job = veille.jobs.create("every 1h", sources=[A, A2], headers=SECRET)
    assert "now goes without it" in veille.sources.edit(job.id, which, url=B).warnings[0]
    assert [*headers_by_address(veille.jobs.get(job.id).spec)] == [A2 if which == "1" else A]
