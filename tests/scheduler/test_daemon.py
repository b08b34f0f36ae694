"""The daemon as a real process."""

import signal
import socket
import subprocess
import threading
from contextlib import suppress
from datetime import timedelta

import psutil
import pytest

from tests.support.command import VEILLE, script, started, wait_until
from tests.support.model import hangs
from tests.support.site import Site
from veille.run.claims import LONGEST_SILENCE

pytestmark = pytest.mark.both_databases


def history(veille, job):
    return [(run.status, run.attempt) for run in reversed(veille.runs.list(job.id, limit=100))]


def due_now(veille, *arguments, **settings):
    return veille.jobs.resume(veille.jobs.create("1h", *arguments, **settings).id, run_now=True)


@pytest.mark.own_store  # looks at lock files
def test_two_daemons_and_tick_run_each_slot_once(veille, home, tmp_path):
    name = script(home, "count.sh", f"echo x >> {tmp_path}/count")
    with started("serve"), started("serve"):
        wait_until(lambda: len(list((home / "locks").glob("daemon-*"))) == 2)
        jobs = [veille.jobs.create("every 1s", script=name, no_agent=True, repeat=3) for _ in range(5)]
        while veille.jobs.list():
            subprocess.run([VEILLE, "tick"], check=True, capture_output=True)

    assert all(history(veille, job) == [("silent", 1)] * 3 for job in jobs)
    assert (tmp_path / "count").read_text() == "x\n" * 15


def test_a_job_that_hangs_holds_up_no_other_and_sigterm_hands_its_slot_back(veille, model, home):
    model.script(hangs(), "Done after all.")
    with started("serve") as daemon:
        wait_until(veille.daemon_running)
        stuck = due_now(veille, "Go.")
        assert model.hanging.wait(60)
        other = due_now(veille, script=script(home, "s.sh", "echo hi"), no_agent=True)
        wait_until(lambda: history(veille, other) == [("reported", 1)])

    assert daemon.returncode == 0
    assert veille.daemon_running() is False
    veille.tick()
    assert history(veille, stuck) == [("interrupted", 1), ("reported", 2)]
    assert veille.jobs.get(stuck.id).completed_runs == 1


def test_a_killed_run_is_redone_a_bounded_number_of_times(veille, home):
    job = due_now(veille, script=script(home, "fatal.sh", "kill -9 $PPID"), no_agent=True)

    exits = [subprocess.run([VEILLE, "tick"], check=False).returncode for _ in range(4)]

    assert exits == [-9, -9, -9, 0]
    assert history(veille, job) == [("interrupted", 1), ("interrupted", 2), ("interrupted", 3)]
    assert veille.jobs.get(job.id).state == "scheduled"


def test_a_run_whose_process_died_shows_as_interrupted_and_frees_its_job(veille, model):
    job = veille.jobs.create("1h", "Go.")
    model.script(hangs(), "Fine.")
    with started("run", job.id) as process:
        assert model.hanging.wait(60)
        process.kill()

    assert history(veille, job) == [("interrupted", 1)]
    assert veille.runs.now(job.id).status == "reported"


def test_a_changed_dotenv_is_taken_up_at_the_next_run(veille, model, home, monkeypatch):
    monkeypatch.delenv("VEILLE_MODEL")
    with started("serve"):
        job = due_now(veille, "Go.")
        wait_until(lambda: history(veille, job) == [("blocked", 1)])
        (home / ".env").write_text("VEILLE_MODEL=later\n")
        veille.jobs.resume(job.id, run_now=True)
        wait_until(lambda: history(veille, job)[-1] == ("reported", 1))

    assert model.requests[0]["model"] == "later"


def test_sigterm_ends_a_tick_and_hands_its_slot_back(veille, model):
    model.script(hangs(), "Done after all.")
    job = due_now(veille, "Go.")
    with started("tick", stderr=subprocess.DEVNULL):
        assert model.hanging.wait(60)

    assert history(veille, job) == [("interrupted", 1)]
    veille.tick()
    assert history(veille, job) == [("interrupted", 1), ("reported", 2)]


def test_a_slot_given_up_at_its_first_death_alerts(veille, home, hook):
    job = due_now(veille, script=script(home, "s.sh", ""), no_agent=True, deliver=hook.url())
    for name in ("TERM", "TERM", "KILL"):
        script(home, "s.sh", f"kill -{name} $PPID; exec sleep 1")
        subprocess.run([VEILLE, "tick"], check=False, capture_output=True)
    veille.tick()

    assert history(veille, job) == [("interrupted", attempt) for attempt in (1, 2, 3)]
    assert [post.json["kind"] for post in hook.posts] == ["alert"]


@pytest.mark.own_store
def test_a_script_and_its_children_end_when_veille_is_killed(veille, home, tmp_path):
    pid_file = tmp_path / "pid"
    due_now(
        veille,
        script=script(home, "s.sh", f"sleep 0.3; sleep 90 & echo $! > {pid_file}; wait"),
        no_agent=True,
    )
    with started("tick") as tick:
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        child = psutil.Process(int(pid_file.read_text()))
        tick.kill()
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: child.status() == psutil.STATUS_ZOMBIE)


def test_a_suspended_run_is_taken_back_after_its_timeout(veille, model, clock):
    job = veille.jobs.create("1h", "Go.", timeout="10m")
    model.script(hangs(), "Fine.")
    with started("run", job.id) as process:
        assert model.hanging.wait(60)
        process.send_signal(signal.SIGSTOP)
        try:
            clock.skip(minutes=9)
            veille.tick()
            assert history(veille, job) == [("running", 1)]
            clock.skip(minutes=2)
            assert any("stands still" in each.problem for each in veille.doctor())
            clock.skip(hours=1)
            veille.tick()
        finally:
            process.kill()
    assert history(veille, job) == [("interrupted", 1), ("reported", 1)]


@pytest.mark.own_store
def test_a_run_that_waits_behind_others_past_its_timeout_is_left_alone(veille, home, clock, monkeypatch):
    monkeypatch.setenv("VEILLE_MAX_SCRIPT_RUNS", "1")
    ahead = due_now(veille, script=script(home, "slow.sh", "exec sleep 90"), no_agent=True)
    with started("serve", stderr=subprocess.DEVNULL):
        wait_until(lambda: history(veille, ahead))
        job = due_now(veille, script=script(home, "quick.sh", "echo hi"), no_agent=True, timeout="2s")
        [run] = wait_until(lambda: veille.runs.list(job.id))
        wait_until(lambda: clock() - run.started_at > LONGEST_SILENCE + timedelta(seconds=1))
        veille.tick()
        assert history(veille, job) == [("running", 1)]


def test_a_message_that_a_suspended_process_was_sending_is_sent_by_another(veille, model, clock):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        job = veille.jobs.create("30d", "Go.", deliver=f"http://127.0.0.1:{port}/")
        silent.settimeout(60)
        with started("run", job.id) as process, silent.accept()[0]:
            process.send_signal(signal.SIGSTOP)
            silent.close()
            with Site(port) as hook:
                clock.skip(minutes=31)
                veille.tick()
            process.kill()
    assert [post.json["kind"] for post in hook.posts] == ["report"]


@pytest.mark.own_store
def test_an_answer_that_came_while_the_daemon_was_frozen_is_sent(veille, model, hook):
    def while_frozen(_):
        daemon.send_signal(signal.SIGSTOP)
        thaw.start()
        return "The news."

    thaw = threading.Timer(6, lambda: daemon.send_signal(signal.SIGCONT))
    model.script(while_frozen)
    with started("serve", stderr=subprocess.DEVNULL) as daemon:
        due_now(veille, "Go.", timeout="5s", deliver=hook.url())
        wait_until(lambda: hook.posts)
    assert [post.json["text"] for post in hook.posts] == ["The news."]
