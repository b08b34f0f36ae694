import os

import pytest

from tests.deliver.services import Services
from tests.support.command import script


@pytest.fixture(autouse=True)
def no_real_services(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("TELEGRAM_", "DISCORD_", "SLACK_", "NTFY_", "EMAIL_")):
            monkeypatch.delenv(name)


@pytest.fixture
def say(veille, home):
    """Make a job with these targets; the function returned runs it with a given report."""

    def with_targets(*targets, name="News", **options):
        reader = script(home, "say.sh", f"cat '{home}/report.md'")
        job = veille.jobs.create("1h", name=name, script=reader, no_agent=True, deliver=targets, **options)

        def report(text):
            (home / "report.md").write_text(text, encoding="utf-8")
            return veille.runs.now(job.id)

        return report

    return with_targets


@pytest.fixture
def services(home, monkeypatch):
    with Services() as running:
        for name, value in running.variables().items():
            monkeypatch.setenv(name, value)
        yield running
