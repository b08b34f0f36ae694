import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import read, same, texts
from tests.support.tables import table
from veille.errors import InvalidError, OutsideError
from veille.readers.json import check_json_selector

EARLY, LATE = "2027-03-01T10:00:00Z", "2027-03-01T11:30:00Z"
SHOP = {"items": [{"id": 1, "price": 10, "views": 5}, {"id": 2, "price": 20, "views": 6}], "open": False}


def test_a_record_is_one_line_with_its_path_key_and_link():
    [item] = read({"a": [{"url": "https://x.org/1", "id": 7, "at": {"city": "Oslo"}}]}).items
    assert item[:4] == ("a[7]: at.city: Oslo; id: 7; url: https://x.org/1", "a", "https://x.org/1", "a[7]")


def test_order_and_spacing_are_no_change():
    assert same('[{"a":1,"t":["x","y"]},{"a":2.0}]', '[ {"a": 2},\n {"t": ["y", "x"], "a": 1} ]')
    assert same('{"a": 1}\r\n\r\n{"a": 2}\r\n', [{"a": 2}, {"a": 1}])


@table(
    "make",
    {
        "records under keys": lambda x, y: {"a": {"state": x}, "b": {"state": y}},
        "records with ids": lambda x, y: [{"id": 1, "state": x}, {"id": 2, "state": y}],
        "nested in records with ids": lambda x, y: [
            {"id": 1, "log": [{"state": x}]},
            {"id": 2, "log": [{"state": y}]},
        ],
        "nested in records without ids": lambda x, y: [
            {"n": 1, "log": [{"state": x}]},
            {"n": 2, "log": [{"state": y}]},
        ],
        "long records": lambda x, y: [
            {"n": n, "text": "Long. " * 900, "state": state} for n, state in enumerate((x, y))
        ],
        "rows as lists": lambda x, y: [["a", x], ["b", y]],
        "order of numbers": lambda x, y: {"point": [len(x), len(y)]},
    },
)
def test_a_value_that_moves_to_another_record_is_a_change(make):
    assert not same(make("up", "down"), make("down", "up"))


@table(
    "make",
    {
        "time of generation": lambda time: {"generated_at": time, "count": 1},
        "request id and duration": lambda time: {
            "timestamp": time,
            "requestId": time,
            "took": len(time),
            "rows": [],
        },
        "time under meta": lambda time: {"meta": {"time": time}, "rows": [1]},
        "refresh, server and cache": lambda time: {
            "nextRefresh": time,
            "server": f"web-{time[12]}",
            "cache": {"age": time},
            "rows": [],
        },
        "nested time of update": lambda time: {"outages": {"lastUpdated": time, "count": 1}},
        "time of check in a record": lambda time: [{"id": 1, "state": "up", "last_checked": time}],
        "same time in every record": lambda time: [{"id": n, "timestamp": time} for n in range(3)],
    },
)
def test_fields_about_the_response_are_listed_as_ignored_unless_exact(make):
    assert same(make(EARLY), make(LATE))
    assert any(EARLY in ignored.text for ignored in read(make(EARLY)).ignored)
    assert not same(make(EARLY), make(LATE), exact=True)


@pytest.mark.parametrize("name", ["deadline", "eta", "expires_at", "date", "time", "responseDate"])
def test_a_time_in_the_data_counts_anywhere(name):
    for make in (lambda t: {name: t, "a": []}, lambda t: [{name: t, "id": n} for n in range(3)]):
        assert not same(make(EARLY), make(LATE))


@table(
    ("old", "new"),
    {
        "updated holds a count": ({"updated": 3, "a": 1}, {"updated": 4, "a": 1}),
        "nonce holds a small number": ({"nonce": 3, "a": 1}, {"nonce": 4, "a": 1}),
        "updated holds words too": ({"updated": "10:00, closed", "a": 1}, {"updated": "10:00, open", "a": 1}),
        "the time is all there is": ({"updated": EARLY}, {"updated": LATE}),
        "a record's own time": ([{"name": "a", "updated": EARLY}], [{"name": "a", "updated": LATE}]),
        "status turns to error": ({"status": "ok"}, {"status": "error", "message": "The disk is full"}),
        "count of errors": ({"errors": 0}, {"errors": 2}),
    },
)
def test_data_under_a_noisy_name_counts(old, new):
    assert not same(old, new)


words = st.text("abc", min_size=1, max_size=3)
documents = st.recursive(
    words | st.integers(0, 99), lambda inner: st.lists(inner) | st.dictionaries(words | st.just("id"), inner)
)


def edits(value):
    if isinstance(value, dict):
        return [{**value, name: new} for name in value for new in edits(value[name])]
    if isinstance(value, list):
        return [[*value[:at], new, *value[at + 1 :]] for at in range(len(value)) for new in edits(value[at])]
    return ["edited"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(documents)
def test_an_edit_to_any_value_is_a_change(document):
    assert not any(same([document], [edited]) for edited in edits(document))


def test_select_keeps_a_part_even_if_false_empty_or_noisy():
    assert texts(SHOP, select=("open", "items[?price > `50`]")) == ["open: false", "items[?price > `50`]: []"]
    assert not same(
        [{"updated": EARLY, "a": 1}], [{"updated": LATE, "a": 1}], select=("[*].{updated: updated}",)
    )


@pytest.mark.parametrize("selector", ["itmes", "items[*].prise", "{a: nope}", "abs(items)"])
def test_a_selector_that_finds_nothing_fails_by_name(selector):
    with pytest.raises(OutsideError) as failure:
        read(SHOP, select=(selector,))
    assert selector in str(failure.value)


@table(
    ("selector", "gone"),
    {
        "field of every item": ("items[*].views", "views"),
        "list of fields": ("items[].[views]", "views"),
        "filter": ("items[?id == `2`]", "20"),
        "index from the end": ("items[-1]", "20"),
    },
)
def test_exclude_removes_a_place(selector, gone):
    reading = read(SHOP, exclude=(selector, "absent"))
    assert gone not in str(reading.items)
    assert "price: 10" in str(reading.items)
    assert {ignored.rule for ignored in reading.ignored} == {f"--exclude {selector}"}


def test_selectors_are_checked():
    assert check_json_selector("a[*].b")
    assert not any(map(check_json_selector, ["#main", "", "(" * 5000]))
    with pytest.raises(InvalidError, match="does not name a place"):
        read(SHOP, exclude=("length(items)",))


@table(
    ("body", "cause"),
    {
        "cut inside a value": ('{"items": [{"id": 1}, {"i', "cut short"),
        "cut in its last line": ('{"a": 1}\n{"a"', "cut short"),
        "error object": ({"error": {"code": 500}, "data": None, "request_id": "x1"}, "an error"),
        "only a message": ({"message": "API rate limit exceeded"}, "an error"),
        "success is false": ({"success": False, "message": "Later", "items": []}, "an error"),
        "endless brackets": ("[" * 100_000, "nesting"),
        "nested too deep": ("[" * 200 + "]" * 200, "nesting"),
        "huge integer": (f"[{'9' * 100_000}]", "digits"),
        "huge exponent": ("[1e999]", "digits"),
    },
)
def test_a_broken_answer_is_a_failure_and_not_a_change(body, cause):
    with pytest.raises(OutsideError, match=cause):
        read(body, "text/plain")


def test_escaped_control_characters_do_not_reach_an_item():
    assert texts('{"a\\u0000": "b\\ud800\\u001b[0m"}') == ["a: b"]


def test_a_repeated_name_costs_only_its_own_records_their_key():
    rows = [{"name": name, "price": price} for price, name in enumerate("abcdd")]
    assert [item.key for item in read({"shop": rows}).items] == ["shop[a]", "shop[b]", "shop[c]", "", ""]


def test_a_name_that_most_records_share_is_no_key():
    rows = [{"name": name, "price": price} for price, name in enumerate("abbb")]
    assert [item.key for item in read({"shop": rows}).items] == [""] * 4
