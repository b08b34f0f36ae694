import pytest

from tests.store.test_upgrade import old_store
from tests.support.archive import Author
from tests.support.model import calls
from veille import InvalidError, NotFoundError, Veille
from veille.store import retention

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


def test_a_star_is_everyones_and_keeps_a_report_from_pruning(veille, news, cli):
    first, second, _ = (news.reports(f"# News\n\n- Story {word}") for word in ("one", "two", "three"))
    assert "Starred 2 reports" in cli("star", first.id, second.id).stdout
    veille.inbox.mark_read(first.id)
    with Veille() as other:
        starred = other.inbox.list(starred=True, oldest_first=True)
        assert [(run.top_story, run.starred) for run in starred] == [("Story one", True), ("Story two", True)]
        assert [run.id for run in other.inbox.list(starred=True, unread=True)] == [second.id]
    assert "Story three" not in cli("reports", "--starred", "--oldest-first").stdout
    assert [veille.inbox.unstar(second.id), veille.inbox.unstar(second.id)] == [1, 0]

    retention.prune_job(veille._session.db, news.id, retention.Policy(reports=1), veille.now(), 1, 100)
    assert [run.top_story for run in veille.inbox.list()] == ["Story three", "Story one"]


def test_undoing_mark_all_leaves_read_what_was_read_before(veille, news):
    other = Author(veille, "other")
    first, *_ = news.reports("One"), news.reports("Two"), other.reports("Three")
    veille.inbox.mark_read(first.id)
    assert [veille.inbox.mark_all_read(), veille.inbox.mark_all_read()] == [2, 0]
    assert [veille.inbox.undo_mark_all_read(), veille.inbox.undo_mark_all_read()] == [2, 0]
    assert unread(veille) == ["Three", "Two"]
    assert veille.inbox.unread_by_job() == {news.id: 1, other.id: 1}


@pytest.mark.parametrize("oldest_first", [False, True])
def test_a_reports_place_is_the_page_that_lists_it_or_its_neighbour(veille, news, oldest_first):
    ids = [news.reports(f"Report {number}").id for number in range(5)][:: 1 if oldest_first else -1]
    only = {"unread": True, "oldest_first": oldest_first}
    for at, run_id in enumerate(ids):
        place = veille.inbox.place(run_id, 2, **only)
        assert veille.inbox.list(limit=2, before=place.before, **only)[at % 2].id == place.run_id == run_id
    veille.inbox.mark_read(ids[1], ids[4])
    assert [veille.inbox.place(ids[at], 2, **only).run_id for at in (1, 4)] == [ids[2], ids[3]]
