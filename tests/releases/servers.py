"""The importable veille's HTTP and MCP servers, as real processes that are spoken to at the wire."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import httpx2

TOKEN = "a-token-for-tests"
PATIENCE = 180  # seconds; only a hung server waits this long


@contextmanager
def _started(*arguments):
    command = [sys.executable, "-m", "veille", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | {"VEILLE_TOKEN": TOKEN}, **pipes) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate()
            watchdog.cancel()


def first_json(*arguments):
    """What a command prints with --json before it goes on serving."""
    printed = ""
    with _started(*arguments, "--json") as process:
        for line in process.stdout:
            printed += line
            with suppress(ValueError):
                return json.loads(printed)
    raise AssertionError(f"veille {arguments[0]} --json printed no JSON: {printed!r}")


@contextmanager
def http_client():
    with _started("serve", "--port", "0") as process:
        url = re.search(r"http://[^\s/]+", process.stdout.readline())[0]
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with httpx2.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False) as client:
            yield client


@contextmanager
def mcp_client():
    """Gives `ask(method, **params)`. It is no library's client, so that it stays as old as the release."""
    with _started("mcp", "--allow-scripts") as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        def ask(method, **params):
            send(id=1, method=method, params=params)
            answer = next(each for each in map(json.loads, process.stdout) if "id" in each)
            assert "result" in answer, answer
            return answer["result"]

        client = {"name": "tests", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        yield ask
