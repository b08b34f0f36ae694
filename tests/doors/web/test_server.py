import http.client
import os
import pty
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx2
import psutil
import pytest

from tests.support.command import VEILLE, started, wait_until
from tests.support.web import TOKEN, served
from veille.doors.web.access import (
    SIGN_IN_CODE_SECONDS,
    load_token,
    sign_in_link,
)
from veille.doors.web.connections import MAX_CONNECTIONS
from veille.doors.web.server import DEFAULT_PORT
from veille.errors import InvalidError
from veille.net.page_address import configured_hosts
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


def test_link_signs_in_once_and_the_token_reaches_no_log(home, cli):
    with served("--verbose") as web, web.client(signed=False) as browser, web.client(signed=False) as other:
        assert browser.get(cli("link", "--feed").stdout.strip()).status_code == 200
        link, links = cli("link").stdout.strip(), cli.json("link")
        assert links["token"] == web.token
        assert web.token not in link + links["link"]
        assert other.head(link).status_code == 401  # a preview does not spend it
        assert browser.get(link, follow_redirects=True).status_code == 200
        assert other.get(link, follow_redirects=True).status_code == 401
        code = links["link"].partition("=")[2]
        assert other.get("/api/jobs", headers={"Authorization": f"Bearer {code}"}).status_code == 401
        web.process.send_signal(signal.SIGTERM)
        assert web.process.wait(30) == 0
        assert web.token not in web.log + web.process.stdout.read()
    assert "veille serve" in cli("link", exits=1).stderr


def test_a_terminal_is_shown_a_link_that_signs_in(home):
    ours, theirs = pty.openpty()
    with started("serve", "--port", "0", stdout=theirs), os.fdopen(ours) as terminal:
        os.close(theirs)
        link = terminal.readline().split()[2]
        assert load_token(Home()) not in link
        with httpx2.Client(trust_env=False, timeout=60) as browser:
            assert browser.get(link, follow_redirects=True).status_code == 200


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


def test_a_log_is_shown_no_way_in(home):
    with started("serve", "--port", "0", stdout=subprocess.PIPE) as daemon:
        line = daemon.stdout.readline()
    assert re.fullmatch(r"Web page: http://127.0.0.1:\d+/ \('veille link' signs you in\)\n", line)


def test_a_link_expires(stranger, home):
    link, long_ago = sign_in_link(Home(), "", TOKEN), time.time() - SIGN_IN_CODE_SECONDS - 1
    [file] = (home / "web.codes").iterdir()
    os.utime(file, (long_ago, long_ago))
    assert stranger.get(link).status_code == 401


def test_a_link_ends_with_the_token_and_works_for_one_of_many(api, stranger):
    assert stranger.get(sign_in_link(Home(), "", "an-earlier-token")).status_code == 401
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(stranger.get, [sign_in_link(Home(), "", TOKEN)] * 8))
    assert sorted(answer.status_code for answer in answers) == [303] + [401] * 7


def test_a_connection_that_asks_once_and_then_sends_one_byte_is_closed(home):
    with served() as web, socket.create_connection(("127.0.0.1", httpx2.URL(web.url).port), 30) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        answer = http.client.HTTPResponse(client)
        answer.begin()
        answer.read()
        client.sendall(b"G")
        assert client.recv(100) == b""
