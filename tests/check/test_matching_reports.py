"""--match and --skip in a job that only reads other jobs' reports."""

import pytest

from tests.support.command import script
from tests.support.tables import table

REPORT = "## Energy\n\n- Sodium cells ship.\n- Sponsored: sodium lamps.\n\n## Pets\n\n- Cats nap."


@pytest.fixture
def report(veille, home):
    veille.jobs.create("never", name="first", script=script(home, "say.py", ""), no_agent=True)

    def report(text):
        script(home, "say.py", f"print({text!r})")
        veille.runs.now("first")

    return report


def reader(veille, **words):
    return veille.jobs.create("1h", "Sum it up.", context_from="first", **words).id


@table("is_following", {"a report from before": False, "a later one": True})
def test_the_words_choose_among_the_items(veille, report, model, is_following):
    job = reader(veille, match="sodium", skip="sponsor")
    if is_following:
        veille.runs.now(job)
    report(REPORT)
    veille.runs.now(job)

    (prompt,) = model.prompts
    assert "## Energy\n\n- Sodium cells ship." in prompt
    assert not any(word in prompt for word in ("lamps", "Pets", "Cats"))


def test_a_report_without_the_words_calls_no_model_and_is_not_shown_as_old(veille, report, model):
    job = reader(veille, match="tariffs")
    report(REPORT)
    assert (veille.runs.now(job).status, model.requests) == ("unchanged", [])
    veille.runs.now(job, force=True)
    assert "Cats" not in model.prompts[0]


@table("has_hook", {"a hook": True, "a source": False})
def test_words_that_are_for_something_else_leave_reports_whole(veille, report, model, site, has_hook):
    site.serve("<p>Nothing here</p>")
    job = reader(veille, match="tariffs", monitor_url=None if has_hook else site.url())
    if has_hook:
        veille.hooks.create(job)
    report(REPORT)
    veille.runs.now(job)
    assert "Cats nap." in model.prompts[0]
