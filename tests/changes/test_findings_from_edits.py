"""One entry, card or record is one finding."""

import json
from datetime import UTC, datetime

from tests.support.feeds import entry, rss
from tests.support.findings import URL, found, read
from tests.support.tables import table
from veille.changes.findings import entry_keys
from veille.readers.items import EntryDetails, Item

LONG = " ".join(f"Sentence number {number} says a little." for number in range(120))
OPENINGS = {
    "under a heading": "<h3><a href='/jobs/{1}'>{0}</a></h3><p>Oslo office</p><p>Full time</p>",
    "in a list entry": "<ul><li><a href='/jobs/{1}'>{0}</a><p>Oslo office</p><p>Full time</p></li></ul>",
    "a card": "<div><div class=t><a href='/jobs/{1}'>{0}</a></div><p>Oslo office</p><p>Full time</p></div>",
    "as one link": "<a href='/jobs/{1}'><div>{0}</div><div>Oslo office</div><div>Full time</div></a>",
}


def careers(markup, *titles):
    return "<h1>Careers</h1>" + "".join(markup.format(title, title.split()[0].lower()) for title in titles)


@table("markup", OPENINGS)
def test_a_new_opening_is_one_finding(markup):
    [finding] = found(careers(markup, "Baker"), careers(markup, "Baker", "Welder of hulls"))
    assert finding.title == "Welder of hulls"
    assert finding.link == "https://acme.example/jobs/welder"
    assert finding.text == "Oslo office · Full time"


@table("markup", OPENINGS)
def test_a_closed_opening_is_one_finding(markup):
    [finding] = found(careers(markup, "Baker", "Welder of hulls"), careers(markup, "Baker"))
    assert finding.kind == "removed"
    assert finding.title == "Welder of hulls"


def test_the_openings_of_a_new_department_stay_apart():
    markup = OPENINGS["under a heading"]
    new = (
        careers(markup, "Baker")
        + "<h2>Shipyard</h2>"
        + markup.format("Welder", 1)
        + markup.format("Rigger", 2)
    )
    assert [each.title for each in found(careers(markup, "Baker"), new) if each.title] == ["Welder", "Rigger"]


def test_unrelated_new_lines_stay_apart():
    old = "<h1>News</h1><ul><li>Fog at dawn</li></ul>"
    new = old.replace("</ul>", "<li>Hail at noon</li><li>Rain at dusk</li></ul>")
    assert [each.text for each in found(old, new)] == ["Hail at noon", "Rain at dusk"]


def test_a_very_long_card_is_cut_into_findings_that_hold_all_of_it():
    lines = [f"Clause {number} binds both parties for as long as the sun shines." for number in range(200)]
    findings = found("<h1>Terms</h1>", "<h1>Terms</h1><h2>New</h2>" + "".join(f"<p>{x}</p>" for x in lines))
    assert len(findings) > 1
    assert "\n".join(each.text for each in findings).split("\n") == ["New", *lines]


@table(
    "heading",
    {
        "the heading's id": "<h2 id='v2.10.0'>2.10.0</h2>",
        "a link in it": "<h2><a href='#v2.10.0'>2.10.0</a></h2>",
        "a named anchor": "<h2><a name='v2.10.0'></a>2.10.0</h2>",
        "its section's id": "<section id='v2.10.0'><h2>2.10.0</h2>",
        "a full link": f"<h2><a href='{URL}#v2.10.0'>2.10.0</a></h2>",
    },
)
def test_a_changelogs_entry_keeps_its_anchor(heading):
    old = "<h1>Log</h1><h2>2.9.0</h2><p>Made faster.</p>"
    added = f"{heading}<h3>Added</h3><ul><li>Dark mode</li></ul><h3>Fixed</h3><ul><li>A crash</li></ul>"
    [finding] = found(old, old + added)
    assert finding.link == f"{URL}#v2.10.0"


def test_an_entry_has_its_title_link_text_date_and_id():
    link = "https://acme.example/log#v2.10.0"
    new = entry(2, link=link, description="<p>It is out.</p>", pubDate="Mon, 04 Jan 2027 08:00:00 +0100")
    [finding] = found(rss(entry(1)), rss(new, entry(1)))
    assert finding.title == "Story 2 of the week"
    assert finding.link == link
    assert finding.text == "It is out."
    assert finding.published_at == datetime(2027, 1, 4, 7, tzinfo=UTC)
    assert finding.entry_id == "post-2"


@table(
    "date", {"words": "last Tuesday", "year one": "0001-01-01T00:00:00+14:00", "no such day": "2027-02-30"}
)
def test_a_date_that_cannot_be_read_is_left_out(date):
    [finding] = found(rss(entry(1)), rss(entry(2, pubDate=date)))
    assert finding.published_at is None


def test_a_long_entry_is_one_finding():
    [finding] = found(rss(entry(1)), rss(entry(2, description=LONG), entry(1)))
    assert finding.text == LONG


def test_a_sentence_replaced_in_a_long_entry_is_a_change_of_that_entry():
    edited = LONG.replace("Sentence number 70 says a little.", "Recalled!")
    [finding] = found(rss(entry(1, guid="", description=LONG)), rss(entry(1, guid="", description=edited)))
    assert finding.kind == "changed"
    assert finding.old_text == LONG


def test_a_known_id_makes_a_rewritten_entry_a_change():
    [finding] = found(rss(entry(1)), rss(entry(1, title="Correction", link="https://acme.example/fixed")))
    assert finding.old_title == "Story 1 of the week"


def test_entries_that_share_a_link_and_a_title_are_told_apart_by_their_ids():
    def fire(number, place):
        return entry(number, title="Grass fire", link=URL, description=place)

    other = entry(9, link=URL)
    [finding] = found(rss(fire(1, "At the mill"), other), rss(fire(2, "At the pier"), other))
    assert finding.kind == "added"


def test_an_id_that_several_entries_share_is_none():
    keys = entry_keys(read(rss(entry(1, guid="same"), entry(2, guid="same"))))
    assert [key.id for key in keys] == ["", ""]
    assert keys[0].digest != keys[1].digest


def test_an_entrys_digest_ignores_its_id_and_tracking():
    again = entry(1, guid="other", link="https://acme.example/posts/1?utm_source=x")
    assert entry_keys(read(rss(entry(1))))[0].digest == entry_keys(read(rss(again)))[0].digest


def test_a_new_record_with_inner_lists_is_one_finding():
    alert = {"id": 2, "subject": "Flood", "updates": [{"text": "Rising"}, {"text": "Falling"}]}
    [finding] = found(json.dumps({"alerts": [{"id": 1}]}), json.dumps({"alerts": [{"id": 1}, alert]}))
    assert finding.title == "Flood"
    assert "Falling" in finding.text


def test_what_describes_an_item_is_not_in_the_digests_that_snapshots_hold():
    item = Item("a", entry=EntryDetails("1", "a", "", "", "", ""), name="Pro", anchor="top")
    assert repr(item) == repr(Item("a"))


def test_a_card_whose_lines_all_look_alike_is_one_finding():
    card = "<div><div>{}</div><div>{}</div><div>Full time</div></div>"
    old = "<h1>Jobs</h1>" + card.format("Baker", "Oslo")
    [finding] = found(old, old + card.format("Welder", "Bergen"))
    assert finding.text == "Welder\nBergen\nFull time"


@table("markup", OPENINGS)
def test_an_opening_in_the_place_of_another_is_not_an_edit_of_it(markup):
    findings = found(careers(markup, "Baker", "Data analyst"), careers(markup, "Baker", "Welder"))
    told = {each.kind: each.title for each in findings}
    assert told == {"removed": "Data analyst", "added": "Welder"}
    assert len(findings) == 2


def test_a_new_record_with_a_long_field_is_one_finding_that_holds_it_whole():
    [finding] = found(json.dumps([{"id": 1}]), json.dumps([{"id": 1}, {"id": 2, "body": LONG}]))
    assert f"body: {LONG}" in finding.text
