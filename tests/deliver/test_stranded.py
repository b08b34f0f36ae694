"""No report is stranded and no alert goes out stale. Messages can be read, retried alone and discarded."""

import pytest

from tests.support.cli import InProcess
from tests.support.command import script
from tests.support.tables import table
from tests.support.web import app_client
from veille.errors import NotFoundError

pytestmark = pytest.mark.both_databases


def taken(site, field="text"):
    return [post.json[field] for post in site.posts if post.status == 200]


@pytest.fixture
def refused(veille, say, hook, site):
    """The id of a paused job whose report "one" was refused with a 404. Its alerts go to `site`."""
    hook.post_status = 404
    job = veille.jobs.pause(say(hook.url(), failure_deliver=site.url())("one").job_id)
    hook.post_status = 200
    return job.id


def test_a_refused_report_is_tried_again_without_a_later_one(veille, refused, hook, site, clock):
    clock.skip(minutes=16)
    veille.tick()
    assert taken(hook) == ["one"]
    assert taken(site, "kind") == ["alert", "recovery"]


def test_a_target_that_keeps_refusing_gets_few_tries_and_one_alert(veille, refused, hook, site, clock):
    hook.post_status = 404
    for _ in range(60):
        clock.skip(hours=1)
        veille.tick()
    assert 5 <= len(hook.posts) <= 8
    assert taken(site, "kind") == ["alert"]


def test_the_incident_stays_open_while_a_report_is_still_refused(veille, say, hook, site):
    report, answer = say(hook.url(), failure_deliver=site.url()), hook.answer
    statuses = iter([400, 200, 400, 200, 400])
    hook.answer = lambda *request: (next(statuses), *answer(*request)[1:])
    for text in ("poison", "two", "three"):
        report(text)
    assert taken(hook) == ["two", "three"]
    assert taken(site, "kind") == ["alert"]
    assert len(veille.incidents.list()) == 1


def test_a_refused_report_follows_the_next_one_to_a_new_target(veille, refused, site):
    veille.jobs.edit(refused, deliver=site.url("/new"))
    veille.runs.now(refused)
    assert [post.path for post in site.posts].count("/new") == 2
    assert veille.outbox.list() == []


def test_replacing_a_dead_target_by_local_resolves_the_incident(veille, refused, hook, clock):
    veille.jobs.edit(refused, deliver="local")
    assert veille.incidents.list() == []

    clock.skip(minutes=16)
    veille.tick()
    assert taken(hook) == []


def test_a_waiting_message_for_a_replaced_target_opens_no_incident(veille, say, hook):
    hook.post_status = 503
    veille.jobs.edit(say(hook.url())("one").job_id, deliver="local")
    for _ in range(6):
        veille.tick()
    assert veille.incidents.list("all") == []


@table("status", {"refused": 404, "waiting": 503})
def test_an_alert_about_what_works_again_is_dropped(veille, home, hook, status):
    name = script(home, "job.sh", "exit 1")
    job = veille.jobs.create("1h", script=name, no_agent=True, deliver=hook.url())
    hook.post_status = status
    veille.runs.now(job.id)

    script(home, name, "")
    hook.post_status = 200
    veille.runs.now(job.id)
    veille.outbox.retry()

    assert taken(hook, "kind") == ["recovery"]
    assert veille.incidents.list() == []


def test_a_recovery_is_dropped_once_a_newer_alert_has_arrived(veille, home, hook):
    job = veille.jobs.create("1h", script=script(home, "job.sh", ""), no_agent=True, deliver=hook.url())
    for body, hook.post_status in (("exit 1", 200), ("", 404), ("exit 1", 200)):
        script(home, "job.sh", body)
        veille.runs.now(job.id)
    veille.outbox.retry()
    assert taken(hook, "kind") == ["alert", "alert"]


def test_one_outage_is_one_alert_whatever_its_statuses(veille, site, hook):
    job = veille.jobs.create("1h", monitor_url=site.url(), deliver=hook.url())
    for status in (502, 503, 504, 500, 429):
        site.serve("down", status=status)
        veille.runs.now(job.id)
    assert taken(hook, "kind") == ["alert"]


def test_a_wait_set_by_a_clock_that_was_ahead_is_not_kept(veille, say, hook, clock):
    clock.skip(days=365)
    hook.post_status, hook.post_headers = 429, {"Retry-After": "60"}
    say(hook.url())("one")
    clock.skip(days=-365)
    hook.post_status = 200
    veille.tick()
    assert taken(hook) == ["one"]


def test_a_refused_report_is_still_sent_when_its_target_works_a_year_later(veille, say, hook, clock):
    hook.post_status = 404
    report = say(hook.url())
    job = veille.jobs.pause(report("one").job_id)
    for days in (4, 365):
        clock.skip(days=days)
        veille.tick()
    hook.post_status = 200
    assert [each.job_id for each in veille.outbox.list()] == [job.id]
    report("two")
    assert sorted(taken(hook)) == ["one", "two"]


def test_a_failed_message_is_pruned_at_the_users_limit_and_its_report_stays(
    veille, refused, hook, clock, home
):
    (home / "config.toml").write_text("keep_message_days = 30")
    hook.post_status = 404
    for days, left in ((29, 1), (2, 0)):
        clock.skip(days=days)
        veille.tick()
        assert len(veille.outbox.list()) == left
    assert [run.report for run in veille.runs.reports(refused)] == ["one"]


def test_one_message_can_be_retried_alone(veille, say, hook):
    hook.post_status = 404
    report = say(hook.url())
    report("one"), report("two")
    hook.post_status = 200
    veille.outbox.retry(veille.outbox.list()[1].id)
    assert taken(hook) == ["two"]


def test_the_command_shows_and_discards_a_message(veille, refused):
    cli, (message,) = InProcess(), veille.outbox.list()
    assert "404" in cli("outbox", "show", message.id[:8]).stdout
    assert cli.json("outbox", "show", message.id)["text"] == "one"
    assert "Say which" in cli("outbox", "discard", exits=2).stderr

    assert cli("outbox", "discard", message.id[:8]).stdout == "Discarded 1 message.\n"
    assert veille.incidents.list() == []
    with pytest.raises(NotFoundError):
        veille.outbox.get(message.id)


def test_the_command_and_the_http_api_restore_a_discarded_message(veille, refused, hook):
    cli, (message,) = InProcess(), veille.outbox.list()
    assert "Say which" in cli("outbox", "restore", exits=2).stderr
    veille.outbox.discard(message.id)
    assert cli.json("outbox", "restore", message.id[:8])["state"] == "failed"

    veille.outbox.discard(message.id)
    with app_client(veille) as api:
        assert api.post(f"/api/outbox/{message.id}/restore").json()["state"] == "failed"
        assert api.post("/api/outbox/0123456789ab/restore").status_code == 404
    hook.post_status = 200
    veille.outbox.retry()
    assert taken(hook) == ["one"]


def test_the_http_api_reads_retries_and_discards_messages(veille, say, hook):
    hook.post_status = 404
    report = say(hook.url("/?token=secret"))
    report("one"), report("two")
    hook.post_status = 200
    with app_client(veille) as api:
        one, two = (f"/api/outbox/{each['id']}" for each in api.get("/api/outbox").json())
        assert api.get(one).json()["target"] == hook.url("/?token=***")
        assert [each["state"] for each in api.post(f"{two}/retry").json()] == ["sent"]
        assert api.delete(one).json()["state"] == "dropped"
        assert api.get(one).status_code == 404
        assert api.post("/api/outbox/retry").json() == []
    assert taken(hook) == ["two"]
