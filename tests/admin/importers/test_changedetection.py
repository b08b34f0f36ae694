"""`veille import changedetection`, on the folders and the backup that it wrote, and on their faults."""

import json
import shutil
import zipfile

import brotli
import pytest

from tests.support.cli import InProcess
from tests.support.importing import NOTICES, SECRETS, WRITTEN, by_name, copy_of, left, settings_of, state_of
from tests.support.tables import table
from veille.admin.importers import foreign_files
from veille.admin.importers.watches import jmespath_of
from veille.doors.importers import read_changedetection
from veille.errors import InvalidError, NotFoundError

pytestmark = pytest.mark.both_databases

CURRENT, OLD, BACKUP = "changedetection-0.60", "changedetection-0.49", "changedetection-backup.zip"
PAGE = "http://127.0.0.1:9/page"
WATCH = json.dumps({"url": PAGE})
RESTOCK = {"processor": "restock_diff"}
RULE = {"field": "page_filtered_text", "operator": "!in", "value": "Closed"}


def kettle(price, availability, words="Boils fast."):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR", "availability": availability}
    data = json.dumps({"@type": "Product", "name": "Kettle", "offers": offer})
    return (
        f'<script type="application/ld+json">{data}</script><h1>Kettle</h1><p id=price>{price} EUR<p>{words}'
    )


@pytest.fixture
def arrived(tmp_path, site, veille):
    return lambda name=CURRENT: by_name(
        veille.carry_over(read_changedetection(copy_of(name, tmp_path, site)))
    )


@pytest.fixture
def store(tmp_path):
    (folder := tmp_path / "theirs" / "one").mkdir(parents=True)
    return folder.parent


@pytest.fixture
def bring(veille, store):
    def bring(watch, files=None, **application):
        (store / "changedetection.json").write_text(json.dumps({"settings": {"application": application}}))
        (store / "one/watch.json").write_text(json.dumps({"url": PAGE} | watch))
        for name, data in (files or {}).items():
            (store / "one" / name).write_bytes(data)
        return veille.carry_over(read_changedetection(store))

    return bring


def zipped(path, entries, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, text in entries.items():
            file.writestr(name, text)
    return path


@table(("name",), {"current": (CURRENT,), "old": (OLD,), "backup": (BACKUP,)})
def test_what_it_wrote_arrives(veille, name):
    jobs = by_name(veille.carry_over(read_changedetection(WRITTEN / name)))
    assert [name for name, job in jobs.items() if job.state == "paused"] == ["Office hours"]
    wanted = {
        "Notices": {
            "schedule": "every 1h30m",
            "select": ("#notices",),
            "exclude": (".promo",),
            "deliver": ("json://user:invented-password@127.0.0.1:18765/harbour",),
        },
        "Tickets": {
            "schedule": "every 3h",
            "when": ('lacks "Sold out"',),
            "deliver": ("json://127.0.0.1:18765/everyone",),
        },
        "Releases": {"select": ("releases[*].name",), "body": '{"channel": "stable"}'},
        "Kettle": {"when": ("in stock",)} if name == OLD else {"values": ("price", "stock")},
        "Cheap kettle": {"values": ("number=#price",), "when": ("number < 300",)},
        "Office hours": {
            "active_hours": "08:00-18:30",
            "timezone": "Europe/Paris",
            "render": True,
            "only_added": True,
        },
    }
    assert {name: settings_of(job, wanted[name]) for name, job in jobs.items()} == wanted


@table(("name",), {"current": (CURRENT,), "old": (OLD,)})
def test_a_page_that_differs_only_in_what_was_filtered_is_unchanged(arrived, site, veille, name):
    site.serve(NOTICES.replace("4112", "4200").replace("season", "day").replace("west", "east"), "/notices")
    assert veille.runs.now(arrived(name)["Notices"].id).status == "unchanged"


def test_a_change_during_the_move_is_reported(arrived, site, veille):
    site.serve(NOTICES.replace("nine", "ten"), "/notices")
    assert "[nine. → ten.]" in veille.runs.now(arrived()["Notices"].id).report


def test_a_restock_watch_reports_its_price_and_not_its_page(arrived, site, veille):
    job = arrived()["Kettle"]
    site.serve(kettle("349.00", "OutOfStock", "Now in blue."), "/kettle")
    assert veille.runs.now(job.id).report is None
    assert "leave nothing" not in InProcess()("check", job.id).stderr
    site.serve(kettle("279.00", "OutOfStock"), "/kettle")
    assert "279" in veille.runs.now(job.id).report


@table(
    ("name", "path", "before", "after"),
    {
        "text": (
            "Tickets",
            "/tickets",
            "<h1>Spring concert</h1><p>SOLD OUT",
            "<h1>Spring concert</h1><p>Buy",
        ),
        "number": ("Cheap kettle", "/kettle?cheap", kettle("320.00", "InStock"), kettle("279.00", "InStock")),
    },
)
def test_a_condition_waits_until_it_holds(arrived, site, veille, name, path, before, after):
    job = arrived()[name]
    site.serve(before, path)
    assert veille.runs.now(job.id).status == "unchanged"
    site.serve(after, path)
    assert veille.runs.now(job.id).status == "reported"


def test_the_command_only_reads_keeps_secrets_and_can_be_repeated(tmp_path, home):
    cli = InProcess()
    folder = shutil.copytree(WRITTEN / CURRENT, tmp_path / "theirs")
    before = state_of(folder)
    rehearsed = cli("import", "changedetection", str(folder), "--dry-run", "--json").stdout
    assert cli.json("list", "--all") == []
    said = rehearsed + cli("import", "changedetection", str(folder)).stdout
    again = cli.json("import", "changedetection", str(WRITTEN / BACKUP))
    assert [job["outcome"] for job in again["jobs"]] == ["kept"] * 6
    assert [secret for secret in SECRETS if secret in said] == []
    assert state_of(folder) == before


def test_the_stale_file_of_the_old_layout_is_passed_over(bring, store):
    (store / "url-watches.json").write_text(json.dumps({"watching": {"gone": {"url": PAGE}}}))
    assert len(bring({}).jobs) == 1


@table(
    ("watch", "settings"),
    {
        "a backend in capitals": ({"fetch_backend": "System"}, {"render": False}),
        "the oldest filter": ({"css_filter": "xpath://main"}, {"select": ("//main",)}),
        "a pattern to ignore": ({"ignore_text": [r"/\d+ views/"]}, {"ignore": (r"(?i)^.*(?:\d+ views).*",)}),
        "one trigger": ({"trigger_text": ["On sale"]}, {"when": ('contains "On sale"',)}),
        "any of several triggers": ({"trigger_text": ["Tea", "Coffee"]}, {"match": ("Tea", "Coffee")}),
        "an empty rule": (
            {"conditions": [RULE, {"field": "None", "operator": "None", "value": ""}]},
            {"when": ('lacks "Closed"',)},
        ),
        "a price limit": (
            RESTOCK | {"restock_settings": {"price_change_min": 300.0}},
            {"when": ("price < 300", "in stock")},
        ),
        "muted": (
            {"notification_urls": ["json://127.0.0.1:9"], "notification_muted": True},
            {"deliver": ("local",)},
        ),
    },
)
def test_a_setting_is_carried(bring, watch, settings):
    job = bring(watch).jobs[0].job
    assert settings_of(job, settings) == settings
    assert job.state == "scheduled"


def test_global_settings_tags_and_header_files_add_to_a_watch(bring):
    tags = {"t": {"url_match_pattern": "*/page", "include_filters": ["main"]}}
    files = {"headers.txt": b"# a note\nX-Team: harbour\n"}
    done = bring({}, files, tags=tags, global_subtractive_selectors=["aside"], fetch_backend="html_webdriver")
    wanted = {"select": ("main",), "exclude": ("aside",), "render": True, "headers": ("X-Team: harbour",)}
    assert settings_of(done.jobs[0].job, wanted) == wanted


@table(
    ("watch", "reason"),
    {
        "a template": ({"url": PAGE + "?day={{now}}"}, "template"),
        "markup": ({"url": f"source:{PAGE}"}, "source:"),
        "steps": ({"fetch_backend": "html_webdriver", "browser_steps": [{"operation": "Click"}]}, "steps"),
        "pictures": ({"processor": "image_ssim_diff"}, "processor"),
        "a proxy": ({"proxy": "abroad"}, "proxy"),
        "a query": ({"include_filters": ["json:$..price"]}, "json filter"),
        "lines of JSON": ({"content-type": "application/json", "ignore_text": ["time"]}, "ignore_text"),
        "a pattern as trigger": ({"trigger_text": [r"/\d+ left/"]}, "trigger_text"),
        "either rule": ({"conditions": [RULE, RULE], "conditions_match_logic": "ANY"}, "conditions"),
        "another rule": ({"conditions": [RULE | {"field": "word_count"}]}, "word_count"),
    },
)
def test_a_watch_that_would_mean_something_else_is_paused(bring, watch, reason):
    job = bring(watch).jobs[0].job
    assert job.state == "paused"
    assert reason in job.paused_reason


def test_words_that_only_guard_against_a_bad_page_pause_the_job(bring):
    files = {"history.txt": b"1,C:\\datastore\\one\\a.txt\n", "a.txt.br": brotli.compress(b"Opening hours")}
    done = bring({"text_should_not_be_present": ["Try again later"]}, files)
    assert done.jobs[0].job.state == "paused"
    assert "It already holds" in left(done)


def test_a_change_that_could_not_be_sent_is_still_news(bring, site, veille):
    pages = {f"{n}.html.br": brotli.compress(f"<p>Open until {n} pm".encode()) for n in (5, 6)}
    watch = {"url": site.url(), "last_notification_error": "refused"}
    job = bring(watch, pages | {"history.txt": b"5,a.txt\n6,b.txt\n"}).jobs[0].job
    site.serve("<p>Open until 6 pm")
    assert "5 → 6" in veille.runs.now(job.id).report


@table(
    ("page", "reason"),
    {
        "damaged": (b"not brotli", "damaged"),
        "too large": (brotli.compress(b" " * 21_000_000, quality=1), "over 20,000,000"),
        "misread": (brotli.compress("<p>cafÃ©".encode()), "encoding"),
    },
)
def test_an_unsound_page_is_no_baseline(bring, page, reason):
    done = bring({}, {"history.txt": b"1,a.txt\n", "1.html.br": page})
    assert done.jobs[0].baseline is False
    assert reason in left(done)


def test_a_watchs_id_cannot_lead_outside(store, veille):
    (store.parent / "headers.txt").write_text("X-Outside: yes")
    (store / "url-watches.json").write_text(json.dumps({"watching": {"..": {"url": PAGE}}}))
    done = veille.carry_over(read_changedetection(store))
    assert done.jobs[0].job.spec.headers == ()
    assert "leads outside" in left(done)


def test_a_zip_is_never_unpacked_and_may_hold_the_folder(store):
    entries = {"data/changedetection.json": "{}", "data/one/watch.json": WATCH, "data/../watch.json": WATCH}
    path = zipped(store / "backup.zip", entries)
    before = state_of(store.parent)
    assert len(read_changedetection(path).jobs) == 1
    assert state_of(store.parent) == before


@table(
    ("limit",),
    {"size": ("MAX_ZIP_BYTES",), "entries": ("MAX_ZIP_ENTRIES",), "unpacked": ("MAX_UNPACKED_BYTES",)},
)
def test_a_zip_over_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(foreign_files, limit, 10)
    with pytest.raises(InvalidError, match=r"(limit of|than) 10 "):
        read_changedetection(WRITTEN / BACKUP)


def test_a_zip_whose_method_has_no_bound_is_refused(store):
    with pytest.raises(InvalidError, match="unusual method"):
        read_changedetection(zipped(store / "a.zip", {"changedetection.json": "{}"}, zipfile.ZIP_BZIP2))


def test_a_damaged_watch_is_listed_and_the_rest_arrives(store):
    entries = {"changedetection.json": "{}", "one/watch.json": WATCH, "two/watch.json": WATCH[:-1]}
    bundle = read_changedetection(zipped(store / "a.zip", entries))
    assert len(bundle.jobs) == 1
    assert [each.what for each in bundle.omissions] == ["two/watch.json"]


def test_what_is_no_datastore_is_refused(store):
    with pytest.raises(NotFoundError, match="holds no data"):
        read_changedetection(store)
    (store / "cut.zip").write_bytes((WRITTEN / BACKUP).read_bytes()[:5000])
    with pytest.raises(InvalidError, match="damaged"):
        read_changedetection(store / "cut.zip")


@table(
    ("path", "expression"),
    {
        "the whole": (".", ""),
        "a list at the top": (".[0].tag_name", "[0].tag_name"),
        "a pipe": (".items[] | .name", "items[].name"),
        "a name to quote": ("['unit price'].max-day", '"unit price"."max-day"'),
        "a function": (".items | length", None),
    },
)
def test_a_plain_path_becomes_jmespath(path, expression):
    assert jmespath_of(path) == expression
