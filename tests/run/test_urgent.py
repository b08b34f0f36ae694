"""What cannot wait is told at once, and the rest at seven."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import judge
from tests.support.briefing import Desk, article, choosing, citing_all, is_choosing, large_day, last_message
from tests.support.command import started, wait_until
from tests.support.model import Says, fails
from tests.support.tables import table
from veille import InvalidError, Veille

pytestmark = pytest.mark.both_databases

RECALL = article("recall", "Acme recalls its Varnholm kettles over burns")
RETOLD = article("retold", "Varnholm kettles: Acme recalls them after burns", outlet="globex")
TEA, FIGS = article("tea", "Tea is dear"), article("figs", "Figs are cheap")


def careful(request):
    if judge.is_question(request):
        return judge.naming("Varnholm")
    return choosing("ecall") if is_choosing(request) else citing_all


class Watch(Desk):
    """A briefing at seven, whose ticks begin at nine."""

    def __init__(self, veille, site, clock, hook, **settings):
        clock.set("2031-03-03T09:00:00+00:00")
        settings = {
            "urgent": "A recall",
            "deliver": hook.url("/later"),
            "urgent_deliver": hook.url("/now"),
        } | settings
        super().__init__(veille, site, **settings)
        veille.jobs.edit(self.job, schedule="daily at 7am")
        self._clock, self._hook = clock, hook
        veille.tick()

    def tick(self, *feeds, minutes=20):
        self.publish(*feeds)
        self._clock.skip(minutes=minutes)
        return self._veille.tick()

    def at_seven(self):
        self._clock.set("2031-03-04T07:00:10+00:00")
        (run,) = self._veille.tick()
        return run

    def sent(self, kind="report"):
        return [(post.path, post.json["text"]) for post in self._hook.posts if post.json["kind"] == kind]


@pytest.fixture
def watching(veille, site, clock, hook, model):
    model.default = careful
    return lambda **settings: Watch(veille, site, clock, hook, **settings)


def questions(model):
    return [last_message(each).split("\n")[1:-1] for each in model.requests if is_choosing(each)]


def test_urgent_news_is_told_at_once_and_the_rest_at_seven(watching, veille):
    watch = watching(repeat=2)
    (run,) = watch.tick([RECALL, TEA])
    assert (run.urgent, run.triggered_by) == (True, "urgent")
    assert watch.fates() == {"recall": "told", "tea": "waiting"}
    assert not watch.at_seven().urgent
    assert watch.sent() == [
        ("/now", f"- {RECALL['title']} ([acme.example]({RECALL['link']}))"),
        ("/later", f"- Tea is dear ([acme.example]({TEA['link']}))"),
    ]
    assert veille.jobs.get(watch.job).completed_runs == 1


def test_each_headline_is_asked_about_once_also_across_a_restart(watching, model, clock):
    watch = watching()
    watch.tick([TEA])
    watch.tick()
    watch.publish([FIGS, TEA])
    clock.skip(minutes=20)
    with Veille(clock=clock) as restarted:
        restarted.tick()
    assert questions(model) == [["1 Outlet 0: Tea is dear"], ["1 Outlet 0: Figs are cheap"]]
    assert "A recall" in model.prompts[0]


def test_an_answer_of_none_leaves_no_run_but_is_booked(watching, veille):
    watch = watching()
    assert watch.tick([TEA]) == []
    assert veille.runs.list(watch.job) == []
    assert veille.usage(watch.job).model_calls == 1


def test_sources_are_checked_every_ten_minutes_and_the_model_asked_every_fifteen_at_most(
    watching, site, model
):
    watch, seen = watching(), len(site.requests)
    for number in range(12):
        watch.tick([article(f"no{number}x")], minutes=5)
    assert len(site.requests) - seen == 2 * 6
    assert list(map(len, questions(model))) == [1, 2, 2]


def test_the_same_story_from_a_second_outlet_interrupts_nobody(watching):
    watch = watching()
    watch.tick([RECALL])
    watch.tick([RECALL], [RETOLD], minutes=60)
    assert len(watch.sent()) == 1
    assert watch.fates() == {"recall": "told", "retold": "repeat"}


def test_an_urgent_report_is_written_in_one_turn_with_what_the_reader_was_told(watching, model):
    watch = watching(tools=["shell"])
    watch.tick([RECALL])
    watch.tick([article("lamps", "Lamp recall")])
    assert "tools" not in model.requests[-1]
    assert RECALL["title"] in last_message(model.requests[-1])


def test_the_briefing_is_shown_what_was_told_of_a_story_that_develops(watching, model):
    watch = watching()
    watch.tick([RECALL])
    watch.tick([article("refund", "Acme refunds its Varnholm kettles after the burns")])
    watch.at_seven()
    writing = next(each for each in reversed(model.prompts) if "## The monitored" in each)
    assert f"The reader was told on Monday 2031-03-03 09:20: {RECALL['title']}" in writing


def test_what_the_writer_leaves_out_waits_for_the_briefing(watching, model):
    watch = watching()
    model.script(choosing("ecall"), "[SILENT]")
    watch.tick([RECALL])
    assert watch.tick() == []
    assert "recalls" in watch.at_seven().report


@table(
    ("answer", "asked"),
    {"fails": (fails(503), 2), "rambles": ("Oh dear.", 1), "is filtered": (Says(finish="content_filter"), 1)},
)
def test_everything_waits_for_the_schedule_if_the_question(watching, model, answer, asked):
    watch = watching()
    model.script(*[answer] * asked)
    assert watch.tick([RECALL]) == watch.tick() == []
    assert len(questions(model)) == asked
    assert "recalls" in watch.at_seven().report


@table("chooser", {"the job's model": None, "another model": "small"})
def test_the_fallback_model_is_asked_if_the_question_fails(watching, model, monkeypatch, chooser):
    monkeypatch.setenv("VEILLE_CHOOSER_MODEL", chooser or "")
    watch = watching(fallback_model="spare")
    model.default = lambda request: careful(request) if request["model"] == "spare" else fails(503)
    (run,) = watch.tick([RECALL, TEA])
    assert "recalls" in run.report
    assert watch.tick() == []
    assert len(questions(model)) == 2


def test_a_question_that_both_models_fail_names_both_and_is_asked_again(watching, model, veille):
    watch = watching(fallback_model="spare")
    model.script(*[fails(503)] * 4)
    assert watch.tick([RECALL]) == watch.tick() == []
    assert "The fallback failed too" in watch.sent("alert")[0][1]
    assert "recalls" in watch.tick()[0].report


def test_a_lasting_failure_alerts_once_and_recovers(watching, model):
    watch = watching()
    model.script(*[fails(503)] * 4)
    watch.tick([RECALL])
    assert watch.sent("alert") == []
    for _ in range(4):
        watch.tick()
    assert [len(watch.sent(kind)) for kind in ("alert", "recovery", "report")] == [1, 1, 1]
    assert "cannot tell urgent news" in watch.sent("alert")[0][1]


def test_an_urgent_run_that_fails_is_tried_again_without_another_question(watching, model):
    watch = watching()
    model.script(choosing("ecall"), fails(503))
    assert [run.status for run in watch.tick([RECALL]) + watch.tick(minutes=10)] == ["failed", "reported"]
    assert len(questions(model)) == 1


def test_urgent_runs_that_fail_alert_and_the_briefing_that_tells_their_news_ends_that(watching, model):
    watch = watching()
    model.script(choosing("ecall"), fails(400), fails(400))
    watch.tick([RECALL])
    watch.tick()
    assert "recalls" in watch.at_seven().report
    assert [len(watch.sent(kind)) for kind in ("alert", "recovery")] == [1, 1]


def test_an_urgent_report_leaves_the_briefings_retry_in_place(watching, model):
    watch = watching(retry="30m")
    watch.tick([TEA])
    model.script(fails(503))
    assert watch.at_seven().status == "failed"
    watch.tick([RECALL], minutes=16)
    (retry,) = watch.tick(minutes=16)
    assert (retry.triggered_by, "Tea" in retry.report, "recalls" in retry.report) == ("retry", True, False)


def test_questions_leave_half_of_a_budget_to_the_scheduled_report(watching, model, veille):
    watch = watching(daily_tokens=600)  # a call takes 120
    for number in range(6):
        watch.tick([article(f"no{number}x")])
    assert len(questions(model)) == 3
    assert "half spent" in watch.sent("alert")[0][1]
    assert veille.runs.now(watch.job).tally.told == 6


def test_outside_the_active_hours_nothing_is_asked_until_they_begin(watching, model):
    watch = watching(active_hours="07:00-10:00")
    assert watch.tick([RECALL], minutes=120) == []
    assert model.requests == []
    assert "recalls" in watch.at_seven().report


def test_the_days_last_urgent_report_says_so_and_further_news_waits(watching, model):
    watch = watching(max_urgent=2)
    for product in ("Lamps", "Ovens go", "Bikes are back in a"):
        watch.tick([article(product[:4].lower(), f"{product} recall")])
    assert ["Further news waits" in text for _, text in watch.sent()] == [False, True]
    assert len(questions(model)) == 2
    assert watch.tick(minutes=16 * 60) == []
    assert "Bikes" in watch.at_seven().report


def test_an_urgent_report_does_not_count_for_stop_after(watching, veille):
    watch = watching(stop_after=1)
    watch.tick([RECALL, TEA])
    assert veille.jobs.get(watch.job).state == "scheduled"


def test_a_word_does_the_same_without_a_model(watching, model):
    watch = watching(prompt=None, urgent=None, urgent_match=["recall"])
    watch.tick([RECALL, TEA], minutes=10)
    watch.tick([RECALL], [RETOLD], minutes=60)
    assert [(path, "recalls its" in text, "Tea" in text) for path, text in watch.sent()] == [
        ("/now", True, False)
    ]
    assert watch.at_seven().tally.told == 2
    assert model.requests == []


def test_an_urgent_run_does_not_start_the_jobs_script(watching, home):
    (home / "scripts").mkdir(parents=True, exist_ok=True)
    (home / "scripts/gate.sh").write_text("""echo '{"wakeAgent": false}'""")
    (run,) = watching(script="gate.sh").tick([RECALL])
    assert run.status == "reported"


def test_by_hand_it_checks_and_asks_at_once(watching, veille):
    watch = watching()
    outcomes = []
    for feed in ([TEA], [TEA], [RECALL, TEA]):
        watch.publish(feed)
        outcomes.append(veille.runs.now(watch.job, urgent=True))
    assert [(run.status, run.model_calls) for run in outcomes] == [
        ("silent", 1),
        ("unchanged", 0),
        ("reported", 1),
    ]
    assert [run.id for run in veille.runs.list(watch.job)] == [outcomes[-1].id]


def test_by_hand_it_needs_to_be_told_what_is_urgent(watching, veille):
    with pytest.raises(InvalidError, match="--urgent TEXT"):
        veille.runs.now(watching(urgent=None).job, urgent=True)


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_daemon_and_a_worker_tell_it(command, veille, site, hook, model, store_kind):
    if command == "worker" and store_kind != "postgres":
        pytest.skip("A worker needs PostgreSQL")
    model.default = careful
    desk = Desk(veille, site, urgent="A recall", check_every="1s", deliver=hook.url())
    desk.publish([RECALL, TEA])
    with started(command, stderr=subprocess.DEVNULL):
        wait_until(lambda: hook.posts)
    assert [run.urgent for run in veille.runs.list(desk.job)] == [True]
    assert desk.fates() == {"recall": "told", "tea": "waiting"}


def test_a_headline_is_not_asked_about_again_while_its_question_is_open(watching, model, veille, clock):
    watch, asked, answer = watching(), threading.Event(), threading.Event()

    def slow(_):
        asked.set()
        answer.wait(50)
        return choosing("ecall")

    model.script(slow)
    with ThreadPoolExecutor() as pool, Veille(clock=clock) as other:
        first = pool.submit(watch.tick, [RECALL])
        assert asked.wait(50)
        second = other.runs.now(watch.job, urgent=True)
        answer.set()
    assert (len(questions(model)), second.model_calls, len(first.result())) == (1, 0, 1)
    assert "being asked" in second.warnings[0]


def test_a_short_gap_between_questions_holds(watching, model, clock):
    watch = watching(check_every="1s", urgent_every="5s")
    for number in range(6):
        watch.tick([article(f"no{number}x")], minutes=1 / 60)
    assert len(questions(model)) == 2


def test_a_flood_of_headlines_leaves_the_briefing_its_half_of_the_budget(watching, model, veille):
    def by_length(request):
        reply = choosing() if is_choosing(request) else citing_all
        return Says(reply(request), input_tokens=len(json.dumps(request["messages"])) // 4)

    model.default, watch = by_length, watching(daily_tokens=8_000)
    watch.tick([article(f"no{n}x", f"Headline {n} " + "goes on and on " * 8) for n in range(300)])
    for _ in range(8):
        watch.tick()
    assert 0 < veille.usage(watch.job).input_tokens < 4_600
    assert veille.runs.now(watch.job).status != "blocked"


def test_an_urgent_report_on_much_news_leaves_the_briefing_some_budget(watching, model, veille):
    def by_length(request):
        return Says(citing_all(request), input_tokens=len(json.dumps(request["messages"])) // 4)

    model.default, watch = by_length, watching(urgent=None, urgent_match=["Report"], daily_tokens=16_000)
    watch.tick(large_day())
    assert 0 < veille.usage(watch.job).input_tokens < 12_000
    assert veille.runs.now(watch.job).status == "reported"


def test_a_slot_that_waited_for_an_urgent_report_is_not_missed(watching, model, clock, veille):
    watch = watching(catch_up="skip")

    def slow(_):
        clock.skip(minutes=5)
        return citing_all

    model.script(choosing("ecall"), slow)
    clock.set("2031-03-04T06:38:00+00:00")
    watch.tick([RECALL, TEA])
    assert [run.status for run in veille.tick()] == ["reported"]


def test_an_urgent_report_does_not_undo_the_smaller_batches_of_a_briefing_that_failed(watching, model):
    watch = watching(read_all=True, urgent=None, urgent_match=["recall"], retry="off")
    watch.tick(large_day(40))
    model.default = Says("")
    assert watch.at_seven().status == "failed"
    model.default = careful
    watch.tick([RECALL])
    before = len(model.requests)
    watch.run()
    assert "One part of several" in last_message(model.requests[before])


def test_an_urgent_report_that_keeps_failing_is_tried_no_more_often_than_questions(watching, model):
    watch = watching(urgent=None, urgent_match=["recall"], check_every="1m")
    model.default = fails(400)
    for _ in range(18):
        watch.tick([RECALL], minutes=1)
    assert len(model.requests) == 3


def test_after_three_paid_failures_it_says_why_news_waits(watching, model, veille):
    watch = watching(urgent=None, urgent_match=["recall"])
    model.default = Says("")
    assert [run.status for _ in range(3) for run in watch.tick([RECALL])] == ["failed"] * 3
    assert "failed" in veille.runs.now(watch.job, urgent=True).warnings[0]


def test_the_days_last_urgent_report_stays_json(watching, model):
    watch = watching(max_urgent=1)
    model.script(choosing("ecall"), '{"recall": "kettles"}')
    (run,) = watch.tick([RECALL])
    assert json.loads(run.report) == {"recall": "kettles"}
    assert "Further news waits" in run.warnings[-1]


def test_reports_of_a_clock_that_was_ahead_do_not_fill_today(watching, clock):
    watch = watching(max_urgent=1, prompt=None, urgent=None, urgent_match=["recall"])
    clock.set("2031-03-04T03:00:00+00:00")
    assert len(watch.tick([RECALL])) == 1
    clock.set("2031-03-03T10:00:00+00:00")
    assert len(watch.tick([article("lamps", "Lamp recall")]) + watch.tick()) == 1


def test_the_incident_of_a_question_ends_when_only_words_are_left(watching, model, veille):
    watch = watching(urgent_match=["outage"])
    model.default = fails(503)
    watch.tick([TEA])
    watch.tick()
    assert len(veille.incidents.list()) == 1
    veille.jobs.edit(watch.job, urgent=None)
    assert veille.incidents.list() == []


def test_a_question_that_fails_after_it_was_turned_off_opens_no_incident(watching, model, veille, clock):
    watch = watching()

    def turned_off(_):
        with Veille(clock=clock) as other:
            other.jobs.edit(watch.job, urgent=None)
        return fails(503)

    model.script(turned_off)
    watch.tick([TEA])
    assert veille.incidents.list() == []


def test_an_urgent_report_does_not_hide_that_the_briefing_is_failing(watching, model, veille):
    watch = watching(retry="off")
    watch.tick([TEA])
    model.script(fails(400))
    watch.at_seven()
    assert [run.status for run in watch.tick([RECALL])] == ["reported"]
    assert veille.jobs.get(watch.job).last_status == "failed"


def test_that_more_is_waiting_interrupts_nobody(watching, model):
    watch = watching(urgent=None, urgent_match=["Report"], daily_tokens=200)
    model.default = "[SILENT]"
    watch.tick(large_day())
    assert watch.sent() == []


def test_a_run_by_hand_does_not_free_the_half_that_is_kept(watching, model, veille):
    watch = watching(daily_tokens=600)
    veille.runs.now(watch.job)
    for number in range(6):
        watch.tick([article(f"no{number}x")])
    assert veille.runs.now(watch.job).status == "reported"


def test_after_the_days_briefing_questions_may_spend_the_rest(watching, model):
    watch = watching(daily_tokens=600)
    watch.at_seven()
    for number in range(6):
        watch.tick([article(f"no{number}x")])
    assert len(questions(model)) == 5
