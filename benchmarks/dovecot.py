"""A real Dovecot on loopback, with a certificate of its own. Every user exists, and has one password."""

import grp
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from imapclient import IMAPClient

PASSWORD = "correct-horse-battery"
OTHER_USER, OTHER_PASSWORD = "zoe", "pâté chaud 42"
START_SECONDS = 30

_CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{root}/cert.pem
ssl_key = <{root}/key.pem
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
first_valid_gid = 0
auth_failure_delay = 0
mail_fsync = never
mail_location = maildir:{root}/mail/%u
passdb {{
  driver = passwd-file
  args = {root}/passwords
  result_failure = continue
}}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = 0
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


@dataclass(frozen=True)
class Dovecot:
    root: Path
    port: int

    @property
    def certificate(self) -> str:
        return str(self.root / "cert.pem")

    def address(self, user: str, folder: str = "INBOX") -> str:
        return f"imaps://{user}@127.0.0.1:{self.port}/{folder}"

    def client(self, user: str) -> Any:
        trust = ssl.create_default_context(cafile=self.certificate)
        client = IMAPClient("127.0.0.1", self.port, ssl_context=trust, timeout=120)
        client.login(user, PASSWORD)
        return client

    def log(self) -> str:
        return (self.root / "log").read_text()


def find_dovecot() -> str | None:
    return shutil.which("dovecot") or shutil.which("dovecot", path="/usr/sbin")


@contextmanager
def running(program: str) -> Iterator[Dovecot]:
    # Dovecot refuses to read mail as root.
    owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with TemporaryDirectory(prefix="veille-dovecot-", ignore_cleanup_errors=True) as folder:
        root = Path(folder)
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
        names = ["-subj", "/CN=veille.test", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(["openssl", *request.split(), *names], cwd=root, check=True, capture_output=True)
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        group = grp.getgrgid(owner.pw_gid).gr_name
        config = _CONFIG.format(root=root, port=port, user=owner.pw_name, group=group, password=PASSWORD)
        (root / "dovecot.conf").write_text(config)
        (root / "passwords").write_text(f"{OTHER_USER}:{{PLAIN}}{OTHER_PASSWORD}\n")
        for path in (root, *root.iterdir()):
            os.chown(path, owner.pw_uid, owner.pw_gid)
        identity: dict[str, Any] = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
        command = [program, "-F", "-c", str(root / "dovecot.conf")]
        with subprocess.Popen(command, cwd=root, **identity if os.geteuid() == 0 else {}) as process:
            try:
                _await(process, port)
                yield Dovecot(root, port)
            finally:
                process.terminate()


def _await(process: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise RuntimeError("Dovecot did not start")
