"""`veille import hermes`, on files that hermes wrote and on every way in which they can be off."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.importing import state_of
from tests.support.tables import table
from veille.admin.importers.hermes import read_hermes

WRITTEN_BY_HERMES = Path(__file__).with_name("hermes_home")
ID, OTHER = "aaaaaaaaaaaa", "bbbbbbbbbbbb"
HOURLY = {"kind": "interval", "minutes": 60}
FIELDS = """id name prompt skills skill model provider base_url reasoning_effort script no_agent workdir
    monitor_script monitor_url monitor_state context_from enabled state deliver failure_deliver origin
    enabled_toolsets repeat schedule next_run_at last_run_at created_at paused_reason last_status"""


class Hermes:
    def __init__(self, path):
        self.path = path
        self.jobs()

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def jobs(self, *jobs):
        base = {"id": ID, "prompt": "What is new?", "schedule": HOURLY}
        self.write("cron/jobs.json", json.dumps({"jobs": [base | job for job in jobs]}))

    def said(self, day, reply, title="news", prompt="Well?"):
        text = f"# Cron Job: {title}\n\n## Prompt\n\n{prompt}\n\n## Response\n\n{reply}\n"
        self.write(f"cron/output/{ID}/2026-01-{day:02}_07-00-00.md", text)

    def notepad(self, **notes):
        """Leaves the notes in the write-ahead log until the connection is closed."""
        db = sqlite3.connect(self.path / "cron/notepad.db", isolation_level=None)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE IF NOT EXISTS cron_notepad (job_id, key, value, updated_at)")
        db.execute("DELETE FROM cron_notepad")
        db.executemany(
            "INSERT INTO cron_notepad VALUES (?, ?, ?, 0)", [(ID, *pair) for pair in notes.items()]
        )
        return closing(db)


@pytest.fixture
def hermes(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "hermes"))
    monkeypatch.delenv("HERMES_TIMEZONE", raising=False)
    return Hermes(tmp_path / "hermes")


@pytest.fixture
def real(hermes):
    shutil.copytree(WRITTEN_BY_HERMES, hermes.path, dirs_exist_ok=True)
    return hermes


@pytest.fixture
def bring(cli, hermes):
    return lambda *flags: cli.json("import", "hermes", *flags)


def left(result):
    return "\n".join(f"{each['what']}: {each['reason']}" for each in result["not_carried"])


@pytest.mark.slow
def test_what_hermes_wrote_arrives(real, veille, clock):
    clock.set("2027-01-10T12:00:00Z")
    done = veille.carry_over(read_hermes())
    written = json.loads((real.path / "cron/jobs.json").read_text())["jobs"]
    assert [(job.id, job.name) for job in veille.jobs.list()] == [(j["id"], j["name"]) for j in written]
    news, disk, renewal, weekly, broken = veille.jobs.list()
    assert news.next_run_at == datetime(2027, 1, 11, 6, tzinfo=UTC)
    assert disk.spec.repeat == 10
    assert disk.completed_runs == 1
    assert disk.spec.no_agent is True
    assert renewal.spec.deliver == ("telegram:-1001234:7",)
    assert renewal.next_run_at.year == 2099
    assert weekly.state == "paused"
    assert weekly.paused_reason == "on holiday"
    assert weekly.spec.skills == ("brevity",)
    assert weekly.spec.context_from == (news.id,)
    assert weekly.spec.model == "openai:gpt-6.1-sol"
    assert weekly.spec.tools == ("web_search",)
    assert broken.spec.schedule == "every 1d"
    assert [each.reports for each in done.jobs] == [1, 1, 0, 0, 0]
    assert [len(page.entries) for page in veille.memory.show()] == [2, 1]
    assert len(veille.memory.log()) == 3
    assert veille.tick() == []
    assert veille.runs.now(disk.id).report == "The archive disk is 91% full."


def test_it_runs_on_postgresql(real, postgres, bring):
    rehearsed, done = bring("--dry-run"), bring()
    assert [job["outcome"] for job in rehearsed["jobs"] + done["jobs"]] == ["added"] * 10
    assert [job["outcome"] for job in bring()["jobs"]] == ["kept"] * 5


def test_a_dry_run_answers_the_same_and_keeps_nothing(real, bring, cli, home):
    real.write(".env", "TELEGRAM_BOT_TOKEN=123:abcdefghijk")
    rehearsed = bring("--dry-run")
    assert cli.json("list", "--all") == cli.json("memory", "log") == []
    assert [path for path in home.rglob("*") if path.is_file() and "veille.db" not in path.name] == []
    assert bring() == rehearsed | {"dry_run": False}


def test_the_text_ends_with_stopping_hermes(real, cli):
    assert cli("import", "hermes").stdout.splitlines()[-1].startswith("Stop hermes' own scheduler")


@pytest.mark.parametrize("shape", ["wrapped", "list", "map", "wrapped map"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_shape_of_the_job_file_is_read(hermes, bring, shape, encoding):
    job = {"name": "Café", "prompt": "Hi", "schedule": HOURLY}
    listed, mapped = [job | {"id": ID}], {ID: job}
    shapes = {"wrapped": {"jobs": listed}, "list": listed, "map": mapped, "wrapped map": {"jobs": mapped}}
    (hermes.path / "cron/jobs.json").write_text(json.dumps(shapes[shape], ensure_ascii=False), encoding)
    assert [(each["job"]["id"], each["job"]["name"]) for each in bring()["jobs"]] == [(ID, "Café")]


@pytest.mark.parametrize("text", ['{"jobs": [', "7", "[" * 100_000], ids=["cut", "number", "deep"])
def test_a_broken_job_file_is_refused(hermes, cli, text):
    hermes.write("cron/jobs.json", text)
    assert "jobs.json" in cli("import", "hermes", exits=1).stderr


def test_an_empty_job_file_is_pointed_out(hermes, bring):
    hermes.write("cron/jobs.json", "")
    assert left(bring()) == "cron/jobs.json: The file is empty"


def test_a_name_of_two_lines_is_kept_on_one(hermes, bring):
    hermes.jobs({"name": "Morning\r\nnews"})
    assert bring()["jobs"][0]["job"]["name"] == "Morning news"


@table("ending", {"its folder": "", "its file": "/SKILL.md"})
def test_a_skill_is_found_by_its_full_path_and_knows_its_new_folder(
    hermes, bring, veille, home, model, ending
):
    hermes.write("skills/news/tides/SKILL.md", "Run ${HERMES_SKILL_DIR}/tides.sh first.")
    hermes.jobs({"skills": [f"{hermes.path}/skills/news/tides{ending}"]})
    assert bring()["jobs"][0]["job"]["state"] == "scheduled"
    veille.runs.now(ID)
    assert f"Run {home}/skills/news/tides/tides.sh first." in str(model.requests[0])


def test_instructions_that_stay_behind_are_listed(hermes, bring):
    hermes.write("SOUL.md", "Answer in French.")
    hermes.write("config.yaml", "skills: {config: {tides: {port: Brest}}, external_dirs: [/srv/skills]}")
    hermes.jobs({"workdir": str(hermes.write("work/AGENTS.md", "Never push.").parent)})
    listed = left(bring())
    assert all(each in listed for each in ("SOUL.md", "skills.config", "skills.external_dirs", "AGENTS.md"))


def test_a_folder_that_is_no_source_is_refused(hermes, cli, tmp_path, monkeypatch):
    assert "not a hermes home" in cli("import", "hermes", tmp_path / "none", exits=1).stderr
    before = state_of(hermes.path)
    monkeypatch.setenv("VEILLE_HOME", str(hermes.path / "veille"))
    assert "overlap" in cli("import", "hermes", exits=1).stderr
    assert state_of(hermes.path) == before


@pytest.mark.parametrize(
    "odd", [None, True, -1, 1e99, "", "\0\ud800", "x" * 5000, [[], None], {"kind": [], "times": {}}], ids=type
)
def test_any_field_may_hold_anything(hermes, bring, odd):
    names = FIELDS.split()
    hermes.jobs(*({"id": f"{n:012x}", name: odd} for n, name in enumerate(names)), {"id": OTHER})
    done = bring()
    arrived = [each["job"]["id"] for each in done["jobs"]]
    assert OTHER in arrived
    assert all(f"{n:012x}" in arrived or f"{n:012x}" in left(done) for n in range(1, len(names)))
    assert all(each["outcome"] == "kept" for each in bring()["jobs"])


@table(
    ("expression", "days"),
    {
        "odd days or Mondays": ("0 9 */2 * 1", [1, 3, 4, 5, 7]),
        "the 1st or every other weekday": ("0 9 1 * */2", [1, 2, 3, 5, 7]),
        "a plain star sets no day": ("0 9 */3 * *", [1, 4, 7, 10, 13]),
        "a step ends on Saturday": ("0 9 * * 1/2", [1, 4, 6, 8, 11]),
    },
)
def test_a_cron_job_fires_on_the_days_that_croniter_gives(hermes, veille, clock, expression, days):
    clock.set("2026-04-30T23:00:00Z")
    hermes.jobs({"schedule": {"kind": "cron", "expr": expression}})
    job = veille.carry_over(read_hermes()).jobs[0].job
    assert [moment.day for moment in veille.jobs.upcoming(job, 5)] == days


def test_a_surprising_schedule_is_pointed_out(hermes, bring):
    hermes.jobs({"schedule": {"kind": "cron", "expr": "*/120 * * * *"}})
    assert "once each hour" in " ".join(bring()["warnings"])


def test_an_interval_keeps_its_phase_and_is_not_caught_up(hermes, veille, clock):
    clock.set("2027-01-10T12:00:00Z")
    ahead = {"id": OTHER, "next_run_at": "2027-01-10T12:40:00Z"}
    hermes.jobs({"next_run_at": "2027-01-03T09:17:00+01:00"}, ahead)
    first, second = (each.job.next_run_at for each in veille.carry_over(read_hermes()).jobs)
    assert first == datetime(2027, 1, 10, 12, 17, tzinfo=UTC)
    assert second - first == timedelta(minutes=23)


@table(
    ("fields", "state"),
    {
        "disabled": ({"enabled": False}, "paused"),
        "unclear whether enabled": ({"enabled": "perhaps"}, "paused"),
        "completed": ({"enabled": False, "state": "completed"}, "completed"),
        "repeats used up": ({"repeat": {"times": 2, "completed": 2}}, "completed"),
        "time in the past": ({"schedule": {"kind": "once", "run_at": "2020-01-01T00:00:00"}}, "paused"),
        "missing folder": ({"workdir": "/no/such/folder"}, "paused"),
        "unknown provider": ({"model": "big", "provider": "nous"}, "paused"),
        "own model server": ({"model": "private", "base_url": "http://127.0.0.1:9/v1"}, "paused"),
        "missing skill": ({"skills": ["/elsewhere/skills/absent"]}, "paused"),
        "lesser faults do not pause": ({"reasoning_effort": "some"}, "scheduled"),
    },
)
def test_a_job_arrives_in_a_safe_state(hermes, bring, fields, state):
    hermes.jobs(fields)
    assert bring()["jobs"][0]["job"]["state"] == state


@table(
    ("deliver", "origin", "targets"),
    {
        "origin in a thread": (
            "origin",
            {"platform": "discord", "chat_id": 1, "thread_id": 2},
            ["discord:2"],
        ),
        "no origin uses the home channel": ("origin", None, ["slack"]),
        "origin on an unknown service": ("origin", {"platform": "signal", "chat_id": "1"}, ["local"]),
        "unusable targets are dropped": (
            "Telegram:5, matrix,file:/tmp/x,ntfy:no good,email",
            None,
            ["telegram:5", "email"],
        ),
    },
)
def test_targets_are_carried_one_by_one(hermes, bring, deliver, origin, targets):
    hermes.write(".env", "SLACK_HOME_CHANNEL=C1")
    hermes.jobs({"deliver": deliver, "origin": origin})
    assert bring()["jobs"][0]["job"]["deliver"] == targets


def test_a_field_without_a_counterpart_is_listed(hermes, bring):
    hermes.jobs(
        {"attach_to_session": True, "last_error": "Down", "provider_snapshot": "custom", "extra": None}
    )
    assert [each["what"].rpartition(": ")[2] for each in bring()["not_carried"]] == ["attach_to_session"]


def test_a_shell_is_named_and_not_granted(hermes, bring, tmp_path):
    hermes.jobs({"enabled_toolsets": ["terminal", "file"], "workdir": str(tmp_path)})
    done = bring()
    assert done["jobs"][0]["job"]["tools"] == ["files"]
    assert "grant a shell" in left(done)


def test_the_first_run_knows_what_was_said(hermes, bring, cli, model):
    hermes.jobs({"context_from": ["self"]})
    hermes.said(1, "- Larkspur 2.4.0 adds offline sync.", prompt="## Response\n\nAn older reply.")
    hermes.said(2, "[SILENT]")
    hermes.said(3, "NO_REPLY")
    hermes.said(4, "- Quoted by a run that failed.", title="news (FAILED)")
    bring()
    assert [run["report"] for run in cli.json("runs")] == ["- Larkspur 2.4.0 adds offline sync."]
    assert cli.json("outbox") == []
    model.default = "- Larkspur 2.4.0 adds offline sync.\n- The Team plan now costs $12."
    assert cli.json("run", ID)["report"] == "- The Team plan now costs $12."


def test_a_report_that_never_arrived_does_not_count_as_said(hermes, bring):
    hermes.jobs({"last_delivery_error": "timed out"})
    hermes.said(1, "- News.")
    assert bring()["jobs"][0]["reports"] == 0


@table(
    ("page", "kind"),
    {
        "HTML": ('<html><body><h1>Café</h1><p><a href="/a">One</a> is out.</p></body></html>', "text/html"),
        "JSON": ('{"latest": "One"}', "application/json"),
        "text with CRLF": ("Café\r\nOne\r\n", "text/plain"),
    },
)
def test_an_unchanged_page_does_not_report_again(hermes, bring, cli, site, page, kind):
    hermes.jobs({"monitor_url": site.url(), "prompt": None})
    hermes.write(f"cron/output/{ID}/monitor_last_output.txt", page)
    bring()
    site.serve(page, content_type=kind)
    assert cli.json("run", ID)["status"] == "unchanged"
    site.serve(page.replace("One", "Two"), content_type=kind)
    assert "Two" in cli.json("run", ID)["report"]


@table(
    ("seen", "last", "status"),
    {
        "same text": ("up", "ok", "unchanged"),
        "other text": ("down", "ok", "reported"),
        "same text after a failed run": ("up", "error", "reported"),
    },
)
@pytest.mark.slow
def test_a_monitor_script_is_compared_with_its_last_text(hermes, bring, cli, seen, last, status):
    hermes.write("scripts/state.sh", "echo up")
    hermes.jobs({"monitor_script": "state.sh", "prompt": None, "last_status": last})
    hermes.write(f"cron/output/{ID}/monitor_last_output.txt", seen)
    bring()
    assert cli.json("run", ID)["status"] == status


@table(
    ("name", "source"),
    {
        ".sh runs in bash": ("a.sh", "#!/bin/false\n[[ 1 ]] && echo hi"),
        "any other runs in Python": ("a.rb", "#!/bin/false\nprint('hi')"),
    },
)
@pytest.mark.slow
def test_a_script_keeps_its_mode_and_runs_by_its_ending(hermes, bring, cli, home, name, source):
    hermes.write(f"scripts/{name}", source).chmod(0o750)
    hermes.jobs({"script": str(hermes.path / "scripts" / name), "no_agent": True})
    bring()
    assert (home / "scripts" / name).stat().st_mode & 0o777 == 0o750
    assert cli.json("run", ID)["report"] == "hi"


def test_notes_are_read_from_the_log_and_the_source_is_untouched(hermes, bring, cli):
    hermes.jobs({})
    with hermes.notepad(cursor=41, huge="x" * 40_000):
        before = state_of(hermes.path)
        assert before[hermes.path / "cron/notepad.db-wal"][1]
        assert "note 'huge'" in left(bring())
        assert state_of(hermes.path) == before
    assert cli.json("notepad", ID, "list") == {"cursor": "41"}


def test_damaged_files_cost_no_job(hermes, bring):
    hermes.jobs({})
    hermes.write("cron/notepad.db", "not a database" * 20)
    hermes.write("config.yaml", "model: [sk-secret-value")
    done = bring()
    assert len(done["jobs"]) == 1
    assert [each["what"] for each in done["not_carried"]] == ["config.yaml", "cron/notepad.db"]
    assert "sk-secret" not in left(done)


def test_memory_is_merged_past_its_limit(hermes, bring, veille):
    veille.memory.add("Mine.")
    hermes.write("memories/MEMORY.md", "Mine.\n§\n" + "long " * 2000)
    assert "over its limit" in bring()["warnings"][0]
    assert veille.memory.show()[0].entries == ("Mine.", ("long " * 2000).strip())


def test_a_second_import_adds_what_is_new_and_undoes_nothing(hermes, bring, cli, home):
    hermes.jobs({}, {"id": OTHER})
    hermes.said(1, "- First.")
    hermes.write("memories/USER.md", "Likes tea.")
    hermes.write("scripts/edited.sh", "echo theirs")
    hermes.write("scripts/removed.sh", "echo theirs")
    with hermes.notepad(edited="1", removed="1", moving="1"):
        bring()
    cli("edit", ID, "--name", "mine")
    cli("remove", OTHER)
    cli("notepad", ID, "set", "edited", "mine")
    cli("notepad", ID, "delete", "removed")
    cli("memory", "undo")
    (home / "scripts/edited.sh").write_text("echo mine")
    (home / "scripts/removed.sh").unlink()
    hermes.said(2, "- Second.")
    with hermes.notepad(edited="2", removed="2", moving="2"):
        done = bring()
    assert [job["name"] for job in cli.json("list")] == ["mine"]
    assert cli.json("notepad", ID, "list") == {"edited": "mine", "moving": "2"}
    assert [run["report"] for run in cli.json("runs")] == ["- Second.", "- First."]
    assert done["memories"] == 0
    assert done["files"] == []
    assert (home / "scripts/edited.sh").read_text() == "echo mine"


def test_only_needed_and_unset_variables_are_added_and_none_is_shown(hermes, cli, home, veille):
    hermes.write("config.yaml", "model: {default: anthropic/claude-opus-4.6, provider: anthropic}")
    hermes.write(
        ".env",
        "ANTHROPIC_API_KEY=hush-one\nGROQ_API_KEY=hush-two\nEMAIL_ADDRESS=hush@example.com\n"
        'export EMAIL_PASSWORD="hush it\'s #\\\\ $x"',
    )
    hermes.jobs({"deliver": "email"})
    home.mkdir()
    (home / ".env").write_text("EMAIL_ADDRESS=me@example.com")
    assert "hush" not in str(cli("import", "hermes", "--dry-run", "--json")) + str(cli("import", "hermes"))
    assert (home / ".env").stat().st_mode & 0o777 == 0o600
    assert veille.home.settings().dotenv == {
        "EMAIL_ADDRESS": "me@example.com",
        "VEILLE_MODEL": "anthropic:claude-opus-4-6",
        "ANTHROPIC_API_KEY": "hush-one",
        "EMAIL_PASSWORD": "hush it's #\\ $x",
    }


def test_a_key_is_never_paired_with_another_server(hermes, bring, monkeypatch):
    hermes.write("config.yaml", "model: {default: m, base_url: 'http://127.0.0.1:8/v1', api_key: hush-hush}")
    monkeypatch.setenv("VEILLE_BASE_URL", "http://127.0.0.1:9/v1")
    assert bring()["variables"] == []


def test_nothing_leads_outside_either_home(hermes, bring, home, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "2026-01-01_07-00-00.md").write_text("## Response\n\nPrivate.")
    (outside / "x.sh").write_text("echo private")
    hermes.write("skills/a/SKILL.md", "Be brief.")
    hermes.write("scripts/fine.sh", "echo fine")
    (hermes.path / "scripts/link.sh").symlink_to(outside / "x.sh")
    (hermes.path / "scripts/loop").symlink_to(hermes.path / "scripts")
    os.mkfifo(hermes.path / "scripts/pipe")
    (hermes.path / "cron/output").mkdir()
    (hermes.path / "cron/output" / ID).symlink_to(outside)
    home.mkdir()
    (home / "skills").symlink_to(outside)
    scripts = ["link.sh", "../../outside/x.sh", str(outside / "x.sh"), "../cron/jobs.json"]
    hermes.jobs({}, {"id": "../../../outside"}, *({"id": n, "script": s} for n, s in enumerate(scripts)))
    before = state_of(outside)
    done = bring()
    assert [each["reports"] for each in done["jobs"]] == [0, 0]
    assert done["files"] == ["scripts/fine.sh"]
    assert left(done).count("is not a file under") == 4
    assert state_of(outside) == before


@pytest.mark.slow
def test_hermes_command_lines_work_with_the_first_word_changed(real, bring, cli, tmp_path):
    bring()
    lines = [
        "create 30m Look --name n --deliver telegram:-100:7 --repeat 3 --skill brevity",
        f"add 2h --name s --script disk.sh --no-agent --workdir {tmp_path}",
        "edit n --schedule 1d --prompt Again --add-skill news/brevity --remove-skill brevity",
        "edit n --clear-skills --script disk.sh --agent --deliver local",
        *(
            "list --all",
            "pause n",
            "resume n",
            "run s",
            "runs s --limit 5",
            "history",
            "status",
            "tick",
            "rm s",
        ),
    ]
    for line in lines:
        cli("cron", *line.split())
    assert cli.json("show", "n")["prompt"] == "Again"


@table(
    ("theirs", "name", "value"),
    {
        "the cron topic": (
            "TELEGRAM_HOME_CHANNEL=-100\nTELEGRAM_CRON_THREAD_ID=7",
            "TELEGRAM_HOME_CHANNEL",
            "-100:7",
        ),
        "the home topic": (
            "TELEGRAM_HOME_CHANNEL=5\nTELEGRAM_HOME_CHANNEL_THREAD_ID=8",
            "TELEGRAM_HOME_CHANNEL",
            "5:8",
        ),
        "a Discord thread": (
            "DISCORD_HOME_CHANNEL=1\nDISCORD_HOME_CHANNEL_THREAD_ID=2",
            "DISCORD_HOME_CHANNEL",
            "2",
        ),
        "ntfy's outgoing topic": ("NTFY_TOPIC=in\nNTFY_HOME_CHANNEL=out", "NTFY_TOPIC", "out"),
        "ntfy's only topic": ("NTFY_TOPIC=both", "NTFY_TOPIC", "both"),
        "the first Slack token": ("SLACK_BOT_TOKEN=xoxb-1,xoxb-2", "SLACK_BOT_TOKEN", "xoxb-1"),
    },
)
def test_reports_go_where_hermes_sent_them(hermes, bring, veille, theirs, name, value):
    hermes.jobs({"deliver": "all"})
    hermes.write(".env", theirs)
    bring()
    assert veille.home.settings().dotenv[name] == value


def test_further_slack_tokens_are_listed_as_not_carried(hermes, bring):
    hermes.write(".env", "SLACK_BOT_TOKEN=xoxb-1,xoxb-2")
    assert "SLACK_BOT_TOKEN after the first" in json.dumps(bring())


@table(
    ("theirs", "name", "ours"),
    {
        "its own zone": ({"timezone": "Asia/Tokyo"}, "timezone", "Asia/Tokyo"),
        "no catching up": ({"catch_up": False}, "catch_up", "skip"),
        "catching up for a while": ({"catch_up": "2h"}, "catch_up", "2h"),
    },
)
def test_a_jobs_own_timing_is_carried(hermes, veille, theirs, name, ours):
    hermes.jobs(theirs)
    assert getattr(veille.carry_over(read_hermes()).jobs[0].job.spec, name) == ours


@table(
    ("name", "value"),
    {
        "an unknown zone": ("timezone", "Mars/Olympus"),
        "an unknown policy": ("catch_up", "always"),
        "a server with no model": ("base_url", "http://127.0.0.1:9/v1"),
    },
)
def test_a_jobs_own_setting_that_cannot_be_used_is_listed(hermes, bring, name, value):
    hermes.jobs({name: value})
    assert name in left(bring())
