from tests.support.feeds import feed
from tests.support.tables import table

A, B, C = "https://a.example/", "https://b.example/", "https://c.example/"


def make(cli, *flags):
    return cli.json("create", "every 1h", "--name", "brief", *flags)


@table(
    "flags",
    {
        "--source twice": ("--source", A, "--source", B),
        "--monitor-url twice": ("--monitor-url", A, "--monitor-url", B),
        "one of each": ("--monitor-url", A, "--source", B),
    },
)
def test_every_address_that_is_given_is_watched(cli, flags):
    job = make(cli, *flags)
    assert job["sources"] == [A, B]
    assert job["monitor_url"] == A


def test_a_source_is_added_edited_and_removed(cli):
    make(cli, "--source", A)
    cli("source", "brief", "add", B, "--name", "Bee", "--select", "main")
    cli("source", "brief", "edit", "bee", "--url", C)
    assert cli.json("show", "brief")["sources"] == [A, {"url": C, "name": "Bee", "select": ["main"]}]
    cli("source", "brief", "remove", A)
    assert [each["url"] for each in cli.json("source", "brief", "list")] == [C]


@table(
    ("words", "cause"),
    {
        "an unknown source": (("remove", B), "no such source"),
        "a bad selector": (("add", B, "--select", "p[["), "p[["),
        "a missing script": (("add", "--script", "nothing.sh"), "no script"),
        "the last thing that the job does": (("remove", "1"), "nothing to do"),
    },
)
def test_a_bad_edit_is_refused_and_changes_nothing(cli, words, cause):
    make(cli, "--source", A)
    assert cause in cli("source", "brief", *words, exits=1).stderr
    assert cli.json("show", "brief")["sources"] == [A]


def test_what_is_collected_waits_until_a_run_takes_it(cli, site):
    site.serve(feed(1))
    make(cli, "--source", site.url(), "--source", site.url("/gone"))
    assert "could not be checked" in cli("collect", "brief").stderr
    site.serve(feed(2, 1))
    [found] = cli.json("collect", "brief")
    assert found["link"] == "https://news.example/Story/2"
    assert "Story no2x" in cli("findings", "brief").stdout
    cli("run", "brief")
    assert cli.json("findings", "brief") == []
    assert cli.json("findings", "brief", "--all") == [found | {"fate": "told"}]


def test_check_reads_the_source_that_is_named(cli, site):
    site.serve("<p>Second</p>", "/b")
    make(cli, "--source", site.url("/a"), "--source", site.url("/b"))
    assert cli.json("check", "brief", "--source", "2")["items"][0]["text"] == "Second"
