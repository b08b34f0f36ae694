import json

from click.testing import CliRunner

from tests.support.site import Site
from veille.doors.cli.check import check


def test_check_shows_what_is_seen_and_what_is_ignored(tmp_path):
    def run(*words):
        return (
            CliRunner(env={"VEILLE_HOME": str(tmp_path)}).invoke(check, words, catch_exceptions=False).stdout
        )

    with Site() as site:
        site.serve("<nav><a href=/>Home</a></nav><h1>Plans</h1><p>Pro is $10</p><p>Updated today</p>")
        text, found = run(site.url()), json.loads(run(site.url(), "--exclude", "h1", "--json"))
    assert "Pro is $10" in text
    assert "navigation" in text
    assert found["items"][0]["text"] == "Pro is $10"
    assert {each["rule"] for each in found["ignored"]} == {"navigation", "update time"}
