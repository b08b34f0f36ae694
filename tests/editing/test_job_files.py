import io
import json

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.command import script
from tests.support.tables import table
from veille import InvalidError, Veille
from veille.editing.job_files import to_yaml
from veille.editing.job_files.entries import read_entries
from veille.editing.job_files.syntax import MAX_BYTES
from veille.jobs.spec import JobSpec

pytestmark = pytest.mark.both_databases


NEWS = "jobs:\n  - name: news\n    schedule: every 1h\n    prompt: Any news?\n"
KEY = "hunter2-hunter2"


def apply(veille, text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return veille.job_files.apply(io.BytesIO(data), **options)


def actions(veille, text, **options):
    return [each.action for each in apply(veille, text, **options)]


def refusal(veille, text, **options):
    before = veille.jobs.list(all=True)
    with pytest.raises(InvalidError) as caught:
        apply(veille, text, **options)
    assert veille.jobs.list(all=True) == before
    return str(caught.value)


def test_a_job_is_created_then_left_then_updated(veille):
    assert actions(veille, NEWS + "    max_turns: 3\n") == ["created"]
    assert actions(veille, NEWS + "    max_turns: 3\n") == ["unchanged"]
    (result,) = apply(veille, NEWS + "    continuity: yes\n")
    changes = {(each.setting, each.old, each.new) for each in result.changes}
    assert changes == {("max_turns", 3, 12), ("continuity", False, True)}


def test_an_updated_job_keeps_its_state(veille, site, clock):
    site.serve("<p>Tea costs 3</p>")
    text = f"- {{name: shop, schedule: every 1h, monitor_url: '{site.url()}', timeout: 1m}}"
    apply(veille, text)
    veille.runs.now("shop")
    veille.notepads.set("shop", "seen", "tea")
    slot = veille.jobs.get("shop").next_run_at
    clock.skip(hours=2)
    assert actions(veille, text.replace("1m", "2m")) == ["updated"]
    assert veille.jobs.get("shop").next_run_at == slot
    assert veille.notepads.get("shop", "seen") == "tea"
    assert veille.runs.now("shop").status == "unchanged"


def test_a_pause_stays_unless_the_file_says_otherwise(veille):
    apply(veille, NEWS)
    veille.jobs.pause("news", "holiday")
    assert actions(veille, NEWS) == ["unchanged"]
    assert actions(veille, NEWS + "    paused: no\n") == ["updated"]
    assert veille.jobs.get("news").state == "scheduled"


def test_an_id_beats_a_name(veille):
    first = veille.jobs.create("every 1h", "One", name="a")
    text = "- {name: a, schedule: 1h, prompt: Two}\n- {id: %s, name: b, schedule: 1h, prompt: One}"
    assert actions(veille, text % first.id) == ["created", "updated"]
    assert veille.jobs.get("b").id == first.id


def test_a_relative_one_off_is_not_put_off_and_may_pass(veille, clock):
    text = NEWS.replace("every 1h", "in 30m")
    apply(veille, text)
    clock.skip(hours=1)
    assert actions(veille, text) == actions(veille, veille.job_files.export()) == ["unchanged"]


def test_dry_run_and_prune(veille):
    old = veille.jobs.create("every 1h", "Old")
    assert actions(veille, NEWS, prune=True, dry_run=True) == ["created", "removed"]
    assert veille.jobs.list() == [old]
    assert "no list of jobs" in refusal(veille, "", prune=True)
    assert "line 5" in refusal(veille, NEWS + "    context_from: Old\n", prune=True)
    apply(veille, NEWS, prune=True)
    assert [job.name for job in veille.jobs.list()] == ["news"]


@pytest.mark.own_store
@table("as_json", {"as YAML": False, "as JSON": True})
@pytest.mark.slow
def test_an_export_changes_nothing_here_and_rebuilds_an_empty_home(veille, clock, tmp_path, as_json):
    (tmp_path / "s.sh").write_text("echo hi")
    make = veille.jobs.create
    make("in 1m", name="done", script=str(tmp_path / "s.sh"), no_agent=True)
    twins = [make("0 7 * * *", "No 🙂\n\n  - *** ${HOME}", name="no", timezone="Asia/Tokyo") for _ in "ab"]
    make("*/5 * * * *", monitor_url="https://a.example/${x}", exact=False, select="#a", paused_reason="later")
    make("2h", "Sum", name="007", context_from=["done", twins[1].id], daily_cost=0.00001)
    clock.skip(minutes=2)
    veille.tick()
    text = json.dumps(veille.job_files.document(), indent="\t") if as_json else veille.job_files.export()
    assert set(actions(veille, text)) == {"unchanged"}
    with Veille(tmp_path / "other", clock=clock) as other:
        assert set(actions(other, text)) == {"created"}
        assert set(actions(other, text)) == {"unchanged"}
        here, there = (
            [(j.id, j.spec, j.state) for j in each.jobs.list(all=True)] for each in (veille, other)
        )
        assert here == there


def test_an_export_is_short_and_readable(veille):
    source, gone = (veille.jobs.create("1h", "Hi", name=name) for name in ("source", "gone"))
    job = veille.jobs.create("2h", "One\nTwo", name="sum", context_from=[source.id, gone.id])
    veille.jobs.remove("gone")
    text = veille.job_files.export("sum")
    assert "    prompt: |-\n      One\n      Two\n" in text
    expected = {"name": "sum", "id": job.id, "schedule": "2h", "timezone": "UTC", "prompt": "One\nTwo"}
    assert yaml.safe_load(text) == {"jobs": [expected | {"context_from": ["source"]}]}
    assert actions(veille, text) == ["unchanged"]


@settings(derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.sampled_from("a \n\t#-:'\"*|é🙂\u2028\ufeff\uffff\xa0\\"), min_size=1))
def test_any_prompt_survives_the_file(typed):
    document = {"jobs": [{"prompt": JobSpec().changed({"prompt": f"a{typed}a"}).prompt}]}
    for text in (to_yaml(document), json.dumps(document), json.dumps(document, ensure_ascii=False)):
        assert [entry.values for entry in read_entries(text)] == document["jobs"]


@pytest.fixture
def guarded(veille, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    return veille.jobs.create(
        "1h",
        f"Sign in to the shop, and when asked type {KEY} there.",
        monitor_url="https://ada:hunter3@a.example/?token=hunter4",
        headers=["Authorization: Bearer hunter5", "X-Key: $SHOP_TOKEN"],
        deliver=[f"https://hooks.slack.com/services/T/B/hunter{n}" for n in (6, 7)],
    )


def test_an_export_holds_no_secret_and_apply_keeps_them(veille, guarded):
    text = veille.job_files.export()
    assert "hunter" not in text
    assert actions(veille, text) == ["unchanged"]
    apply(veille, text.replace("there.", "twice."))
    assert veille.jobs.get(guarded.id).spec.prompt.endswith(f"{KEY} twice.")


def test_a_kept_secret_is_refused_where_it_is_not_known(veille, guarded):
    text = veille.job_files.export()
    assert "does not match" in refusal(veille, text.replace("a.example", "b.example"))
    one_of_two = text.replace("      - https://hooks.slack.com/services/<kept secret>\n", "", 1)
    assert "does not match" in refusal(veille, one_of_two)
    assert "masked secret" in refusal(
        veille, text.replace("token=<kept secret>", "token=***").replace("ada:<kept secret>@", "")
    )
    veille.jobs.remove(guarded.id)
    assert "line 5: prompt: <kept secret> stands for a secret, but there is none" in refusal(veille, text)


def test_an_address_may_name_a_variable(veille, monkeypatch):
    text = NEWS + "    deliver: ${HOOK}\n"
    assert "line 5: deliver: The variable HOOK is not set" in refusal(veille, text)
    monkeypatch.setenv("HOOK", "https://a.example/hook")
    apply(veille, text)
    assert veille.jobs.get("news").spec.deliver == ("https://a.example/hook",)


def test_paths_start_at_the_files_folder(veille, home, tmp_path):
    script(home, "shared.sh", "echo home")
    (tmp_path / "own.sh").write_text("echo own")
    file = tmp_path / "jobs.yaml"
    file.write_text(
        NEWS + "    script: own.sh\n    monitor-script: shared.sh\n    workdir: .\n    deliver: file:o.md"
    )
    veille.job_files.apply(file)
    spec = veille.jobs.get("news").spec
    assert spec.script == str(tmp_path / "own.sh")
    assert spec.monitor_script == "shared.sh"
    assert spec.workdir == str(tmp_path)
    assert spec.deliver == (f"file:{tmp_path}/o.md",)
    assert veille.job_files.apply(file)[0].action == "unchanged"


def test_jobs_refer_to_each_other_in_any_order_and_share_settings(veille):
    shared = "x-all: &all {schedule: 1h, prompt: Hi}\njobs:\n"
    apply(veille, shared + "- {<<: *all, name: a, context_from: B}\n- {<<: *all, name: b, context_from: [a]}")
    a, b = veille.jobs.list()
    assert a.spec.context_from == (b.id,)
    assert b.spec.context_from == (a.id,)


def test_values_mean_what_was_typed(veille):
    keys = "name: 010\n  Schedule: 0 7 * * *\n  prompt: no\n  memory: off\n  active-hours: 06:00-20:00\n"
    apply(veille, f"- {keys}  tz: Europe/Oslo\n  header:\n  - Accept: text/html\n")
    spec = veille.jobs.get("010").spec
    assert spec.prompt == "no"
    assert spec.memory == "off"
    assert spec.active_hours == "06:00-20:00"
    assert spec.schedule == "0 7 * * *"
    assert spec.timezone == "Europe/Oslo"
    assert spec.headers == ("Accept: text/html",)


@table(
    "data",
    {
        "BOM and CRLF": NEWS.replace("\n", "\r\n").encode("utf-8-sig"),
        "UTF-16": NEWS.encode("utf-16"),
        "document markers and a comment": f"---\n# mine\n{NEWS}\n---\n",
        "JSON": '[{"name": "news", "schedule": "every 1h", "prompt": "Any news?", "repeat": null}]',
        "TOML": (
            '# mine\n[[jobs]]\nname = "news"\nschedule = "every 1h"\n'
            'prompt = """\nAny news?"""\nrender = false'
        ),
    },
)
def test_other_spellings_of_a_file_are_the_same_file(veille, data):
    apply(veille, NEWS)
    assert actions(veille, data) == ["unchanged"]


@pytest.mark.own_store
@table(
    ("rest", "line", "says"),
    {
        "misspelt setting": ("    continuty: true", 5, "Did you mean 'continuity'?"),
        "setting given twice": ("    Prompt: again", 5, "already given at line 4"),
        "setting given again by its alias": ("    tz: UTC\n    timezone: UTC", 6, "already given at line 5"),
        "not a boolean": ("    render: maybe", 5, "true or false"),
        "number out of range": ("    max_turns: 0", 5, "max_turns: '0' is out of range"),
        "value read as a comment": ("    select: #main", 5, "single quotes"),
        "broken pattern": ("    select: a\n    ignore: '('", 6, "ignore"),
        "value read as a list": ("    ignore: [0-9]+", 5, "single quotes"),
        "value read as a mapping": ("    model: {a: b}", 5, "single quotes"),
        "value read as a tag": ("    model: !secret x", 5, "as a tag"),
        "missing script": ("    script: missing.sh", 5, "There is no script"),
        "unknown target": ("    deliver: pigeon", 5, "pigeon"),
        "missing skill": ("    skills: missing", 5, "missing"),
        "malformed id": ("    id: 12", 5, "hexadecimal"),
        "tab for indentation": ("\trender: true", 5, "spaces instead of tabs"),
        "unclosed quote": ("    model: 'open\n\n", 5, "Close each quote"),
        "cron read as an alias": ("  - schedule: */5 * * * *", 5, "single quotes"),
        "name used twice": ("  - name: NEWS", 5, "line 2 is named"),
        "no schedule": ("  - name: b\n    prompt: Hi", 5, "no schedule"),
        "wrong schedule": ("  - prompt: Hi\n    schedule: sometimes", 6, "not a schedule"),
        "time in the past": ("  - prompt: Hi\n    schedule: 2001-01-01T09:00", 6, "in the past"),
        "no-break space": ("    model:\xa0a\n    render: no", 5, "no-break space"),
        "code fence": ("```", 5, "Remove the ``` lines"),
        "words for a job": ("  - words", 5, "not a job"),
        "second document": ("---\n- name: b", 6, "second document"),
        "nested too deep": ("    select: " + "[" * 5000, 5, "deeper than 10"),
    },
)
def test_an_error_names_its_line_and_nothing_is_applied(veille, rest, line, says):
    message = refusal(veille, NEWS + rest)
    assert f"line {line}: " in message
    assert says in message


def test_errors_in_json_and_toml_name_their_line(veille):
    assert "line 2: This is not valid JSON" in refusal(veille, '{"jobs": [\n{"name" "a"}]}')
    assert "line 2: This is not valid TOML" in refusal(veille, "[[jobs]]\nname = a")
    assert "line 7: A job has no" in refusal(
        veille, '[[jobs]]\nprompt = """\n[[jobs]]\n"""\n[[jobs]]\n\nnam = 1'
    )


def test_files_and_aliases_have_a_limit(veille):
    assert "over the limit" in refusal(veille, b"#" * (MAX_BYTES + 1))
    levels = "".join(f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
    assert "aliases stand for more" in refusal(veille, f"x-0: &a0 ha\n{levels}{NEWS}")
