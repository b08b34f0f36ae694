import pytest

from tests.support.cli import Installed


@pytest.fixture
def installed(home):
    return Installed()


@pytest.fixture
def script_job(cli, tmp_path):
    """Make a job whose report is what a shell script prints, and return its id."""

    def make(source="echo hello", *flags, name="greet"):
        script = tmp_path / f"{len(list(tmp_path.glob('*.sh')))}.sh"
        script.write_text(source)
        return cli.json("create", "every 1h", "--name", name, "--script", script, "--no-agent", *flags)["id"]

    return make
