import pytest

from tests.support.command import script


@pytest.fixture
def report(veille, home):
    """Run a job named News with this report, and return the run."""

    def with_text(text="Acme raised its prices.", **options):
        reader = script(home, "say.sh", f"cat '{home}/report.md'")
        if "News" not in veille.jobs.names():
            veille.jobs.create("1h", name="News", script=reader, no_agent=True, **options)
        (home / "report.md").write_text(text, encoding="utf-8")
        return veille.runs.now("News")

    return with_text
