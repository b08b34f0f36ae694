"""What is particular to PostgreSQL: its URL, lost connections, and several homes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import traceback
from contextlib import closing, suppress

import pytest

from tests.support.command import VEILLE, script, started, wait_until
from tests.support.postgres import PrivateServer
from tests.support.tables import table
from veille import InvalidError, StoreError, Veille, VeilleError
from veille.store import opening

ADD = "INSERT INTO housekeeping (id) VALUES (?)"
IDS = "SELECT id FROM housekeeping ORDER BY id"


@pytest.fixture
def db(postgres):
    with closing(opening.postgres(postgres)) as opened:
        yield opened


@pytest.fixture
def other(postgres, tmp_path):
    with Veille(tmp_path / "other") as opened:
        yield opened


def python(source):
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=False)


@table(
    ("name", "line"),
    {
        ".env with BOM and CRLF": (".env", "\ufeffveille_database_url={}\r\n"),
        "config.toml in any letter case": ("config.toml", 'Database-URL = "{}"\n'),
    },
)
def test_the_url_may_be_in_a_file(postgres, db, home, monkeypatch, name, line):
    monkeypatch.delenv("VEILLE_DATABASE_URL")
    home.mkdir()
    (home / name).write_text(line.format(postgres))
    with Veille() as veille:
        job = veille.jobs.create("1h", "Go.")
    assert db.all("SELECT id FROM jobs") == [(job.id,)]
    assert not (home / "veille.db").exists()


def test_a_broken_file_with_a_url_does_not_fall_back_to_sqlite(veille, home):
    home.mkdir()
    (home / "config.toml").write_text("database_url = postgresql:///unquoted")
    with pytest.raises(InvalidError, match="not valid TOML"):
        veille.jobs.list()
    assert not (home / "veille.db").exists()


def test_sqlite_needs_no_driver_and_postgres_says_which_extra(home, monkeypatch):
    source = "import sys; sys.modules['psycopg'] = None; from veille.doors.cli import main; main(['status'])"
    assert python(source).returncode == 0
    monkeypatch.setenv("VEILLE_DATABASE_URL", "postgresql:///veille")
    assert "pip install '.[postgres]'" in python(source).stderr


@table(
    "url",
    {
        "before the host": "postgresql://me:hunter2@{}/db",
        "in the query": "postgresql://me@{}/db?password=hunter2",
        "with an at sign": "postgresql://me:x@hunter2@{}/db",
        "with a slash": "postgresql://me:hunter2/x@{}/db",
        "with a broken escape": "postgresql://me:hunter2%zz@{}/db",
        "beside an unknown option": "postgresql://me:hunter2@{}/db?nonsense=1",
        "under another scheme": "mysql://me:hunter2@{}/db",
    },
)
def test_no_error_holds_the_password(veille, monkeypatch, url):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("VEILLE_DATABASE_URL", url.format(f"127.0.0.1:{deaf.getsockname()[1]}"))
        with pytest.raises(VeilleError, match="URL") as raised:
            veille.jobs.list()
        (finding,) = veille.doctor()
    assert "hunter2" not in "".join(traceback.format_exception(raised.value)) + repr(finding)


def test_a_database_that_is_not_utf8_is_refused(databases):
    options = "ENCODING 'SQL_ASCII' LOCALE 'C'"
    if databases.server_version >= 150_000:
        options += " LOCALE_PROVIDER libc"
    with databases.fresh(migrated=False, options=options) as url, pytest.raises(StoreError, match="UTF8"):
        opening.postgres(url).connection()


def test_processes_that_start_together_migrate_once(veille, databases, monkeypatch):
    with databases.fresh(migrated=False) as url:
        monkeypatch.setenv("VEILLE_DATABASE_URL", url)
        command = [VEILLE, "create", "1h", "Go."]
        processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
        assert [process.wait() for process in processes] == [0] * 3
        assert len(veille.jobs.list()) == 3


def test_a_connection_lost_while_idle_is_replaced(db, databases):
    db.all(IDS)
    databases.disconnect(db.url)
    assert db.all(IDS) == [(1,)]
    databases.disconnect(db.url)
    assert db.execute(ADD, 2) == 1


def test_half_a_transaction_never_continues_on_a_new_connection(db, databases):
    def carry_on_regardless():
        with db.transaction():
            db.execute(ADD, 2)
            databases.disconnect(db.url)
            with pytest.raises(StoreError), db.transaction():
                db.execute(ADD, 3)
            for attempt in (lambda: db.execute(ADD, 4), lambda: db.all(IDS), db.connection):
                with pytest.raises(StoreError, match="lost"):
                    attempt()

    with pytest.raises(StoreError, match="lost"):
        carry_on_regardless()
    assert db.all(IDS) == [(1,)]


def test_a_transaction_that_the_server_undid_does_not_seem_committed(db):
    with pytest.raises(StoreError, match="undone"), db.transaction(), suppress(StoreError):
        db.execute_many(ADD, [(2,), (1,)])
    assert db.all(IDS) == [(1,)]


def test_a_frozen_writer_is_cut_off_and_the_others_go_on(db, postgres):
    def freeze(frozen):
        with frozen.transaction():
            frozen.execute(ADD, 2)
            frozen.execute("SET idle_in_transaction_session_timeout = '100ms'")
            db.execute(ADD, 3)

    assert db.value("SELECT current_setting('idle_in_transaction_session_timeout')") == "15s"
    with closing(opening.postgres(postgres)) as frozen, pytest.raises(StoreError):
        freeze(frozen)
    assert db.all(IDS) == [(1,), (3,)]


def test_a_daemon_outlives_a_crash_of_the_server(veille, home, monkeypatch):
    with PrivateServer() as server:
        monkeypatch.setenv("VEILLE_DATABASE_URL", server.url)
        name = script(home, "a.sh", "echo News.")
        with started("serve"):
            wait_until(veille.daemon_running)
            server.restart("immediate")
            wait_until(veille.daemon_running)
            job = veille.jobs.create("in 1s", script=name, no_agent=True)
            wait_until(lambda: [run.status for run in veille.runs.list(job.id)] == ["reported"])


def test_a_daemon_of_one_home_runs_the_jobs_of_another(other, home):
    for each in (home, other.home.path):
        name = script(each, "a.sh", "echo News.")
    with started("serve"):
        wait_until(other.daemon_running)
        job = other.jobs.create("in 1s", script=name, no_agent=True)
        wait_until(lambda: [run.status for run in other.runs.list(job.id)] == ["reported"])


def test_the_daemons_and_ticks_of_two_homes_run_each_slot_once(other, home, tmp_path):
    for each in (home, other.home.path):
        name = script(each, "count.sh", f"echo x >> {tmp_path}/count")
    with started("serve"), started("serve", env=os.environ | {"VEILLE_HOME": str(other.home.path)}):
        jobs = [other.jobs.create("every 1s", script=name, no_agent=True, repeat=3) for _ in range(5)]
        while other.jobs.list():
            subprocess.run([VEILLE, "tick"], check=True, capture_output=True)
    assert [[run.status for run in other.runs.list(job.id)].count("silent") for job in jobs] == [3] * 5
    assert (tmp_path / "count").read_text() == "x\n" * 15


def test_a_frozen_daemon_counts_as_dead_until_it_thaws(other):
    source = (
        "from veille.store import postgres_locks; postgres_locks.SILENT_SECONDS = 2\n"
        "from veille.doors.cli import main; main(['serve'])"
    )
    with subprocess.Popen([sys.executable, "-c", source]) as daemon:
        try:
            wait_until(other.daemon_running)
            daemon.send_signal(signal.SIGSTOP)
            wait_until(lambda: not other.daemon_running())
            daemon.send_signal(signal.SIGCONT)
            wait_until(other.daemon_running)
        finally:
            daemon.kill()


def test_homes_share_memory_and_their_edits_by_hand(other, veille):
    file, theirs = (each.home.path / "memories/MEMORY.md" for each in (veille, other))
    veille.memory.add("First.")
    other.memory.add("Second.")
    theirs.write_text(theirs.read_text().replace("First.", "Reworded."))
    other.memory.add("Third.")
    veille.memory.add("Fourth.")
    assert file.read_text().split() == ["Reworded.", "§", "Second.", "§", "Third.", "§", "Fourth."]


def test_a_rebuilt_machine_deletes_no_memory(postgres, home):
    with Veille() as before:
        before.memory.add("First.")
    shutil.rmtree(home)
    with Veille() as rebuilt:
        rebuilt.memory.add("Second.")
    assert (home / "memories/MEMORY.md").read_text().split() == ["First.", "§", "Second."]


def test_doctor_sees_shared_jobs_and_daemons(other, veille, model):
    other.jobs.create("1h", "Go.")
    (finding,) = veille.doctor()
    assert "serve" in finding.fix
    owner = other._session.owners.join("worker")
    assert veille.doctor() == []
    other._session.owners.leave(owner)


def test_doctor_knows_that_another_machine_ticks(other, veille, model):
    other.jobs.create("1h", "Go.")
    other.tick()
    assert veille.doctor() == []


def test_doctor_makes_nothing(veille, home, databases, monkeypatch):
    with databases.fresh(migrated=False) as url, closing(opening.postgres(url)) as db:
        monkeypatch.setenv("VEILLE_DATABASE_URL", url)
        assert veille.doctor() == []
        assert not db.has_table("migrations")
        assert not home.exists()
