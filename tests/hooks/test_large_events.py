"""An event that was accepted is read to its end, and each of its records is an item."""

import json

import pytest

from tests.support.command import script
from tests.support.events import bearer, github
from tests.support.model import fails
from tests.support.tables import table


def alerts(count):
    each = {"status": "firing", "annotations": {"summary": "The disk is nearly full. " * 10}}
    return {"receiver": "ops", "alerts": [each | {"labels": {"host": f"db{n}x"}} for n in range(count)]}


def missing(count, text):
    return [n for n in range(count) if f"db{n}x" not in text]


@pytest.fixture
def send(veille):
    def send(event, prompt=None, sign=bearer, **options):
        if not veille.jobs.list():
            veille.jobs.create("never", prompt, name="alarms", **options)
        body = (event if isinstance(event, str) else json.dumps(event)).encode()
        return veille.hooks.receive("alarms", sign(veille.hooks.create("alarms").secret, body, "1"), body)

    return send


@pytest.fixture
def told(veille, clock):
    """All the reports, once no event waits."""

    def told():
        reports = []
        while runs := veille.tick():
            reports += [run.report or "" for run in runs]
            clock.skip(seconds=3)
        assert veille.findings.list("alarms") == []
        return "\n".join(reports)

    return told


@pytest.mark.both_databases
@pytest.mark.parametrize("count", [200, 2_500])
def test_the_model_sees_every_alert_in_json_that_has_its_envelope(veille, send, told, model, count):
    send(alerts(count), "What broke?")
    parts = [json.loads(each.text) for each in veille.findings.list("alarms")]
    told()

    assert {each["receiver"] for each in parts} == {"ops"}
    assert missing(count, "".join(model.prompts)) == []


@pytest.mark.parametrize("count", [5, 200])
def test_without_a_model_each_alert_is_one_item(send, told, count):
    send(alerts(count))
    bullets = [line for line in told().split("\n") if line.startswith("- ")]

    assert bullets[0] == "- receiver: ops"
    assert [f"labels.host: db{n}x" in bullet for n, bullet in enumerate(bullets[1:])] == [True] * count


@table("prompt", {"a model": "What broke?", "a digest": None})
@table(
    "event",
    {
        "plain text": "\n".join(f"db{n}x is full, and has been for some time now." for n in range(3_000)),
        "one field": {"log": " ".join(f"db{n}x is full, and has been for some time." for n in range(3_000))},
        "many fields": {f"host{n}": f"db{n}x" for n in range(3_000)},
        "nested records": {"data": {"hits": [{"host": f"db{n}x"} for n in range(3_000)]}},
    },
)
def test_an_event_of_any_shape_is_read_to_its_end(send, told, model, prompt, event):
    send(event, prompt)
    reports = told()
    assert missing(3_000, "".join(model.prompts) if prompt else reports) == []


def test_a_script_gets_one_line_with_the_whole_event(veille, send, told, home):
    veille.home.create()
    name = script(home, "events.sh", f'cat "$VEILLE_EVENTS" >> {home}/seen')
    receipt = send(alerts(200), script=name, no_agent=True, skip="db7x")
    told()

    (event,) = map(json.loads, (home / "seen").read_text().splitlines())
    assert list(event) == ["id", "at", "title", "text"]
    assert (event["id"], event["title"]) == (receipt.finding_id, "")
    assert json.loads(event["text"]) == alerts(200)


def test_a_large_event_that_is_sent_twice_is_stored_once(veille, send):
    send(alerts(200))
    waiting = veille.findings.list("alarms")
    assert send(alerts(200)).status == "duplicate"
    assert veille.findings.list("alarms") == waiting


@table(
    ("filters", "left_out"),
    {
        "skip one": ({"skip": "db1x"}, [1]),
        "match one": ({"match": "db1x"}, [0, 2]),
        "match the envelope": ({"match": "ops", "skip": "db2x"}, [2]),
        "skip the envelope": ({"skip": "ops"}, [0, 1, 2]),
        "skip them all": ({"skip": "firing"}, [0, 1, 2]),
    },
)
def test_filters_choose_among_the_records(send, told, filters, left_out):
    receipt = send(alerts(3), **filters)
    assert missing(3, told()) == left_out
    assert receipt.status == ("skipped" if len(left_out) == 3 else "stored")


def test_the_labels_of_an_issue_are_no_records(send):
    issue = {"title": "The kettle leaks when it is full", "labels": [{"name": "bug"}, {"name": "wontfix"}]}
    assert send({"action": "opened", "issue": issue}, sign=github, skip="wontfix").status == "skipped"


@table(
    ("options", "later"),
    {
        "by default": ({}, ["reported"]),
        "not with --retry off": ({"retry": "off"}, []),
        "not if it may have acted": ({"tools": "files", "workdir": "."}, []),
    },
)
def test_events_whose_run_failed_for_good_are_tried_again_later(veille, send, model, clock, options, later):
    model.script(fails(400))
    send("db1 is full", "What broke?", **options)
    assert [run.status for run in veille.tick()] == ["failed"]

    clock.skip(hours=6, seconds=1)
    assert [run.status for run in veille.tick()] == later


@table(
    ("event", "filters", "status"),
    {
        "a word after a line break": (
            {"body": "What changed\nSecurity fix"},
            {"match": "security"},
            "stored",
        ),
        "the same in a record": ([{"body": "New:\tsecurity fix"}], {"match": "security"}, "stored"),
        "words in quotes": ({"body": 'The "big" one'}, {"match": '"big" one'}, "stored"),
        "a field that is false": ({"release": {"prerelease": False}}, {"skip": "prerelease"}, "stored"),
        "a field that is true": ({"release": {"prerelease": True}}, {"skip": "prerelease"}, "skipped"),
        "fields that are empty": ({"error": None, "errors": [], "a": 1}, {"skip": "error"}, "stored"),
        "a false one is no match": ({"urgent": False}, {"match": "urgent"}, "skipped"),
        "zero says something": ({"degrees": 0}, {"match": "degrees"}, "stored"),
        "a name and its value": ({"draft": False}, {"match": "draft: false"}, "stored"),
        "the same as JSON": ({"draft": True}, {"skip": '"draft": true'}, "skipped"),
        "the name of a list": ({"alerts": [{"host": "db1"}]}, {"match": "alerts"}, "stored"),
        "whole words": ({"say": "tell us"}, {"match": "US", "whole_words": True}, "skipped"),
        "plain text": ("Disk is full", {"skip": "disk"}, "skipped"),
    },
)
def test_filters_read_what_an_event_says_and_not_its_json(send, event, filters, status):
    assert send(event, **filters).status == status


@table(
    ("event", "word"),
    {"JSON": ({"body": "What changed\nSecurity fix"}, "security"), "plain text": ("See C:\\notes", "notes")},
)
def test_search_finds_a_word_after_a_backslash(veille, send, event, word):
    send(event)
    assert len(veille.archive.search(word).hits) == 1
