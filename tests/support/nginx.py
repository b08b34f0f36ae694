"""A real nginx on loopback that adds TLS, with the `location` block that the manual gives."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

HOST = "veille.test"
MANUAL = Path(__file__).parents[2] / "docs" / "http.md"
START_SECONDS = 30

_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}
"""


def find_nginx():
    if program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"):
        return program
    give_up = pytest.fail if os.environ.get("VEILLE_TEST_NGINX") else pytest.skip
    return give_up("nginx is not installed")


@contextmanager
def tls_proxy(program, upstream, folder):
    """Yields the proxy's address. Its certificate is self-signed, for `HOST`."""
    folder.mkdir()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *request.split(), "-subj", f"/CN={HOST}"], cwd=folder, check=True)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    config = folder / "nginx.conf"
    config.write_text(_CONFIG.format(port=port, location=location.replace("http://127.0.0.1:8345", upstream)))
    with subprocess.Popen([program, "-p", folder, "-c", config, "-e", "error.log"]) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not (folder / "nginx.pid").exists():  # written once the port is bound
                assert process.poll() is None, (folder / "error.log").read_text()
                assert time.monotonic() < deadline, "nginx did not start"
                time.sleep(0.02)
            yield f"https://{HOST}:{port}"
        finally:
            process.terminate()
