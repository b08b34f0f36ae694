"""A store that refuses some writes, played by a trigger, and one whose server goes away."""

import asyncio
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.command import script, started, wait_until
from tests.support.postgres import PrivateServer
from veille import Veille
from veille.outbox.courier import Courier
from veille.runtime.context import Context
from veille.scheduler.chores import Chores


@contextmanager
def refusing(veille, event):
    db = veille._session.db
    db.execute(f"CREATE TRIGGER refusal BEFORE {event} BEGIN SELECT RAISE(ABORT, 'no room'); END")
    yield
    db.execute("DROP TRIGGER refusal")


def daemon_context(veille, clock):
    return Context(veille.home, veille._session.db, veille._session.owners, clock).open("daemon")


def history(veille, job):
    return [(run.status, run.attempt) for run in reversed(veille.runs.list(job.id))]


def kinds(hook):
    return [post.json["kind"] for post in hook.posts]


@pytest.fixture
def reminder(veille, model, hook, clock):
    """A one-off job that is due."""
    model.script(*["Call Ada."] * 3)
    job = veille.jobs.create("in 30m", "Remind me.", deliver=hook.url())
    clock.skip(minutes=30)
    return job


@pytest.mark.parametrize("table", ["usage", "outbox"])
def test_a_run_that_the_store_fails_keeps_its_slot(veille, reminder, hook, table):
    with refusing(veille, f"INSERT ON {table}"):
        veille.tick()
    veille.tick()

    assert history(veille, reminder) == [("failed", 1), ("reported", 2)]
    assert kinds(hook) == ["report"]


def test_a_slot_that_the_store_keeps_failing_is_given_up_with_one_alert(veille, reminder, hook):
    with refusing(veille, "INSERT ON usage"):
        for _ in range(4):
            veille.tick()

    assert history(veille, reminder) == [("failed", n) for n in (1, 2, 3)]
    assert kinds(hook) == ["alert"]


async def test_a_message_whose_sending_cannot_be_recorded_is_not_sent_again(
    veille, reminder, hook, clock, caplog
):
    hook.post_status = 503
    veille.tick()
    hook.post_status, tried = 200, len(hook.posts)
    async with daemon_context(veille, clock) as context:
        courier = Courier(context)
        with refusing(veille, "UPDATE ON outbox WHEN NEW.state = 'sent'"):
            for _ in range(3):
                await courier.drain()
        await courier.drain()

    (run,) = veille.runs.list(reminder.id)
    assert len(hook.posts) - tried == 1
    assert [each.state for each in run.deliveries] == ["sent"]
    assert caplog.text.count("no room") == 1


async def test_an_idle_daemon_notices_that_its_store_works_again(veille, reminder, clock):
    veille.tick()
    clock.skip(hours=2)
    async with daemon_context(veille, clock) as context:
        chores = Chores(context)
        with refusing(veille, "UPDATE ON housekeeping"):
            await chores.tidy()
        assert context.writer.trouble
        chores.start(context.writer.trouble)
        await asyncio.gather(*chores.tasks.values())

        assert context.writer.trouble is None


def test_the_daemon_keeps_a_finished_run_through_a_restart_of_postgresql(home, tmp_path, hook, monkeypatch):
    begun, gate = tmp_path / "begun", tmp_path / "gate"
    name = script(home, "s.sh", f"touch {begun}; until [ -e {gate} ]; do sleep 0.05; done; echo through")
    with PrivateServer() as server:
        monkeypatch.setenv("VEILLE_DATABASE_URL", server.url)
        with Veille() as veille, started("serve", stderr=subprocess.PIPE) as daemon:
            job = veille.jobs.create("1h", script=name, no_agent=True, deliver=hook.url())
            veille.jobs.resume(job.id, run_now=True)
            wait_until(begun.exists)
            server.stop()
            gate.touch()
            assert any("waits to commit" in line for line in daemon.stderr)
            server.start()
            wait_until(lambda: "report" in kinds(hook))

            assert history(veille, job) == [("reported", 1)]
