import pytest

from tests.support.command import started
from tests.support.model import calls, fails, hangs

pytestmark = pytest.mark.both_databases


LOOP = calls("notepad_set", key="k", value="v")
ZONES = ("America/New_York", "Asia/Tokyo")


def alerts(hook):
    return [post.json["text"] for post in hook.posts if post.json["kind"] == "alert"]


def test_a_budget_stops_a_looping_job_alerts_once_and_lifts_at_midnight(veille, model, hook, clock):
    clock.set("2030-01-01T21:00Z")
    job = veille.jobs.create("1m", "Go.", daily_tokens=300, deliver=hook.url(), timezone="Europe/Paris")
    model.default = LOOP

    runs = [veille.runs.now(job.id) for _ in range(3)]

    assert [(run.status, run.model_calls) for run in runs] == [("failed", 3), ("blocked", 0), ("blocked", 0)]
    assert len(model.requests) == 3
    (alert,) = alerts(hook)
    assert "--daily-tokens" in alert

    clock.set("2030-01-01T23:01Z")
    model.default = "Fine."
    assert veille.runs.now(job.id).status == "reported"


def test_the_overall_budget_counts_every_job_even_a_removed_one(veille, model, monkeypatch):
    monkeypatch.setenv("VEILLE_DAILY_TOKENS", "100")
    first, second = (veille.jobs.create("1h", "Go.") for _ in range(2))
    veille.runs.now(first.id)
    veille.jobs.remove(first.id)

    run = veille.runs.now(second.id)

    assert run.status == "blocked"
    assert "VEILLE_DAILY_TOKENS" in run.error


def test_the_overall_budget_has_the_homes_day_in_every_zone(veille, model, clock, monkeypatch):
    monkeypatch.setenv("VEILLE_DAILY_TOKENS", "100")
    clock.set("2030-01-01T20:00Z")  # January 2 in Tokyo
    new_york, tokyo = (veille.jobs.create("1h", "Go.", timezone=zone) for zone in ZONES)
    veille.runs.now(new_york.id)
    assert veille.runs.now(tokyo.id).status == "blocked"

    clock.set("2030-01-02T00:01Z")  # still January 1 in New York
    assert veille.runs.now(new_york.id).status == "reported"


def test_the_usage_table_has_the_homes_days(veille, model, clock, site):
    clock.set("2030-01-01T20:00Z")
    site.serve("<p>Nothing moves.</p>")
    jobs = [veille.jobs.create("1h", "Go.", timezone=zone, monitor_url=site.url()) for zone in ZONES]
    for job in jobs * 2:
        veille.runs.now(job.id)

    (day,) = veille.usage().by_day

    assert day.day == "2030-01-01"
    assert day.model_calls == 2
    assert day.saved_calls == 2
    assert veille.usage(jobs[1].id, days=1).model_calls == 1


def test_a_jobs_own_budget_outlasts_the_homes_midnight(veille, model, clock):
    clock.set("2030-01-01T23:00Z")
    job = veille.jobs.create("1h", "Go.", daily_tokens=100, timezone="America/New_York")
    veille.runs.now(job.id)
    clock.set("2030-01-02T01:00Z")
    assert veille.runs.now(job.id).status == "blocked"


def test_a_cost_budget_uses_the_list_price(veille, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-loopback-server")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    job = veille.jobs.create("1h", "Go.", model="openai:gpt-4o", daily_cost="$0.0008")

    assert [veille.runs.now(job.id).status for _ in range(3)] == ["reported", "reported", "blocked"]
    assert veille.usage(job.id).cost_usd == pytest.approx(2 * (100 * 2.5 + 20 * 10) / 1e6)


def test_a_cost_budget_says_when_it_cannot_hold(veille, model):
    run = veille.runs.now(veille.jobs.create("1h", "Go.", daily_cost=1).id)
    assert "price of custom:scripted is not known" in run.warnings[0]


def test_what_a_killed_run_spent_still_counts(veille, model):
    job = veille.jobs.create("1h", "Go.", daily_tokens=10_000)
    model.script(LOOP, hangs())
    with started("run", job.id) as process:
        assert model.hanging.wait(60)
        process.kill()
    assert veille.usage().input_tokens == 100


def test_usage_shows_the_calls_that_the_monitor_saved(veille, model, site):
    site.serve("<p>Nothing moves.</p>")
    paid, free = (veille.jobs.create("1h", prompt, monitor_url=site.url()) for prompt in ("Go.", None))
    for _ in range(3):
        veille.runs.now(paid.id), veille.runs.now(free.id)

    usage = veille.usage()

    assert usage.model_calls == 1
    assert usage.saved_calls == 2
    assert usage.output_tokens == 20
    assert usage.cost_usd is None
    assert [each.job_name for each in usage.by_job] == [paid.name]


def test_a_job_that_fails_every_minute_backs_off_until_it_works(veille, model, clock):
    clock.set("2030-01-01T00:00:05Z")
    job = veille.jobs.create("* * * * *", "Go.")
    model.default = fails(500)
    minutes = []
    for _ in range(10):
        slot = veille.jobs.get(job.id).next_run_at
        clock.set(slot.replace(second=5).isoformat())
        minutes += [run.scheduled_at.hour * 60 + run.scheduled_at.minute for run in veille.tick()]
    assert minutes == [1, 2, 3, 5, 9, 17, 33, 65, 125, 185]

    model.default = "Back."
    veille.runs.now(job.id)
    assert f"{veille.jobs.get(job.id).next_run_at:%H:%M}" == "03:06"


def test_a_daily_job_never_skips_a_day_for_failing(veille, model, clock):
    veille.jobs.create("every 1d", "Go.")
    model.default = fails(500)
    for _ in range(5):
        clock.skip(days=1)
        assert len(veille.tick()) == 1


def test_the_fallback_starts_afresh(veille, model):
    job = veille.jobs.create("1h", "Go.", fallback_model="spare")
    model.script(LOOP, fails(500), "From the spare.")

    run = veille.runs.now(job.id)

    assert run.report == "From the spare."
    assert run.model == "custom:spare"
    assert veille.notepads.list(job.id) == {}
    assert [request["model"] for request in model.requests] == ["scripted", "scripted", "spare"]
    assert "custom:scripted failed" in run.warnings[0]


def test_a_run_waits_out_a_busy_provider(veille, model, monkeypatch):
    monkeypatch.delenv("VEILLE_MODEL_RETRIES")
    model.script(*[fails(529, headers={"Retry-After": "0"})] * 5, "At last.")
    assert veille.runs.now(veille.jobs.create("1h", "Go.").id).report == "At last."


def test_a_long_wait_is_not_made_while_a_fallback_can_answer(veille, model, monkeypatch):
    monkeypatch.delenv("VEILLE_MODEL_RETRIES")
    model.script(fails(429, headers={"Retry-After": "45"}))
    assert veille.runs.now(veille.jobs.create("1h", "Go.", fallback_model="spare").id).model == "custom:spare"


def test_when_both_models_fail_the_error_names_both_causes(veille, model):
    job = veille.jobs.create("1h", "Go.", fallback_model="anthropic:claude-sonnet-4-6")
    model.script(fails(500))
    run = veille.runs.now(job.id)
    assert run.status == "failed"
    assert "500" in run.error
    assert "ANTHROPIC_API_KEY" in run.error
