"""What a model and a digest are given of an event."""

import json
from datetime import UTC, datetime
from random import Random
from urllib.parse import urlencode

from tests.support.events import release
from tests.support.tables import table
from veille.hooks.payloads import MAX_TEXT_CHARS, finding_from
from veille.util.text import clean

FORM = {"content-type": "application/x-www-form-urlencoded"}
GITHUB = {"x-github-event": "release"}


def read(body, headers=None):
    return finding_from(headers or {}, body, datetime(2030, 1, 1, tzinfo=UTC), lambda text: text)


def test_a_release_is_summed_up_without_its_plumbing():
    finding = read(json.dumps(release("v2.0")).encode(), GITHUB)

    assert finding.title == "release published"
    assert finding.summary.split("\n") == [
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
    assert read(body, headers).summary == summary


def test_a_large_event_says_what_is_left_out():
    finding = read(json.dumps({f"key{n}": "x" * 50 for n in range(2_000)}).encode())

    assert finding.summary.endswith("and 1,970 more fields")
    assert finding.text[MAX_TEXT_CHARS:] == " [the rest is left out]"


def test_any_bytes_give_text_that_can_be_stored():
    random, sound = Random(1), json.dumps(release("v1")).encode()
    bodies = [
        b"",
        b"[" * 100_000,
        b'{"a":' * 900 + b"1" + b"}" * 900,
        b'{"\\ud800": "\\u0000"}',
        b"9" * 9_000,
    ]
    for _ in range(200):
        at = random.randrange(len(sound))
        bodies.append(sound[:at] + random.randbytes(random.randrange(4)) + sound[at + 1 :])
    for body in bodies:
        finding = read(body, GITHUB)
        assert finding.text
        assert clean(finding.text + finding.summary) == finding.text + finding.summary
