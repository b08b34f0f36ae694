"""A real `veille serve` on a free port of loopback."""

import os
import re
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from tests.support.command import started
from veille.doors.web.access import load_token, sign_in_link
from veille.settings import Home

TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@dataclass(frozen=True)
class Served:
    url: str  # with no slash at its end
    token: str
    process: subprocess.Popen
    log_file: Path
    home: Home

    @property
    def link(self):
        """A new address that signs a browser in."""
        return sign_in_link(self.home, self.url, self.token)

    @property
    def log(self):
        return self.log_file.read_text()

    def client(self, *, signed=True):
        headers = {"Authorization": f"Bearer {self.token}"} if signed else {}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)


@contextmanager
def served(*flags, home=None):
    """Serve `home`, by default the one in VEILLE_HOME, until the block ends."""
    home = Home(home or os.environ["VEILLE_HOME"])
    options = {"stdout": subprocess.PIPE, "env": os.environ | {"VEILLE_HOME": str(home.path)}}
    with (
        tempfile.NamedTemporaryFile() as log,
        started("serve", "--port", "0", *flags, stderr=log, **options) as process,
    ):
        address = re.search(r"http://[^\s/]+", process.stdout.readline())
        assert address, Path(log.name).read_text()
        yield Served(address[0], load_token(home), process, Path(log.name), home)


def sign_in(client):
    """Follow a new link to an `app_client`'s server. Returns the answer, whose location is the base."""
    return client.get(sign_in_link(Home(), "", TOKEN), follow_redirects=False)


@contextmanager
def app_client(veille, *, hosts=()):
    """A signed client of the application alone, on a real port. With no scheduler, no job runs by itself."""
    from veille.doors.web.app import create_app
    from veille.doors.web.connections import http_server

    server = http_server(create_app(veille, TOKEN, hosts))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx2.Client(base_url=url, headers=BEARER, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join(30)
