"""`db copy` moves a home from SQLite to PostgreSQL."""

import json
import subprocess
from contextlib import closing

import pytest

from tests.support.command import VEILLE, script, started, wait_until
from veille import ConflictError, InvalidError, NotFoundError, StoreError, Veille
from veille.store import transfer
from veille.store.opening import postgres

TABLES = (
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    " AND name NOT LIKE 'archive_index%'"
)
SAMPLES = {"TEXT": "é 100% ?", "BIGINT": 2**62, "DOUBLE PRECISION": 0.1, "BLOB": b"\0\xff", "INTEGER": 41}


@pytest.fixture
def url(databases):
    with databases.fresh(migrated=False) as made:
        yield made


@pytest.fixture
def target(url):
    with closing(postgres(url)) as db:
        yield db


def fill_every_table(db):
    """Goes by the schema, so a table or a column of a later migration is filled and compared too."""
    tables = [name for (name,) in db.all(TABLES)]
    db.execute("PRAGMA foreign_keys = OFF")  # they hold in the end, as all keys of a type are equal
    for table in set(tables) - {"migrations"}:
        columns = db.all("SELECT type, name FROM pragma_table_info(?)", table)
        values = [
            41 if name.endswith("_id") and kind == "BIGINT" else SAMPLES[kind] for kind, name in columns
        ]
        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", *values)
    return tables


def test_every_row_of_every_table_arrives(veille, url, target, monkeypatch):
    monkeypatch.setattr(transfer, "BATCH_ROWS", 3)
    monkeypatch.setattr(transfer, "BATCH_BYTES", 2)
    source = veille._session.db
    tables = fill_every_table(source)

    copied = veille.db.copy(url)

    made = target.all("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    assert set(tables) == {name for (name,) in made}
    assert set(copied.rows) == set(tables)
    for table in tables:
        rows = source.all(f"SELECT * FROM {table}")
        assert set(target.all(f"SELECT * FROM {table}")) == set(rows)
        assert copied.rows[table] == len(rows)


def test_a_moved_home_carries_on_and_its_old_store_is_untouched(home, url, hook, monkeypatch):
    with Veille() as old:
        job = old.jobs.create(
            "1h", script=script(home, "a.sh", "echo News."), no_agent=True, deliver=hook.url("/")
        )
        first = old.runs.now(job.id)
        old.memory.add("Kept.")
        old.memory.add("Deleted by hand.")
    (home / "memories/MEMORY.md").write_text("Kept.\n")
    before = (home / "veille.db").read_bytes()

    done = subprocess.run([VEILLE, "db", "copy", url], capture_output=True, text=True, check=True)

    assert "Copied 1 job" in done.stdout
    assert "VEILLE_DATABASE_URL" in done.stdout
    (home / ".env").write_text(f"VEILLE_DATABASE_URL={url}\n")
    with Veille() as moved:
        second = moved.runs.now(job.id)
        moved.memory.add("New.")
        assert [run.id for run in moved.runs.list(job.id)] == [second.id, first.id]
        assert [change.id for change in moved.memory.log()] == [4, 3, 2, 1]
        with pytest.raises(InvalidError, match="already uses PostgreSQL"):
            moved.db.copy(url)
    assert "Deleted" not in (home / "memories/MEMORY.md").read_text()
    assert (home / "veille.db").read_bytes() == before


def test_the_answer_is_also_json(veille, url):
    veille.jobs.create("1h", "Go.")
    done = subprocess.run([VEILLE, "db", "copy", url, "--json"], capture_output=True, check=True)
    assert json.loads(done.stdout)["rows"]["jobs"] == 1


def test_a_target_with_jobs_is_refused(veille, url, target):
    veille.jobs.create("1h", "Go.")
    veille.db.copy(url)
    veille.jobs.create("1h", "Another.")
    with pytest.raises(ConflictError, match="already holds jobs"):
        veille.db.copy(url)
    assert target.value("SELECT COUNT(*) FROM jobs") == 1


def test_a_home_with_a_daemon_is_refused(veille, url, target):
    with started("serve"):
        wait_until(veille.daemon_running)
        with pytest.raises(ConflictError, match="Stop it"):
            veille.db.copy(url)
    assert not target.has_table("jobs")


def test_a_home_without_a_store_is_refused(veille, url):
    with pytest.raises(NotFoundError, match="VEILLE_HOME"):
        veille.db.copy(url)


def test_a_copy_that_fails_half_way_leaves_nothing(veille, url, target):
    veille.jobs.create("1h", "Go.")
    veille._session.db.execute("INSERT INTO transcript_horizons SELECT id, 'no number' FROM jobs")
    with pytest.raises(StoreError, match="bigint"):
        veille.db.copy(url)
    assert not target.has_table("jobs")
