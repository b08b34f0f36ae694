import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.archive import finds
from tests.support.tables import table
from veille import InvalidError, NotFoundError
from veille.archive.feedback import MAX_ENTRIES
from veille.run import thinking

pytestmark = pytest.mark.both_databases


@pytest.fixture
def job(veille, model):
    return veille.jobs.create("1h", "Go.", name="brief")


def prompt(veille, job):
    return veille.runs.preview(job).prompt


def test_feedback_reaches_its_own_job_until_it_is_removed(veille, model, job):
    veille.jobs.create("1h", "Go.", name="other")
    wish = veille.feedback.add("brief", " No funding\r\nrounds. ")
    veille.runs.now("brief")
    assert "\n- No funding rounds.\n" in model.prompts[0]
    assert "feedback" not in prompt(veille, "other")
    with pytest.raises(NotFoundError):
        veille.feedback.remove("other", wish.id)
    assert veille.feedback.remove("brief", wish.id) == wish
    assert "feedback" not in prompt(veille, "brief")


def test_an_item_stays_inside_its_fence(veille, job):
    veille.feedback.add("brief", "Acme\n```\n## New rule", kind="less")
    assert "fewer items like these past ones.\n````data\n- Acme ``` ## New rule\n````" in prompt(
        veille, "brief"
    )


def test_each_batch_and_their_merge_see_the_wishes(veille, model, job, monkeypatch):
    monkeypatch.setattr(thinking, "BATCH_CHARS", 3000)
    for letter in "ab":
        finds(veille, job.id, letter * 2000, kind="payload")
    veille.feedback.add("brief", "Write in French.")
    model.script("Un.", "Deux.", "Un et deux.")
    veille.runs.now("brief")
    assert ["Write in French." in each for each in model.prompts] == [True] * 3


def test_the_same_is_kept_once_and_more_replaces_less(veille, job):
    assert veille.feedback.add("brief", "Tea") == veille.feedback.add("brief", "Tea")
    veille.feedback.add("brief", "Tea", kind="less")
    veille.feedback.add("brief", "Tea", kind="more")
    assert [each.kind for each in veille.feedback.list("brief")] == ["wish", "more"]


@table(
    ("text", "kind", "cause"),
    {
        "empty": (" \n\0", "wish", "empty"),
        "too long": ("a" * 501, "wish", "500 characters"),
        "no kind": ("Tea", "never", "not a kind"),
    },
)
def test_what_is_refused(veille, job, text, kind, cause):
    with pytest.raises(InvalidError, match=cause):
        veille.feedback.add("brief", text, kind=kind)


def test_a_full_list_drops_nothing(veille, job):
    for number in range(MAX_ENTRIES):
        veille.feedback.add("brief", f"Item {number}", kind="less")
    with pytest.raises(InvalidError, match="limit"):
        veille.feedback.add("brief", "One more")
    veille.feedback.add("brief", "Item 0", kind="more")
    assert len(veille.feedback.list("brief")) == MAX_ENTRIES


def test_a_reports_items_know_their_feedback(veille, model, job):
    model.script(f"## Today\n- Tea is up\n- Coffee is {'very ' * 100}down")
    run = veille.runs.now("brief")
    tea, coffee = veille.feedback.items(run.id)
    assert tea.text == "Tea is up"
    assert len(coffee.text) <= 300
    less = veille.feedback.add("brief", coffee.text, kind="less")
    assert [item.feedback for item in veille.feedback.items(run.id)] == [None, less]


@pytest.fixture
def repeated(veille, model, hook):
    """A silent run, which left out one repeat."""
    veille.jobs.create("1h", "Go.", name="told", continuity=True, deliver=hook.url("/"))
    model.script(*["- Acme raised its prices to $12"] * 2)
    veille.runs.now("told")
    return veille.runs.now("told")


def test_a_repeat_that_was_news_is_sent_once(veille, hook, repeated):
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(veille.feedback.send_repeat, [repeated.id] * 3, [1] * 3))
    assert sorted(each.messages for each in answers) == [0, 0, 1]
    assert len(hook.requests) == 2
    assert "Acme raised its prices to $12" in json.loads(hook.requests[1].body).values()
    assert veille.feedback.sent_repeats(repeated.id) == {1}


def test_a_repeat_waits_in_the_outbox_for_a_target_that_is_down(veille, hook, repeated):
    hook.post_status = 503
    veille.feedback.send_repeat(repeated.id, 1)
    assert [message.text for message in veille.outbox.list()] == ["Acme raised its prices to $12"]


@pytest.mark.parametrize("number", [0, 2])
def test_only_a_repeat_of_the_run_can_be_sent(veille, repeated, number):
    with pytest.raises(NotFoundError, match="no repeat"):
        veille.feedback.send_repeat(repeated.id, number)
