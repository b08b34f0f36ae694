import asyncio
import subprocess
import threading
from contextlib import contextmanager
from datetime import timedelta
from itertools import count

import pytest

from tests.support.command import started, wait_until
from tests.support.model import calls, hangs
from tests.support.tables import table
from tests.support.telegram import ADA, BOB, FORUM, GROUP, STRANGER, TOKEN, TOPIC, Telegram
from veille import Veille
from veille.assistant import telegram as listening
from veille.assistant.telegram import answers, poller
from veille.runtime.context import in_background
from veille.scheduler.daemon import Scheduler
from veille.settings import Settings

pytestmark = pytest.mark.both_databases


@pytest.fixture
def telegram(home, model, monkeypatch):
    with Telegram() as server:
        monkeypatch.setenv("TELEGRAM_BASE_URL", f"{server.url}/telegram")
        monkeypatch.setenv("TELEGRAM_BOT_TOKEN", TOKEN)
        monkeypatch.setenv("TELEGRAM_HOME_CHANNEL", str(ADA))
        monkeypatch.setenv("VEILLE_TELEGRAM_USERS", f"{ADA}, {BOB}")
        monkeypatch.setattr(listening, "LOOK_SECONDS", 0.05)
        monkeypatch.setattr(poller, "FIRST_WAIT_SECONDS", 0.05)
        monkeypatch.setattr(answers, "RECEIPT_SECONDS", 0.2)
        yield server


@pytest.fixture
def sent(telegram, report):
    """Send a report to Telegram, and return its last part."""

    def with_text(text="Acme raised its prices.", to="telegram"):
        report(text, deliver=[to])
        return telegram.sent[-1]

    return with_text


@contextmanager
def daemon():
    """A daemon in a thread, which starts more quickly than a process and sees what the test has patched."""
    stop = threading.Event()

    async def main(context):
        scheduler = Scheduler(context)
        async with in_background(listening.listen(session, context)), in_background(scheduler.serve()):
            await asyncio.to_thread(stop.wait)

    with Veille() as veille:
        session = veille._session
        thread = threading.Thread(target=session.with_engine, args=("daemon", main))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def errors(veille):
    return [each.error for each in veille.incidents.list()]


def test_a_reply_is_answered_with_the_report_and_an_answer_can_be_replied_to(telegram, model, sent):
    first = sent()
    sent("Globex has a new logo.")
    model.script("By a fifth.", "In May.")
    with daemon():
        answer = telegram.ask("By how much?", to=first)
        assert telegram.ask("When?", to=answer).text == "Answer: News\nIn May."
    assert "Acme raised its prices." in model.prompts[-1]
    assert "By how much?\nBy a fifth.\nWhen?" in model.prompts[-1]
    assert "Globex" not in model.prompts[-1]


def test_every_part_of_a_split_report_can_be_replied_to(telegram, model, sent):
    sent("".join(f"Line {number} of a long report.\n\n" for number in range(400)))
    parts = list(telegram.sent)
    assert len(parts) == 3
    model.default = "Found it."
    with daemon():
        assert all("Found it." in telegram.ask("Why?", to=part).text for part in parts)


@table(
    ("target", "place"),
    {
        "a forum's topic": (f"telegram:{FORUM}:{TOPIC}", (FORUM, TOPIC)),
        "a forum's general topic": (f"telegram:{FORUM}:1", (FORUM, None)),
        "a group, where a chain of replies is no topic": (f"telegram:{GROUP}", (GROUP, None)),
        "a group that is sent to by its name": ("telegram:@team", (GROUP, None)),
    },
)
def test_the_answer_goes_where_the_question_was_asked(telegram, model, sent, target, place):
    message = sent(to=target)
    model.script("Here.")
    with daemon():
        answer = telegram.ask("Why?", to=message)
    assert "Here." in answer.text
    assert (answer.chat, answer.topic) == place


def test_strangers_edits_and_the_talk_of_a_group_are_ignored(telegram, model, sent):
    message = sent(to=f"telegram:{FORUM}:{TOPIC}")
    telegram.write("Pause it", to=message, user=STRANGER)
    telegram.write("Hello", user=STRANGER)
    telegram.write("Lunch?", chat=FORUM, topic=TOPIC)
    telegram.write("Lunch?", chat=GROUP)
    telegram.write("Why, I meant", to=message, kind="edited_message")
    with daemon():
        answer = telegram.ask("Why?", to=message)
        wait_until(lambda: not telegram.unconfirmed)
    assert telegram.sent == [message, answer]
    assert len(model.requests) == 1


def test_what_cannot_be_answered_is_told_so_and_costs_nothing(veille, telegram, model, sent):
    message = sent()
    with daemon():
        assert "use Reply" in telegram.ask("Hello").text
        assert "Only text" in telegram.ask("", to=message).text
        veille.jobs.remove("News")
        assert "not about a run that veille still has" in telegram.ask("Why?", to=message).text
    assert model.requests == []


def test_nothing_is_polled_until_somebody_is_named(veille, telegram, sent, home, monkeypatch):
    monkeypatch.delenv("VEILLE_TELEGRAM_USERS")
    message = sent()
    with daemon():
        wait_until(veille.daemon_running)
        veille.jobs.create("in 1s", name="Tick", script="say.sh", no_agent=True)
        wait_until(lambda: veille.runs.reports("Tick"))
        assert telegram.polls == []
        (home / "config.toml").write_text(f"telegram_users = [{ADA}]")
        telegram.ask("Why?", to=message)


@table(
    ("value", "users"),
    {
        "commas": ("1,2", {1, 2}),
        "spaces": (" 1  2 ", {1, 2}),
        "a last comma": ("1,", {1}),
        "blank": (" ", set()),
    },
)
def test_users_are_read_as_people_write_them(tmp_path, value, users):
    assert listening.allowed_users(Settings(tmp_path, {"VEILLE_TELEGRAM_USERS": value})) == users


@table(
    ("name", "value", "told"),
    {
        "a name for an id": ("VEILLE_TELEGRAM_USERS", "@ada", "not a user's id"),
        "no token": ("TELEGRAM_BOT_TOKEN", "", "needs TELEGRAM_BOT_TOKEN"),
        "a wrong token": ("TELEGRAM_BOT_TOKEN", "7001:a-revoked-token", "Check TELEGRAM_BOT_TOKEN"),
    },
)
def test_a_wrong_setting_is_an_incident_until_replies_are_off(
    veille, telegram, report, monkeypatch, name, value, told
):
    report()
    monkeypatch.setenv(name, value)
    with daemon():
        assert told in wait_until(lambda: errors(veille))[0]
        monkeypatch.delenv("VEILLE_TELEGRAM_USERS")
        wait_until(lambda: not errors(veille))


def test_a_spent_budget_is_told(telegram, model, sent, monkeypatch):
    monkeypatch.setenv("VEILLE_DAILY_TOKENS", "100")
    message = sent()
    with daemon():
        telegram.ask("Why?", to=message)
        assert "daily budget of 100 tokens is spent" in telegram.ask("And?", to=message).text
    assert len(model.requests) == 1


def test_a_change_needs_the_yes_of_an_allowed_user_to_the_proposal_itself(veille, telegram, model, sent):
    message = sent(to=f"telegram:{GROUP}")
    model.script(calls("pause_job", job="News"), "Shall I say more? Reply yes.")
    with daemon():
        answer, proposal = telegram.answers_to(telegram.write("Stop these", to=message), 2)
    assert "Pause this job? Reply yes or no" in proposal.text
    with daemon():
        telegram.write("yes", to=proposal, user=STRANGER)
        assert "Nothing was changed" in telegram.ask("yes", to=answer).text
        assert veille.jobs.get("News").state == "scheduled"
        assert "Paused job" in telegram.ask("Yes!", to=proposal, user=BOB).text
        assert "decided before" in telegram.ask("no", to=proposal).text
    assert veille.jobs.get("News").state == "paused"


def test_any_other_reply_to_a_proposal_declines_it_and_goes_to_the_model(veille, telegram, model, sent):
    message = sent()
    model.script(calls("edit_job", job="News", schedule="daily at 7am"), "See below.", "As you wish.")
    with daemon():
        _, proposal = telegram.answers_to(telegram.write("Less often", to=message), 2)
        assert "As you wish." in telegram.ask("make it 8am", to=proposal).text
        assert "Did not edit" in telegram.ask("yes", to=proposal).text


def test_the_removal_of_the_job_itself_is_confirmed(veille, telegram, model, sent):
    message = sent()
    model.script(calls("remove_job", job="News"), "See below.")
    with daemon():
        _, proposal = telegram.answers_to(telegram.write("Delete it", to=message), 2)
        assert "Removed job" in telegram.ask("y", to=proposal).text
        wait_until(lambda: not veille.outbox.list())


def test_an_update_is_stored_before_it_is_confirmed(veille, telegram, sent):
    message, stored = sent(), []
    sql = "SELECT COUNT(*) FROM telegram_replies"
    telegram.on_confirm = lambda _: stored.append(veille._session.db.value(sql))
    with daemon():
        telegram.ask("Why?", to=message)
        wait_until(lambda: stored)
    assert stored == [1]


def test_an_update_that_comes_twice_is_answered_once(telegram, model, sent):
    message = sent()
    telegram.write("Why?", to=message)
    (update,) = telegram.unconfirmed
    with daemon():
        wait_until(lambda: not telegram.unconfirmed and len(telegram.sent) == 2)
    telegram.unconfirmed.append(update)
    with daemon():
        telegram.ask("And?", to=message)
    assert len(model.requests) == 2


def test_updates_that_are_numbered_afresh_after_a_quiet_week_are_read(telegram, sent):
    message = sent()
    with daemon():
        telegram.ask("Why?", to=message)
        wait_until(lambda: not telegram.unconfirmed)
        polls = len(telegram.polls)
        wait_until(lambda: len(telegram.polls) > polls)
        assert "offset" not in telegram.polls[-1]
        telegram.update_ids = count(7)
        telegram.ask("And?", to=message)


def test_a_kill_during_the_answer_loses_no_reply_and_no_log_has_the_token(telegram, model, sent, tmp_path):
    message, log = sent(), tmp_path / "log"
    model.script(hangs(), "At last.")
    telegram.refusals["getUpdates"].append((502, {"ok": False, "description": f"No route to /bot{TOKEN}"}))
    with log.open("w") as stream:
        with started("serve", "--no-web", stderr=stream, stdout=stream) as process:
            question = telegram.write("Why?", to=message)
            wait_until(lambda: model.hanging.is_set() and not telegram.unconfirmed)
            process.kill()
        with started("serve", "--no-web", stderr=stream, stdout=stream):
            assert "At last." in telegram.answers_to(question)[0].text
    assert "Replies in Telegram cannot be read" in log.read_text()
    assert TOKEN.partition(":")[2] not in log.read_text()


def test_a_reply_that_is_cut_off_again_and_again_is_given_up(telegram, model, sent, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ATTEMPTS", 1)
    model.script(hangs())
    question = telegram.write("Why?", to=sent())
    with daemon():
        wait_until(model.hanging.is_set)
    with daemon():
        assert "Ask again" in telegram.answers_to(question)[0].text


def test_an_answer_that_was_refused_is_sent_again_to_the_asker_alone(veille, telegram, sent):
    message = sent(to="telegram:@team")
    telegram.refusals["sendMessage"].append((403, {"ok": False, "description": "Forbidden"}))
    question = telegram.write("Why?", to=message)
    with daemon():
        wait_until(lambda: [each for each in veille.outbox.list() if each.state == "failed"])
    assert [each.target for each in veille.outbox.retry()] == [f"telegram:{GROUP}"]
    assert telegram.sent[-1].answers == question


def test_one_daemon_polls_and_another_takes_over(veille, telegram, model, sent):
    message = sent()
    first, second = daemon(), daemon()
    first.__enter__()
    wait_until(lambda: telegram.polls)
    with second:
        telegram.ask("Why?", to=message)
        telegram.ask("And?", to=message)
        conflicts = telegram.conflicts
        first.__exit__(None, None, None)
        telegram.ask("So?", to=message)
    assert conflicts == 0
    assert len(model.requests) == 3
    assert errors(veille) == []


def test_workers_answer_too(postgres, veille, telegram, sent):
    message = sent()
    with started("worker", stderr=subprocess.DEVNULL), started("worker", stderr=subprocess.DEVNULL):
        telegram.ask("Why?", to=message)
        telegram.ask("And?", to=message)
        assert telegram.conflicts == 0


CONFLICT = 409, {"ok": False, "description": "Conflict: terminated by other getUpdates request"}


def test_one_poll_by_another_program_stops_no_replies(veille, telegram, sent):
    message = sent()
    telegram.refusals["getUpdates"].append(CONFLICT)
    with daemon():
        telegram.ask("Why?", to=message)
    assert veille.incidents.list("all") == []


def test_a_conflict_that_lasts_is_told_once_and_again_when_it_is_over(veille, telegram, sent, monkeypatch):
    monkeypatch.setattr(poller, "CONFLICT_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(poller, "PAUSE_SECONDS", 0.01)
    message = sent()
    telegram.longest_poll = 0.01
    telegram.refusals["getUpdates"] += [CONFLICT, (200, {"ok": True, "result": []})] * 10
    with daemon():
        wait_until(lambda: any("takes replies again" in each.text for each in telegram.sent))
        assert len(telegram.sent) == 3
        telegram.ask("Why?", to=message)
    assert "Stop that program" in telegram.sent[1].text
    assert [each.kind for each in veille.incidents.list("all")] == ["replies"]


def test_a_webhook_is_named_as_the_cause(veille, telegram, sent):
    sent()
    telegram.has_webhook = True
    with daemon():
        assert "Delete the webhook" in wait_until(lambda: errors(veille))[0]
        assert "has a webhook" in str(veille.doctor())


@table(("patience", "incidents"), {"a short outage": (timedelta(hours=1), 0), "a long one": (timedelta(), 1)})
def test_an_outage_is_waited_out(veille, telegram, sent, monkeypatch, patience, incidents):
    monkeypatch.setattr(poller, "OUTAGE_ALERT_AFTER", patience)
    message = sent()
    busy = {"ok": False, "description": "Too Many Requests", "parameters": {"retry_after": 0.1}}
    telegram.refusals["getUpdates"] += [(502, {}), (429, busy), (200, "<html>")]
    with daemon():
        telegram.ask("Why?", to=message)
    assert len(veille.incidents.list("all")) == incidents
