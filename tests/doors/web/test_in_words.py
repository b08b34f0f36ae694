"""Everyday screens speak in words: no JSON, flag or name from the code."""

from tests.support.model import calls
from tests.support.pages import texts


def test_a_proposal_lists_sources_in_words(web, veille, job, site, model):
    run = veille.runs.now(job.id)
    sources = [site.url(), {"topic": "tea", "match": ["green", "oolong"]}]
    model.script(calls("edit_job", job=job.id, sources=sources), "Shall I?")
    veille.follow_ups.ask(run.id, "Add tea")
    answer = web.get(f"/runs/{run.id}")
    shown = dict(zip(texts(answer, ".proposal dt"), texts(answer, ".proposal dd"), strict=True))
    assert shown["Sources (new)"].endswith("the topic 'tea' (via: 'news'; match: 'green', 'oolong')")
    assert "Time zone" in shown
