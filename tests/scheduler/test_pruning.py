"""Retention: what is dropped, and what never is."""

from datetime import timedelta
from itertools import count

import pytest

from tests.support.command import script
from veille.records import Message, Run, Transcript
from veille.scheduler import pruning
from veille.store import outbox, runs
from veille.store.database import stamp

pytestmark = pytest.mark.both_databases


MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


class History:
    """Writes runs straight into the store, since a year of real ones takes too long."""

    def __init__(self, veille, clock):
        self.veille, self.clock, self.db = veille, clock, veille._session.db
        self._ids = count()

    def job(self):
        return self.veille.jobs.create("1h", "Go.", paused=True).id

    def add(self, job, status, number=1, *, ago=timedelta(), calls=0, message=None, step=MINUTE):
        end, made = self.clock() - ago, []
        with self.db.transaction():
            for back in range(number, 0, -1):
                time, run_id = end - back * step, f"{next(self._ids):016x}"
                run = Run(id=run_id, job_id=job, started_at=time, owner="x", status=status, model_calls=calls)
                runs.claim(self.db, run)
                runs.save_transcript(self.db, run_id, Transcript(prompt="Go."))
                if message:
                    about = {"job_id": job, "job_name": "j", "run_id": run_id, "created_at": time}
                    outbox.add(
                        self.db,
                        Message(id=run_id, kind="report", target="t", text="News.", state=message, **about),
                    )
                made.append(run_id)
            self.db.execute("UPDATE jobs SET last_run_at = ? WHERE id = ?", stamp(end), job)
        return made

    def tidy(self):
        self.clock.skip(hours=1)
        self.veille._session.with_engine("tick", pruning.tidy)

    def ids(self, table="runs", column="id"):
        return {each for (each,) in self.db.all(f"SELECT {column} FROM {table}")}


@pytest.fixture
def history(veille, clock):
    return History(veille, clock)


@pytest.mark.parametrize("status", ["unchanged", "silent", "failed", "blocked", "interrupted", "missed"])
def test_only_the_last_runs_without_a_report_are_kept(history, status):
    job, other = history.job(), history.job()
    kept = history.add(job, "reported", ago=DAY) + history.add(other, status, 3, ago=900 * DAY)
    kept += history.add(job, status, 1300)[-100:]
    history.tidy()
    assert history.ids() == history.ids("transcripts", "run_id") == set(kept)


def test_reports_are_kept_until_the_user_sets_a_limit(history, veille, model, clock):
    job = history.job()
    model.script("Old news.")
    unread = veille.runs.now(job)
    clock.skip(days=400)
    made = history.add(job, "reported", 2100)
    veille.tick()
    assert history.ids() == {unread.id, *made}
    assert [run.report for run in veille.inbox.list(unread=True)] == ["Old news."]


def test_a_text_that_a_model_took_out_of_memory_is_kept_until_the_user_sets_a_limit(history, veille, home):
    history.add(history.job(), "unchanged")
    veille.delegate("bot").change_memory(lambda draft: draft.add("memory", "Likes tea."))
    veille.memory.add("Lives in Oslo.")
    veille.memory.remove("Oslo")
    veille.delegate("bot").change_memory(lambda draft: draft.remove("memory", "tea"))
    history.clock.skip(days=400)
    veille.tick()
    assert [change.before for change in veille.memory.log()] == ["Likes tea."]

    (home / "config.toml").write_text("keep_journal_days = 90")
    history.tidy()
    assert veille.memory.log() == []


def test_reports_are_capped_and_fewer_keep_a_transcript(history, home):
    (home / "config.toml").write_text("keep_reports = 2000")
    made = history.add(history.job(), "reported", 2700, message="sent")
    history.tidy()
    assert history.ids() == history.ids("outbox") == set(made[-2000:])
    assert history.ids("transcripts", "run_id") == set(made[-30:])


def test_the_users_limit_holds_for_reports_that_were_never_delivered(history, home):
    (home / "config.toml").write_text("keep_reports = 100")
    made = history.add(history.job(), "reported", 120, message="failed")
    history.tidy()
    assert history.ids() == history.ids("outbox") == set(made[-100:])


def test_reports_age_out_also_for_an_idle_job_but_not_those_that_prompts_show(history, clock, home):
    made = history.add(history.job(), "reported", 150)
    (home / "config.toml").write_text("keep_report_days = 365")
    history.tidy()
    assert history.ids() == set(made)
    clock.skip(days=366)
    history.tidy()
    assert history.ids() == set(made[-pruning.NEEDED_REPORTS :])


@pytest.mark.own_store  # uses a PRAGMA
def test_the_store_stops_growing_for_jobs_that_check_fail_and_report_every_minute(history, clock, home):
    (home / "config.toml").write_text("keep_reports = 200")
    jobs = {status: history.job() for status in ("unchanged", "failed", "reported")}
    pages = []
    for _ in range(24):
        for status, job in jobs.items():
            history.add(job, status, 60, message="sent" if status == "reported" else None)
        history.tidy()
        pages.append(history.db.value("PRAGMA page_count"))
    assert len(history.ids()) == 400
    assert pages[-1] <= pages[8] * 1.1


def test_what_is_still_needed_outlives_any_setting(history, home):
    (home / "config.toml").write_text("keep_runs = 1\nkeep_reports = 1\nkeep_report_days = 1")
    job = history.job()
    unsent = history.add(job, "reported", ago=800 * DAY, message="pending")
    unsent += history.add(job, "failed", ago=29 * DAY, message="failed")
    kept = history.add(job, "running", ago=700 * DAY)
    kept += history.add(job, "reported", 120, ago=600 * DAY)[-100:]
    kept += history.add(job, "silent", 3, ago=500 * DAY, calls=1)[-1:]
    kept += history.add(job, "unchanged", 600)[-1:]
    answered = runs.last_answered(history.db, job)
    history.tidy()
    assert history.ids() == set(kept + unsent)
    assert history.ids("outbox") == set(unsent)
    assert runs.last_answered(history.db, job) == answered


def test_the_ledger_and_usage_outlive_their_run(veille, history, model, clock, home):
    (home / "config.toml").write_text("keep_report_days = 365")
    job = veille.jobs.create("1h", "Go.", continuity=True, paused=True)
    model.script("- Version 2.4.0 is out", "- Version 2.4.0 is out")
    first = veille.runs.now(job.id)
    clock.skip(days=400)
    history.add(job.id, "reported", 100, calls=1)
    history.tidy()
    assert first.id not in history.ids()
    assert veille.runs.now(job.id).status == "silent"
    assert veille.usage(days=500).model_calls == 2


@pytest.mark.slow
def test_sent_messages_resolved_incidents_and_the_journal_have_their_time(veille, history, clock, home):
    mended, broken = (
        veille.jobs.create("1h", script=script(home, name, "exit 1"), no_agent=True, paused=True).id
        for name in ("a.sh", "b.sh")
    )
    veille.runs.now(mended), veille.runs.now(broken)
    script(home, "a.sh", "echo fine")
    veille.runs.now(mended)
    veille.memory.add("Likes tea.")
    history.add(history.job(), "reported", 600, message="sent")

    def sizes_after(days):
        clock.skip(days=days)
        history.tidy()
        return [len(history.ids(table)) for table in ("outbox", "incidents", "memory_journal")]

    assert [sizes_after(days) for days in (28, 3, 60)] == [[600, 2, 1], [0, 2, 1], [0, 1, 0]]
    assert history.ids("incidents", "job_id") == {broken}
    assert "Likes tea." in (home / "memories/MEMORY.md").read_text()


def test_more_jobs_than_one_batch_are_all_pruned(history, home):
    (home / "config.toml").write_text("keep_runs = 1")
    kept = {history.add(history.job(), "unchanged", 9)[-1] for _ in range(pruning.BATCH_JOBS + 20)}
    history.tidy()
    assert history.ids() == kept


def test_it_is_due_once_an_hour_and_after_the_clock_is_set_back(history, clock):
    assert not pruning.is_due(history.db, clock() + DAY)
    history.add(history.job(), "unchanged")
    history.tidy()
    due = [pruning.is_due(history.db, clock() + minutes * MINUTE) for minutes in (0, 58, 61, -120)]
    assert due == [False, False, True, True]


@pytest.mark.parametrize(
    "setting", ['keep_runs = "all"', "keep_runs = 0", "keep_runs = [", f"keep_runs = {10**30}"]
)
def test_a_wrong_or_huge_setting_deletes_nothing(history, home, setting):
    made = history.add(history.job(), "unchanged", 150)
    (home / "config.toml").write_text(setting)
    history.tidy()
    assert history.ids() == set(made)


def test_an_idle_tick_prunes(veille, history):
    made = history.add(history.job(), "unchanged", 150)
    veille.tick()
    assert history.ids() == set(made[-100:])
