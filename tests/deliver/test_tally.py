"""A person gets the tally as a last line, and a program gets it apart from the report."""

import pytest

from tests.deliver.services import shown
from tests.support.briefing import Desk, article, writing

TALLY = "2 findings read: 1 told, 1 passed over."
LONG = "- Tea is up {tea}\n" + "- And so on, at some length.\n" * 300


@pytest.fixture
def brief(veille, site, model):
    def report(text, *targets):
        model.script(writing(text))
        return Desk(veille, site, deliver=targets).run([article("tea"), article("figs")])

    return report


@pytest.mark.parametrize("chat", ["telegram", "discord", "slack", "ntfy"])
def test_it_ends_the_last_part_also_after_a_retry(veille, brief, services, chat):
    services.answers[2] = 503, {}, {}
    brief(LONG, chat)
    veille.outbox.retry()
    parts = [shown(each) for each in services.taken]
    assert len(parts) > 2
    assert "".join(parts).count(TALLY) == 1
    assert parts[-1].endswith(f"length.\n\n{TALLY}")


def test_it_ends_a_report_that_is_too_long_to_send(brief, services, monkeypatch):
    monkeypatch.setattr("veille.deliver.splitting.MAX_PARTS", 1)
    brief(LONG, "ntfy")
    assert shown(services.taken[-1]).startswith("The rest is too long")
    assert shown(services.taken[-1]).endswith(TALLY)


def test_a_chat_through_apprise_gets_it(brief, hook):
    brief("- Tea is up {tea}", f"gotify://127.0.0.1:{hook.port}/token")
    assert hook.posts[0].json["message"].endswith(TALLY)


def test_a_program_gets_the_report_alone(brief, hook, tmp_path):
    run = brief("- Tea is up {tea}", hook.url("/a"), f"json://127.0.0.1:{hook.port}/b", f"file:{tmp_path}/c")
    posts = {post.path: post.json for post in hook.posts}
    assert posts["/a"]["tally"] == {"read": 2, "told": 1, "repeats": 0, "passed_over": 1}
    assert posts["/a"]["text"] == run.report
    assert "findings read" not in run.report + posts["/b"]["message"] + (tmp_path / "c").read_text()


def test_a_report_without_findings_has_no_such_line(say, services):
    say("ntfy")("All is well.")
    assert shown(services.taken[0]) == "All is well."


def test_nor_has_a_digest_which_leaves_nothing_out(veille, site, services, hook):
    Desk(veille, site, prompt=None, deliver=["ntfy", hook.url()]).run([article("tea")])
    assert "finding" not in shown(services.taken[0])
    assert hook.posts[0].json["tally"]["told"] == 1
