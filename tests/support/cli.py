"""Two ways to type a `veille` line in a test: in this process, and as the installed executable."""

import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass

from click.testing import CliRunner

from tests.support.command import VEILLE
from veille.doors.cli import main

PATIENCE = 120  # seconds; only a hung command waits this long


@dataclass(frozen=True)
class Output:
    stdout: str
    stderr: str


class InProcess:
    def __init__(self, color=False):
        self.color = color  # when on, click strips no escapes: the test sees what a terminal is sent

    def __call__(self, *args, exits=0):
        status, output = self.execute([str(arg) for arg in args])
        assert status == exits, output
        assert "Traceback" not in output.stderr
        return output

    def json(self, *args, exits=0):
        return json.loads(self(*args, "--json", exits=exits).stdout)

    def execute(self, args):
        result = CliRunner().invoke(main, args, catch_exceptions=False, color=self.color)
        return result.exit_code, Output(result.stdout, result.stderr)


class Installed(InProcess):
    def execute(self, args):
        done = subprocess.run([VEILLE, *args], capture_output=True, text=True, timeout=PATIENCE)
        return done.returncode, Output(done.stdout, done.stderr)

    @contextmanager
    def start(self, *args, **streams):
        """Leave a command running. It is killed if the test does not end it."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        with subprocess.Popen([VEILLE, *args], text=True, **streams) as process:
            watchdog = threading.Timer(PATIENCE, process.kill)
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                process.kill()

    def imports(self, *args):
        """The top-level packages that a command imports."""
        command = [sys.executable, "-X", "importtime", VEILLE, *args]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
        return set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))
