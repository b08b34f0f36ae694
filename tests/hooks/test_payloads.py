"""What a model and a digest are given of an event."""

import json
from datetime import UTC, datetime
from random import Random
from urllib.parse import urlencode

from tests.support.events import release
from tests.support.tables import table
from veille.hooks.payloads import PART_CHARS, findings_from
from veille.jobs.source import Source
from veille.util.text import clean

FORM = {"content-type": "application/x-www-form-urlencoded"}
GITHUB = {"x-github-event": "release"}


def read(body, headers=None):
    return findings_from(headers or {}, body, datetime(2030, 1, 1, tzinfo=UTC), lambda text: text, Source())


def test_a_release_is_summed_up_without_its_plumbing():
    (finding,) = read(json.dumps(release("v2.0")).encode(), GITHUB)

    assert finding.title == "release published"
    assert finding.items[0].split("\n") == [
        "release published",
        "https://github.com/acme/kettle/releases/tag/v2.0",
        "action: published",
        "repository: acme/kettle",
        "sender: ada",
        "release.author: ada",
        "release.tag_name: v2.0",
        "release.published_at: 2030-01-01T09:00:00Z",
        "release.body: Boils faster.",
        "Whistles less.",
    ]
    assert json.loads(finding.text) == release("v2.0")


@table(
    ("body", "headers", "summary"),
    {
        "JSON with a mark and escapes": (b'\xef\xbb\xbf{"a": "caf\\u00e9"}', {}, "a: café"),
        "zero and false say something": (b'{"n": 0, "up": false, "x": null}', {}, "n: 0\nup: false"),
        "a list counts from one": (b'{"hosts": ["a", "b"]}', {}, "hosts.1: a\nhosts.2: b"),
        "GitHub's form": (urlencode({"payload": '{"a": "b c"}'}).encode(), FORM, "a: b c"),
        "another form": (b"host=db+1&tag=a&tag=b", FORM, "host: db 1\ntag: a, b"),
        "JSON that curl calls a form": (b'{"a":"b=c"}', FORM, "a: b=c"),
        "text that curl calls a form": (b"Disk is full", FORM, "Disk is full"),
        "JSON that is cut short": (b'{"a": ', {}, '{"a":'),
    },
)
def test_the_forms_of_a_body(body, headers, summary):
    assert read(body, headers)[0].items == [summary]


@table(
    "event",
    {
        "many fields": {f"key{n}": "x" * 50 for n in range(2_000)},
        "one huge field": {"log": "字" * 100_000},
        "one huge record": [{"log": "a b " * 9_000}],
        "a huge envelope": {"log": "a b " * 9_000, "alerts": [{"n": 1}, {"n": 2}]},
        "long labels on short values": {"k" * 90: [1] * 20_000},
    },
)
def test_the_parts_of_an_event_that_records_cannot_divide_join_to_all_of_it(event):
    parts = read(json.dumps(event).encode())

    assert json.loads("".join(each.text for each in parts)) == event
    assert max(len(each.text) for each in parts) <= PART_CHARS
    assert sum(len(item) for each in parts for item in each.items) < 5 * len(json.dumps(event))


def test_any_bytes_give_text_that_can_be_stored():
    random, sound = Random(1), json.dumps(release("v1")).encode()
    bodies = [
        b"",
        b"[" * 100_000,
        b'{"a":' * 900 + b"1" + b"}" * 900,
        b'{"\\ud800": "\\u0000"}',
        b"9" * 9_000,
        *(b'[{"a":' + b"[" * depth + b"]" * depth + b"}]" for depth in range(900, 1_000)),
    ]
    for _ in range(200):
        at = random.randrange(len(sound))
        bodies.append(sound[:at] + random.randbytes(random.randrange(4)) + sound[at + 1 :])
    for body in bodies:
        texts = [text for part in read(body, GITHUB) for text in (part.text, *part.items)]
        assert texts
        assert all(text and clean(text) == text for text in texts)


@table(
    ("event", "fields", "subject"),
    {
        "a run, and not its file": ("workflow_run", ["workflow", "workflow_run"], "workflow_run"),
        "a comment, and not its issue": ("issue_comment", ["issue", "comment"], "comment"),
        "a review": ("pull_request_review", ["pull_request", "review"], "review"),
        "an issue": ("issues", ["issue"], "issue"),
    },
)
def test_an_event_links_to_what_it_is_about(event, fields, subject):
    data = {"sender": release("v1")["sender"]} | {
        name: {"html_url": f"https://a.test/{name}"} for name in fields
    }
    assert read(json.dumps(data).encode(), {"x-github-event": event})[0].link == f"https://a.test/{subject}"


def test_a_picture_alone_is_given_by_its_type_and_size():
    assert read(b"\xff\xd8\xff\x00", {"content-type": "image/jpeg"})[0].text == "(image/jpeg, 4 bytes)"
