import json
import shutil

import pytest
from click.testing import CliRunner

from benchmarks import histories
from benchmarks.noise import main, replay
from tests.support.tables import table
from veille import InvalidError

INVENTED = [*histories.find(histories.INVENTED), *histories.find(histories.INVENTED / "guards")]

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

EDITS = """
content_type = "text/html; charset=windows-1252"
time = 2026-03-09T09:00:00Z
page = "<p>Thé $4, café $5</p>"

[[steps]]
label = "change"
replace = { "$4" = "$5", "$5" = "$4" }

[[steps]]
label = "change"
replace = { "Thé $5" = "Thé $6" }
"""


@pytest.mark.parametrize("path", INVENTED, ids=lambda path: path.stem)
def test_an_invented_history_has_its_known_faults_and_no_others(path):
    """If a known fault is mended, delete its `known_fault` line and update docs/benchmarks.md."""
    surprises = [
        f"step {each.step.file} ({each.step.why}): got {each.fault}, known {each.step.known_fault}"
        f"\n{each.error or each.change}"
        for each in replay(histories.load(path))
        if each.fault != each.step.known_fault
    ]
    assert not surprises, "\n\n".join(surprises)


def write(folder, steps):
    folder.mkdir(parents=True)
    for number, (body, _) in enumerate(steps):
        (folder / f"{number}.html").write_text(body)
    labels = [{"file": f"{number}.html", **step} for number, (_, step) in enumerate(steps)]
    (folder / "series.json").write_text(json.dumps({"content_type": "text/html", "steps": labels}))


def benchmark(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


@pytest.fixture
def edits(tmp_path, monkeypatch):
    """One short history stands in for the invented ones."""
    path = tmp_path / "invented" / "menu.toml"
    path.parent.mkdir()
    path.write_text(EDITS, encoding="utf-8")
    monkeypatch.setattr(histories, "INVENTED", path.parent)
    return path


@pytest.fixture
def pages(tmp_path, edits):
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
        "learning": 0,
        "articles": 0,
        "told_once": 0,
        "body_hash": 2,
        "text_hash": 1,
        "failed": 0,
    }
    faults = {each["file"]: each["fault"] for each in result["wrong"]}
    assert faults == {"3.html": "missed", "4.html": "false wake", "5.html": "unseen"}


def test_a_wake_is_put_down_to_learning_only_if_its_place_is_then_learned(tmp_path, edits):
    page = "<main><h1>Tea</h1><p>Tea costs ${}.</p></main><footer>Látogatók: {}</footer>"
    values = [(4, 10), (4, 11), (4, 15), (4, 19), (5, 20)]
    steps = [(page.format(*each), {"label": "noise" if at else "first"}) for at, each in enumerate(values)]
    write(tmp_path / "all" / "tea", steps)
    printed = benchmark(tmp_path / "all").stdout
    assert "Noise that woke the model: 3 of 4" in printed
    assert "apart from learning: 1 of 4" in printed


def test_a_new_article_counts_as_told_only_under_its_own_headline(tmp_path, edits):
    card = "<article><h2><a href=/{0}>Story {0} of the week</a></h2></article>"
    link = "<p><a href=/3>The third story, which stands in no list at all</a></p>"
    pages = [card.format(0) + card.format(1), "".join(map(card.format, (2, 0, 1))) + link]
    write(tmp_path / "all" / "news", list(zip(pages, [{"label": "first"}, {"label": "change"}], strict=True)))
    assert "by headline and link: 1 of 2" in benchmark(tmp_path / "all").stdout


def test_the_invented_total_stands_beside_that_of_a_folder(pages):
    assert json.loads(benchmark(pages, "--json").stdout)["invented"]["changes"] == 2


def test_without_a_folder_the_invented_histories_are_replayed(edits):
    assert list(json.loads(benchmark("--json").stdout)["series"]) == ["menu"]


def test_each_step_edits_the_page_before_it_in_one_pass_and_in_its_charset(edits):
    bodies = [body.decode("windows-1252") for _, body in histories.load(edits).snapshots]
    assert bodies == ["<p>Thé $4, café $5</p>", "<p>Thé $5, café $4</p>", "<p>Thé $6, café $4</p>"]


@table(
    ("right", "wrong", "error"),
    {
        "a text that is not on the page": ('"Thé $5" =', '"Tea" =', "step 2 replaces 'Tea'"),
        "a step that edits nothing": ('"Thé $5" = "Thé $6"', "", "at least 1 item"),
        "a misspelt key": ("label =", 'must_contian = "$5"\nlabel =', "must_contian"),
        "an unknown charset": ("windows-1252", "runes", "unknown encoding"),
        "broken TOML": ("[[steps]]", "[[steps", "line 6"),
    },
)
def test_a_slip_in_a_file_of_edits_is_refused(edits, right, wrong, error):
    edits.write_text(EDITS.replace(right, wrong), encoding="utf-8")
    with pytest.raises(InvalidError, match=error):
        histories.load(edits)


def test_verbose_says_why_a_step_is_wrong_and_what_woke_it(pages):
    printed = benchmark(pages, "--verbose").stdout
    assert "tea/4.html: false wake (the price moved)" in printed
    assert "$6" in printed


def test_an_archive_is_read_like_a_folder_and_can_be_picked_by_name(pages):
    shutil.make_archive(pages / "packed", "xztar", pages, "tea")
    series = json.loads(benchmark(pages, "--json", "--only", "packed").stdout)["series"]
    assert {name: each["missed"] for name, each in series.items()} == {"packed": 1}


def test_a_failed_run_is_counted_and_its_change_is_missed(tmp_path, edits):
    write(tmp_path / "huge", [STEPS[0], ("x" * (21 << 20), {"label": "change"})])
    total = json.loads(benchmark(tmp_path, "--json").stdout)["total"]
    assert total["failed"] == 1
    assert total["missed"] == 1


def test_the_home_of_whoever_measures_is_left_alone(pages, home):
    assert benchmark(pages).exit_code == 0
    assert not home.exists()


def test_a_broken_or_unknown_history_is_refused(pages):
    assert "Give one of: tea" in benchmark(pages, "--only", "coffee").stderr
    (pages / "tea" / "1.html").unlink()
    result = benchmark(pages)
    assert result.exit_code == 1
    assert "Cannot read the history" in result.stderr
