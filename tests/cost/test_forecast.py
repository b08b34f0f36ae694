"""What a job is likely to cost in a month."""

from datetime import timedelta
from email.utils import format_datetime

import pytest

from tests.support.cli import InProcess
from tests.support.tables import table

pytestmark = pytest.mark.both_databases

PRICED = "anthropic:claude-sonnet-4-5"  # $3 for a million tokens in, and $15 out


def forecast(veille, schedule="every 1d", prompt="Hi", **settings):
    return veille.jobs.forecast(veille.jobs.create(schedule, prompt, **{"model": PRICED} | settings))


def test_a_new_job_is_priced_from_the_list(veille):
    assert forecast(veille).cost_usd == pytest.approx(30 * (1_000 * 3 + 500 * 15) / 1e6)


@table(
    ("schedule", "settings", "count"),
    {
        "a daily job": ("every 1d", {}, 30),
        "more slots than are counted one by one": ("every 1m", {}, 43_200),
        "a job that runs once": ("in 2h", {}, 1),
        "--repeat ends it": ("every 1h", {"repeat": 5}, 5),
        "only the active hours": ("0 * * * *", {"active_hours": "08:30-12:30"}, 120),
    },
)
def test_the_runs_of_a_month_are_counted(veille, schedule, settings, count):
    assert forecast(veille, schedule, **settings).runs == pytest.approx(count, rel=0.001)


@table(
    ("schedule", "settings"),
    {
        "a local model": ("every 1d", {"model": "ollama:qwen3"}),
        "a model that no list has": ("every 1d", {"model": "groq:made-up"}),
        "no model call": ("every 1d", {"prompt": None, "model": None, "monitor_url": "https://example.org/"}),
        "no slots": ("never", {}),
    },
)
def test_no_cost_is_made_up(veille, schedule, settings):
    assert forecast(veille, schedule, **settings) is None


def test_a_job_that_has_run_is_priced_from_its_runs(veille, model):
    model.script("Hello")
    job = veille.jobs.create("every 1d", "Hi")
    veille.runs.now(job.id)
    veille._session.db.execute("UPDATE runs SET cost_usd = 0.5")
    assert str(veille.jobs.forecast(job)) == "about $15.00 a month for 30 runs (from its past runs)"


def test_a_monitor_is_priced_as_if_it_always_changed(veille):
    assert "30 runs, if each finds a change" in str(forecast(veille, monitor_url="https://example.org/"))


def feeds(site, now, count, a_day):
    """Each holds two days of entries, which take about 370 characters each in a prompt."""
    for feed in range(count):
        items = "".join(
            f"<item><title>Story {feed}.{n}</title><link>{site.url(f'/{feed}/{n}')}</link>"
            f"<description>{'Tea is up. ' * 26}</description>"
            f"<pubDate>{format_datetime(now - timedelta(days=n / a_day))}</pubDate></item>"
            for n in range(2 * a_day)
        )
        site.serve(f"<rss><channel>{items}</channel></rss>", f"/{feed}", content_type="application/rss+xml")
    return [site.url(f"/{feed}") for feed in range(count)]


def test_sources_that_were_never_checked_are_taken_for_busy_feeds(veille):
    ahead = forecast(veille, sources=[f"https://example.org/{n}" for n in range(16)])
    assert ahead.cost_usd == pytest.approx(2.1, rel=0.1)
    assert "taking 16 sources for busy feeds" in str(ahead)


@table(
    ("schedule", "a_day", "dollars"),
    {
        "quiet feeds": ("every 1d", 1, 0.5),
        "a day that fits in one request": ("every 1d", 8, 1.4),
        "a day that is chosen from": ("every 1d", 40, 4.5),
        "a week of them": ("every 7d", 8, 0.9),
    },
)
def test_checked_feeds_are_priced_by_what_they_publish(veille, site, clock, schedule, a_day, dollars):
    job = veille.jobs.create(schedule, "Hi", sources=feeds(site, clock(), 16, a_day), model=PRICED)
    veille.findings.collect(job.id)
    ahead = veille.jobs.forecast(veille.jobs.get(job.id))
    assert ahead.cost_usd == pytest.approx(dollars, rel=0.1)
    assert ahead.unknown_sources == 0


def test_create_and_show_say_what_a_month_costs(home):
    cli = InProcess()
    assert "about $0.3" in cli("create", "every 1d", "Hi", "--name", "hi", "--model", PRICED).stdout
    assert "a month for 30 runs" in cli("show", "hi").stdout


URGENT = {"urgent": "Fire", "monitor_url": "https://example.org/"}  # taken to bring 16 entries a day


@table(
    ("settings", "count"),
    {
        "no more than there are findings": ({}, 480),
        "one for each --urgent-every": ({"urgent_every": "6h"}, 120),
        "one for each check": ({"check_every": "12h"}, 60),
        "none without checks": ({"check_every": "off"}, 0),
        "none for a word": ({"urgent": None, "urgent_match": "fire"}, 0),
    },
)
def test_the_urgent_questions_of_a_month_are_counted(veille, settings, count):
    assert forecast(veille, **URGENT | settings).urgent_questions == count


def test_the_questions_are_added_to_the_runs(veille):
    veille.memory.add("We sell tea in tins.")
    asking = 480 * ((150 + 26 / 4 + 25) * 3 + 10 * 15) / 1e6
    both, runs = forecast(veille, **URGENT), forecast(veille, **URGENT | {"urgent": None})
    assert both.cost_usd == pytest.approx(runs.cost_usd + asking)
    assert "30 runs, if each finds a change, and up to 480 urgent questions" in str(both)


def test_a_digest_costs_its_questions(veille):
    estimate = forecast(veille, prompt=None, **URGENT)
    assert str(estimate).startswith("about $0.33 a month for up to 480 urgent questions (from list prices")


def test_urgent_runs_are_no_part_of_the_average(veille, model):
    model.script("Hello", "Hello again")
    job = veille.jobs.create("every 1d", "Hi")
    first, _ = veille.runs.now(job.id), veille.runs.now(job.id)
    veille._session.db.execute("UPDATE runs SET cost_usd = 0.5")
    veille._session.db.execute("UPDATE runs SET cost_usd = 0.01, urgent = 1 WHERE id = ?", first.id)
    assert veille.jobs.forecast(job).cost_usd == pytest.approx(15)
