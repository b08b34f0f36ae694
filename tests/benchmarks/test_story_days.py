import pytest

from benchmarks.stories import knowing, recorded, replay, score
from tests.support.briefing import FILLER

pytestmark = pytest.mark.slow


def day(date, count):
    """The first two entries tell the one story that matters."""
    return [
        {
            "day": date,
            "outlet": ("gazette", "herald")[n % 2],
            "title": f"Headline {date} no{n}x",
            "link": f"https://news.example/{date}/{n}",
            "text": FILLER,
            "published": f"{date}T08:00:00+00:00",
            "story": f"{date}-{max(n, 1)}",
            "matters": 2 * (n < 2),
        }
        for n in range(count)
    ]


ENTRIES = [*day("2030-01-01", 70), *day("2030-01-02", 4)]


def figures(model):
    return list(score(ENTRIES, replay("Brief me.", ENTRIES, model)).values())[:5]


def test_a_model_that_knows_the_labels_meets_every_aim():
    assert figures(knowing(ENTRIES)) == ["4 of 4", "0 of 2", "0%", "0", "0 of 74"]


def test_a_poor_model_misses_them():
    def poor(request):
        is_second_day = "2030-01-02 no0x" in request
        return "- One [^1]\n- Three [^2]\n- Two [^3]" if is_second_day else "I cannot say."

    assert figures(poor) == ["2 of 4", "1 of 3", "33%", "1", "70 of 74"]


def test_a_request_without_an_answer_is_saved_and_ends_the_replay(tmp_path):
    assert replay("Brief me.", ENTRIES, recorded(tmp_path)).is_waiting
    (saved,) = tmp_path.iterdir()
    assert '{"tell"' in saved.read_text()
