"""A disk with no room, played by the system's limit on the size of a process's files."""

import json
import os
import resource
import subprocess
import sys

import pytest

from tests.support.command import VEILLE, script, started, wait_until
from veille.store import copies

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


def limit(size, pid=0):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def cramped(size, *arguments):
    done = subprocess.run(
        [VEILLE, *arguments], preexec_fn=lambda: limit(size), capture_output=True, text=True, check=False
    )
    assert done.returncode == 1, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_a_run_that_does_not_fit_fails_and_its_change_is_seen_again(veille, home, site):
    site.serve("<p>Before</p>")
    job = veille.jobs.create("1h", monitor_url=site.url())
    veille.runs.now(job.id)
    site.serve("".join(f"<p>Arrival {os.urandom(500).hex()}</p>" for _ in range(600)))
    veille.close()

    run = json.loads(cramped(200_000, "run", job.id, "--json").stdout)

    assert run["status"] == "failed"
    assert "free space" in run["error"]
    assert copies.damage(home / "veille.db") is None
    assert "Arrival" in veille.runs.now(job.id).report


def test_the_daemon_goes_on_once_there_is_room(veille, home, tmp_path):
    begun, gate, out = tmp_path / "begun", tmp_path / "gate", tmp_path / "out"
    waits = f"touch {begun}; until [ -e {gate} ]; do sleep 0.05; done; echo arrived"
    job = veille.jobs.create("1h", script=script(home, "s.sh", waits), no_agent=True, deliver=f"file:{out}")
    veille.jobs.resume(job.id, run_now=True)
    with started("serve", stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
        wait_until(begun.exists)
        limit(0, daemon.pid)
        gate.touch()
        assert any("free space" in line for line in daemon.stderr)
        limit(resource.RLIM_INFINITY, daemon.pid)
        wait_until(lambda: out.exists() and "arrived" in out.read_text())

    assert daemon.returncode == 0
    assert out.read_text().count("arrived") == 1
    assert copies.damage(home / "veille.db") is None


@pytest.mark.parametrize("size", [50_000, 600_000])
def test_a_backup_or_restore_that_does_not_fit_changes_nothing(veille, home, tmp_path, size):
    veille.jobs.create("1h", "Go.")
    (home / "scripts/data").write_bytes(os.urandom(900_000))
    archive = tmp_path / "b.tar.gz"
    veille.backups.create(archive)
    veille.jobs.create("1h", "Go on.")
    contents, listing = archive.read_bytes(), sorted(tmp_path.rglob("*"))

    for command in ("backup", "restore"):
        cramped(size, command, archive)

    assert archive.read_bytes() == contents
    assert sorted(tmp_path.rglob("*")) == listing
    assert len(veille.jobs.list()) == 2


def test_the_daemon_alerts_without_its_store(veille, home, hook):
    job = veille.jobs.create("1s", script=script(home, "s.sh", ""), no_agent=True, failure_deliver=hook.url())
    with started("serve", stderr=subprocess.PIPE) as daemon:
        wait_until(lambda: veille.runs.list(job.id))
        limit(0, daemon.pid)
        (alert,) = wait_until(lambda: hook.posts)
    assert alert.json["kind"] == "alert"
    assert "free space" in alert.json["text"]
