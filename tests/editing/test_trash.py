"""The trash: what is removed can be put back whole, and is out of sight until then."""

import io
import json
from random import Random

import pytest

from tests.support.command import script
from tests.support.events import bearer
from tests.support.feeds import feed, numbers_in
from tests.support.model import calls
from tests.support.shops import shop
from veille import ConflictError, HookRefusedError, NotFoundError, Veille, to_json

pytestmark = pytest.mark.both_databases

RSS = "application/rss+xml"
KEY = "X-Key: open-sesame-1234"
A, B, C, D = (f"https://{name}.example/feed" for name in "abcd")


def publish(site, *numbers, path="/"):
    site.serve(feed(*numbers, word=f"Story{path[1:]}"), path, content_type=RSS)


def trashed(veille):
    return sorted((each.kind, each.name) for each in veille.trash.list())


def addresses(veille, job):
    return [each.url for each in veille.sources.list(job)]


def apply(veille, text, **options):
    return veille.job_files.apply(io.BytesIO(text.encode()), **options)


@pytest.fixture
def news(veille, site, model):
    """A job with something of all that a job can own."""
    publish(site, 1)
    site.serve(shop(349), "/shop")
    sources = [site.url(), {"url": site.url("/shop"), "values": "price"}]
    job = veille.jobs.create("1d", "Tell me.", name="news", sources=sources, continuity=True)
    veille.findings.collect(job.id)
    publish(site, 2, 1)
    model.script("- The comet no2x is visible.")
    assert veille.runs.now(job.id).status == "reported"
    publish(site, 3, 2, 1)
    site.serve("Gone", "/shop", status=404)
    veille.findings.collect(job.id)
    veille.notepads.set(job.id, "language", "French")
    veille.feedback.add(job.id, "Be brief.")
    veille.hooks.create(job.id)
    return job


def belongings(veille):
    found = {
        "job": veille.jobs.get("news"),
        "runs": veille.runs.list("news"),
        "unread": veille.inbox.list(unread=True),
        "notes": veille.notepads.list("news"),
        "ledger": veille.ledger.list("news"),
        "waiting": veille.findings.list("news"),
        "hook": veille.hooks.get("news"),
        "values": veille.values.list("news"),
        "sources": veille.sources.list("news"),
        "feedback": veille.feedback.list("news"),
        "incidents": veille.incidents.list(),
        "hits": veille.archive.search("comet").hits,
    }
    assert all(found.values()), found
    return to_json(found)


def test_a_removed_job_is_named_and_comes_back_with_all_that_it_had(cli, veille, news):
    before = belongings(veille)
    said = cli("remove", "news").stdout
    assert "'news'" in said
    assert f"veille trash restore {news.id}" in said
    assert f"veille trash restore {news.id}" in cli("show", "news", exits=1).stderr
    (item,) = cli.json("trash")
    assert (item["id"], item["kind"], item["name"]) == (news.id, "job", "news")
    assert item["removed_at"]

    cli("read", "--all")
    assert "Restored job" in cli("trash", "restore", item["id"]).stdout
    assert belongings(veille) == before
    assert cli.json("trash") == []


def test_a_removed_job_is_nowhere_to_be_seen(veille, news, clock):
    run, incident = veille.runs.list()[0], veille.incidents.list()[0]
    secret = veille.hooks.get("news").secret
    veille.jobs.remove("news")
    clock.skip(days=2)

    listings = [
        *(veille.tick(), veille.jobs.list(all=True), veille.runs.list(), veille.runs.reports()),
        *(veille.inbox.list(), veille.inbox.list(unread=True), veille.inbox.jobs()),
        *(veille.archive.search("comet").hits, veille.archive.search("no3x").hits),
        *(veille.incidents.list("all"), veille.job_files.document()["jobs"]),
        *(veille.tallies().last_statuses, veille.tallies().incidents),
        [each for each in veille.doctor() if each.job_id],
    ]
    assert [each for each in listings if each] == []
    assert (veille.inbox.unread().count, veille.status().jobs, veille.status().next_run_at) == (0, 0, None)
    for find, ref in ((veille.runs.get, run.id), (veille.incidents.ack, incident.id)):
        with pytest.raises(NotFoundError):
            find(ref)
    with pytest.raises(HookRefusedError):
        veille.hooks.receive(news.id, bearer(secret), b"{}")


def test_a_restored_job_goes_on_with_its_schedule_and_tells_what_it_missed(veille, news, site, model, clock):
    veille.jobs.remove("news")
    publish(site, 4, 3, 2, 1)
    clock.skip(days=29)
    veille.tick()
    veille.trash.restore("news")
    clock.skip(days=1)
    model.script("- More.")
    assert [run.status for run in veille.tick()] == ["reported"]
    assert {3, 4} <= set(numbers_in(model.prompts[-1]))


def test_a_paused_job_comes_back_paused(veille):
    job = veille.jobs.create("1h", "Go.", paused_reason="Away")
    veille.jobs.remove(job.id)
    veille.trash.restore(job.id[:4])
    assert veille.jobs.get(job.id) == job


def test_a_job_that_has_taken_the_name_keeps_it(cli):
    old = cli.json("create", "1h", "--monitor-url", A, "--name", "news")["id"]
    cli("remove", "news")
    new = cli.json("create", "1h", "--monitor-url", B, "--name", "News")["id"]
    assert "this one is 'news (restored)'" in cli("trash", "restore", old).stderr
    assert (cli.json("show", "news")["id"], cli.json("show", "news (restored)")["id"]) == (new, old)


def test_a_run_under_way_never_commits_and_its_slot_is_run_again(veille, model, hook, clock):
    job = veille.jobs.create("in 1h", "Go.", deliver=hook.url())

    def meddle(_):
        veille.jobs.remove(job.id)
        veille.trash.restore(job.id)
        return "Too late."

    model.script(meddle, "In time.")
    clock.skip(hours=1)
    veille.tick(), veille.tick()
    assert [run.status for run in veille.runs.list(job.id)] == ["reported", "interrupted"]
    assert [post.json["text"] for post in hook.posts] == ["In time."]


def test_a_report_that_waits_in_the_outbox_is_sent_once(veille, model, hook):
    job = veille.jobs.create("1d", "Go.", deliver=hook.url())
    hook.post_status = 503
    model.script("News.")
    veille.runs.now(job.id)
    veille.jobs.remove(job.id)
    hook.post_status = 200
    veille.tick()
    veille.trash.restore(job.id)
    veille.tick()
    assert [post.json["text"] for post in hook.posts if post.status == 200] == ["News."]


def test_the_sources_that_an_edit_drops_are_named_and_come_back(cli):
    cli("create", "1d", "--name", "brief", "--source", A, "--source", B, "--source", C)
    before = cli.json("source", "brief", "list")
    said = cli("edit", "brief", "--source", D).stderr
    items = cli.json("trash")
    assert [(each["kind"], each["name"]) for each in items] == [("source", url) for url in (A, B, C)]
    for each in items:
        assert f"{each['name']!r} goes to the trash for 30 days. `veille trash restore {each['id']}`" in said
        cli("trash", "restore", each["id"])
    assert cli.json("source", "brief", "list")[:3] == before


def test_apply_names_the_source_that_was_added_by_hand(cli, tmp_path):
    cli("create", "1d", "--name", "brief", "--source", A, "--source", B)
    file = tmp_path / "jobs.yaml"
    file.write_text(cli("export").stdout)
    cli("source", "brief", "add", C, "--name", "Third")

    foretold = cli.json("apply", file, "--dry-run")[0]["notes"]
    assert cli.json("trash") == []
    said = cli("apply", file).stdout
    (item,) = cli.json("trash")
    assert (
        f"'Third' goes to the trash for 30 days. `veille trash restore {item['id']}`" in foretold[0] in said
    )


def test_a_pruned_job_is_in_the_trash_and_its_file_brings_it_back(veille, news):
    before, text = belongings(veille), veille.job_files.export()
    (removed,) = apply(veille, "jobs: []", prune=True)
    assert f"veille trash restore {news.id}" in removed.notes[0]
    assert trashed(veille) == [("job", "news")]

    (created,) = apply(veille, text)
    assert (created.action, trashed(veille)) == ("created", [])
    assert belongings(veille) | {"job": None} == before | {"job": None}


DROPS = {
    "removed": lambda veille, other: veille.sources.remove("brief", "1"),
    "left out": lambda veille, other: veille.jobs.edit("brief", sources=[other]),
    "moved": lambda veille, other: veille.sources.edit("brief", "1", url=f"{other}?moved"),
    "by an agent": lambda veille, other: veille.delegate("bot").sources.remove("brief", "1"),
}


@pytest.mark.parametrize("drop", DROPS)
def test_a_dropped_source_loses_no_finding_no_change_and_no_header(veille, site, hook, drop):
    publish(site, 1)
    publish(hook, 9, path="/other")
    sources = [{"url": site.url(), "skip": "no5x"}, hook.url("/other")]
    veille.jobs.create("1d", name="brief", sources=sources, headers=KEY)
    veille.findings.collect("brief")
    publish(site, 2, 1)
    veille.findings.collect("brief")

    DROPS[drop](veille, hook.url("/other"))
    assert 2 in numbers_in(veille.runs.now("brief").report)
    publish(site, 5, 3, 2, 1)
    veille.runs.now("brief")
    veille.trash.restore(site.url())
    assert numbers_in(veille.runs.now("brief").report) == [3]
    assert site.requests[-1].headers["X-Key"] == "open-sesame-1234"
    assert [each for each in hook.requests if each.headers["X-Key"]] == []


def test_a_replaced_only_source_comes_back_with_the_options_that_went_with_it(veille):
    veille.jobs.create("1d", name="page", monitor_url=A, select="main", headers=KEY)
    veille.jobs.edit("page", monitor_url=B, select="table")
    veille.trash.restore(A)
    sources = veille.jobs.get("page").spec.all_sources()
    assert [(each.url, each.select, each.headers) for each in sources] == [
        (A, ("main",), (KEY,)),
        (B, ("table",), ()),
    ]


def test_removing_and_restoring_a_source_leaves_the_job_as_it_was(veille):
    job = veille.jobs.create("1d", sources=[A, f"{A}?2", B], headers=KEY, match="tea")
    for number in "123":
        veille.sources.remove(job.id, number)
        veille.trash.restore(veille.trash.list()[0].id)
        assert veille.jobs.get(job.id).spec == job.spec


def test_an_edit_that_keeps_each_address_trashes_nothing(veille):
    job = veille.jobs.create("1d", sources=[A, B])
    veille.sources.edit(job.id, A, name="First", select="main")
    assert veille.jobs.edit(job.id, sources=[B, A]).edit_warnings == ()
    assert trashed(veille) == []


def test_a_source_that_is_added_again_goes_on_from_its_snapshot(veille, site):
    publish(site, 1)
    publish(site, 9, path="/other")
    veille.jobs.create("1d", name="brief", sources=[site.url(), site.url("/other")])
    veille.runs.now("brief")
    veille.sources.remove("brief", site.url())
    veille.runs.now("brief")
    publish(site, 2, 1)
    veille.sources.add("brief", site.url())
    assert trashed(veille) == []
    assert numbers_in(veille.runs.now("brief").report) == [2]


def test_a_source_that_is_added_again_with_other_settings_is_not_doubled(veille, site):
    publish(site, 1)
    veille.jobs.create("1d", "Go.", name="brief", sources=[{"url": site.url(), "name": "Old"}])
    veille.findings.collect("brief")
    veille.sources.remove("brief", "Old")
    publish(site, 2, 1)
    again = veille.sources.add("brief", site.url())
    assert veille.findings.collect("brief") == []
    with pytest.raises(ConflictError, match=f"remove {again.id}"):
        veille.trash.restore("Old")

    veille.sources.remove("brief", again.id)
    veille.trash.restore("Old")
    veille.trash.empty()
    assert [each.title for each in veille.findings.collect("brief")] == ["Story no2x"]


def test_a_source_waits_for_its_job_to_be_put_back(veille):
    job = veille.jobs.create("1d", sources=[A, B])
    veille.sources.remove(job.id, B)
    veille.jobs.remove(job.id)
    with pytest.raises(ConflictError, match=f"trash restore {job.id}"):
        veille.trash.restore(B)
    veille.trash.restore(job.id)
    veille.trash.restore(B)
    assert addresses(veille, job.id) == [A, B]


@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_edits_each_address_is_in_the_job_or_can_be_put_back(veille, seed):
    chance, pool = Random(seed), [f"https://{name}.example/" for name in "abcdef"]
    job = veille.jobs.create("1d", "Go.", sources=pool).id
    for _ in range(25):
        have = addresses(veille, job)
        lacking = [each for each in pool if each not in have]
        edits = [lambda: veille.jobs.edit(job, sources=chance.sample(pool, chance.randint(0, 4)))]
        if have and lacking:
            edits.append(lambda: veille.sources.edit(job, chance.choice(have), url=chance.choice(lacking)))  # noqa: B023
        if lacking:
            edits.append(lambda: veille.trash.restore(chance.choice(lacking)))  # noqa: B023
        chance.choice(edits)()
        assert sorted([*addresses(veille, job), *(each.name for each in veille.trash.list())]) == pool


def test_no_secret_is_shown(cli):
    source = json.dumps({"url": "https://ada:hunter22@a.example/?token=abcdef123456", "headers": KEY})
    cli("create", "1d", "--name", "brief", "--source", source, "--source", B)
    outputs = [cli("source", "brief", "remove", "1"), cli("trash"), cli("trash", "--json")]
    outputs.append(cli("trash", "restore", cli.json("trash")[0]["id"], "--json"))
    for output in outputs:
        assert "a.example" in output.stdout
        assert [each for each in ("hunter22", "abcdef123456", "sesame") if each in str(output)] == []


def test_it_keeps_each_thing_for_thirty_days(veille, clock):
    veille.jobs.create("never", name="brief", sources=[A, B])
    veille.jobs.remove(veille.jobs.create("never", name="old", sources=[A]).id)
    clock.skip(days=10)
    veille.sources.remove("brief", B)
    for days, left in ((19, [("job", "old"), ("source", B)]), (2, [("source", B)]), (10, [])):
        clock.skip(days=days)
        veille.tick()
        assert trashed(veille) == left


def test_emptying_deletes_for_good(cli, veille, news, site):
    veille.jobs.create("1d", "Go.", name="other", sources=[site.url()])
    veille.findings.collect("other")
    cli("source", "other", "remove", "1")
    cli("remove", "news")
    assert len(cli.json("trash", "empty")) == 2
    assert "no 'news' in the trash" in cli("trash", "restore", "news", exits=1).stderr
    tables = ("runs", "findings", "sources", "source_contents", "notes", "ledger", "hooks", "trash")
    assert [each for each in tables if veille._session.db.one(f"SELECT 1 FROM {each}")] == []


@pytest.mark.parametrize(
    "command", ["remove {}", "edit {} --source " + D, "hook {} --remove", "outbox discard {}"]
)
def test_three_characters_of_an_id_pick_nothing(cli, command):
    job = cli.json("create", "1d", "--monitor-url", A)
    for length in (1, 3):
        assert "4 characters" in cli(*command.format(job["id"][:length]).split(), exits=1).stderr
    assert cli.json("list") == [job]


def test_a_short_name_or_four_characters_will_do(cli):
    cli("create", "1d", "--monitor-url", A, "--name", "e")
    other = cli.json("create", "1d", "--monitor-url", B)["id"]
    cli("remove", "e"), cli("remove", other[:4])
    assert cli.json("list") == []


def test_three_characters_discard_no_message(cli, home, hook):
    hook.post_status = 404
    flags = ("--script", script(home, "hi.sh", "echo hi"), "--no-agent", "--deliver", hook.url())
    cli("create", "1d", "--name", "hi", *flags)
    cli.execute(["run", "hi"])
    (message,) = cli.json("outbox")
    cli("outbox", "discard", message["id"][:3], exits=1)
    assert len(cli.json("outbox", "discard", message["id"][:4])) == 1


def test_the_chat_says_how_to_get_a_job_back(veille, model):
    job = veille.jobs.create("1d", "Go.", name="news")
    model.script(calls("remove_job", job="news"), "Done.")
    (proposal,) = veille.chat(confirm=lambda _: True).say("Remove it.").proposals
    assert f"veille trash restore {job.id}" in proposal.warnings[0]
    assert trashed(veille) == [("job", "news")]


@pytest.mark.own_store
def test_a_backup_holds_the_trash(veille, news, tmp_path):
    before = belongings(veille)
    veille.jobs.remove("news")
    veille.backups.create(tmp_path / "b.tar.gz")
    with Veille(tmp_path / "elsewhere") as other:
        assert other.backups.restore(tmp_path / "b.tar.gz").jobs == 0
        other.trash.restore("news")
        assert belongings(other) | {"hook": None} == before | {"hook": None}


@pytest.mark.own_store
def test_a_copy_to_postgres_holds_the_trash(veille, news, databases, monkeypatch):
    before = belongings(veille)
    veille.jobs.remove("news")
    with databases.fresh(migrated=False) as url:
        assert veille.db.copy(url).jobs == 0
        monkeypatch.setenv("VEILLE_DATABASE_URL", url)
        with Veille() as other:
            other.trash.restore("news")
            assert belongings(other) == before
