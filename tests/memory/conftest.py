import json
from itertools import count

import pytest

from tests.support.model import Says


class Jobs:
    """Makes jobs that read a page or nothing, and runs them with a scripted model."""

    def __init__(self, veille, model, site):
        self._veille, self._model, self._site = veille, model, site
        self._changes = count()
        self.page = site.url()
        site.serve("<p>The story of day one.</p>")

    def watching(self, name="watch", **settings):
        self._veille.jobs.create("1h", "Read.", name=name, monitor_url=self.page, **settings)
        return name

    def plain(self, name="plain", **settings):
        self._veille.jobs.create("1h", "Think.", name=name, **settings)
        return name

    def run(self, job, *tool_calls, report="Done."):
        """The page has changed, and the model makes these calls in one turn."""
        self._site.serve(f"<p>The story of day {next(self._changes)}.</p>")
        made = tuple((name, json.dumps(arguments)) for name, arguments in tool_calls)
        self._model.script(*([Says(tool_calls=made)] if made else []), report)
        run = self._veille.runs.now(job)
        assert run.status in ("reported", "silent"), run.error
        return run

    def results(self, job, *tool_calls):
        run = self.run(job, *tool_calls)
        return [call.result for call in self._veille.runs.transcript(run.id).tool_calls]

    def prompt(self, job):
        self.run(job)
        return self._model.prompts[-1]


@pytest.fixture
def jobs(veille, model, site, monkeypatch):
    monkeypatch.setenv("VEILLE_JUDGE_MODEL", "off")
    return Jobs(veille, model, site)
