"""A real `veille serve` on a free port of loopback."""

import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from tests.support.command import started
from veille.doors.web.access import load_token, sign_in_link
from veille.settings import Home


@dataclass(frozen=True)
class Served:
    url: str  # with no slash at its end
    token: str
    process: subprocess.Popen
    log_file: Path

    @property
    def link(self):
        """The address that signs a browser in."""
        return sign_in_link(self.url, self.token)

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
        yield Served(address[0], load_token(home).value, process, Path(log.name))
