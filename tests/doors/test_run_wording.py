"""What the commands say of a run that failed, that had nothing to tell, or that is not planned."""

import pytest

from tests.support.cli import InProcess
from tests.support.tables import table

pytestmark = pytest.mark.both_databases


def test_an_error_is_printed_without_its_stage_and_stored_with_it(veille, site):
    site.serve("Gone", status=404)
    job = veille.jobs.create("1d", monitor_url=site.url()).id
    assert InProcess()("run", job, exits=1).stderr.startswith("Error: 127.0.0.1")
    assert veille.runs.list(job)[0].error.startswith("sense: 127.0.0.1")


@table(
    ("options", "words"),
    {
        "a condition": ({"when": "contains sold out"}, "no condition is newly met"),
        "a word": ({"match": "sold out"}, "no change passes --match"),
    },
)
def test_a_change_that_was_held_back_is_not_denied(veille, site, options, words):
    site.serve("<p>Nine are left</p>")
    job = veille.jobs.create("1d", monitor_url=site.url(), **options).id
    veille.runs.now(job)
    site.serve("<p>Two are left</p>")
    assert words in InProcess()("run", job).stdout


def test_a_job_without_a_schedule_is_listed_with_no_next_run(veille):
    job = veille.jobs.create("never", "Brief me.", name="brief").id
    assert InProcess()("list").stdout.splitlines()[1].split() == [job, "never", "-", "-", "brief"]
