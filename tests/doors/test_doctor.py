import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.command import script, wait_until
from tests.support.model import fails
from tests.support.tables import table


@pytest.fixture
def problems(veille):
    """What doctor finds, as one text, in a home that `tick` looks after."""

    def find(**options):
        findings = veille.doctor(**options)
        assert all(each.fix for each in findings)
        return "\n".join(each.problem for each in findings)

    veille.tick()
    return find


def sql(home, statement):
    with closing(sqlite3.connect(home / "veille.db")) as db, db:
        db.execute(statement)


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def test_a_home_that_does_not_exist_is_healthy_and_is_not_made(cli, home):
    assert cli.json("doctor") == []
    assert "No problems" in cli("doctor").stdout
    assert not home.exists()


def test_scheduled_jobs_need_a_daemon_or_a_tick(cli, script_job):
    job = script_job()
    [finding] = cli.json("doctor", exits=1)
    assert list(finding) == ["job_id", "problem", "fix"]
    assert "not running" in finding["problem"]
    assert "Fix: Start `veille serve`" in cli("doctor", exits=1).stdout
    cli("pause", job)
    assert cli.json("doctor") == []
    cli("resume", job)
    cli("tick")
    assert cli.json("doctor") == []


def test_a_watch_looks_after_its_own_job_alone(cli, installed, site, script_job):
    site.serve("<p>Version 1</p>")
    with installed.start("watch", site.url()) as watch:
        while "Run " not in watch.stderr.readline():
            assert watch.poll() is None
        wait_until(lambda: cli.execute(["doctor"])[0] == 0)
        script_job()
        assert "1 scheduled job " in cli("doctor", exits=1).stdout
        with installed.start("serve"):
            wait_until(lambda: cli.execute(["doctor"])[0] == 0)


def test_an_old_tick_does_not_count_and_jobs_fall_overdue(problems, script_job, clock):
    script_job()
    clock.skip(hours=3)
    assert "not running" in problems()
    assert "overdue by 2h" in problems()


@pytest.mark.slow
def test_a_failing_job_is_found_until_it_is_paused(cli, problems, script_job):
    job = script_job("echo 'no such table' >&2; exit 3")
    cli("run", job, exits=1)
    assert "no such table" in problems()
    cli("pause", job)
    assert problems() == ""


def test_what_is_missing_is_found_before_any_run(cli, home, problems, tmp_path, script_job):
    (tmp_path / "work").mkdir()
    script_job("echo", "--workdir", tmp_path / "work", "--deliver", f"file:{tmp_path / 'out'}")
    script(home, "gone.sh", "echo")
    (home / "skills" / "brief").mkdir()
    (home / "skills" / "brief" / "SKILL.md").write_text("Be brief.")
    cli("create", "1h", "Hi", "--model", "openai:gpt-5", "--script", "gone.sh", "--skill", "brief")
    (home / "scripts" / "gone.sh").unlink()
    (home / "skills" / "brief" / "SKILL.md").unlink()
    (tmp_path / "work").rmdir()
    (tmp_path / "out").mkdir()
    for missing in ("OPENAI_API_KEY", "gone.sh", "brief", "working folder", "target file"):
        assert missing in problems()


def test_a_spent_budget_is_found_for_its_own_job_alone(cli, model, problems, veille):
    spent, _ = (cli.json("create", "1h", "Hi", "--name", n, "--daily-tokens", 50)["id"] for n in "ab")
    cli("run", spent)
    assert "budget" in problems()
    assert [each.job_id for each in veille.doctor()] == [spent]


def test_a_stuck_outbox_is_found_without_showing_the_webhooks_token(cli, hook, problems, script_job):
    hook.post_status = 503
    cli("run", script_job("echo hi", "--deliver", hook.url("/in?token=hunter2hunter2")))
    assert "outbox holds 1 message" in problems()
    assert "hunter2" not in problems()


def test_a_monitor_may_be_too_quiet_or_too_restless(cli, clock, problems, site):
    job = cli.json("create", "every 7d", "--monitor-url", site.url(), "--expect-change", "1d")["id"]
    for price in range(6):
        assert problems() == ""
        site.serve(f"<p>The price is ${price}</p>")
        cli("run", job)
    assert "wakes on every check" in problems()
    cli("run", job)
    assert problems() == ""
    clock.skip(days=2)
    assert "past --expect-change 1d" in problems()


@table(
    ("header", "literal"),
    {
        "bearer token": ("Authorization: Bearer hunter2hunter2", True),
        "API key": ("X-Api-Key: hunter2hunter2", True),
        "session cookie": ("Cookie: a=b; session=hunter2hunter2", True),
        "token in a variable": ("Authorization: Bearer $SITE_TOKEN", False),
        "cookie in a variable": ("Cookie: cookie_consent=yes; session_id=${SITE_TOKEN}", False),
        "no secret": ("Accept: application/json", False),
    },
)
def test_a_secret_typed_into_a_header_is_found(cli, problems, site, monkeypatch, header, literal):
    monkeypatch.setenv("SITE_TOKEN", "hunter2hunter2")
    cli("create", "1h", "--monitor-url", site.url(), "--header", header)
    assert ("plain text" in problems()) == literal
    assert "hunter2" not in problems()


def test_memory_near_its_limit_is_found_with_or_without_a_store(cli, home):
    (home / "memories").mkdir(mode=0o700, parents=True)
    (home / "memories" / "USER.md").write_text("x" * 3_700)
    assert "USER.md is near its limit" in cli("doctor", exits=1).stdout
    cli("list")
    assert "USER.md is near its limit" in cli("doctor", exits=1).stdout


@table(
    ("name", "mode"),
    {
        "home open to all": (".", 0o777),
        ".env readable by all": (".env", 0o644),
        "store readable by the group": ("veille.db", 0o640),
    },
)
def test_loose_permissions_are_found(home, problems, name, mode):
    (home / ".env").touch(mode=0o600)
    assert problems() == ""
    (home / name).chmod(mode)
    assert f"loose permissions ({mode:o})" in problems()


def overwrite(home, offset):
    with (home / "veille.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 8192)


@table(
    ("harm", "said"),
    {
        "no scheduler": (lambda home: None, "not running"),
        "damaged header": (lambda home: overwrite(home, 0), "damaged"),
        "damaged page": (lambda home: overwrite(home, 16384), "damaged"),
        "empty store": (lambda home: (home / "veille.db").write_bytes(b""), "empty"),
        "damaged job": (lambda home: sql(home, "UPDATE jobs SET spec = '{'"), "damaged"),
        "newer store": (lambda home: sql(home, "INSERT INTO migrations VALUES (999)"), "newer"),
        "older store": (lambda home: sql(home, "DELETE FROM migrations WHERE version > 1"), "older"),
        "folder in place of the store": (
            lambda home: ((home / "veille.db").unlink(), (home / "veille.db").mkdir()),
            "veille.db",
        ),
        "broken settings": (lambda home: (home / "config.toml").write_text("model ="), "not valid TOML"),
    },
)
def test_a_broken_home_is_a_finding_and_is_left_as_it_was(cli, home, script_job, harm, said):
    script_job()
    harm(home)
    before = files(home)
    assert said in json.dumps(cli.json("doctor", exits=1))
    assert files(home) == before


def test_only_a_probe_tries_models_and_targets_and_each_once(cli, hook, model, problems):
    for name in "ab":
        cli("create", "1h", "Hi", "--name", name, "--deliver", hook.url())
    assert problems() == ""
    assert len(model.requests) == 0
    assert len(hook.requests) == 0
    assert problems(probe=True) == ""
    assert len(model.requests) == 1
    assert len(hook.requests) == 1
    model.script(fails(401))
    hook.post_status = 404
    about_model, about_target = problems(probe=True).splitlines()
    assert "custom:scripted failed" in about_model
    assert "404" in about_target


@pytest.mark.parametrize("setting", ["keep_runs", "keep_message_days", "max_runs"])
def test_a_wrong_number_that_only_a_scheduler_reads_is_found(problems, monkeypatch, setting):
    monkeypatch.setenv(f"VEILLE_{setting.upper()}", "many")
    assert f"'{setting}' is 'many'" in problems()
