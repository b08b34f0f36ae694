"""Everyday screens speak in words: no JSON, flag or name from the code."""

from tests.support.model import calls
from tests.support.pages import texts
from tests.support.tables import table


def test_a_proposal_lists_sources_in_words(web, veille, job, site, model):
    run = veille.runs.now(job.id)
    sources = [site.url(), {"topic": "tea", "match": ["green", "oolong"]}]
    model.script(calls("edit_job", job=job.id, sources=sources), "Shall I?")
    veille.follow_ups.ask(run.id, "Add tea")
    answer = web.get(f"/runs/{run.id}")
    shown = dict(zip(texts(answer, ".proposal dt"), texts(answer, ".proposal dd"), strict=True))
    assert shown["Sources (new)"].endswith("the topic 'tea' (via: 'news'; match: 'green', 'oolong')")
    assert "Time zone" in shown


def test_a_proposal_counts_the_many_sources_that_it_leaves_alone(veille, job, site, model):
    many = [site.url(f"/{number}") for number in range(30)]
    veille.jobs.create("1d", name="many", sources=many)
    run = veille.runs.now(job.id)
    model.script(calls("edit_job", job="many", sources=[*many[1:], site.url("/new")]), "Shall I?")
    (proposal,) = veille.follow_ups.ask(run.id, "Swap one").proposals
    assert proposal.details["sources (was)"] == f"{many[0]}\n(29 that stay as they are)"
    assert proposal.details["sources (new)"] == f"{site.url('/new')}\n(29 that stay as they are)"


@table(
    ("schedule", "said"),
    {
        "a bare interval": ("1h", "every hour"),
        "an interval": ("every 6h", "every 6 hours"),
        "a time of day": ("every day at 08:00", "every day at 08:00 (UTC)"),
    },
)
def test_a_schedule_is_shown_in_words(web, veille, schedule, said):
    job = veille.jobs.create(schedule, "Hello", timezone="Etc/UTC")
    assert texts(web.get(f"/jobs/{job.id}"), ".lead p")[1].endswith(said)
    assert texts(web.get("/jobs"), ".jobs .cut")[0].startswith(said)


def test_a_runs_warning_names_a_field_and_no_flag(web, veille, job):
    warnings = texts(web.get(f"/runs/{veille.runs.now(job.id).id}"), ".notice")
    assert any(each.endswith("may need “Read it in a browser”.") for each in warnings)
