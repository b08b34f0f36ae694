import httpx2
import pytest

from tests.support.command import script
from tests.support.web import app_client, served


@pytest.fixture
def api(veille):
    with app_client(veille, hosts=["veille.test"]) as client:
        yield client


@pytest.fixture
def stranger(api):
    """A client of the same server, without the token."""
    with httpx2.Client(base_url=api.base_url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def shell_job(veille, home):
    """Make a job whose report is what a shell script prints."""

    def make(source="echo hello", name="greet"):
        path = script(home, f"{len(veille.jobs.list())}.sh", source)
        return veille.jobs.create("every 1h", name=name, script=path, no_agent=True)

    return make


@pytest.fixture
def web(veille):
    with app_client(veille) as client:
        client.follow_redirects = True
        yield client


@pytest.fixture
def job(veille, site):
    site.serve("<h1>Prices</h1><p>The team plan costs $10 a month</p>")
    return veille.jobs.create("every 1h", name="prices", monitor_url=site.url())


@pytest.fixture
def program(home):
    from tests.support.browser import chromium  # which skips a test where Playwright is missing

    return chromium(home)


@pytest.fixture
def page(program, model):
    """A tab that has followed the link of a real `veille serve`."""
    from tests.support.browser import new_tab

    with served() as server, new_tab(program, server.url, timezone_id="Asia/Tokyo") as tab:
        tab.goto(server.link)
        yield tab
