"""Fixtures shared by every room: a clean home, and the outside world on loopback."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.model import ScriptedModel
from tests.support.postgres import NO_SERVER, Databases, configured_url, wanted
from tests.support.site import Site
from veille import Veille

# The tests that run once on each database, unless they ask for `postgres` themselves; and their exceptions.
ON_BOTH = ("store/", "engine/", "api/", "deliver/test_outbox.py")
OWN_STORE = (
    "store/test_opening.py",
    "store/test_upgrade.py",
    "store/test_transfer.py",
    "engine/test_backup.py",
    "engine/test_full_disk.py",
    "engine/test_worker.py",
    # These look at lock files, or use a PRAGMA.
    "engine/test_daemon.py::test_two_daemons",
    "engine/test_housekeeping.py::test_the_store_stops_growing",
    "engine/test_memory.py::test_looking_and_an_idle_sync",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "own_store: runs once, because it chooses its database itself")


def pytest_generate_tests(metafunc):
    test, fixtures = metafunc.definition, metafunc.fixturenames
    path = f"{test.path.relative_to(Path(__file__).parent).as_posix()}::{test.name}"
    chooses = path.startswith(OWN_STORE) or "postgres" in fixtures or test.get_closest_marker("own_store")
    if path.startswith(ON_BOTH) and "home" in fixtures and not chooses:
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
def hook():
    with Site() as server:
        yield server
