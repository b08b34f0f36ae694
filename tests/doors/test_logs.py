import json
import subprocess
import sys
from datetime import datetime

import pytest

from tests.support.tables import table
from veille.doors.cli.logs import log, log_to_stderr
from veille.settings import Home

NOISY = """
import logging, os, threading, warnings
from veille.doors.cli.logs import log, log_to_stderr
from veille.settings import Home

key = os.environ["OPENAI_API_KEY"]
with log_to_stderr(Home()):
    log.warning("failed: %s\\nsecond line", key, extra={"error": key})
    logging.getLogger("library").warning("GET /?token=%s", "hunter2unknown")
    logging.getLogger("library").info("chatter")
    logging.getLogger("library").warning("%d", key)
    warnings.warn(key)
    thread = threading.Thread(target=int, args=[key])
    thread.start()
    thread.join()
    raise RuntimeError(key)
"""


@pytest.mark.parametrize("log_format", ["text", "JSON"])
def test_every_line_is_redacted_whoever_wrote_it(home, monkeypatch, log_format):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2hunter2")
    monkeypatch.setenv("VEILLE_LOG_FORMAT", log_format)
    done = subprocess.run([sys.executable, "-c", NOISY], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "hunter2" not in done.stderr
    assert "RuntimeError: ***" in done.stderr
    entries = [line for line in done.stderr.splitlines() if not line.startswith("    ")]
    assert len(entries) == 6
    if log_format == "JSON":
        assert [json.loads(each)["level"] for each in entries][-2:] == ["error", "critical"]


def test_serve_writes_one_json_object_a_line(cli, installed, script_job):
    job = script_job("exit 3")
    cli("resume", job, "--run-now")
    with installed.start("serve", "--log-format", "json") as daemon:
        entry = next(each for each in map(json.loads, daemon.stderr) if each.get("status"))
    assert entry["level"] == "warning"
    assert entry["job_id"] == job
    assert entry["status"] == "failed"
    assert entry["run_id"] == cli.json("runs")[0]["id"]
    assert datetime.fromisoformat(entry["time"]).tzinfo
    assert entry["duration_s"] >= 0


@table(
    ("level", "verbose", "lines"),
    {
        "the default": ("", False, 1),
        "a quieter level": ("Warning", False, 0),
        "verbose beats the level": ("error", True, 2),
    },
)
def test_the_level_is_a_setting_and_verbose_beats_it(home, monkeypatch, capsys, level, verbose, lines):
    monkeypatch.setenv("VEILLE_LOG_LEVEL", level)
    with log_to_stderr(Home(), verbose=verbose):
        log.debug("unchanged")
        log.info("reported")
    assert len(capsys.readouterr().err.splitlines()) == lines


def test_an_unknown_level_is_refused(cli, monkeypatch):
    monkeypatch.setenv("VEILLE_LOG_LEVEL", "loud")
    assert "debug, info" in cli("serve", exits=1).stderr
