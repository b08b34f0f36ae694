import json
import subprocess

from tests.support.command import VEILLE


def test_apply_says_what_it_does(cli, tmp_path):
    job = cli.json("create", "1h", "Hi", "--name", "news")
    file = tmp_path / "jobs.yaml"
    file.write_text(cli("export").stdout.replace("1h", "2h"))
    planned = cli("apply", file, "--dry-run").stdout
    assert f"updated    {job['id']}  news\n    schedule: 1h → 2h\n1 updated. Nothing was changed" in planned
    assert cli.json("apply", file)[0]["changes"] == [{"setting": "schedule", "old": "1h", "new": "2h"}]
    assert cli("apply", file).stdout.endswith("1 unchanged.\n")


def test_apply_reads_an_export_from_a_pipe(cli):
    cli("create", "1h", "Café 🙂")
    command = [VEILLE, "apply", "-", "--json"]
    done = subprocess.run(
        command, input=cli("export", "--json").stdout.encode(), capture_output=True, check=True
    )
    assert [each["action"] for each in json.loads(done.stdout)] == ["unchanged"]


def test_a_file_that_cannot_be_read_is_refused(cli, tmp_path):
    for file in (tmp_path, tmp_path / "missing.yaml"):
        assert f"Cannot read {file}" in cli("apply", file, exits=1).stderr
