"""What a reader knows of a record or an entry reaches the digest as it is."""

import json
from datetime import UTC, datetime

from tests.support.feeds import entry, rss
from tests.support.findings import found
from tests.support.tables import table
from veille.report.bullets import bullet

CALM = {
    "page": {"name": "Acme"},
    "components": [{"id": "c1", "name": "API", "status": "up"}],
    "incidents": [],
}
INCIDENT = {
    "id": "i1",
    "name": "Slow answers",
    "status": "investigating",
    "incident_updates": [{"id": "u1", "body": "We are looking into it."}],
    "components": [{"id": "c1", "name": "API", "status": "degraded"}],
}


def bullets(old, new):
    return [
        bullet(each)
        for each in found(*(side if isinstance(side, str) else json.dumps(side) for side in (old, new)))
    ]


def test_an_id_with_brackets_stays_whole():
    old, new = ([{"id": "[EU] api", "status": status}] for status in ("up", "down"))
    assert bullets(old, new) == ["- Changed: [EU] api: up → down"]


def test_a_note_that_reads_like_a_field_is_only_a_note():
    old, new = (
        [{"id": "api", "note": note, "status": "up", "zone": "eu"}]
        for note in ("fine", "drill; status: down")
    )
    assert bullets(old, new) == ["- Changed: api: note: fine → drill; status: down"]


def test_an_incident_and_the_records_in_it_each_keep_their_own_fields():
    [finding] = found(json.dumps(CALM), json.dumps(CALM | {"incidents": [INCIDENT]}))
    assert (finding.kind, finding.title, finding.section) == ("added", "Slow answers", "incidents")
    assert finding.fields == {
        "id": "i1",
        "name": "Slow answers",
        "status": "investigating",
        "components API": "id: c1; name: API; status: degraded",
        "incident_updates u1": "body: We are looking into it.; id: u1",
    }


def test_a_change_in_an_inner_record_names_both():
    mended = INCIDENT | {"components": [{"id": "c1", "name": "API", "status": "up"}]}
    assert bullets({"incidents": [INCIDENT]}, {"incidents": [mended]}) == [
        "- Changed: Slow answers: components API status: degraded → up"
    ]


@table(
    ("old", "new", "kinds"),
    {
        "a list loses its last record": (CALM | {"incidents": [INCIDENT]}, CALM, ["removed"]),
        "an inner list gains its first": ([INCIDENT | {"components": []}], [INCIDENT], ["added"]),
        "an empty list is new": (CALM, CALM | {"notices": []}, ["added"]),
    },
)
def test_an_empty_list_is_news_only_where_no_record_says_more(old, new, kinds):
    assert [each.kind for each in found(json.dumps(old), json.dumps(new))] == kinds


def test_an_entrys_own_words_are_never_taken_for_its_details():
    told = entry(2, description="Read on (source: the mayor)")
    assert bullets(rss(entry(1)), rss(told, entry(1)))[0].endswith("— Read on (source: the mayor)")


def test_an_entrys_details_reach_the_model_and_not_the_digest():
    [finding] = found(rss(entry(1)), rss(entry(2, description="Read on", rubric="Labs"), entry(1)))
    assert finding.text == "Read on (rubric: Labs)"
    assert bullet(finding).endswith("— Read on")


@table(
    ("written", "meant"),
    {
        "an offset with a colon": ("Mon, 04 Jan 2027 09:00:00 +02:00", (2027, 1, 4, 7)),
        "an offset after GMT": ("Mon, 04 Jan 2027 09:00:00 GMT-05:00", (2027, 1, 4, 14)),
        "a usual offset": ("Mon, 04 Jan 2027 09:00:00 +0200", (2027, 1, 4, 7)),
        "a day and no time": ("Mon, 04 Jan 2027", (2027, 1, 4)),
        "an ISO day": ("2027-01-04", (2027, 1, 4)),
    },
)
def test_an_entrys_date_is_read(written, meant):
    [finding] = found(rss(entry(1)), rss(entry(2, pubDate=written), entry(1)))
    assert finding.published_at == datetime(*meant, tzinfo=UTC)


@table(
    ("markup", "text"),
    {
        "a bracket in an attribute": ('Open <img alt="Settings > Privacy" width="600"> first', "Open first"),
        "a tag of a status page": ("Jan <var data-var='date'>4</var>, resolved", "Jan 4, resolved"),
        "a site's own element": ("<my-box>One</my-box><my-box>Two</my-box>", "One Two"),
        "a type in plain text": ("It returns Vec<u8> or List<Object>", "It returns Vec<u8> or List<Object>"),
        "a type among tags": ("<p>It returns Vec<u8></p><p>now</p>", "It returns Vec<u8> now"),
        "a bracket that nothing closes": ("If n<i holds, upgrade", "If n<i holds, upgrade"),
        "a default type": ("Array<T = any> if x <y and z=1", "Array<T = any> if x <y and z=1"),
        "a frame": ('<iframe src="a"/><p>Release <b>notes</b></p>', "Release notes"),
        "cells without a table": ("<tr><td>Price</td><td>10</td></tr><h2>Next<o:p/>", "Price 10 Next"),
        "an address": ("Write to <ada@example.org> if 1 < 2", "Write to <ada@example.org> if 1 < 2"),
    },
)
def test_an_entry_keeps_its_text_and_no_markup(markup, text):
    [finding] = found(rss(entry(1)), rss(entry(2, description=markup), entry(1)))
    assert finding.text == text


def test_the_digest_marks_the_signs_that_changed_in_chinese():
    old, new = (f"<p>图书馆本周{day}照常开放</p>" for day in "六日")
    assert bullets(old, new) == ["- Changed: 图书馆本周[六 → 日]照常开放"]
