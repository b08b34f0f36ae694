"""`veille import urlwatch`, on files that urlwatch and webchanges wrote, and on jobs that people write."""

import hashlib
import sqlite3
from contextlib import closing

import pytest
import yaml

from tests.support.cli import InProcess
from tests.support.importing import (
    NOTICES,
    SECRETS,
    THEIR_HOST,
    by_name,
    copy_of,
    left,
    settings_of,
    state_of,
)
from tests.support.tables import table
from veille.doors.importers import read_urlwatch
from veille.errors import InvalidError, NotFoundError

pytestmark = pytest.mark.both_databases

PAGE = "http://127.0.0.1:9/page"


@pytest.fixture
def written(tmp_path, site):
    """urlwatch's files. Its cache knows a job by the hash of its address, which has moved to `site`."""
    folder = copy_of("urlwatch", tmp_path, site)
    guids = [hashlib.sha1(url.encode()).hexdigest() for url in (site.url("/api"), f"http://{THEIR_HOST}/api")]
    with closing(sqlite3.connect(folder / "cache.db")) as cache, cache:
        cache.execute("UPDATE CacheEntry SET guid = ? WHERE guid = ?", guids)
    return folder


@pytest.fixture
def file(tmp_path):
    (tmp_path / "theirs").mkdir()
    (path := tmp_path / "theirs/urls.yaml").touch(0o600)
    return path


@pytest.fixture
def bring(veille, file):
    def bring(*jobs, **config):
        file.write_text(yaml.safe_dump_all([{"url": PAGE} | job for job in jobs]))
        file.with_name("urlwatch.yaml").write_text(yaml.safe_dump(config))
        return veille.carry_over(read_urlwatch(file))

    return bring


def test_what_urlwatch_wrote_arrives(written, veille):
    jobs = by_name(veille.carry_over(read_urlwatch(written)))
    assert [name for name, job in jobs.items() if job.state == "paused"] == ["Shouted", "Shop"]
    assert jobs["Notices"].spec.select == ("#notices",)
    assert jobs["Notices"].spec.exclude == (".promo",)
    assert jobs["Notices"].spec.headers == ("Accept-Language: fr",)
    assert jobs["Tickets"].spec.select == ("p",)
    assert jobs["Tickets"].spec.only_added is True
    assert "shellpipe" in jobs["Shouted"].paused_reason


def test_what_webchanges_wrote_arrives(tmp_path, site, veille):
    done = veille.carry_over(read_urlwatch(copy_of("webchanges", tmp_path, site) / "jobs.yaml"))
    jobs = by_name(done)
    assert {job.state for job in jobs.values()} == {"scheduled"}
    assert jobs["Notices"].spec.select == ("//div[@id='notices']",)
    assert jobs["Notices"].spec.only_added is True
    assert jobs["Notices"].spec.deliver == (site.url("/hook"),)
    assert jobs["Releases"].spec.select == ("releases[].name",)
    assert jobs["Releases"].spec.body == '{"channel": "stable"}'
    assert jobs["Tickets"].spec.render is True
    assert [each.what.rpartition(": ")[2] for each in done.not_carried] == ["max_tries"]


def test_the_filters_hide_what_they_hid(written, site, veille):
    job = by_name(veille.carry_over(read_urlwatch(written)))["Notices"]
    site.serve(NOTICES, "/notices")
    veille.runs.now(job.id)
    site.serve(NOTICES.replace("4112", "4200").replace("season", "day").replace("west", "east"), "/notices")
    assert veille.runs.now(job.id).status == "unchanged"
    site.serve(NOTICES.replace("nine", "ten"), "/notices")
    assert "ten" in veille.runs.now(job.id).report


def test_the_request_is_the_same_and_a_change_since_the_last_snapshot_is_told(written, site, veille):
    job = by_name(veille.carry_over(read_urlwatch(written)))["Releases"]
    releases = '{"releases": [{"name": "1.0", "size": 10}, {"name": "2.0", "size": 20}], "served": 1}'
    site.answer = lambda *_: (200, {"Content-Type": "application/json"}, releases.encode())
    report = veille.runs.now(job.id).report
    assert "2.0" in report
    assert "1.0" not in report
    assert site.posts[0].body == b"channel=stable"
    assert site.posts[0].headers["Cookie"] == "session=invented-cookie"


def test_a_command_with_the_same_output_is_unchanged(written, veille):
    job = by_name(veille.carry_over(read_urlwatch(written)))["Greeting"]
    assert veille.runs.now(job.id).status == "unchanged"


def test_a_command_that_others_could_have_written_is_paused(written, veille):
    (written / "urls.yaml").chmod(0o666)
    assert by_name(veille.carry_over(read_urlwatch(written)))["Greeting"].state == "paused"


def test_the_command_only_reads_keeps_secrets_and_can_be_repeated(written, home):
    cli = InProcess()
    before = state_of(written)
    rehearsed = cli("import", "urlwatch", str(written), "--dry-run", "--json").stdout
    assert cli.json("list", "--all") == []
    said = rehearsed + cli("import", "urlwatch", str(written), "--schedule", "every 6h").stdout
    again = cli.json("import", "urlwatch", str(written))
    assert [job["outcome"] for job in again["jobs"]] == ["kept"] * 6
    assert "every 6h" in said
    assert [secret for secret in SECRETS if secret in said] == []
    assert state_of(written) == before


def test_the_usual_places_are_searched(written, tmp_path, monkeypatch):
    for folder in (".config", ".cache/urlwatch"):
        (tmp_path / folder).mkdir(parents=True)
    (written / "cache.db").rename(tmp_path / ".cache/urlwatch/cache.db")
    written.rename(tmp_path / ".config/urlwatch")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert "hello\n" in [job.baseline for job in read_urlwatch().jobs]


@table(
    ("job", "settings"),
    {
        "navigate is a browser": ({"url": None, "navigate": PAGE}, {"render": True}),
        "a kind in capitals": ({"kind": "Browser"}, {"render": True}),
        "half a character in a form": ({"data": {"q": "\ud800"}}, {"body": "q=%3F"}),
        "the old form of filters": ({"filter": "element-by-id:news,html2text"}, {"select": ("#news",)}),
        "a class is matched whole": (
            {"filter": [{"element-by-class": "a b"}]},
            {"select": ('[class="a b"]',)},
        ),
        "selections nest": ({"filter": [{"css": "main"}, {"css": "li"}]}, {"select": ("main li",)}),
        "a removed pattern is ignored": ({"filter": [{"re.sub": r"\d+"}]}, {"ignore": (r"\d+",)}),
        "grep ignores the other lines": (
            {"filter": ["html2text", {"grep": "Tea"}]},
            {"ignore": ("^(?!.*(?:Tea)).*",)},
        ),
        "words in a diff filter": (
            {"diff_filter": [{"grep": "Tea"}, {"grepi": "Coffee"}]},
            {"match": ("Tea",), "skip": ("Coffee",)},
        ),
        "a dollar names no variable": (
            {"headers": {"X-Note": "$HOME"}, "data": "a=${HOME}", "method": "PUT"},
            {
                "headers": ("X-Note: $$HOME", "Content-Type: application/x-www-form-urlencoded"),
                "body": "a=$${HOME}",
                "method": "PUT",
            },
        ),
    },
)
def test_a_setting_is_carried(bring, job, settings):
    arrived = bring(job).jobs[0].job
    assert settings_of(arrived, settings) == settings
    assert arrived.state == "scheduled"


@table(
    ("job", "reason"),
    {
        "jq beyond a path": ({"filter": [{"jq": ".[] | select(.open)"}]}, "filter jq"),
        "grep on markup": ({"filter": [{"grep": "class=price"}]}, "filter grep"),
        "lines of JSON": ({"filter": ["format-json", {"grepi": "time"}]}, "filter grepi"),
        "a pattern over lines": ({"filter": ["html2text", {"re.findall": "(?s)A.*B"}]}, "re.findall"),
        "a broken selector": ({"filter": [{"css": "div[["}]}, "--select"),
        "a broken pattern": ({"filter": [{"re.sub": "("}]}, "--ignore"),
        "a method that writes": ({"method": "DELETE"}, "--method"),
        "a proxy": ({"https_proxy": "http://127.0.0.1:9"}, "https_proxy"),
        "a header that would read a variable": ({"headers": {"X-Key": "env:OPENAI_API_KEY"}}, "header X-Key"),
        "headers that are no map": ({"headers": ["a"]}, "headers"),
    },
)
def test_a_job_that_would_mean_something_else_is_paused(bring, job, reason):
    arrived = bring(job).jobs[0].job
    assert arrived.state == "paused"
    assert reason in arrived.paused_reason


def test_a_jobs_own_setting_comes_before_the_defaults(bring):
    defaults = {"all": {"encoding": "utf-8", "filter": "css:a"}, "url": {"encoding": "latin-1"}}
    spec = bring({"filter": "css:b"}, job_defaults=defaults).jobs[0].job.spec
    assert spec.select == ("b",)
    assert spec.encoding == "latin-1"


def test_two_jobs_on_one_page_both_arrive(bring):
    done = bring({"filter": "css:a"}, {"filter": "css:b"})
    assert [each.job.spec.select for each in done.jobs] == [("a",), ("b",)]


def test_what_is_no_job_is_listed_and_the_rest_arrives(bring):
    done = bring({"url": None, "name": "empty"}, {"url": "file:///notes.txt"}, {})
    assert len(done.jobs) == 1
    assert len(done.not_carried) == 2


def test_reporters_become_targets_or_are_listed(bring):
    report = {
        "telegram": {"enabled": True, "bot_token": "123456789:invented", "chat_id": [-1001, 1002]},
        "slack": {"enabled": False, "webhook_url": PAGE},
        "email": {"enabled": True},
    }
    done = bring({}, report=report)
    assert done.jobs[0].job.spec.deliver == tuple(f"tgram://123456789:invented/{n}" for n in (-1001, 1002))
    assert "report.email" in left(done)


@table(
    ("text", "message"),
    {
        "broken": ("name: a\nurl: 'hush-hush\n", "not plain YAML at line"),
        "no jobs": ("display: {new: true}\n", "holds no job"),
        "too deep": ("url: " + "[" * 600, "not plain YAML"),
        "too large": ("#" * 2_000_001, "over the limit"),
        "aliases without end": ("url: &a [" + "*a, " * 100 + "]\n", "over the limit"),
    },
)
def test_a_bad_file_is_refused_without_being_quoted(file, text, message):
    file.write_text(text)
    with pytest.raises(InvalidError, match=message) as refusal:
        read_urlwatch(file)
    assert "hush" not in str(refusal.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(NotFoundError, match="nowhere"):
        read_urlwatch(tmp_path / "nowhere")


@pytest.mark.slow
def test_a_command_runs_where_the_files_that_it_names_are(bring, file, veille):
    file.with_name("probe.sh").write_text("echo The tide is high")
    found, lost = ({"url": None, "command": f"sh ./{name}.sh"} for name in ("probe", "absent"))
    probe, absent = (each.job for each in bring(found, lost).jobs)
    assert "The tide is high" in veille.runs.now(probe.id).report
    assert "folder" in absent.paused_reason


@table("css", {"cssselect's": 'table:contains("total")', "soupsieve's": "table:-soup-contains(Total)"})
def test_css_that_asks_for_a_text_is_carried(bring, veille, site, css):
    site.serve("<table><td>Opening hours</table><table><td><b>Total</b> 12 berths</table>")
    (arrived,) = bring({"url": site.url(), "filter": [{"css": css}]}).jobs
    report = veille.runs.now(arrived.job.id).report
    assert arrived.job.state == "scheduled"
    assert "12 berths" in report
    assert "Opening" not in report


def test_the_file_may_lie_in_the_home(veille, home):
    home.mkdir(exist_ok=True)
    (home / "urls.yaml").write_text(f"url: {PAGE}")
    assert [each.outcome for each in veille.carry_over(read_urlwatch(home / "urls.yaml")).jobs] == ["added"]
