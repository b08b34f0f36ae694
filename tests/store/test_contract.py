"""What every database has to do alike."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.command import script, started, wait_until
from veille import StoreError, Veille
from veille.store import notes

pytestmark = pytest.mark.both_databases


@pytest.fixture
def db(veille):
    db = veille._session.db
    db.execute(db.spelled("CREATE TABLE trial (n BIGINT UNIQUE, word TEXT)"))
    return db


def test_marks_and_percent_signs_in_a_literal_are_text(db):
    db.execute("INSERT INTO trial VALUES (?, 'why? 5%s')", 1)
    assert db.all("SELECT word FROM trial WHERE word LIKE 'why%' AND n = ?", 1) == [("why? 5%s",)]


def test_text_sorts_by_code_point_and_sums_are_integers(db):
    words = ["b", "B", "a-c", "ab", "é", "z"]
    db.execute_many("INSERT INTO trial VALUES (?, ?)", enumerate(words, start=2**40))
    assert [word for (word,) in db.all("SELECT word FROM trial ORDER BY word")] == sorted(words)
    assert repr(db.value("SELECT SUM(n) FROM trial")) == repr(6 * 2**40 + 15)


def test_a_nul_does_not_fail_a_write(db):
    db.execute("INSERT INTO trial VALUES (1, ?)", "a\0b")
    assert db.value("SELECT word FROM trial")[::2] == "ab"


def test_the_longest_keys_fit_their_indexes(veille, home, hook):
    letters = random.Random(0)
    wide = "".join(chr(letters.randrange(0x20000, 0x2A000)) for _ in range(256))
    target = hook.url(f"/{letters.randbytes(1900).hex()}")
    job = veille.jobs.create(
        "1h", name=wide[:200], script=script(home, "a.sh", "echo News."), no_agent=True, deliver=target
    )
    notes.write(veille._session.db, job.id, {wide: "kept"})
    assert veille.runs.now(job.id).status == "reported"
    assert notes.read(veille._session.db, job.id) == {wide: "kept"}


def test_a_failed_inner_transaction_spares_the_outer(db):
    with db.transaction():
        db.execute("INSERT INTO trial (n) VALUES (1)")
        with suppress(StoreError), db.transaction():
            db.execute_many("INSERT INTO trial (n) VALUES (?)", [(2,), (1,)])
        db.execute("INSERT INTO trial (n) VALUES (3)")
    assert db.all("SELECT n FROM trial ORDER BY n") == [(1,), (3,)]


def test_writers_take_turns_even_outside_a_transaction(db):
    def count(turn):
        if turn % 2:
            db.execute("UPDATE trial SET n = n + 1")
            return
        with db.transaction():
            db.execute("UPDATE trial SET n = ?", db.value("SELECT n FROM trial") + 1)

    db.execute("INSERT INTO trial (n) VALUES (0)")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(120)))
    assert db.value("SELECT n FROM trial") == 120


def test_an_owner_is_seen_by_others_until_it_leaves(veille):
    with Veille() as other:
        other.status()
        owners, seen = other._session.owners, veille._session.owners
        owner = owners.join("worker")
        assert seen.is_alive(owner) is True
        assert veille.daemon_running() is True
        assert seen.any_alive("tick") is False
        owners.leave(owner)
        assert not veille.daemon_running()
        wait_until(lambda: not seen.is_alive(owner))


def test_a_killed_daemon_is_seen_to_be_gone(veille):
    with started("serve") as daemon:
        wait_until(veille.daemon_running)
        daemon.kill()
        wait_until(lambda: not veille.daemon_running())
