"""The pages over real HTTP, as a browser without JavaScript uses them."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.support.model import calls
from tests.support.pages import edit, filled, found, texts
from tests.support.tables import table
from veille.doors.web.pages import formatting, inbox, jobs
from veille.jobs.spec import OPTIONS

HOOK = "https://example.com/hook?token=first-secret-value"
OTHER_HOOK = "https://example.com/hook?token=other-secret-value"


@pytest.mark.parametrize("path", ["/", "/reports", "/jobs", "/incidents", "/memory", "/usage"])
def test_an_empty_home_says_what_to_expect(web, path):
    assert found(web.get(path), ".empty, .choices, .journal .quiet")


def test_bad_addresses_get_a_page_with_the_cause(web):
    expected = {"/jobs/nope": 404, "/runs/nope": 404, "/reports?before=nope": 404, "/jobs/%00/edit": 404}
    expected |= {"/jobs?p=x": 400, "/usage?days=0": 400, "/incidents?state=odd": 400}
    for path, status in expected.items():
        response = web.get(path)
        assert response.status_code == status, path
        assert len(found(response, "[role=alert]")) == 1, path
    assert web.post(f"/memory/undo/{10**30}").status_code in (400, 404)
    assert web.post("/jobs/new", content="a=1&" * 1000).status_code == 400


def test_the_form_has_a_labelled_field_for_every_setting(web):
    response = web.get("/jobs/new")
    assert {node.attrs["for"] for node in found(response, "#job label")} == set(OPTIONS)
    assert {node.attrs["name"] for node in found(response, "#job .field [name]")} == set(OPTIONS)


@table(
    ("name", "text"),
    {
        "wrong schedule": ("schedule", "whenever"),
        "one wrong target of two": ("deliver", "local\nnowhere"),
        "not a web address": ("monitor_url", "ftp://example.com"),
        "wrong duration": ("timeout", "soon"),
        "unknown zone": ("timezone", "Mars"),
    },
)
def test_a_refused_form_keeps_its_input_and_marks_the_field(web, veille, name, text):
    sent = filled(web.get("/jobs/new")) | {"prompt": 'Say "<b>"\nand </textarea>', name: text}
    response = web.post("/jobs/new", data=sent)
    assert response.status_code == 400
    assert filled(response) == sent
    assert [node.attrs["name"] for node in found(response, "[aria-invalid]")] == [name]
    assert not found(response, "details:not([open]) [aria-invalid]")
    assert not veille.jobs.list()


def test_errors_speak_of_fields_and_not_of_flags(web):
    (alert,) = texts(web.post("/jobs/new", data={"schedule": "every 1h"}), "[role=alert]")
    assert "“Page to watch”" in alert
    assert "--" not in alert


def test_saving_an_untouched_form_changes_nothing(web, veille):
    settings = {"exact": False, "continuity": True, "select": ["a, b", "//p"], "daily_cost": 0.5}
    settings |= {"deliver": [HOOK, OTHER_HOOK], "headers": ["Authorization: Bearer abc123secret"]}
    job = veille.jobs.create("in 30m", "One\n\n***two***", monitor_url=HOOK, **settings)
    assert edit(web, job, prompt="One\r\n\r\n***two***").status_code == 200
    assert veille.jobs.get(job.id) == job


def test_a_stale_form_saves_only_what_was_changed_in_it(web, veille, job):
    path = f"/jobs/{job.id}/edit"
    form = filled(web.get(path)) | {"name": "costs"}
    feeds = [f"https://feeds.example/{number}" for number in range(30)]
    edited = veille.jobs.edit(job.id, timeout="1m", continuity=True, sources=[*job.spec.sources, *feeds])
    for name in ("costs", "costs, again"):
        veille.jobs.edit(job.id, name="prices")
        web.post(path, data=form | {"name": name})
        assert veille.jobs.get(job.id).spec == edited.spec.changed({"name": name})


def test_a_field_that_was_also_changed_elsewhere_is_named_before_it_is_overwritten(web, veille, job):
    path = f"/jobs/{job.id}/edit"
    form = filled(web.get(path)) | {"name": "costs"}
    edited = veille.jobs.edit(job.id, name="fees", timeout="1m")
    response = web.post(path, data=form)
    assert "“Name”" in texts(response, "[role=alert]")[0]
    assert veille.jobs.get(job.id) == edited
    web.post(path, data=filled(response))
    assert veille.jobs.get(job.id).spec == edited.spec.changed({"name": "costs"})


def test_switches_turn_off_and_cleared_fields_go_back_to_their_default(web, veille):
    job = veille.jobs.create("every 1h", "Hello", continuity=True, exact=True, timeout="1m")
    form = filled(web.get(f"/jobs/{job.id}/edit")) | {"timeout": "", "exact": "no"}
    del form["continuity"]
    web.post(f"/jobs/{job.id}/edit", data=form)
    spec = veille.jobs.get(job.id).spec
    assert spec.continuity is False
    assert spec.exact is False
    assert spec.timeout == "10m"


def test_secrets_are_on_no_page_and_survive_an_edit_beside_them(web, veille):
    job = veille.jobs.create("every 1h", monitor_url=HOOK, deliver=HOOK, headers="X-Api-Key: secret-value")
    for path in ("/", "/jobs", f"/jobs/{job.id}", f"/jobs/{job.id}/edit"):
        assert "secret-value" not in web.get(path).text
    assert not found(web.get("/jobs?q=first-secret"), ".jobs li")
    edit(web, job, deliver="local\r\nhttps://example.com/hook?token=***", headers="X-Api-Key: ***\nA: b")
    spec = veille.jobs.get(job.id).spec
    assert spec.deliver == ("local", HOOK)
    assert spec.headers == ("X-Api-Key: secret-value", "A: b")


def test_a_body_of_several_lines_keeps_its_secret_through_an_edit(web, veille, site):
    body = '{\n  "token": "secret-value",\n  "page": 1\n}'
    job = veille.jobs.create("every 1h", monitor_url=site.url(), body=body)
    shown = found(web.get(f"/jobs/{job.id}/edit"), "textarea#body")[0].text()
    assert "secret-value" not in shown
    edit(web, job, body=shown.replace("1", "2"))
    assert veille.jobs.get(job.id).spec.body == body.replace("1", "2")


@table(
    "changes",
    {
        "the address has changed": {"monitor_url": "https://example.com/moved?token=***"},
        "two secrets fit the mask": {"deliver": "https://example.com/hook?token=***"},
        "the field held no secret": {"failure_deliver": "https://example.com/hook?token=***"},
    },
)
def test_a_mask_that_stands_for_no_one_secret_is_refused(web, veille, changes):
    job = veille.jobs.create("every 1h", monitor_url=HOOK, deliver=[HOOK, OTHER_HOOK])
    response = edit(web, job, **changes)
    assert [node.attrs["name"] for node in found(response, "[aria-invalid]")] == list(changes)
    assert veille.jobs.get(job.id) == job


def test_previews_use_the_unsaved_form_and_store_nothing(web, veille, job, site):
    times = web.post("/preview/times", data={"schedule": "daily at 7am", "timezone": "Asia/Tokyo"})
    assert ["07:00 JST" in text for text in texts(times, "li")] == [True] * 4
    assert found(web.post("/preview/times", data={"schedule": "whenever"}), ".bad")
    for form in ({"job": job.id}, {"monitor_url": site.url()}):
        assert texts(web.post("/preview/monitor", data=form | {"select": "h1"}), ".seen li") == ["Prices"]
    assert "404" in texts(web.post("/preview/monitor", data={"monitor_url": site.url("/gone")}), ".bad")[0]
    assert veille.jobs.list() == [job]
    assert veille.runs.list() == []


def test_a_live_run_tells_each_stage_that_it_enters(web, veille, job):
    def events(ref):
        return [json.loads(line) for line in web.post(f"/jobs/{ref}/run/live").text.splitlines() if line]

    *stages, end = events(job.id)
    assert [each["stage"] for each in stages] == ["preflight", "sense", "think", "sift", "commit", "deliver"]
    assert end == {"run": veille.runs.list()[0].id}
    assert [each.get("stage") for each in events(job.id)] == ["preflight", "sense", "commit", None]
    assert "no job" in events("nope")[0]["error"]


def test_a_run_shows_the_changed_words_the_repeats_and_the_tool_calls(web, veille, job, site, model):
    veille.jobs.edit(job.id, prompt="What is new?", continuity=True)
    old = "- The free plan is limited to three projects"
    model.script(old, calls("notepad_set", key="price", value="12"), f"{old}\n- Team now costs $12")
    veille.runs.now(job.id)
    site.serve("<h1>Prices</h1><p>The team plan costs $12 a month</p>")
    response = web.post(f"/jobs/{job.id}/run")
    assert texts(response, ".prose li") == ["Team now costs $12"]
    assert texts(response, "del mark") == ["$10"]
    assert texts(response, "ins mark") == ["$12"]
    assert "limited to three projects You were told just now" in texts(response, ".stack li")[0]
    assert texts(response, "summary code") == ["notepad_set"]
    veille.runs.now(job.id)
    assert texts(web.get("/usage"), ".figures dd") == ["unknown", "360", "3", "1"]


def test_the_inbox_pages_through_every_report_once(web, veille, job, site, monkeypatch):
    monkeypatch.setattr(inbox, "PAGE_SIZE", 2)
    made = [veille.runs.now(job.id, force=True).id for _ in range(5)]
    assert veille.runs.now(job.id).status == "unchanged"
    listed, links = [], [f"/reports?job={job.id}"]
    while links:
        response = web.get(links[0])
        listed += [node.attrs["href"] for node in found(response, ".report h3 a")]
        links = [node.attrs["href"] for node in found(response, "[rel=next]")]
    assert listed == [f"/runs/{run_id}?job={job.id}" for run_id in reversed(made)]


def test_jobs_are_paged_searched_and_filtered(web, veille, monkeypatch):
    monkeypatch.setattr(jobs, "PAGE_SIZE", 2)
    for name in ("Cherry", "apple", "Banana pie"):
        veille.jobs.create("every 1h", "Hello", name=name, paused=name == "apple")
    expected = {"": ["apple", "Banana pie"], "p=99": ["Cherry"], "q=PIE+ban": ["Banana pie"]}
    for query, names in (expected | {"state=paused": ["apple"], "q=plum": []}).items():
        assert texts(web.get(f"/jobs?{query}"), ".jobs .name") == names


def test_a_job_is_paused_resumed_and_deleted(web, veille, job):
    for action, state in (("pause", "paused"), ("resume", "scheduled")):
        assert texts(web.post(f"/jobs/{job.id}/{action}"), ".lead .status") == [state]
    assert web.get(f"/jobs/{job.id}/delete").status_code == 200
    assert veille.jobs.list()
    web.post(f"/jobs/{job.id}/delete")
    assert not veille.jobs.list(all=True)


def test_notes_are_written_and_deleted_and_a_refused_one_is_kept_in_its_field(web, veille, job):
    path = f"/jobs/{job.id}/notepad"
    web.post(path, data={"key": "a/b?", "value": "one\r\ntwo"})
    response = web.post(path, data={"key": "a/b?", "was": "one\r\ntwo", "value": "x" * 70_000})
    assert response.status_code == 400
    assert texts(response, "details[open] textarea") == ["x" * 70_000]
    assert veille.notepads.list(job.id) == {"a/b?": "one\ntwo"}
    web.post(path, data={"key": "a/b?", "delete": "yes"})
    assert veille.notepads.list(job.id) == {}


def test_an_incident_leads_the_front_page_until_it_is_acknowledged(web, veille, job, site):
    site.serve("Gone", status=404)
    veille.runs.now(job.id)
    response = web.get("/")
    assert "1 incident needs you" in texts(response, "h1")[0]
    web.post(found(response, ".incident form")[0].attrs["action"])
    assert "1 job is failing" in texts(web.get("/"), "h1")[0]
    assert "404" in texts(web.get("/incidents?state=acknowledged"), ".incident")[0]


def test_a_waiting_message_is_shown_and_sent_again(web, veille, job, hook):
    veille.jobs.edit(job.id, deliver=hook.url())
    hook.post_status = 503
    veille.runs.now(job.id)
    assert "503" in texts(web.get("/incidents"), "#waiting li")[0]
    hook.post_status = 200
    assert not found(web.post("/outbox/retry"), "#waiting")
    assert hook.posts[-1].status == 200


def test_memory_is_changed_and_undone(web, veille):
    for text in ("Tea", "Tea at five"):
        web.post("/memory", data={"target": "user", "text": text})
    web.post("/memory", data={"target": "user", "old": "Tea at five", "text": "Tea at six"})
    response = web.post("/memory", data={"target": "user", "old": "Tea", "delete": "yes"})
    assert texts(response, "#user summary") == ["Tea at six"]
    response = web.post(found(response, "#journal form")[0].attrs["action"])
    assert sorted(texts(response, "#user summary")) == ["Tea", "Tea at six"]
    response = web.post("/memory", data={"target": "user", "text": "x" * 70_000})
    assert response.status_code == 400
    assert texts(response, "#user .adding textarea") == ["x" * 70_000]


def test_markdown_keeps_structure_and_only_safe_links():
    html = formatting.markdown(
        "# Title\n\n|a|\n|-:|\n|1|\n\n<b>x</b> ![i](data:image/png;base64,AA) [j](javascript:alert(1))"
        " [k](/jobs) [https://example.com/l](https://example.com/l) https://example.com/m."
    )
    tree = LexborHTMLParser(html)
    assert [node.attrs["href"] for node in tree.css("a")] == [
        "https://example.com/l",
        "https://example.com/m",
    ]
    assert len(tree.css("h3, td.right")) == 2
    assert not tree.css("h1, b, img, [style], a:not([rel~=noreferrer])")


def test_times_and_amounts_in_words():
    now = datetime(2027, 3, 27, 23, 30, tzinfo=ZoneInfo("Europe/Paris"))
    assert formatting.moment(datetime(2027, 3, 27, 23, 0, tzinfo=UTC), now) == "tomorrow 00:00"
    assert formatting.distance(now + timedelta(hours=5), now) == "in 4 hours"  # the clocks go forward
    assert formatting.distance(now - timedelta(seconds=3590), now) == "1 hour ago"
    assert list(map(formatting.dollars, (None, 0, 1e-7, 1234.5))) == [
        "unknown",
        "$0.00",
        "$0.0001",
        "$1,234.50",
    ]
