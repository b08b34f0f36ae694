import json
import subprocess
import uuid

import pytest

from tests.support.command import VEILLE, script, started, wait_until
from tests.support.model import fails
from veille import to_json
from veille.health.incidents import MAX_UNRESOLVED

pytestmark = pytest.mark.both_databases


def kinds(hook):
    return [post.json["kind"] for post in hook.posts]


@pytest.fixture
def run_with(veille, home, hook):
    """Run a job whose script fails with this error, or succeeds without one."""
    name = script(home, "job.sh", "")
    job = veille.jobs.create("1h", name="Disk", script=name, no_agent=True, deliver=hook.url())

    def run(error=None):
        script(home, name, f"echo '{error}' >&2; exit 1" if error else "")
        return veille.runs.now(job.id)

    return run


def test_the_same_error_with_new_ids_is_one_incident_and_one_alert(veille, run_with, hook):
    runs = [run_with(f"request {uuid.uuid4()} to db:{5000 + n} failed after {n}.5s") for n in range(3)]

    (incident,), (alert,) = veille.incidents.list(), hook.posts
    assert incident.count == 3
    assert incident.error == runs[-1].error
    since = f"Since {incident.first_seen_at:%Y-%m-%d %H:%M}"
    assert all(part in alert.json["text"] for part in ('"Disk"', runs[0].error, since, f"ack {incident.id}"))


def test_acknowledged_then_another_error_then_recovery_then_the_first_again(veille, run_with, hook, clock):
    run_with("disk full")
    veille.incidents.ack(veille.incidents.list()[0].id)
    clock.skip(days=30)
    run_with("disk full")
    assert kinds(hook) == ["alert"]
    assert veille.incidents.list() == []

    run_with("no permission"), run_with(), run_with(), run_with("disk full")

    assert kinds(hook) == ["alert", "alert", "recovery", "alert"]
    assert [len(veille.incidents.list(state)) for state in ("open", "resolved")] == [1, 2]


def test_an_open_incident_brings_a_rare_reminder(run_with, hook, clock):
    for _ in range(5):
        run_with("disk full")
        clock.skip(days=1)
    assert [post.json["text"].startswith("Reminder") for post in hook.posts] == [False, True]


def test_an_error_worded_anew_each_time_cannot_flood(run_with, hook):
    for letter in "ghijklmn":
        run_with(f"fault {letter * 3}")
    assert len(hook.posts) == MAX_UNRESOLVED


def test_a_new_error_is_told_however_many_others_were_acknowledged(veille, run_with, hook):
    for letter in "ghijk":
        run_with(f"fault {letter * 3}")
    for incident in veille.incidents.list():
        veille.incidents.ack(incident.id)
    run_with("disk full")
    assert "disk full" in hook.posts[-1].json["text"]


def test_a_broken_source_is_told_however_many_errors_the_model_has_had(veille, model, site, hook):
    site.serve("<p>Tea</p>")
    job = veille.jobs.create("1h", "Go.", monitor_url=site.url(), failure_deliver=hook.url())
    for letter in "ghijk":
        model.script(fails(400, f"fault {letter * 3}"))
        veille.runs.now(job.id)
    site.serve("Gone", status=404, etag=False)
    veille.runs.now(job.id)
    assert len(hook.posts) == MAX_UNRESOLVED + 1
    assert "404" in hook.posts[-1].json["text"]


def test_alerts_go_to_the_failure_targets_and_reports_do_not(veille, model, hook, site):
    job = veille.jobs.create("1h", "Go.", deliver=site.url(), failure_deliver=hook.url())
    model.script(fails(401))
    veille.runs.now(job.id), veille.runs.now(job.id)
    assert kinds(hook) == ["alert", "recovery"]
    assert kinds(site) == ["report"]


def test_an_unchanged_page_does_not_pass_for_a_repaired_model(veille, model, site, hook):
    site.serve("<p>Same</p>")
    job = veille.jobs.create("1h", "Go.", monitor_url=site.url(), failure_deliver=hook.url())
    model.script("First.", fails(401))
    for force in (False, True, False):
        veille.runs.now(job.id, force=force)
    assert kinds(hook) == ["alert"]


def test_a_network_error_alerts_only_once_it_persists(veille, site, hook, clock):
    veille.jobs.create("every 1m", monitor_url=site.url(), failure_deliver=hook.url())
    told = []
    for status in (200, 503, 200, 503, 503, 200):
        site.serve("<p>Up</p>", status=status, etag=False)
        clock.skip(minutes=1)
        veille.tick()
        told.append(len(hook.posts))
    assert told == [0, 0, 0, 0, 1, 2]
    assert kinds(hook) == ["alert", "recovery"]


def test_a_run_retries_a_passing_error_but_not_a_lasting_one(veille, site, monkeypatch):
    monkeypatch.delenv("VEILLE_FETCH_TRIES")
    job = veille.jobs.create("1h", monitor_url=site.url())
    for status in (502, 404):
        site.serve("No", status=status, etag=False)
        veille.runs.now(job.id)
    assert [request.status for request in site.requests] == [502, 502, 502, 404]


def test_repeated_deaths_alert_once(veille, home, hook):
    fatal = script(home, "fatal.sh", "kill -9 $PPID")
    job = veille.jobs.create("1h", script=fatal, no_agent=True, deliver=hook.url())
    veille.jobs.resume(job.id, run_now=True)
    for _ in range(4):
        subprocess.run([VEILLE, "tick"], check=False)

    assert len({post.headers["idempotency-key"] for post in hook.posts}) == 1
    assert "process died" in hook.posts[0].json["text"]


def test_a_source_that_stays_quiet_alerts_and_its_next_change_recovers(veille, site, hook, clock):
    job = veille.jobs.create("1h", monitor_url=site.url(), expect_change="2d", failure_deliver=hook.url())
    told = []
    for text in ("Old", "Old", "Old", "Old", "New"):
        site.serve(f"<p>{text}</p>")
        veille.runs.now(job.id)
        clock.skip(hours=25)
        told.append(len(hook.posts))
    assert told == [0, 0, 1, 1, 2]
    assert kinds(hook) == ["alert", "recovery"]


def test_secrets_in_an_error_reach_no_store_alert_or_json(veille, run_with, hook, home, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "known-private-value")
    secrets = ("known-private-value", "sk-abcdefghijklmnopqrstuv", "t0ps3cr3t")
    run = run_with("{} and {} for https://example.com/?token={}".format(*secrets))

    shown = json.dumps([to_json(run), to_json(veille.incidents.list()), hook.posts[0].json]).encode()
    stored = b"".join(file.read_bytes() for file in home.glob("veille.db*"))
    assert [secret for secret in secrets if secret.encode() in shown + stored] == []


def test_a_jobs_own_secrets_are_masked_wherever_it_is_shown(veille):
    job = veille.jobs.create(
        "1h",
        monitor_url="https://me:s3cret-one@example.com/0123456789abcdef0123456789?token=s3cret-two&page=2",
        headers=["Authorization: Bearer s3cret-three", "X-Key: $NAMED", "Accept: text/html"],
        deliver="tgram://123456789:s3cret-four/42",
    )
    shown = [subprocess.check_output([VEILLE, "show", job.id, *flag], text=True) for flag in ([], ["--json"])]

    assert not any("s3cret" in text for text in shown)
    assert json.loads(shown[1])["headers"] == ["Authorization: ***", "X-Key: $NAMED", "Accept: text/html"]
    assert json.loads(shown[1])["monitor_url"] == "https://me:***@example.com/***?token=***&page=2"


def test_the_daemon_and_tick_send_the_heartbeat(veille, site, monkeypatch):
    site.serve("OK")
    monkeypatch.setenv("VEILLE_HEARTBEAT_URL", site.url())
    veille.tick()
    assert len(site.requests) == 1
    with started("serve"):
        wait_until(lambda: len(site.requests) == 2)


def test_a_source_with_no_change_on_record_is_quiet_since_its_job_was_made(veille, site, hook, clock):
    site.serve("<p>Still</p>")
    job = veille.jobs.create("1h", monitor_url=site.url(), expect_change="1d", failure_deliver=hook.url())
    veille.runs.now(job.id)
    veille._session.db.execute("UPDATE jobs SET changed_at = NULL")  # as an upgrade leaves it
    clock.skip(days=2)
    veille.runs.now(job.id)

    assert ["gone quiet" in post.json["text"] for post in hook.posts] == [True]
