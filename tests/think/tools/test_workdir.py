import os

import pytest

from tests.support.tables import table
from veille.errors import InvalidError, OutsideError
from veille.think.tools import workdir
from veille.think.tools.outside import MAX_RESULT_CHARS
from veille.think.tools.workdir import MAX_FILE_BYTES

pytestmark = pytest.mark.slow


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "beside.txt").write_text("Private.")
    return tmp_path / "work"


@pytest.fixture
async def tools(grant, work):
    environ = {"OPENAI_API_KEY": "the-model-key", "WHO": "someone", "COLOUR": "green"}
    return await grant("file", "terminal", workdir=str(work), environ=environ, headers=("X-Who: $WHO",))


def test_files_are_written_listed_and_read(tools, work, read_outside):
    assert tools["write_file"]("notes/é.txt", "Thé") == "Wrote 4 bytes."
    assert not read_outside
    assert tools["list_files"]() == "```data\nnotes/\n```"
    assert tools["read_file"](str(work / "notes/../notes/é.txt")) == "```data\nThé\n```"
    assert len(read_outside) == 2


@pytest.mark.parametrize(
    "path",
    ["../beside.txt", "{up}/beside.txt", "link", "up/beside.txt", "dangling", "../work2/x", "loop/../link"],
)
def test_no_path_leads_out_of_the_folder(tools, work, path):
    links = {"link": "../beside.txt", "up": "..", "dangling": "../new.txt", "loop": "loop"}
    for name, target in links.items():
        (work / name).symlink_to(target)
    path = path.format(up=work.parent)
    for name, arguments in (("read_file", ()), ("list_files", ()), ("write_file", ("Changed.",))):
        with pytest.raises(InvalidError, match="outside the working folder"):
            tools[name](path, *arguments)
    assert (work.parent / "beside.txt").read_text() == "Private."
    assert sorted(file.name for file in work.parent.iterdir()) == ["beside.txt", "home", "work"]


async def test_the_home_stays_closed_when_the_folder_holds_it(grant, home):
    tools = await grant("files", workdir=str(home.parent))
    with pytest.raises(InvalidError, match="own home"):
        tools["write_file"]("home/config.toml", "")


@table(
    ("path", "cause"),
    {
        "pipe": ("pipe", "not a file"),
        "folder": (".", "not a file"),
        "too big": ("big", "limit"),
        "image": ("image", "not text"),
        "missing": ("no", "No such"),
    },
)
def test_what_is_not_a_text_file_is_refused(tools, work, path, cause):
    os.mkfifo(work / "pipe")
    (work / "big").write_text("x" * (MAX_FILE_BYTES + 1))
    (work / "image").write_bytes(b"\x89PNG\0")
    with pytest.raises(InvalidError, match=cause):
        tools["read_file"](path)


async def test_the_shell_runs_in_the_folder_without_secrets(tools, work, read_outside):
    said = await tools["shell"]('pwd; echo "[$OPENAI_API_KEY$WHO]" >&2; echo $COLOUR; exit 3')
    assert said == f"Exit status 3.\n```data\n{work.resolve()}\n[]\ngreen\n```"
    assert read_outside


async def test_endless_output_is_stopped_and_cut(tools):
    said = await tools["shell"]("yes")
    assert said.startswith("Stopped")
    assert len(said) < MAX_RESULT_CHARS + 200


async def test_a_command_that_hangs_is_stopped(tools, monkeypatch):
    monkeypatch.setattr(workdir, "SHELL_SECONDS", 0.05)
    with pytest.raises(OutsideError, match="stopped after"):
        await tools["shell"]("sleep 600 & wait")


async def test_without_a_folder_the_shell_gets_an_empty_one(grant):
    assert await (await grant("shell"))["shell"]("ls -A") == "Exit status 0."
