"""A store of each earlier format is copied, then migrated."""

import asyncio
import json
import subprocess
from contextlib import closing
from datetime import timedelta
from email.utils import format_datetime
from functools import partial

import pytest

from tests.support.command import VEILLE
from tests.support.feeds import entry, rss
from tests.support.tables import table
from veille import StoreError, Veille
from veille.changes.compare import new_baseline
from veille.jobs.source import Source
from veille.ledger import sifting
from veille.report.bullets import bullet
from veille.sources.fetched import Fetched
from veille.store.database import stamp
from veille.store.opening import COPIES_KEPT, VERSION, migrate
from veille.store.sqlite import SQLite


def old_store(home, version):
    home.mkdir(exist_ok=True)
    (home / "veille.db").unlink(missing_ok=True)
    with closing(SQLite(home / "veille.db")) as db:
        db.use_wal()
        migrate(db, up_to=version)
        db.execute(
            "INSERT INTO jobs (id, name_key, spec, state, created_at, completed_runs, anchor, attempt)"
            " VALUES ('aaaaaaaaaaaa', 'old', ?, 'paused', 1, 1, 1, 1)",
            '{"name": "old", "schedule": "every 1h", "timezone": "UTC", "prompt": "Go."}',
        )
        db.execute(
            "INSERT INTO runs (id, job_id, status, attempt, started_at, finished_at, report, owner)"
            " VALUES ('bbbb', 'aaaaaaaaaaaa', 'reported', 1, 1, 2, 'News.', 'x')"
        )


def format_and_report(file):
    with closing(SQLite(file)) as db:
        return db.value("SELECT MAX(version) FROM migrations"), db.value("SELECT report FROM runs")


@pytest.mark.parametrize("version", range(1, VERSION))
def test_an_old_store_is_copied_and_migrated_and_its_copy_can_be_restored(veille, home, version):
    old_store(home, version)
    assert [run.report for run in veille.runs.list("old")] == ["News."]
    (copy,) = (home / "backups").iterdir()
    assert format_and_report(copy) == (version, "News.")
    assert copy.stat().st_mode & 0o777 == 0o600

    veille.jobs.remove("old")
    (home / ".env").write_text("A=1")
    veille.backups.restore(copy)
    assert format_and_report(home / "veille.db") == (VERSION, "News.")
    assert (home / ".env").exists()


def test_a_backup_of_an_old_home_leaves_it_alone_and_is_migrated_on_restore(veille, home, tmp_path):
    old_store(home, 1)
    veille.backups.create(tmp_path / "b.tar.gz")
    assert format_and_report(home / "veille.db") == (1, "News.")
    veille.backups.restore(tmp_path / "b.tar.gz")
    assert format_and_report(home / "veille.db") == (VERSION, "News.")


def test_without_a_copy_there_is_no_migration(veille, home):
    old_store(home, 1)
    (home / "backups").write_text("in the way")
    with pytest.raises(StoreError, match="before upgrading"):
        veille.jobs.list()
    assert format_and_report(home / "veille.db") == (1, "News.")


def test_only_the_last_copies_are_kept_and_a_new_store_needs_none(home):
    with Veille() as veille:
        veille.jobs.list()
    assert not (home / "backups").exists()
    for version in range(1, VERSION):
        old_store(home, version)
        with Veille() as veille:
            veille.jobs.list()
    kept = sorted(format_and_report(file)[0] for file in list((home / "backups").iterdir()))
    assert kept == list(range(VERSION - COPIES_KEPT, VERSION))


def test_processes_that_start_together_make_one_copy(home):
    old_store(home, 1)
    processes = [subprocess.Popen([VEILLE, "list"], stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert [format_and_report(file) for file in list((home / "backups").iterdir())] == [(1, "News.")]


@table(
    ("stems", "report", "is_sent"),
    {
        "under the heading that it had": ("acme", "## Acme\n- Fog", False),
        "under another heading": ("acme", "## Globex\n- Fog", True),
        "under none, as before": ("", "- Fog", False),
        "under one, having had none": ("", "## Globex\n- Fog", True),
    },
)
def test_an_item_of_format_8_is_known_after_its_run_was_pruned(veille, home, stems, report, is_sent):
    old_store(home, 18)
    with closing(SQLite(home / "veille.db")) as db:
        db.execute(
            "INSERT INTO ledger (job_id, text, scope, first_reported_at, last_reported_at, sent, seen, times)"
            " VALUES ('aaaaaaaaaaaa', 'Fog', ?, 5, 5, 1, 1, 1)",
            stems,
        )
    sifted = asyncio.run(sifting.sift(veille._session.db, "a" * 12, "run", report, veille.now()))
    assert bool(sifted.report) == is_sent


def test_the_reports_of_two_old_jobs_are_ordered_by_their_times(veille, home):
    old_store(home, 28)
    with closing(SQLite(home / "veille.db")) as db:
        db.execute(
            "INSERT INTO jobs (id, name_key, spec, state, created_at, completed_runs, anchor, attempt)"
            " SELECT 'b', 'other', REPLACE(spec, 'old', 'other'), state, 1, 1, 1, 1 FROM jobs"
        )
        db.execute_many(
            "INSERT INTO ledger (job_id, text, headings, first_reported_at, last_reported_at, sent, seen,"
            " times) VALUES (?, ?, '[]', 1, ?, ?, ?, 1)",
            [("a" * 12, "The kettle is in stock.", 1000, 9, 9), ("b", "The kettle is sold out.", 2000, 1, 1)],
        )
    for name in ("old", "other"):
        veille.jobs.edit(name, ledger="me")
    sift = partial(sifting.sift, veille._session.db, "a" * 12, "run", now=veille.now())
    assert asyncio.run(sift("The kettle is in stock.")).report
    assert not asyncio.run(sift("The kettle is sold out.")).report


def test_a_record_that_waited_in_format_18_is_told_by_its_fields(veille, home):
    old_store(home, 18)
    with closing(SQLite(home / "veille.db")) as db:
        db.execute(
            "INSERT INTO findings (id, job_id, source, kind, title, link, text, seen_at, details)"
            " VALUES ('f', 'aaaaaaaaaaaa', 'Shop', 'changed', 'Shirt', '', 'name: Shirt; p: 2; q: 2', 5, ?)",
            '{"old_text": "name: Shirt; p: 1; q: 2"}',
        )
    assert [bullet(each) for each in veille.findings.list("old")] == ["- Changed: Shirt: p: 1 → 2"]


def test_a_busy_feed_of_an_old_store_is_paced_before_its_job_runs_again(veille, home, site, clock):
    def hourly(newest):
        dates = {
            n: format_datetime(clock() - timedelta(hours=newest - n)) for n in range(newest - 4, newest + 1)
        }
        return rss(*(entry(n, pubDate=date) for n, date in dates.items()))

    old_store(home, 20)
    source = Source(id="cccccccccccc", address=site.url())
    spec = {"name": "old", "schedule": "every 1d", "timezone": "UTC"}
    spec["sources"] = [{"id": source.id, "url": source.address}]
    content = new_baseline(Fetched(hourly(10).encode(), url=site.url()), source).pack()
    with closing(SQLite(home / "veille.db")) as db:
        slot, row = stamp(clock() + timedelta(days=1)), ("aaaaaaaaaaaa", source.key)
        sql = "UPDATE jobs SET spec = ?, state = 'scheduled', slot = ?, next_run_at = ?"
        db.execute(sql, json.dumps(spec), slot, slot)
        sql = "INSERT INTO sources (job_id, key, version, checked_at) VALUES (?, ?, 1, ?)"
        db.execute(sql, *row, stamp(clock()))
        db.execute("INSERT INTO source_contents (job_id, key, content) VALUES (?, ?, ?)", *row, content)
    veille.tick()
    assert site.requests == []
    clock.skip(hours=2)
    site.serve(hourly(12))
    veille.tick()
    assert len(veille.findings.list("old")) == 2
