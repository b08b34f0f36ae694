"""`file:` targets that are full, locked or no plain file."""

import fcntl
import os
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.command import script, started, wait_until
from veille.deliver import files
from veille.errors import OutsideError
from veille.records import Message

LONG = "A long report.\n" * 10_000


def message(key, text):
    fields = {"kind": "report", "job_id": "j", "job_name": "J", "run_id": "r", "target": "file:x"}
    return Message(id=key, text=text, created_at=datetime(2027, 1, 1, tzinfo=UTC), **fields)


async def test_a_file_that_runs_out_of_room_keeps_no_half_report(tmp_path):
    file = tmp_path / "news.md"
    await files.append(file, message("a", "First."))
    before, limits = file.read_text(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(LONG) // 2, limits[1]))
    try:
        with pytest.raises(OutsideError, match="Cannot write"):
            await files.append(file, message("b", LONG))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert file.read_text() == before
    await files.append(file, message("b", LONG))
    assert file.read_text().count("A long report.") == 10_000


def test_a_pipe_gets_its_report_once_it_has_a_reader(veille, say, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (delivery,) = say(f"file:{pipe}")(LONG).deliveries
    assert (delivery.state, "nothing reads this pipe" in delivery.error) == ("pending", True)
    with os.fdopen(os.open(pipe, os.O_RDWR)) as reader, ThreadPoolExecutor() as threads:
        lines = threads.submit(list, iter(lambda: reader.readline()[:4], "<!--"))
        veille.tick()
        assert lines.result(60).count("A lo") == 10_000


def test_sigterm_ends_a_process_whose_pipe_is_not_read(veille, home, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    job = veille.jobs.create(
        "1h", script=script(home, "s.sh", "seq 40000"), no_agent=True, deliver=f"file:{pipe}"
    )
    with (
        os.fdopen(os.open(pipe, os.O_RDWR), "rb", 0) as reader,
        started("run", job.id, stdout=subprocess.DEVNULL) as run,
    ):
        reader.read(1)
        run.terminate()
        wait_until(lambda: run.poll() is not None, files.FILE_SECONDS - 5)
    assert veille.status().pending_messages == 1


async def test_a_lock_that_is_never_given_up_is_a_passing_error(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "FILE_SECONDS", 0.1)
    with (tmp_path / "news.md").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(OutsideError, match="held it up") as raised:
            await files.append(tmp_path / "news.md", message("a", "First."))
    assert raised.value.transient


@pytest.mark.parametrize(
    ("zone", "time"), [("Europe/Paris", "2027-07-01 01:30"), ("Etc/GMT+5", "2027-06-30 18:30")]
)
def test_the_heading_has_the_time_of_the_job(say, clock, tmp_path, zone, time):
    clock.set("2027-06-30T23:30Z")
    say(f"file:{tmp_path}/news.md", timezone=zone)("hello")
    assert (tmp_path / "news.md").read_text().startswith(f"## News, {time}\n")
