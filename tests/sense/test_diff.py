from hypothesis import given, settings
from hypothesis import strategies as st

from veille.sense.change import Change
from veille.sense.diff import compare
from veille.sense.items import Item

LINES = st.lists(st.sampled_from([Item(letter) for letter in "abcdefghijkl"]), max_size=30)


def items(*texts):
    return [Item(text) for text in texts]


def digest(old, new):
    return Change("page", new, compare(old, new, 10_000)).digest().splitlines()[2:]


@settings(derandomize=True, deadline=None, database=None)
@given(LINES, LINES, st.integers(100, 1000))
def test_any_budget_shows_every_difference_in_the_end(old, new, budget):
    resume = 0
    for _ in range(100):
        diff = compare(old, new, budget, resume)
        shown = list(old)
        for hunk in reversed(diff.hunks):
            assert shown[hunk.at : hunk.at + len(hunk.removed)] == hunk.removed
            shown[hunk.at : hunk.at + len(hunk.removed)] = hunk.added
        assert shown == diff.items
        old, resume = diff.items, diff.resume
        if not diff.left:
            break
    assert old == new


def test_a_top_that_always_changes_does_not_starve_the_rest():
    def page(run, price):
        return items(*(f"ticker {run} {n}" for n in range(100)), "Prices", price)

    first = compare(page(0, "$10"), page(1, "$12"), 500)
    second = compare(first.items, page(2, "$12"), 500, first.resume)
    assert Item("$12") not in first.items
    assert Item("$12") in second.items


def test_edits_stay_small_on_a_page_that_holds_everything_twice():
    old = items(*(f"line {n}" for n in range(1000))) * 2
    new = [Item("edited") if item.text == "line 500" else item for item in old]
    assert [(hunk.removed, hunk.added) for hunk in compare(old, new, 10_000).hunks] == [
        (items("line 500"), items("edited"))
    ] * 2


def test_a_digest_shows_the_words_that_changed():
    old = items("Pro costs $10 a month", "Seats", "5", "FAQ", "Fax us")
    new = items("Try our new Team plan", "Pro costs $12 a month", "Seats", "8", "FAQ")
    assert digest(old, new) == [
        "Added: Try our new Team plan",
        "Changed: Pro costs [$10 → $12] a month",
        "Changed: Seats [5 → 8]",
        "Removed: Fax us",
    ]
