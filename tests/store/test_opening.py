import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.command import VEILLE
from veille import StoreError, Veille
from veille.store.opening import VERSION


def test_a_new_home_is_private_and_in_wal_mode(veille, home):
    veille.jobs.list()

    assert [oct(path.stat().st_mode & 0o777) for path in (home, home / "veille.db")] == ["0o700", "0o600"]
    with closing(sqlite3.connect(home / "veille.db")) as raw:
        assert raw.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_store_from_a_newer_version_is_refused_untouched(home):
    with Veille() as veille:
        veille.jobs.create("1h", "Go.")
    with closing(sqlite3.connect(home / "veille.db")) as raw, raw:
        raw.execute("INSERT INTO migrations VALUES (?)", (VERSION + 1,))
    before = (home / "veille.db").read_bytes()

    with Veille() as veille, pytest.raises(StoreError, match=r"newer veille.*Upgrade"):
        veille.jobs.list()
    assert (home / "veille.db").read_bytes() == before


def test_a_file_that_is_no_database_is_refused_untouched(veille, home):
    home.mkdir()
    (home / "veille.db").write_text("my shopping list\n" * 100)

    with pytest.raises(StoreError, match="damaged, or not veille's"):
        veille.jobs.list()
    assert (home / "veille.db").read_text() == "my shopping list\n" * 100


def test_processes_that_start_together_share_one_new_store(veille):
    processes = [
        subprocess.Popen([VEILLE, "create", "1h", "Go."], stdout=subprocess.DEVNULL) for _ in range(6)
    ]
    assert [process.wait() for process in processes] == [0] * 6
    assert len(veille.jobs.list()) == 6


@pytest.mark.own_store
def test_a_sqlite_that_is_too_old_is_refused_before_anything_is_spent(home, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"needs 3\.35"):
        Veille(home).jobs.list()
