import pytest

from tests.support.command import script
from veille.deliver import files
from veille.records import Message


@pytest.fixture
def say(veille, home):
    """Make a job with these targets; the function returned runs it with a given report."""

    def with_targets(*targets):
        name = script(home, "say.sh", "")
        job = veille.jobs.create("1h", name="News", script=name, no_agent=True, deliver=",".join(targets))
        return lambda text: script(home, name, f"echo {text}") and veille.runs.now(job.id)

    return with_targets


def test_a_webhook_gets_the_documented_body(say, hook):
    run = say(hook.url())("hello")

    (post,) = hook.posts
    assert post.json == {
        "kind": "report",
        "job_id": run.job_id,
        "job_name": "News",
        "run_id": run.id,
        "text": "hello",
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
    assert (delivery.state != "sent", "redirects" in delivery.error) == (True, True)


def test_a_relative_file_is_fixed_where_the_job_was_made(say, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = say("file:out/news.md")
    monkeypatch.chdir("/")
    report("one"), report("two")

    text = (tmp_path / "out" / "news.md").read_text()
    assert text.startswith("## News, ")
    assert text.index("\none\n") < text.index("\ntwo\n")


def test_a_message_sent_twice_to_a_file_is_there_once(tmp_path, clock):
    file = tmp_path / "news.md"
    fields = {"kind": "report", "job_id": "j", "job_name": "J", "run_id": "r", "created_at": clock()}
    for _ in range(2):
        files.append(file, Message(id="m", target=f"file:{file}", text="Only once.", **fields))
    assert file.read_text().count("Only once.") == 1
