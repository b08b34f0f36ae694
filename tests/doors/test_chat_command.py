import json
import os
import pty
import select
import signal
from contextlib import contextmanager

from click.testing import CliRunner

from tests.support.command import wait_until
from tests.support.model import calls, fails, hangs
from tests.support.tables import table
from veille.doors.cli import main

PROPOSE = calls("create_job", schedule="daily at 7am", prompt="Any\u200b news?", name="news")


def chat(typed, *args, exits=0):
    result = CliRunner().invoke(main, ["chat", *args], input=typed, catch_exceptions=False, color=True)
    assert result.exit_code == exits, result.output
    return result


def test_each_piped_line_is_a_message_and_a_failure_does_not_end_the_chat(model):
    model.script(fails(500), "Two.")
    result = chat(b"\xef\xbb\xbfone\r\n\r\ntwo\r\n/EXIT\r\nthree\r\n", exits=1)
    assert result.stdout == "Two.\n"
    assert "500" in result.stderr
    assert len(model.requests) == 2


def test_a_chat_can_start_from_a_run(veille, model):
    model.script("Acme raised its prices.")
    run = veille.runs.now(veille.jobs.create("1h", "Prices?").id)
    chat("", "--run", run.id[:8], "By how much?")
    assert "Acme raised its prices." in model.prompts[1]


def test_json_is_one_value(model):
    model.script(PROPOSE, "Done.", "Bye.", "Once.")
    first, second = json.loads(chat("make it\ny\nthanks\n", "--json").stdout)
    assert first["proposals"][0]["applied"] is True
    assert second["reply"] == "Bye."
    assert json.loads(chat("", "Hello", "--json").stdout)["reply"] == "Once."


@table(
    ("answer", "jobs"),
    {
        "y": ("y\n", 1),
        "yes in any case, with spaces": (" YES\r\n", 1),
        "n": ("n\n", 0),
        "a blank line": ("\n", 0),
        "end of input": ("", 0),
    },
)
def test_the_proposal_is_shown_and_only_a_yes_stores_it(cli, model, answer, jobs):
    model.script(PROPOSE, "So be it.")
    shown = chat(answer, "News each morning").stderr
    for part in ("Any\\u200b news?", "07:00 UTC", "local", "Create this job? [y/N]"):
        assert part in shown
    assert len(cli.json("list")) == jobs


def test_an_edit_shows_the_old_value_masked_and_the_new_in_full(cli, model):
    cli("create", "every 1h", "News?", "--name", "news", "--deliver", "ntfy:old-topic")
    model.script(calls("edit_job", job="news", deliver=["ntfy:new-topic"]), "Left.")
    shown = chat("n\n", "Move it").stderr
    assert "ntfy:ol***" in shown
    assert "ntfy:new-topic" in shown


def test_another_answer_is_a_no_and_the_next_message(cli, model):
    model.script(PROPOSE, "Left.", "Eight, then.")
    chat("news\nyes but at 8\n")
    assert cli.json("list") == []
    assert "yes but at 8" in model.prompts[-1]


def test_the_model_cannot_drive_the_terminal(model):
    model.script("a\x1b[2J\x1b]0;title\x07\u202eb\x9b")
    assert chat("", "Hi").stdout == "a]0;titleb\n"


def test_the_model_can_be_chosen_and_must_exist(model, monkeypatch):
    chat("", "Hi", "--model", "other")
    assert model.requests[0]["model"] == "other"
    monkeypatch.delenv("VEILLE_MODEL")
    assert "No model is set" in chat("Hi\n", exits=1).stderr


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.seen = descriptor, process, ""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def expect(self, text):
        def arrived():
            if select.select([self.descriptor], [], [], 0)[0]:
                self.seen += os.read(self.descriptor, 4096).decode()
            return text in self.seen

        wait_until(arrived)
        self.seen = self.seen.partition(text)[2]

    def interrupt(self):
        """Ctrl-C. Python's readline misses one that lands just after its prompt, so it is repeated."""

        def noticed():
            self.process.send_signal(signal.SIGINT)
            return select.select([self.descriptor], [], [], 5)[0]

        wait_until(noticed)
        self.expect("Interrupted")
        self.expect("> ")


@contextmanager
def terminal(installed):
    ours, theirs = pty.openpty()
    try:
        with installed.start("chat", stdin=theirs, stdout=theirs, stderr=theirs) as process:
            yield Terminal(ours, process)
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_terminal_edits_lines_and_survives_ctrl_c_everywhere(cli, installed, model):
    model.script("Hello.", hangs(), PROPOSE)
    with terminal(installed) as screen:
        screen.expect("> ")
        screen.type("world\x01big \n")  # Ctrl-A goes to the start of the line
        screen.expect("Hello.")
        assert "big world" in model.prompts[0]
        screen.expect("> ")
        screen.interrupt()
        screen.type("wait\n")
        wait_until(model.hanging.is_set)
        screen.expect("wait\r\n")
        screen.interrupt()
        screen.type("news\ny\n")  # typed ahead, before the question is on the screen
        screen.expect("[y/N] ")
        screen.interrupt()
        screen.type("\x04")
        assert screen.process.wait(60) == 0
    assert cli.json("list") == []
