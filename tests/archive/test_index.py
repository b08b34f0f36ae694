"""The index follows what happens to the store."""

import pytest

from tests.store.test_upgrade import old_store
from tests.support.archive import Author
from veille import Veille
from veille.store import retention, search

pytestmark = pytest.mark.slow


def kinds(veille, words="tea"):
    return [hit.kind for hit in veille.archive.search(words).hits]


def assert_no_trace(db):
    assert db.value("SELECT COUNT(*) FROM archive") == 0
    if db.NAME == "SQLite":
        assert db.all("SELECT rowid FROM archive_index('tea')") == []


@pytest.fixture
def news(veille):
    author = Author(veille)
    author.finds("Tea was seen", kind="payload")
    author.reports("Tea was told")
    return author


def test_released_reports_are_indexed_on_upgrade(veille, home):
    old_store(home, 8)
    assert [hit.run_id for hit in veille.archive.search("news").hits] == ["bbbb"]


@pytest.mark.both_databases
def test_what_is_missing_is_indexed_once(veille, news):
    news.finds("Tea again")
    db = veille._session.db
    db.execute("DELETE FROM archive")
    search.add_missing(db)
    search.add_missing(db)
    assert sorted(kinds(veille)) == ["finding", "finding", "report"]


@pytest.mark.both_databases
def test_a_job_that_is_deleted_for_good_leaves_nothing(veille, news):
    veille.jobs.remove(news.id)
    veille.trash.empty()
    assert_no_trace(veille._session.db)


@pytest.mark.both_databases
def test_what_is_pruned_is_not_found(veille, news, clock):
    db = veille._session.db
    db.execute("UPDATE findings SET run_id = 'gone', taken_at = seen_at")
    clock.skip(days=400)
    news.reports("Coffee")
    with db.transaction():
        retention.prune_job(db, news.id, retention.Policy(report_days=365), veille.now(), needed=1, limit=100)
    assert kinds(veille) == []
    assert kinds(veille, "coffee") == ["report"]
    assert db.value("SELECT COUNT(*) FROM archive") == 1


def test_a_backup_brings_the_index_back(veille, news, tmp_path):
    veille.backups.create(tmp_path / "b.tar.gz")
    veille.jobs.remove(news.id)
    veille.backups.restore(tmp_path / "b.tar.gz")
    assert sorted(kinds(veille)) == ["finding", "report"]


def test_a_copy_to_postgres_finds_the_same(veille, news, databases, monkeypatch):
    with databases.fresh(migrated=False) as url:
        veille.db.copy(url)
        before = veille.archive.search("tea")
        monkeypatch.setenv("VEILLE_DATABASE_URL", url)
        with Veille() as moved:
            assert moved.archive.search("tea") == before
    assert len(before.hits) == 2
