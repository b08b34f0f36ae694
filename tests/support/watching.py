"""Watch successive versions of a page through the Python API, as a job with no settings would."""

import pytest


class Watch:
    def __init__(self, veille, site, clock):
        self.veille, self.site, self.clock = veille, site, clock
        self.job = None

    def __call__(self, *pages, content_type="text/html; charset=utf-8", hours=1, **settings):
        """The findings at each page after the first. A page may be a function of the time."""
        found = []
        for page in pages:
            self.clock.skip(hours=hours)
            self.site.serve(page(self.clock()) if callable(page) else page, content_type=content_type)
            if self.job is None:
                self.job = self.veille.jobs.create("every 1h", monitor_url=self.site.url(), **settings).id
            found.append(self.veille.findings.collect(self.job))
        return found[1:]

    def wakes(self, *pages, **settings):
        return list(map(bool, self(*pages, **settings)))

    def titles(self, *pages, **settings):
        return [[(each.kind, each.title) for each in found] for found in self(*pages, **settings)]


@pytest.fixture
def watch(veille, site, clock):
    return Watch(veille, site, clock)
