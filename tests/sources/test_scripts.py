import asyncio
import os
import subprocess
import sys

import pytest

from tests.support.tables import table
from veille.errors import BlockedError, NotFoundError, OutsideError
from veille.jobs.source import Source
from veille.settings import Settings
from veille.sources.scripts import check_script, find_script, run_script, wakes_agent, without_gate

pytestmark = pytest.mark.slow


@pytest.fixture
def scripts(tmp_path):
    (tmp_path / "scripts").mkdir()
    return tmp_path / "scripts"


@pytest.fixture
def run(scripts):
    """Runs with no PATH at all, which is barer than any service manager's."""

    def run(source, name="job.sh", environ=None, **options):
        (scripts / name).write_bytes(source.encode())
        return run_script(name, Source(**options), Settings(scripts.parent, environ or {}))

    return run


async def has_ended(pid):
    for _ in range(500):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return True
        if is_zombie(pid):
            return True
        await asyncio.sleep(0.01)
    return False


def is_zombie(pid):
    if sys.platform != "linux":
        return subprocess.getoutput(f"ps -o stat= -p {pid}").startswith("Z")
    return ") Z" in subprocess.getoutput(f"cat /proc/{pid}/stat")


def test_the_home_is_searched_before_the_current_folder(scripts, monkeypatch):
    home = scripts.parent
    monkeypatch.chdir(home)
    for path in (scripts / "a.py", home / "a.py", home / "b.py"):
        path.touch()
    assert [find_script(name, home) for name in ("a.py", "b.py")] == [scripts / "a.py", home / "b.py"]


@table(
    "name",
    {
        "no such file": "gone.py",
        "a folder": "scripts",
        "unknown user's home": "~nobody-at-all/x",
        "name too long": "a" * 5000,
        "NUL in the name": "a\0",
    },
)
def test_a_missing_script_comes_with_the_fix(scripts, name):
    with pytest.raises(NotFoundError, match="Put it in"):
        find_script(name, scripts.parent)


@table(
    ("name", "source", "interpreter"),
    {
        "ending in any case": ("a.SH", "[[ -n x ]] && echo hi", None),
        "no ending means Python": ("a", "print('hi')", None),
        "first line beats the ending": ("a.py", "#!/bin/sh\necho hi", None),
        "first line with arguments": ("a.sh", "#!/usr/bin/env -S python3 -u\nprint('hi')", None),
        "flag beats the first line": ("a.sh", "#!/bin/false\nprint('hi')", "python3 -u"),
        "first line with BOM and CRLF": (
            "a.py",
            "\ufeff#!/usr/bin/env bash\r\nif true; then\r\n echo hi\r\nfi\r\n",
            None,
        ),
    },
)
async def test_the_interpreter_is_the_flag_then_the_first_line_then_the_ending(
    run, name, source, interpreter
):
    assert await run(source, name, interpreter=interpreter) == "hi\n"


@table(
    ("name", "options", "cause"),
    {
        "missing script": ("gone", {}, "no script gone"),
        "missing program in the first line": ("a", {}, "program no-such-shell"),
        "missing interpreter": ("a", {"interpreter": "/no/such -x"}, "program /no/such"),
        "unclosed quote in the interpreter": ("a", {"interpreter": "'sh"}, "Close its quotes"),
        "missing folder": ("a", {"workdir": "/no/such"}, "working folder"),
    },
)
def test_preflight_blocks_on_whatever_is_missing(scripts, name, options, cause):
    (scripts / "a").write_text("#!/usr/bin/env no-such-shell\n")
    with pytest.raises(BlockedError, match=cause):
        check_script(name, Source(**options), Settings(scripts.parent))


async def test_a_script_runs_in_its_own_folder_or_in_the_workdir(run, scripts):
    assert await run("pwd") == f"{scripts}\n"
    assert await run("pwd", workdir=str(scripts.parent)) == f"{scripts.parent}\n"


async def test_a_script_gets_no_secrets(run):
    environ = {"OPENAI_API_KEY": "hush", "GH_TOKEN": "hush", "DB": "postgresql://a:hush@b", "CITY": "Lyon"}
    output = await run("env", environ=environ)
    assert "CITY=Lyon" in output
    assert "hush" not in output


async def test_output_with_a_bom_and_crlf_or_in_windows_1252_loads(run):
    assert await run(r"printf '\xef\xbb\xbfcaf\xc3\xa9\r\nth\xc3\xa9\r\n'") == "café\nthé\n"
    assert await run(r"printf 'caf\xe9\r\nth\xc3\xa9'") == "café\nthé"


async def test_a_failure_gives_the_end_of_standard_error(run):
    with pytest.raises(OutsideError, match=r"(?s)status 3: ….*disk full$") as caught:
        await run("seq 100000 >&2; echo disk full >&2; exit 3")
    assert len(str(caught.value)) < 1100


async def test_a_killed_script_says_so(run):
    with pytest.raises(OutsideError, match="killed by signal 9"):
        await run("kill -9 $$")


async def test_endless_output_is_refused(run):
    with pytest.raises(OutsideError, match="over the limit"):
        await run("yes")


async def test_children_left_behind_are_killed_and_not_waited_for(run):
    assert await has_ended(int(await run("sleep 600 & echo $!")))


async def test_cancelling_kills_the_whole_group(run, scripts):
    task = asyncio.create_task(run("trap '' TERM; sleep 600 & echo $$ $! > new; mv new pids; wait"))
    while not (scripts / "pids").exists():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [await has_ended(int(pid)) for pid in (scripts / "pids").read_text().split()] == [True, True]


@table(
    ("output", "wakes", "kept"),
    {
        "blank output": (" \n\n", False, ""),
        "closed gate": ('news\n {"wakeAgent":false} \n\n', False, "news"),
        "open gate": ('news\n{"wakeAgent": true}', True, "news"),
        "other fields are kept": ('{"wakeAgent": true, "new": 3}', True, '{"new": 3}'),
        "not on the last line": ('{"wakeAgent": false}\nnews', True, '{"wakeAgent": false}\nnews'),
        "not an object": ('["wakeAgent"]', True, '["wakeAgent"]'),
        "not JSON": ("wakeAgent: false", True, "wakeAgent: false"),
    },
)
def test_only_a_last_json_line_is_a_gate(output, wakes, kept):
    assert wakes_agent(output) == wakes
    assert without_gate(output) == kept


async def test_a_script_gets_the_variables_that_are_named_and_no_others(scripts):
    (scripts / "job.sh").write_text('echo "$SHOP_TOKEN,$city,$MAIL_PASSWORD,$OTHER_TOKEN"')
    settings = Settings(
        scripts.parent,
        environ={"MAIL_PASSWORD": "from the shell"},
        dotenv={"SHOP_TOKEN": "from the file", "CITY": "Lyon", "OTHER_TOKEN": "kept"},
    )
    output = await run_script("job.sh", Source(env=("SHOP_TOKEN", "city", "MAIL_PASSWORD")), settings)
    assert output == "from the file,Lyon,from the shell,\n"


async def test_a_named_variable_that_is_not_set_blocks_the_script(run):
    with pytest.raises(BlockedError, match="needs the variable SHOP_TOKEN"):
        await run("echo", env=("SHOP_TOKEN",))
