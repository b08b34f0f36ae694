"""The tutorial, typed in from top to bottom. Only its port differs, and the model is scripted."""

import os
import re
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.command import VEILLE, wait_until
from tests.support.judge import careful, naming
from tests.support.model import calls

TUTORIAL = Path(__file__).parent.parent / "docs/tutorial.md"
# The commands that keep running, and what each prints once it is ready.
SERVERS = {"python3 -m http.server": "Serving HTTP", "veille serve": "Web page: http"}
BRIDGE = "- Mill Bridge is closed for repairs."


def compare_with_note(request):
    noted = re.search(r"tram_budget: (.*)", request["messages"][1]["content"])[1]
    return citing(f"- The tram will cost 51 million, up from a budget of {noted}.")


def citing(*lines):
    """A model that writes these lines, each with the mark of the finding that starts like it."""

    def write(request):
        prompt = request["messages"][1]["content"]
        marks = (re.search(rf"^\+ {line[2:12]}.* (\[\^\d+\])$", prompt, re.MULTILINE)[1] for line in lines)
        return "\n".join(f"{line} {mark}" for line, mark in zip(lines, marks, strict=True))

    return write


REPLIES = (
    calls("notepad_set", key="tram_budget", value="42 million"),
    citing("- A tram line is approved, with a budget of 42 million."),
    citing(BRIDGE, "- Seals are back on the sandbank."),
    citing(BRIDGE, "- A fish market opens on Friday."),
    naming("Mill Bridge"),
    calls("notepad_set", key="tram_budget", value="51 million"),
    compare_with_note,
    careful,
)


def steps(text):
    """What the reader types, each with the output that is shown for it, or None."""
    for block in MarkdownIt().parse(text):
        if block.info == "sh":
            yield block.content, None
        elif block.info == "console":
            for typed in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:]:
                command, _, shown = typed.partition("\n")
                yield command, shown


def steady(output):
    """Without what differs from run to run: ids and durations."""
    output = re.sub(r"\b[0-9a-f]{12,16}\b", "ID", output)
    output = re.sub(r"\b(in|after) \d[\d.ms]*s\b", r"\1 TIME", output)
    return [line.rstrip() for line in output.splitlines()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, ready, log):
    with log.open("w") as stream:
        process = subprocess.Popen(["bash", "-c", f"exec {command}"], stdout=stream, stderr=stream)
    try:
        wait_until(lambda: ready in log.read_text() or process.poll() is not None)
        assert ready in log.read_text()
        yield
    finally:
        process.terminate()
        process.wait()


def test_the_tutorial_prints_what_it_shows(model, tmp_path, monkeypatch):
    for manager in ("systemctl", "launchctl"):  # a test must not install a real service
        (tmp_path / manager).write_text("#!/bin/sh\n")
        (tmp_path / manager).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path), str(Path(VEILLE).parent), os.environ["PATH"]]))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    monkeypatch.delenv("VEILLE_HOME")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.chdir(tmp_path)
    model.script(*REPLIES)
    with ExitStack() as servers:
        for number, (typed, shown) in enumerate(
            steps(TUTORIAL.read_text().replace("8000", str(free_port())))
        ):
            if ready := next((words for start, words in SERVERS.items() if typed.startswith(start)), None):
                servers.enter_context(running(typed, ready, tmp_path / f"{number}.log"))
                continue
            done = subprocess.run(["bash", "-ec", f"exec 2>&1\n{typed}"], stdout=subprocess.PIPE, text=True)
            assert done.returncode == 0, done.stdout
            if shown is not None:
                assert steady(done.stdout) == steady(shown), typed
    assert "279 EUR" in (tmp_path / "prices.md").read_text()
