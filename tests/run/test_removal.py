"""A job that is removed during its run does no more work."""

import subprocess

import pytest

from tests.support.command import VEILLE
from tests.support.model import calls, fails

pytestmark = pytest.mark.both_databases


def removing(job, reply):
    """The model's reply, before which another process removes the job."""

    def answer(_):
        subprocess.run([VEILLE, "remove", job.id], check=True, capture_output=True)
        return reply

    return answer


def test_a_removed_job_stops_at_the_next_turn(veille, model, hook, tmp_path):
    (folder := tmp_path / "work").mkdir()
    job = veille.jobs.create("1h", "Write.", tools="files", workdir=str(folder), deliver=hook.url())
    first, second, *later = (calls("write_file", path=f"{number}.txt", text="x") for number in range(12))
    model.script(first, removing(job, second), *later)
    run = veille.runs.now(job.id)

    assert (run.status, len(model.requests)) == ("interrupted", 2)
    assert "removed" in run.error
    assert [file.name for file in folder.iterdir()] == ["0.txt"]
    assert hook.posts == []


def test_a_job_that_is_put_back_at_once_does_not_go_on_with_its_run(veille, model):
    job = veille.jobs.create("1h", "Go.")

    def answer(_):
        for command in (["remove"], ["trash", "restore"]):
            subprocess.run([VEILLE, *command, job.id], check=True, capture_output=True)
        return calls("notepad_set", key="seen", value="1")

    model.script(answer)
    assert (veille.runs.now(job.id).status, len(model.requests)) == ("interrupted", 1)


def test_the_fallback_is_not_asked_for_a_removed_job(veille, model):
    job = veille.jobs.create("1h", "Go.", fallback_model="spare")
    model.script(removing(job, fails(500)))
    assert (veille.runs.now(job.id).status, len(model.requests)) == ("interrupted", 1)
