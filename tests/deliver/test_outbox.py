import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from veille import Veille
from veille.deliver import files
from veille.doors.cli import main
from veille.errors import NotFoundError
from veille.records import Message

pytestmark = pytest.mark.both_databases


def reports(site):
    return [post for post in site.posts if post.json["kind"] == "report"]


def test_a_webhook_gets_the_documented_body(say, hook):
    run = say(hook.url())("hello")

    (post,) = hook.posts
    assert post.json == {
        "kind": "report",
        "job_id": run.job_id,
        "job_name": "News",
        "run_id": run.id,
        "text": "hello",
        "tally": {"read": 0, "told": 0, "repeats": 0, "passed_over": 0},
        "urgent": False,
    }
    assert [delivery.state for delivery in run.deliveries] == ["sent"]


def test_messages_wait_in_order_under_the_same_key_and_only_for_the_target_that_is_down(
    veille, say, hook, site
):
    report = say(hook.url(), site.url())
    hook.post_status = 503
    first, _ = report("one"), report("two")
    assert [delivery.state for delivery in first.deliveries] == ["pending", "sent"]

    hook.post_status = 200
    veille.tick()

    assert [post.json["text"] for post in hook.posts] == ["one", "one", "one", "two"]
    assert len({post.headers["idempotency-key"] for post in hook.posts}) == 2
    assert [post.json["text"] for post in site.posts] == ["one", "two"]
    assert veille.status().pending_messages == 0


def test_a_redirect_does_not_pass_for_delivery(say, hook):
    hook.post_status, hook.post_headers = 302, {"Location": hook.url("/elsewhere")}
    (delivery,) = say(hook.url())("hello").deliveries
    assert delivery.state != "sent"
    assert "redirects" in delivery.error


@pytest.mark.slow
def test_a_relative_file_is_fixed_where_the_job_was_made(say, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = say("file:out/news.md")
    monkeypatch.chdir("/")
    report("one"), report("two")

    text = (tmp_path / "out" / "news.md").read_text()
    assert text.startswith("## News, ")
    assert text.index("\none\n") < text.index("\ntwo\n")


async def test_a_message_sent_twice_to_a_file_is_there_once(tmp_path, clock):
    file = tmp_path / "news.md"
    fields = {"kind": "report", "job_id": "j", "job_name": "J", "run_id": "r", "created_at": clock()}
    for _ in range(2):
        await files.append(file, Message(id="m", target=f"file:{file}", text="Only once.", **fields))
    assert file.read_text().count("Only once.") == 1


def test_a_permanent_error_lets_later_messages_go_and_is_sent_under_the_same_key_once_they_do(
    veille, say, hook
):
    report = say(hook.url())
    hook.post_status = 404
    report("one")
    (failed,) = veille.outbox.list()
    assert failed.state == "failed"
    assert failed.text == "one"

    hook.post_status = 200
    report("two")

    assert [post.json["text"] for post in hook.posts] == ["one", "two", "one"]
    assert hook.posts[0].headers["idempotency-key"] == hook.posts[2].headers["idempotency-key"] == failed.id
    assert veille.outbox.list() == []


def test_three_days_of_retries_fail_a_message(veille, say, hook, home, clock):
    hook.post_status = 503
    veille.jobs.pause(say(hook.url())("one").job_id)
    for hours, state in ((71, "pending"), (72, "failed")):
        with Veille(home, clock=lambda hours=hours: clock() + timedelta(hours=hours)) as later:
            later.tick()
            assert [each.state for each in later.outbox.list()] == [state]


def test_the_fifth_failed_attempt_alerts_and_success_tells_of_the_recovery(veille, say, hook, site):
    hook.post_status = 503
    say(hook.url(), failure_deliver=site.url())("one")
    for _ in range(4):
        assert site.posts == []
        veille.tick()
    hook.post_status = 200
    veille.outbox.retry()
    veille.tick()
    assert [post.json["kind"] for post in site.posts] == ["alert", "recovery"]


def test_retry_goes_to_the_targets_that_replaced_a_wrong_one(veille, say, hook, site):
    hook.post_status = 404
    run = say(hook.url(), site.url("/kept"))("one")
    veille.jobs.edit(run.job_id, deliver=[site.url(path) for path in ("/kept", "/a", "/b")])
    veille.outbox.retry("news")

    assert sorted(post.path for post in reports(site)) == ["/a", "/b", "/kept"]
    assert len(hook.posts) == 1
    assert veille.outbox.list() == []


def test_retry_never_sends_to_a_target_that_was_taken_away(veille, say, hook):
    hook.post_status = 404
    veille.jobs.edit(say(hook.url())("one").job_id, deliver="local")
    assert [each.state for each in veille.outbox.retry()] == ["dropped"]
    assert len(hook.posts) == 1
    assert veille.outbox.list() == []


def test_a_librarys_error_fails_only_its_message(say, hook, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "append", lambda *_: {}["secret"])
    broken, fine = say(f"file:{tmp_path}/a.md", hook.url())("one").deliveries
    assert broken.state == "failed"
    assert fine.state == "sent"
    assert "secret" not in broken.error


@pytest.mark.parametrize("ref", ["", "nothing"])
def test_an_unknown_message_is_refused(veille, ref):
    with pytest.raises(NotFoundError):
        veille.outbox.retry(ref)


def test_the_command_lists_without_secrets_and_its_exit_status_tells_whether_all_went(say, hook):
    def outbox(*words):
        return CliRunner().invoke(main, ["outbox", *words], catch_exceptions=False)

    hook.post_status, hook.post_headers = 429, {"Retry-After": "3600"}
    say(hook.url("/?token=secret"))("one")
    assert "pending" in outbox().stdout
    assert json.loads(outbox("--json").stdout)[0]["target"] == hook.url("/?token=***")
    assert outbox("retry").exit_code == 1

    hook.post_status = 200
    assert outbox("retry").stdout == "Sent 1 of 1 message.\n"
    assert outbox().stdout == "Nothing is waiting.\n"
