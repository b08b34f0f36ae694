import http.client
import os
import pty
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx2
import psutil
import pytest

from tests.support.command import VEILLE, started, wait_until
from tests.support.web import served
from veille.doors.web.access import (
    SIGN_IN_CODE_SECONDS,
    configured_hosts,
    is_sign_in_code,
    load_token,
    sign_in_code,
)
from veille.doors.web.connections import MAX_CONNECTIONS
from veille.doors.web.server import DEFAULT_PORT
from veille.errors import InvalidError
from veille.settings import Home


def test_the_token_is_made_once_and_kept_private(home):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(load_token, [Home()] * 8))) == 1
    assert (home / "web.token").stat().st_mode & 0o777 == 0o600


def test_a_configured_token_wins_and_an_empty_file_is_no_token(home, monkeypatch):
    home.mkdir()
    (home / "web.token").write_text("\n")
    with pytest.raises(InvalidError, match=r"web\.token"):
        load_token(Home())
    monkeypatch.setenv("VEILLE_TOKEN", "mine")
    assert load_token(Home()) == "mine"


def test_hosts_are_a_list_or_a_comma_list(home, monkeypatch):
    home.mkdir()
    (home / "config.toml").write_text('web_hosts = ["a.test", "b.test"]')
    assert configured_hosts(Home().settings()) == ["a.test", "b.test"]
    monkeypatch.setenv("VEILLE_WEB_HOSTS", "c.test, *")
    with pytest.raises(InvalidError, match=r"'\*'"):
        configured_hosts(Home().settings())


def test_link_signs_in_and_the_token_reaches_no_log(home, cli):
    with served("--verbose") as web, web.client(signed=False) as browser:
        assert browser.get(cli("link", "--feed").stdout.strip()).status_code == 200
        assert browser.get(cli("link").stdout.strip()).status_code == 303
        assert browser.get("/api/status").json()["daemon_running"]
        web.process.send_signal(signal.SIGTERM)
        assert web.process.wait(30) == 0
        assert web.token not in web.log + web.process.stdout.read()
    assert "veille serve" in cli("link", exits=1).stderr


def test_only_a_terminal_is_shown_the_token(home):
    ours, theirs = pty.openpty()
    with started("serve", "--port", "0", stdout=theirs), os.fdopen(ours) as terminal:
        os.close(theirs)
        assert f"/?token={load_token(Home())}" in terminal.readline()
    with started("serve", "--port", "0", stdout=subprocess.PIPE) as daemon:
        line = daemon.stdout.readline()
    assert load_token(Home()) not in line


def test_a_taken_default_port_gives_way_to_a_free_one(home):
    with ExitStack() as stack:
        with suppress(OSError):  # another daemon has it already
            stack.enter_context(socket.create_server(("127.0.0.1", DEFAULT_PORT)))
        daemon = stack.enter_context(started("serve", stdout=subprocess.PIPE, stderr=subprocess.STDOUT))
        lines = "".join(daemon.stdout.readline() for _ in range(2))
    # The daemon that had the port may have left it since.
    assert re.search(rf"Port {DEFAULT_PORT} is taken|Web page: http://127.0.0.1:{DEFAULT_PORT}/", lines)


def test_a_taken_port_that_was_asked_for_is_an_error(installed):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in installed("serve", "--port", taken.getsockname()[1], exits=1).stderr


def test_no_web_listens_nowhere(veille, cli):
    with started("serve", "--no-web") as daemon:
        wait_until(veille.daemon_running)
        assert psutil.Process(daemon.pid).net_connections() == []
        cli("link", exits=1)
    cli("serve", "--no-web", "--port", "0", exits=2)


def test_a_daemon_that_nobody_visits_loads_no_web_stack(veille, tmp_path):
    command = [sys.executable, "-X", "importtime", VEILLE, "serve", "--port", "0"]
    with (tmp_path / "imports").open("w") as log, subprocess.Popen(command, stderr=log) as daemon:
        try:
            wait_until(veille.daemon_running)
        finally:
            daemon.terminate()
    imported = set(re.findall(r"\| +(\w+)", (tmp_path / "imports").read_text()))
    assert "click" in imported
    assert not imported & {"fastapi", "starlette", "uvicorn", "jinja2"}


def test_sigterm_hands_back_a_run_that_was_started_from_the_web(veille, shell_job, tmp_path):
    pid_file = tmp_path / "pid"
    shell_job(f"echo $$ > {pid_file}; exec sleep 100")
    with served() as web, web.client() as api, ThreadPoolExecutor() as pool:
        answer = pool.submit(api.post, "/api/jobs/greet/run")
        pid = int(wait_until(lambda: pid_file.exists() and pid_file.read_text()))
        web.process.send_signal(signal.SIGTERM)
        assert web.process.wait(30) == 0
        assert answer.result().status_code == 503
        assert "Traceback" not in web.log
    [run] = veille.runs.list()
    assert run.status == "interrupted"
    assert run.finished_at  # recorded by the daemon, not inferred from its death
    assert not psutil.pid_exists(pid)


def test_clients_that_hang_hold_up_neither_jobs_nor_the_stop(veille, shell_job):
    with served() as web, ExitStack() as stack:
        with web.client() as api:
            api.get("/healthz")
        address = ("127.0.0.1", httpx2.URL(web.url).port)
        for _ in range(MAX_CONNECTIONS + 20):
            with suppress(ConnectionError):
                stack.enter_context(socket.create_connection(address)).sendall(b"GET / HT")
        veille.jobs.resume(shell_job().id, run_now=True)
        wait_until(veille.runs.reports)
        wait_until(lambda: len(psutil.Process(web.process.pid).net_connections()) <= MAX_CONNECTIONS + 1)
        web.process.send_signal(signal.SIGTERM)
        assert web.process.wait(30) == 0


def test_the_link_printed_to_a_pipe_signs_in_but_is_no_token(home):
    with started("serve", "--port", "0", stdout=subprocess.PIPE) as daemon:
        link = daemon.stdout.readline().split()[2]
        url, _, printed = link.partition("/?token=")
        with httpx2.Client(base_url=url, trust_env=False, timeout=60) as browser:
            assert browser.get("/api/jobs", headers={"Authorization": f"Bearer {printed}"}).status_code == 401
            assert browser.get(link, follow_redirects=True).status_code == 200


def test_a_pass_expires_and_cannot_be_prolonged():
    given = sign_in_code("token", 1000)
    prolonged = given.replace(str(1000 + SIGN_IN_CODE_SECONDS), "9999", 1)
    assert [is_sign_in_code(given, "token", now) for now in (1001, 1000 + SIGN_IN_CODE_SECONDS)] == [
        True,
        False,
    ]
    assert not any(
        is_sign_in_code(each, "token", 1001) for each in (prolonged, sign_in_code("other", 1000), "", ".")
    )


def test_a_connection_that_asks_once_and_then_sends_one_byte_is_closed(home):
    with served() as web, socket.create_connection(("127.0.0.1", httpx2.URL(web.url).port), 30) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        answer = http.client.HTTPResponse(client)
        answer.begin()
        answer.read()
        client.sendall(b"G")
        assert client.recv(100) == b""
