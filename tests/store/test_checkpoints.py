"""SQLite's log is copied into its file only under the write lock, and stays small."""

import threading
from contextlib import closing

import pytest

from veille.store.sqlite import MAX_LOG_BYTES, SQLite

MEGABYTE = b"x" * (1 << 20)


@pytest.fixture
def db(tmp_path):
    with closing(SQLite(tmp_path / "store.db")) as db:
        db.use_wal()
        db.execute("CREATE TABLE blobs (data)")
        yield db


def write(db, megabytes):
    with db.transaction():
        db.execute_many("INSERT INTO blobs VALUES (?)", [(MEGABYTE,)] * megabytes)


def test_the_log_stays_small(db):
    for _ in range(20):
        write(db, 1)
        assert db.path.with_name("store.db-wal").stat().st_size < MAX_LOG_BYTES + 2 * len(MEGABYTE)
    assert db.value("SELECT count(*) FROM blobs") == 20


def test_no_checkpoint_runs_while_another_connection_may_write(db):
    write(db, 6)
    assert db.path.stat().st_size < len(MEGABYTE)  # SQLite would have made one after that commit
    writer = threading.Thread(target=write, args=(db, 0))
    db.execute("BEGIN IMMEDIATE")
    writer.start()
    writer.join(0.2)
    assert db.path.stat().st_size < len(MEGABYTE)
    db.execute("ROLLBACK")
    writer.join()
    assert db.path.stat().st_size > 6 * len(MEGABYTE)
