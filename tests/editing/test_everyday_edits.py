"""Jobs as people type, rename, find and delete them."""

from datetime import timedelta

import pytest

from tests.support.tables import table
from veille import Veille
from veille.errors import InvalidError
from veille.masking.redact import redact_spec

pytestmark = pytest.mark.both_databases


@table(
    ("typed", "stored"),
    {
        "a host": ("example.com", "https://example.com"),
        "an address in the query": (
            "example.com/a?to=https://b.example",
            "https://example.com/a?to=https://b.example",
        ),
        "a port": ("bücher.example:8443/neu", "https://bücher.example:8443/neu"),
        "this machine": ("localhost:8080/a", "http://localhost:8080/a"),
        "a number": ("192.168.1.5/status", "http://192.168.1.5/status"),
    },
)
def test_an_address_needs_no_scheme(veille, typed, stored):
    assert veille.jobs.create("every 1h", monitor_url=typed).spec.monitor_url == stored


@table(
    "typed", {"mail": "me@example.com", "a path": "./page.html", "a script": "javascript:a.b", "1.5": "1.5"}
)
def test_what_is_no_address_is_still_refused(veille, typed):
    with pytest.raises(InvalidError, match="not a web address"):
        veille.jobs.create("every 1h", monitor_url=typed)


@table(
    ("typed", "stored"),
    {
        "a bare mailbox": ("me+news@example.com", "email:me+news@example.com"),
        "a mail link": ("mailto:me@example.com", "email:me@example.com"),
        "a webhook without its scheme": ("example.com/hook", "https://example.com/hook"),
    },
)
def test_a_target_is_taken_as_people_write_it(veille, typed, stored):
    assert veille.jobs.create("every 1h", "Hello", deliver=typed).spec.deliver == (stored,)


@table(
    ("query", "shown"),
    {
        "a country's code": ("code=FR&page=2", "code=FR&page=2"),
        "a column": ("sort_key=price", "sort_key=price"),
        "a long code": ("code=a8Kd93LmQz", "code=***"),
    },
)
def test_only_what_may_be_a_secret_is_masked(veille, query, shown):
    job = veille.jobs.create("every 1h", monitor_url=f"https://example.com/?{query}")
    assert redact_spec(job.spec).monitor_url == f"https://example.com/?{shown}"


@table(("name", "after"), {"automatic": (None, "example.com/prices"), "chosen": ("Costs", "Costs")})
def test_only_an_automatic_name_follows_the_address(veille, name, after):
    job = veille.jobs.create("every 1h", monitor_url="https://example.com/prcies", name=name)
    assert veille.jobs.edit(job.id, monitor_url="https://example.com/prices").name == after


def test_a_search_is_blind_to_accents_and_puts_names_first(veille):
    for name, prompt in (
        ("Alpha", "News of the CAFÉ"),
        ("Nescafé", "Hi"),
        ("Zoë's Café Müller", "Hi"),
        ("B", "Hi"),
    ):
        veille.jobs.create("every 1h", prompt, name=name)
    assert [job.name for job in veille.jobs.search("cafe")] == ["Zoë's Café Müller", "Nescafé", "Alpha"]
    assert [job.name for job in veille.jobs.search("MULLER zoe")] == ["Zoë's Café Müller"]


def test_a_search_takes_an_id_but_not_a_few_of_its_digits(veille):
    job = veille.jobs.create("every 1h", "Hi")
    assert veille.jobs.search(job.id) == [job]
    assert veille.jobs.search(job.id[:4]) == []


@pytest.fixture
def reader(veille, model):
    veille.jobs.create("every 1h", "Hi", name="News")
    return veille.jobs.create("every 1h", "Sum up", context_from="News")


def test_a_reader_that_is_left_behind_names_the_deleted_job(veille, reader):
    assert veille.jobs.readers("News") == [reader]
    veille.jobs.remove("News")
    (obstacle,) = veille.incidents.foreseen()
    assert "The job 'News' of" in obstacle.error


def test_an_unlinked_reader_goes_on(veille, reader):
    veille.jobs.remove("News", unlink=True)
    assert veille.runs.now(reader.id).status != "blocked"


def test_the_next_runs_of_an_interval_count_from_the_start_of_the_job(home, clock):
    with Veille(clock=clock) as veille:
        job = veille.jobs.create("every 6h", "Hi")
        clock.set((clock() + timedelta(hours=2)).isoformat())
        assert veille.jobs.next_runs(job.id, count=1, schedule="every 6h") == [job.next_run_at]
        (moved,) = veille.jobs.next_runs(job.id, count=1, schedule="every 5h")
        assert abs(moved - veille.jobs.edit(job.id, schedule="every 5h").next_run_at) < timedelta(minutes=1)


def test_a_look_warns_of_each_exclusion_that_leaves_nothing_out(veille, site):
    site.serve("<h1>Prices</h1><p class=ad>Buy our new hats</p><p>Ten dollars</p>")
    seen = veille.monitors.check(site.url().removeprefix("http://"), exclude=[".ad", ".adds"])
    (warning,) = seen.warnings
    assert "'.adds' leaves out nothing" in warning
