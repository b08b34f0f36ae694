from datetime import timedelta

import pytest

from benchmarks.urgent import delays, replay

TITLES = {
    "08:05": ("Tea is dear", "tea", 0),
    "08:14": ("Acme recalls its Varnholm kettles", "recall", 2),
    "09:30": ("Varnholm kettles are recalled by Acme", "recall", 2),
}
ENTRIES = [
    {"outlet": f"o{n}", "title": title, "link": f"https://o{n}.example/a", "text": "", "story": story}
    | {"matters": matters, "published": f"2030-01-01T{time}:00+00:00"}
    for n, (time, (title, story, matters)) in enumerate(TITLES.items())
]


@pytest.mark.slow
def test_the_replay_counts_the_calls_and_the_delay():
    result = replay("Brief me.", ENTRIES)
    assert delays(ENTRIES, result) == {"recall": timedelta(minutes=18)}
    (day,) = result.days.values()
    assert (day["questions"], day["other calls"], day["reports"]) == (3, 2, 1)
