import pytest

from tests.store.test_upgrade import old_store
from tests.support.archive import Author
from tests.support.model import calls
from veille import InvalidError, NotFoundError, Veille

pytestmark = [pytest.mark.both_databases, pytest.mark.slow]


@pytest.fixture
def news(veille):
    return Author(veille)


def unread(veille, job=None):
    return [run.report for run in veille.inbox.list(job, unread=True)]


def test_a_report_is_unread_for_everyone_until_it_is_marked(veille, news):
    first, _ = news.reports("One"), news.reports("Two")
    news.reports("")
    assert [run.read for run in veille.inbox.list()] == [False, False]
    assert veille.inbox.mark_read(first.id[:8], first.id) == 1
    with Veille() as other:
        assert [run.read for run in other.inbox.list()] == [False, True]
        assert other.inbox.unread().count == 1
    assert veille.inbox.mark_unread(first.id) == 1
    assert unread(veille) == ["Two", "One"]


def test_one_wrong_run_marks_none(veille, news):
    run, silent = news.reports("One"), news.reports("")
    with pytest.raises(NotFoundError):
        veille.inbox.mark_read(run.id, "nothing")
    with pytest.raises(InvalidError, match="no report"):
        veille.inbox.mark_read(run.id, silent.id)
    assert unread(veille) == ["One"]


def test_mark_all_spares_what_came_later_even_with_an_earlier_time(veille, news, clock):
    news.reports("One")
    last = news.reports("Two")
    through = veille.inbox.unread().through
    veille.inbox.mark_read(last.id)
    clock.skip(hours=-1)
    news.reports("Late")
    assert veille.inbox.mark_all_read(through=through) == 1
    assert unread(veille) == ["Late"]


def test_a_job_is_counted_listed_and_marked_alone(veille, news):
    news.reports("Ours")
    Author(veille, "other").reports("Theirs")
    assert veille.inbox.unread("news").count == 1
    assert unread(veille, "news") == ["Ours"]
    veille.inbox.mark_all_read("news")
    assert unread(veille) == ["Theirs"]
    veille.jobs.remove("other")
    assert veille.inbox.unread().count == 0


@pytest.mark.parametrize("only_unread", [False, True])
def test_a_period_and_pages(veille, news, clock, only_unread):
    for day in "1234":
        clock.set(f"2027-03-0{day}T09:00Z")
        news.reports(day)
    period = {"since": "2027-03-02", "until": "2027-03-03", "unread": only_unread}
    (first,) = veille.inbox.list(limit=1, **period)
    assert first.report == "3"
    assert [run.report for run in veille.inbox.list(before=first.id, **period)] == ["2"]


def test_neighbours_follow_the_filter(veille, news):
    other = Author(veille, "other")
    runs = [
        each.reports(f"Report {number}").id for number, each in enumerate([news, other, news, news, news])
    ]
    veille.inbox.mark_read(runs[2], runs[3])
    assert vars(veille.inbox.neighbours(runs[2])) == {"newer": runs[3], "older": runs[1]}
    assert vars(veille.inbox.neighbours(runs[2], job="news", unread=True)) == {
        "newer": runs[4],
        "older": runs[0],
    }
    assert veille.inbox.neighbours(runs[0]).older is None


@pytest.mark.own_store
def test_released_reports_count_as_read(veille, home):
    old_store(home, 8)
    assert [run.read for run in veille.inbox.list()] == [True]


def test_the_chat_is_told_of_older_reports_and_can_page(veille, news, model):
    news.reports("The older one")
    newer = news.reports("The newer one")
    model.script(calls("recent_reports", limit=1), calls("recent_reports", before=newer.id), "Done.")
    veille.chat().say("What is new?")
    assert f"before={newer.id}" in model.prompts[1]
    assert "The older one" in model.prompts[2]
