"""Real PostgreSQL: fresh databases on the server of the tests, and private servers to stop and start."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from veille.records import new_id
from veille.store.opening import migrate, postgres

NO_SERVER = "needs a PostgreSQL server in VEILLE_TEST_DATABASE_URL; see docs/architecture.md#development"


def wanted():
    return bool(os.environ.get("VEILLE_TEST_DATABASE_URL") or os.environ.get("VEILLE_TEST_POSTGRES"))


def configured_url():
    if url := os.environ.get("VEILLE_TEST_DATABASE_URL"):
        return url
    if os.environ.get("VEILLE_TEST_POSTGRES") == "required":
        pytest.fail("PostgreSQL is required, but VEILLE_TEST_DATABASE_URL is not set")
    pytest.skip(NO_SERVER)


class Databases:
    """Makes databases on a server. Copying a migrated template is quicker than migrating."""

    def __init__(self, url):
        self._url = url

    def __enter__(self):
        self._admin = postgres(self._url).server.connect()
        self.server_version = self._admin.info.server_version
        self._template = self._create("template0")
        with closing(postgres(self._url_of(self._template))) as db:
            migrate(db)
        return self

    def __exit__(self, *_):
        self._drop(self._template)
        self._admin.close()

    @contextmanager
    def fresh(self, *, migrated=True, options=""):
        name = self._create(self._template if migrated else "template0", options)
        try:
            yield self._url_of(name)
        finally:
            self._drop(name)

    def disconnect(self, url):
        """End every session of that database, as a failing network would."""
        sessions = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        self._admin.execute(sessions, [urlsplit(url).path[1:]])

    def _create(self, template, options=""):
        name = f"veille_test_{new_id(12)}"
        self._admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} {options}")
        return name

    def _drop(self, name):
        self._admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _url_of(self, name):
        return urlsplit(self._url)._replace(path=f"/{name}").geturl()


class PrivateServer:
    """A server of one test's own, on loopback: `with PrivateServer() as server: server.restart()`."""

    def __init__(self):
        configured_url()
        self._programs = _programs()
        # PostgreSQL refuses to run as root.
        self._user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"postgresql://veille@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="veille-postgres-"))
        if self._user:
            os.chown(self._folder, self._user.pw_uid, self._user.pw_gid)
        self._run("initdb", "-U", "veille", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", "log", "-o", options)

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash, from which the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def _run(self, program, *arguments):
        user = {"user": self._user.pw_uid, "group": self._user.pw_gid} if self._user else {}
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, cwd=self._folder, check=True, stdout=subprocess.DEVNULL, **user)


def _programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found:
        return Path(found).resolve().parent
    if os.environ.get("VEILLE_TEST_POSTGRES") == "required":
        pytest.fail("PostgreSQL is required, but initdb is not on the PATH")
    pytest.skip("needs PostgreSQL's initdb and pg_ctl on the PATH")
