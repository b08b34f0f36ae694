"""Fixtures shared by every room: a clean home, and the outside world on loopback."""

import asyncio
import os
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cli import InProcess
from tests.support.internet import played_internet
from tests.support.model import ScriptedModel
from tests.support.postgres import NO_SERVER, Databases, configured_url, wanted
from tests.support.site import Site
from veille import Veille

SERVERS = {"site", "internet", "hook", "model", "postgres", "dovecot"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out what needs a subprocess or a server.")


def pytest_configure():
    """A test that forgets the `home` fixture fails, and does not write to the real home."""
    os.environ["VEILLE_HOME"] = f"{os.devnull}/use-the-home-fixture"


def pytest_collection_modifyitems(config, items):
    """With --quick, drop the tests that are marked `slow` or ask for a server."""
    if config.getoption("--quick"):
        items[:] = filter(_is_quick, items)
        sys.addaudithook(_skip_what_starts_a_process)


def _is_quick(test):
    return (
        SERVERS.isdisjoint(test.fixturenames)
        and "postgres" not in test.name
        and not test.get_closest_marker("slow")
    )


def _skip_what_starts_a_process(event, _):
    """A skip cannot leave another thread or an event loop, so a test that starts one there needs the mark."""
    if event not in ("subprocess.Popen", "os.fork", "socket.bind") or "PYTEST_CURRENT_TEST" not in os.environ:
        return
    if threading.current_thread() is threading.main_thread() and asyncio._get_running_loop() is None:
        pytest.skip("It needs a subprocess or a server")


def pytest_generate_tests(metafunc):
    """Run a test marked `both_databases` once on each, if it has a home and does not choose for itself."""
    marked, fixtures = metafunc.definition.get_closest_marker, metafunc.fixturenames
    chooses = marked("own_store") or "postgres" in fixtures
    if marked("both_databases") and "home" in fixtures and not chooses:
        marks = () if wanted() else pytest.mark.skip(reason=NO_SERVER)
        metafunc.parametrize("store_kind", ["sqlite", pytest.param("postgres", marks=marks)], indirect=True)


@pytest.fixture(autouse=True)
def store_kind(request):
    kind = getattr(request, "param", None)
    if kind == "postgres":
        request.getfixturevalue("postgres")
    return kind


class Clock:
    """The real time, plus however far a test has skipped ahead."""

    def __init__(self):
        self.ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self.ahead

    def skip(self, **length):
        self.ahead += timedelta(**length)

    def set(self, moment):
        self.ahead = datetime.fromisoformat(moment) - datetime.now(UTC)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home of its own, and none of the settings, keys or proxies of whoever runs the tests."""
    for name in list(os.environ):
        ours = name.startswith("VEILLE_") and not name.startswith("VEILLE_TEST_")
        if ours or name.upper().endswith(("_API_KEY", "_BASE_URL", "_PROXY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("VEILLE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("VEILLE_TIMEZONE", "UTC")
    monkeypatch.setenv("VEILLE_FETCH_TRIES", "1")
    return tmp_path / "home"


@pytest.fixture(scope="session")
def databases():
    with Databases(configured_url()) as made:
        yield made


@pytest.fixture
def postgres(home, databases, monkeypatch):
    """Put the home's store in a fresh PostgreSQL database, and return its URL."""
    with databases.fresh() as url:
        monkeypatch.setenv("VEILLE_DATABASE_URL", url)
        yield url


@pytest.fixture(scope="session")
def dovecot():
    from benchmarks.dovecot import running
    from tests.support.mail import dovecot_program

    with running(dovecot_program()) as server:
        yield server


@pytest.fixture
def account(dovecot, home, monkeypatch):
    """The mail of a new user of a real Dovecot, whose password and certificate veille has."""
    from tests.support.mail import Account

    with Account(dovecot, monkeypatch) as account:
        yield account


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def veille(home, clock):
    with Veille(clock=clock) as opened:
        yield opened


@pytest.fixture
def model(home, monkeypatch):
    with ScriptedModel() as server:
        monkeypatch.setenv("VEILLE_BASE_URL", server.url)
        monkeypatch.setenv("VEILLE_MODEL", "scripted")
        monkeypatch.setenv("VEILLE_MODEL_RETRIES", "0")
        yield server


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def internet(home, tmp_path, monkeypatch):
    with played_internet(tmp_path, monkeypatch) as proxy:
        yield proxy


@pytest.fixture
def hook():
    with Site() as server:
        yield server


@pytest.fixture
def cli(home):
    return InProcess()
