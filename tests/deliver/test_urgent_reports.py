"""An urgent report is marked as one, and its targets are treated like any others."""

import re

import pytest

from tests.deliver.services import shown
from tests.support.briefing import Desk, article
from veille import InvalidError


@pytest.fixture
def tell(veille, site):
    """Send an urgent report, and then the scheduled one."""

    def both(**settings):
        desk = Desk(veille, site, prompt=None, name="News", urgent_match="recall", **settings)
        desk.publish([article("kettle", "A recall, @everyone"), article("figs")])
        return veille.runs.now(desk.job, urgent=True), veille.runs.now(desk.job)

    return both


@pytest.mark.parametrize("chat", ["telegram", "discord", "slack"])
def test_a_chat_has_the_word_in_its_title(tell, services, chat):
    tell(deliver=chat)
    assert [shown(each).split("\n")[0].strip("*") for each in services.taken] == ["Urgent: News", "News"]


def test_ntfy_gets_its_highest_priority(tell, services):
    tell(deliver="ntfy")
    assert [each.headers["X-Priority"] for each in services.taken] == ["urgent", None]


def test_a_webhook_and_a_file_say_which_report_is_urgent(tell, hook, tmp_path):
    tell(deliver=[hook.url(), f"file:{tmp_path}/news.md"])
    assert [post.json["urgent"] for post in hook.posts] == [True, False]
    headings = re.findall(r"^## (.*News),", (tmp_path / "news.md").read_text(), re.MULTILINE)
    assert headings == ["Urgent: News", "News"]


@pytest.mark.parametrize(("query", "priorities"), [("", [8, 5]), ("?priority=low", [0, 0])])
def test_apprise_raises_a_priority_that_the_url_does_not_name(tell, hook, query, priorities):
    tell(deliver=f"gotify://127.0.0.1:{hook.port}/token{query}")
    assert [post.json["priority"] for post in hook.posts] == priorities
    assert "@everyone" not in hook.posts[0].json["message"]


def test_apprise_is_told_that_it_is_a_warning(tell, hook):
    tell(deliver=f"json://127.0.0.1:{hook.port}/")
    assert [post.json["type"] for post in hook.posts] == ["warning", "info"]


def test_an_urgent_target_that_is_not_set_up_costs_neither_report(tell, veille, hook):
    urgent, scheduled = tell(deliver=hook.url(), urgent_deliver="ntfy")
    reports = [post.json["text"] for post in hook.posts if post.json["kind"] == "report"]
    assert reports == [urgent.report, scheduled.report]
    assert "NTFY_TOPIC" in veille.jobs.warnings(veille.jobs.get("News"))[0]
    assert "NTFY_TOPIC" in str(veille.doctor())


def test_urgent_reports_may_stay_local(tell, hook):
    tell(deliver=hook.url(), urgent_deliver="local")
    assert [post.json["urgent"] for post in hook.posts] == [False]


@pytest.mark.parametrize(("replaced", "path"), [("/new", "/new"), (None, "/later")])
def test_a_refused_report_follows_its_replaced_target(tell, veille, services, hook, replaced, path):
    services.answers = dict.fromkeys((1, 2), (404, {}, {}))
    tell(deliver=hook.url("/later"), urgent_deliver="ntfy")
    veille.outbox.retry()
    assert not [post for post in hook.posts if post.json["urgent"]]
    assert [each.kind for each in veille.incidents.list()] == ["delivery"]
    veille.jobs.edit("News", urgent_deliver=replaced and hook.url(replaced))
    veille.outbox.retry()
    assert [post.path for post in hook.posts if post.json["urgent"]] == [path]
    assert veille.incidents.list() == []


def test_an_urgent_target_is_checked_and_masked(veille, cli):
    with pytest.raises(InvalidError, match="not a delivery target"):
        veille.jobs.create("1h", "Hi", urgent_deliver="nfty")
    veille.jobs.create("1h", "Hi", name="a", urgent_deliver="https://hooks.example/in?token=sesame1234")
    for text in (cli("show", "a").stdout, cli("export").stdout, str(cli.json("show", "a"))):
        assert ("hooks.example" in text, "sesame1234" in text) == (True, False)


def test_a_job_files_urgent_target_starts_at_its_folder(veille, cli, tmp_path):
    file = tmp_path / "jobs" / "jobs.yaml"
    file.parent.mkdir()
    file.write_text("jobs:\n- {name: a, schedule: 1h, prompt: Hi, urgent_deliver: ['file:now.md']}\n")
    cli("apply", file)
    assert veille.jobs.get("a").spec.urgent_deliver == (f"file:{file.parent}/now.md",)


def test_a_broken_target_of_the_briefing_holds_back_no_urgent_report(tell, hook):
    urgent, scheduled = tell(deliver="ntfy", urgent_deliver=hook.url())
    assert ([post.json["text"] for post in hook.posts], scheduled.status) == ([urgent.report], "blocked")
