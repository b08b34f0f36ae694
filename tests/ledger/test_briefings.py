"""Whole series of briefings through the pipeline, as the benchmark replays them."""

import io
import json
import os
import tarfile

import pytest
from click.testing import CliRunner

from benchmarks import repeats
from tests.ledger.briefings import SERIES
from tests.support.tables import table

MODEL_URL = os.environ.get("VEILLE_TEST_MODEL_URL")

each_series = table("series", SERIES)


def fair(series):
    """A judge that knows the labels, but sees a repeat only if the question quotes its first telling."""

    def judge(_, question):
        asked = json.loads(question.split("\n")[1])
        told = json.dumps(asked["told"], ensure_ascii=False)
        markers = [each["marker"] for each in series.labels if each["first"] and each["first"] in told]
        ids = [item["id"] for item in asked["items"] if any(marker in item["now"] for marker in markers)]
        return json.dumps({"repeats": ids})

    return judge


def left_out(series, judge):
    counts = repeats.count(series, repeats.replay(series, judge))
    return {label: count for (label, is_left_out), count in counts.items() if is_left_out}


@each_series
def test_a_fair_judge_drops_every_repeat_and_nothing_else(series):
    assert left_out(series, fair(series)) == {"repeat": sum(bool(each["first"]) for each in series.labels)}


@each_series
@table("judge", {"off": "off", "credulous": repeats.credulous, "nonsense": lambda *_: "Yes, 1 and 2."})
def test_no_news_is_lost_without_a_good_judge(series, judge):
    assert left_out(series, judge).keys() <= {"repeat"}


@pytest.mark.skipif(not MODEL_URL, reason="needs a real model server: set VEILLE_TEST_MODEL_URL")
@each_series
def test_no_news_is_lost_with_a_small_real_model(series, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", MODEL_URL)
    assert left_out(series, "ollama:smol").keys() <= {"repeat"}


def test_a_story_goes_with_its_details_and_the_rest_keeps_its_number():
    series = SERIES["bullets with details"]
    moves = repeats.replay(series, fair(series)).sent[1].partition("## Moves\n")[2]
    assert moves.strip() == (
        "2. **Customs software fails in Brenmouth.** Some 400 lorries are waiting at the gate.\n\n"
        "   *Why it matters:* drivers' hours run out tonight."
    )


def test_a_question_is_at_most_twice_the_size_of_a_long_report():
    reports = [
        "\n".join(f"- Lamp {1000 + number} {words}" for number in range(150))
        for words in ("was put on sale in Oslo", "is on sale in Oslo")
    ]
    result = repeats.replay(repeats.Series("lamps", reports, []), lambda *_: '{"repeats": []}')
    assert 1.5 < result.sizes[1] <= 2


def test_recorded_verdicts_give_no_figure_until_all_are_there(tmp_path):
    series = SERIES["prose under headlines, in French"]
    files = {f"{number}.md": report for number, report in enumerate(series.reports)}
    with tarfile.open(tmp_path / "matin.tar.xz", "w:xz") as archive:
        for name, text in (files | {"series.json": json.dumps({"labels": series.labels})}).items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))

    def benchmark():
        arguments = [str(tmp_path), "--items=0", f"--verdicts={tmp_path}"]
        return CliRunner().invoke(repeats.main, arguments, catch_exceptions=False).stdout

    assert "Repeats dropped" not in benchmark()
    (question,) = tmp_path.glob("*.question.txt")
    answer = fair(series)("", question.read_text(encoding="utf-8").partition("\n\n")[2])
    (tmp_path / question.name.replace("question", "answer")).write_text(answer)
    assert "| matin | recorded | 1 of 1 | 0 of 1 | 0 of 1 |" in " ".join(benchmark().split())
