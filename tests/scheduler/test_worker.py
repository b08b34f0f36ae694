"""Workers as real processes on a real PostgreSQL, each with a home of its own."""

import os
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.command import VEILLE, script, started, wait_until
from tests.support.model import calls, hangs
from tests.support.postgres import PrivateServer
from veille import InvalidError, Veille

# Only the tests that need a stall use the short one, so that a loaded machine causes none in the others.
SHORT_STALL, LONG_STALL = 5, 600


@dataclass
class Worker:
    process: subprocess.Popen
    home: Path

    @property
    def log(self):
        return (self.home / "log").read_text()


class Fleet:
    def __init__(self, home, stack):
        self._home, self._stack = home, stack
        self.workers = []

    def start(self, count=1, *flags, stall=LONG_STALL, scripts=True):
        new = [self._spawn(flags, stall, scripts) for _ in range(count)]
        wait_until(lambda: all("Working on" in each.log or each.process.poll() for each in new))
        assert [each.log for each in new if each.process.poll()] == []
        return new

    def _spawn(self, flags, stall, scripts):
        home = self._home.with_name(f"worker{len(self.workers)}")
        home.mkdir()
        for file in (self._home / "scripts").glob("*") if scripts else ():
            script(home, file.name, file.read_text())
        environment = os.environ | {"VEILLE_HOME": str(home), "VEILLE_STALL_SECONDS": str(stall)}
        log = self._stack.enter_context((home / "log").open("w"))
        process = self._stack.enter_context(started("worker", *flags, env=environment, stderr=log))
        self._stack.callback(process.send_signal, signal.SIGCONT)
        self.workers.append(Worker(process, home))
        return self.workers[-1]


@pytest.fixture
def veille(postgres, home):
    with Veille() as opened:
        yield opened


@pytest.fixture
def fleet(postgres, home):
    with ExitStack() as stack:
        yield (fleet := Fleet(home, stack))
    assert [each.log for each in fleet.workers if "Traceback" in each.log] == []


@pytest.fixture
def gate(home, tmp_path):
    """A script that tells when it has begun, and then waits for the test to let it go."""

    class Gate:
        began, opened = tmp_path / "began", tmp_path / "opened"
        name = script(
            home, "gate.sh", f"echo x >> {began}\nuntil [ -e {opened} ]; do sleep 0.05; done\necho through"
        )

    yield Gate
    Gate.opened.touch()


def history(veille, job):
    return [(run.status, run.attempt) for run in reversed(veille.runs.list(job.id, limit=100))]


def due_now(veille, *arguments, **settings):
    return veille.jobs.resume(veille.jobs.create("1h", *arguments, **settings).id, run_now=True)


def ran(veille, job):
    """The job's runs, once it has no slot left."""
    wait_until(lambda: veille.jobs.get(job.id).state == "completed")
    return history(veille, job)


def entries(veille):
    return veille._session.db.value("SELECT COUNT(*) FROM procrastinate_jobs")


def reports(hook):
    return [post.json["text"] for post in hook.posts if post.json["kind"] == "report"]


def test_without_postgresql_it_says_what_to_set(home):
    done = subprocess.run([VEILLE, "worker"], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "VEILLE_DATABASE_URL" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("seconds", ["0", "soon", "86401"], ids=["zero", "not a number", "over a day"])
def test_a_stall_timeout_out_of_range_is_refused(veille, monkeypatch, seconds):
    monkeypatch.setenv("VEILLE_STALL_SECONDS", seconds)
    with pytest.raises(InvalidError, match="stall_seconds"):
        veille.work()


@pytest.mark.parametrize("others", [False, True], ids=["alone", "beside serve and tick"])
def test_three_workers_run_each_slot_once(veille, fleet, home, tmp_path, others):
    name = script(home, "count.sh", f"echo x >> {tmp_path}/count")
    workers = fleet.start(3)  # together, on a database that has no queue yet
    assert veille.daemon_running()
    with ExitStack() as stack:
        if others:
            stack.enter_context(started("serve"))
        jobs = [veille.jobs.create("every 1s", script=name, no_agent=True, repeat=3) for _ in range(10)]
        while others and veille.jobs.list():
            subprocess.run([VEILLE, "tick"], check=True, capture_output=True)

        assert [ran(veille, job) for job in jobs] == [[("silent", 1)] * 3] * 10
    assert (tmp_path / "count").read_text() == "x\n" * 30
    assert others or sum("silent" in each.log for each in workers) > 1
    wait_until(lambda: entries(veille) == 0)


def test_a_job_that_waits_in_the_queue_is_not_taken_for_dead_and_can_be_paused(veille, fleet, home, gate):
    name = script(home, "hi.sh", "echo hi")
    fleet.start(1, "--concurrency", "1")
    busy = due_now(veille, script=gate.name, no_agent=True)
    wait_until(gate.began.exists)
    ticked, paused = (due_now(veille, script=name, no_agent=True) for _ in range(2))
    wait_until(lambda: entries(veille) == 3)

    veille.jobs.pause(paused.id)
    veille.tick()
    assert history(veille, busy) == [("running", 1)]
    gate.opened.touch()
    wait_until(lambda: entries(veille) == 0)

    assert history(veille, busy) == [("reported", 1)]
    assert history(veille, ticked) == [("reported", 1)]
    assert history(veille, paused) == []


def test_the_run_of_a_killed_worker_is_redone_by_another(veille, fleet, gate, hook):
    (doomed,) = fleet.start(stall=SHORT_STALL)
    job = due_now(veille, script=gate.name, no_agent=True, repeat=1, deliver=[hook.url()])
    wait_until(gate.began.exists)
    fleet.start(2, stall=SHORT_STALL)

    doomed.process.kill()
    doomed.process.wait()
    gate.opened.touch()

    wait_until(lambda: reports(hook))
    assert ran(veille, job) == [("interrupted", 1), ("reported", 2)]
    assert reports(hook) == ["through"]


def test_a_run_that_kills_its_workers_is_given_up_with_an_alert(veille, fleet, home, hook):
    name = script(home, "fatal.sh", "kill -9 $PPID")
    workers = fleet.start(4, stall=SHORT_STALL)
    job = due_now(veille, script=name, no_agent=True, repeat=1, deliver=[hook.url()])

    assert ran(veille, job) == [("interrupted", 1), ("interrupted", 2), ("interrupted", 3)]
    assert wait_until(lambda: hook.posts)[0].json["kind"] == "alert"
    assert sum(each.process.poll() is None for each in workers) == 1


def test_a_worker_that_froze_cannot_commit_or_send_and_then_works_again(veille, fleet, model, hook):
    asked, answer = threading.Event(), threading.Event()
    model.script(lambda _: (asked.set(), answer.wait(120), "Stale news.")[-1], "Fresh news.", "Later news.")
    (frozen,) = fleet.start(stall=SHORT_STALL)
    job = due_now(veille, "Go.", repeat=1, deliver=[hook.url()])
    assert asked.wait(60)
    frozen.process.send_signal(signal.SIGSTOP)
    answer.set()
    (other,) = fleet.start(stall=SHORT_STALL)
    wait_until(lambda: reports(hook) and not veille.status().pending_messages)
    other.process.terminate()
    other.process.wait()
    (pruner,) = fleet.start(stall=SHORT_STALL)  # which deletes the frozen one from Procrastinate's list
    pruner.process.terminate()
    pruner.process.wait()

    frozen.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "nothing was kept or sent" in frozen.log)
    due_now(veille, "Again.", deliver=[hook.url()])

    wait_until(lambda: len(reports(hook)) > 1)
    assert reports(hook) == ["Fresh news.", "Later news."]
    assert history(veille, job) == [("interrupted", 1), ("reported", 2)]


def test_a_message_held_by_a_frozen_worker_is_sent_by_another(veille, fleet, home):
    received, answer = [], threading.Event()

    class Target(BaseHTTPRequestHandler):
        """Keeps the first sender waiting, and then refuses it."""

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            received.append(self.headers["Idempotency-Key"])
            refuses = len(received) == 1 and answer.wait(120)
            self.send_response_only(500 if refuses else 204)
            self.send_header("Content-Length", "0")
            self.end_headers()

    name = script(home, "hi.sh", "echo hi")
    with ThreadingHTTPServer(("127.0.0.1", 0), Target) as server, ExitStack() as stack:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        stack.callback(answer.set)
        (frozen,) = fleet.start(stall=SHORT_STALL)
        job = due_now(veille, script=name, no_agent=True, deliver=[f"http://127.0.0.1:{server.server_port}/"])
        wait_until(lambda: received)
        frozen.process.send_signal(signal.SIGSTOP)
        fleet.start(stall=SHORT_STALL)
        wait_until(lambda: not veille.status().pending_messages)

        answer.set()
        frozen.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "Delivery to" in frozen.log)
        frozen.process.terminate()
        frozen.process.wait()

    assert [each.state for each in veille.runs.list(job.id)[0].deliveries] == ["sent"]
    assert received == [received[0]] * 2


def test_sigterm_hands_the_slot_to_another_worker(veille, fleet, model):
    model.script(hangs(), "Done after all.")
    (leaving,) = fleet.start()
    job = due_now(veille, "Go.", repeat=1)
    assert model.hanging.wait(60)
    fleet.start()

    leaving.process.terminate()

    assert leaving.process.wait(60) == 0
    wait_until(lambda: history(veille, job) == [("interrupted", 1), ("reported", 2)])
    assert veille.incidents.list() == []


@pytest.mark.parametrize("mode", ["fast", "immediate"], ids=["clean shutdown", "crash"])
def test_workers_outlive_a_restart_of_postgresql_and_lose_nothing(home, gate, hook, model, monkeypatch, mode):
    name = script(home, "hi.sh", "echo hi")
    asked, answer = threading.Event(), threading.Event()
    model.script(lambda _: (asked.set(), answer.wait(120), "Unbooked.")[-1], "Thought again.")
    with PrivateServer() as server, ExitStack() as stack:
        monkeypatch.setenv("VEILLE_DATABASE_URL", server.url)
        veille = stack.enter_context(Veille())
        workers = Fleet(home, stack).start(3)
        ending = due_now(veille, script=gate.name, no_agent=True, repeat=1, deliver=[hook.url()])
        thinking = due_now(veille, "Go.", repeat=1, deliver=[hook.url()])
        wait_until(lambda: gate.began.exists() and asked.is_set())
        steady = veille.jobs.create("every 1s", script=name, no_agent=True, repeat=3)

        server.stop(mode)
        gate.opened.touch()  # one run has only its commit left,
        answer.set()  # and the other cannot book what it spent
        for sign in ("waits to commit", f"({thinking.id}) failed"):
            wait_until(lambda sign=sign: any(sign in each.log for each in workers))
        server.start()

        wait_until(lambda: len(reports(hook)) > 1)
        assert sorted(reports(hook)) == ["Thought again.", "through"]
        assert history(veille, ending) == [("reported", 1)]
        assert history(veille, thinking) == [("interrupted", 1), ("reported", 2)]
        wait_until(lambda: [status for status, _ in history(veille, steady)].count("reported") == 3)
        wait_until(lambda: entries(veille) == 0)
        assert [each.log for each in workers if each.process.poll() or "Traceback" in each.log] == []


def test_a_run_goes_on_while_its_worker_loses_every_connection(veille, fleet, gate, databases, postgres):
    fleet.start(2)
    job = due_now(veille, script=gate.name, no_agent=True, repeat=1)
    wait_until(gate.began.exists)

    databases.disconnect(postgres)
    gate.opened.touch()

    assert ran(veille, job) == [("reported", 1)]


def test_the_queue_that_the_first_release_left_is_worked_off(veille, fleet, home):
    (first,) = fleet.start()  # which creates Procrastinate's tables
    first.process.terminate()
    first.process.wait()
    name = script(home, "hi.sh", "echo hi")
    waiting, taken = (due_now(veille, script=name, no_agent=True, repeat=1) for _ in range(2))
    veille._session.db.connection().execute(f"""
        CREATE TABLE queue_owners (
            worker_id BIGINT PRIMARY KEY REFERENCES procrastinate_workers ON DELETE CASCADE,
            owner TEXT NOT NULL
        );
        INSERT INTO procrastinate_workers (last_heartbeat) VALUES (NOW() - INTERVAL '1 day');
        INSERT INTO queue_owners SELECT id, 'worker-1-gone' FROM procrastinate_workers;
        INSERT INTO procrastinate_jobs (queue_name, task_name, lock, queueing_lock, args, status, worker_id)
        VALUES ('veille', 'veille.run', '{waiting.id}', '{waiting.id}',
                '{{"job_id": "{waiting.id}", "run_id": "0123456789ab"}}', 'todo', NULL),
               ('veille', 'veille.run', '{taken.id}', '{taken.id}',
                '{{"job_id": "{taken.id}", "run_id": "ba9876543210"}}', 'doing',
                (SELECT MAX(worker_id) FROM queue_owners))
    """)

    fleet.start()

    assert ran(veille, waiting) == [("reported", 1)]
    assert veille.runs.list(waiting.id)[0].id == "0123456789ab"
    assert ran(veille, taken) == [("reported", 1)]


def test_a_worker_that_lacks_a_script_says_so_and_names_its_host(veille, fleet, home):
    job = due_now(veille, script=script(home, "here.sh", "echo hi"), no_agent=True, repeat=1)
    fleet.start(scripts=False)

    assert ran(veille, job) == [("blocked", 1)]
    error = veille.runs.list(job.id)[0].error
    assert "There is no script here.sh" in error
    assert f"on {socket.gethostname()}" in error


def test_memory_notepad_ledger_and_budget_are_shared(veille, fleet, model):
    model.script(
        calls("memory_add", target="memory", text="The office is in Lyon."),
        calls("notepad_set", key="cursor", value="page-17"),
        "- Version 2.4 is out",
        "- Version 2.4 is out",
    )
    # Each answer counts 120 tokens, so the four above use the day's budget up.
    job = veille.jobs.create("1h", "Go.", continuity=True, daily_tokens=450)

    for count in (1, 2, 3):
        veille.jobs.resume(job.id, run_now=True)
        (worker,) = fleet.start()
        wait_until(lambda count=count: sum(each != "running" for each, _ in history(veille, job)) == count)
        worker.process.terminate()
        worker.process.wait()

    assert [status for status, _ in history(veille, job)] == ["reported", "silent", "blocked"]
    assert len(model.prompts) == 4
    assert "The office is in Lyon." in model.prompts[3]
    assert "page-17" in model.prompts[3]
    assert "The office is in Lyon." in (worker.home / "memories" / "MEMORY.md").read_text()
