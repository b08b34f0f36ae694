import json
import shutil

import pytest
from click.testing import CliRunner

from benchmarks.noise import main

# Three labels are wrong on purpose, so that a correct monitor gives one fault of each kind.
STEPS = [
    ("<p>Tea costs $4.</p>", {"label": "first"}),
    ("<p id=a>Tea costs $4.</p>", {"label": "noise"}),
    ("<p>Tea costs $5.</p>", {"label": "change", "must_contain": "$5"}),
    ("<p>Tea costs $5.</p>", {"label": "change", "why": "nothing moved"}),
    ("<p>Tea costs $6.</p>", {"label": "noise", "why": "the price moved"}),
    ("<p>Tea costs $7.</p>", {"label": "change", "must_contain": "coffee"}),
    ("<p>Tea costs $8.</p>", {"label": "unclear"}),
]


def write(folder, steps):
    folder.mkdir(parents=True)
    for number, (body, _) in enumerate(steps):
        (folder / f"{number}.html").write_text(body)
    labels = [{"file": f"{number}.html", **step} for number, (_, step) in enumerate(steps)]
    (folder / "series.json").write_text(json.dumps({"content_type": "text/html", "steps": labels}))


def benchmark(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


@pytest.fixture
def pages(tmp_path):
    write(tmp_path / "pages" / "tea", STEPS)
    return tmp_path / "pages"


def test_a_miss_a_false_wake_and_unseen_text_are_each_counted(pages):
    result = json.loads(benchmark(pages, "--json").stdout)
    assert result["total"].pop("prompt_bytes") > 0
    assert result["total"] == {
        "changes": 3,
        "missed": 1,
        "unseen": 1,
        "noise": 2,
        "false_wakes": 1,
        "body_hash": 2,
        "text_hash": 1,
        "failed": 0,
    }
    faults = [(each["file"], each["fault"]) for each in result["wrong"]]
    assert faults == [("3.html", "missed"), ("4.html", "false wake"), ("5.html", "unseen")]


def test_verbose_says_why_a_step_is_wrong_and_what_woke_it(pages):
    printed = benchmark(pages, "--verbose").stdout
    assert "tea/4.html: false wake (the price moved)" in printed
    assert "$6" in printed


def test_an_archive_is_read_like_a_folder_and_can_be_picked_by_name(pages):
    shutil.make_archive(pages / "packed", "xztar", pages, "tea")
    series = json.loads(benchmark(pages, "--json", "--only", "packed").stdout)["series"]
    assert {name: each["missed"] for name, each in series.items()} == {"packed": 1}


def test_a_failed_run_is_counted_and_its_change_is_missed(tmp_path):
    write(tmp_path / "huge", [STEPS[0], ("x" * (21 << 20), {"label": "change"})])
    total = json.loads(benchmark(tmp_path, "--json").stdout)["total"]
    assert (total["failed"], total["missed"]) == (1, 1)


def test_the_home_of_whoever_measures_is_left_alone(pages, home):
    assert benchmark(pages).exit_code == 0
    assert not home.exists()


def test_a_broken_or_unknown_history_is_refused(pages):
    assert "Give one of: tea" in benchmark(pages, "--only", "coffee").stderr
    (pages / "tea" / "1.html").unlink()
    result = benchmark(pages)
    assert result.exit_code == 1
    assert "Cannot read the history" in result.stderr
