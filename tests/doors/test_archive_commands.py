import pytest

from tests.doors.test_mcp_server import connected
from tests.support.archive import Author
from tests.support.tables import table

pytestmark = pytest.mark.slow


@pytest.fixture
def runs(veille):
    news = Author(veille)
    return [news.reports(f"Café number {number}: https://tea.example/{number}") for number in range(2)]


def test_search_prints_hits_and_says_how_to_go_on(cli, runs):
    first = cli("search", "CAFE", "number", "--job", "news", "--since", "1d", "--limit", 1)
    assert "Café number 1" in first.stdout
    (hit,) = cli.json("search", "cafe", "--before", first.stderr.split()[-1].rstrip("."))
    assert hit.keys() >= {"kind", "job_id", "run_id", "at", "excerpt", "link"}
    assert hit["run_id"] == runs[0].id
    assert hit["link"] == "https://tea.example/0"
    assert cli.json("search", '"*') == []


def test_reports_are_listed_and_marked(cli, runs):
    assert cli("reports").stdout.count("unread") == 2
    assert f"--before {runs[1].id}" in cli("reports", "--limit", 1).stderr
    assert cli.json("read", runs[0].id[:6]) == {"marked": 1, "unread": 1}
    assert [run["read"] for run in cli.json("reports", "news")] == [False, True]
    cli("read", "--all")
    assert cli("reports", "--unread").stdout == "No unread reports.\n"
    cli("read", "--undo", runs[0].id)
    assert [run["id"] for run in cli.json("reports", "--unread")] == [runs[0].id]


def test_feedback_is_added_listed_and_removed(cli, runs):
    wish = cli.json("feedback", "news", "add", "No", "coffee.")
    assert "no model" in cli("feedback", "news", "add", "--less", "Tea is up").stderr
    assert "No coffee." in cli("feedback", "news").stdout
    cli("feedback", "news", "remove", wish["id"])
    assert [each["kind"] for each in cli.json("feedback", "news", "list")] == ["less"]


@table(
    ("line",),
    {
        "no words": ("search",),
        "nothing to mark": ("read",),
        "runs and all": ("read abc --all",),
        "a job without all": ("read abc --job news",),
        "nothing to add": ("feedback news add",),
        "less and more": ("feedback news add --less --more tea",),
    },
)
def test_a_wrong_line_is_a_usage_error(cli, line):
    assert "Error" in cli(*line.split(), exits=2).stderr


async def test_an_agent_searches_and_pages(runs):
    async with connected() as agent:
        first = await agent("search_reports", query="cafe", limit=1)
        second = await agent("search_reports", query="cafe", limit=1, before=first["next"])
        listed = await agent("list_reports", limit=1, unread=True)
    assert [hit["run_id"] for hit in first["hits"] + second["hits"]] == [runs[1].id, runs[0].id]
    assert second["next"] is None
    assert listed["next"] == runs[1].id
