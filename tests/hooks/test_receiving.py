"""`POST /hooks/{job}` on a real port, with no scheduler: what is stored, and what is refused."""

import base64
import json

import pytest
from click.testing import CliRunner

from tests.support.cli import InProcess
from tests.support.events import bearer, github, gitlab, standard, svix
from tests.support.tables import table
from tests.support.web import BEARER, app_client
from veille.doors.cli import main
from veille.errors import HookRefusedError
from veille.hooks import api
from veille.hooks.proofs import new_secret

pytestmark = pytest.mark.both_databases

BODY = b'{"disk": "full"}'
SENDERS = {each.__name__: (each,) for each in (github, gitlab, standard, svix, bearer)}


@pytest.fixture
def secret(veille):
    veille.jobs.create("never", name="alarms")
    return veille.hooks.create("alarms").secret


@pytest.fixture
def client(veille):
    with app_client(veille) as opened:
        del opened.headers["Authorization"]
        yield opened


@pytest.fixture
def post(client):
    return lambda headers, body=BODY, job="alarms": client.post(
        f"/hooks/{job}", content=body, headers=headers
    )


def waiting(veille):
    return [each.text for each in veille.findings.list("alarms")]


@table(("sign",), SENDERS)
def test_an_event_is_stored_once_however_often_it_is_delivered(veille, secret, post, sign):
    first, again = (post(sign(secret, BODY, "a")) for _ in range(2))

    assert [first.status_code, again.status_code] == [202, 202]
    assert [first.json()["status"], again.json()["status"]] == ["stored", "duplicate"]
    assert waiting(veille) == [BODY.decode()]


@table(("sign",), SENDERS)
def test_a_wrong_secret_starts_nothing(veille, secret, post, sign):
    assert post(sign(new_secret(), BODY, "a")).status_code == 401
    assert waiting(veille) == []
    assert veille.tick() == []


@table(
    ("headers",),
    {
        "no proof": (lambda secret: {},),
        "the web token": (lambda secret: BEARER,),
        "GitHub's signature of another body": (lambda secret: github(secret, b"{}"),),
        "a standard signature of another body": (lambda secret: standard(secret, b"{}"),),
        "a signature six minutes old": (lambda secret: standard(secret, BODY, age=360),),
        "a signature under another id": (lambda secret: standard(secret, BODY) | {"webhook-id": "2"},),
        "a header that is not ASCII": (lambda secret: {"X-Gitlab-Token": "é".encode()},),
    },
)
def test_what_is_no_proof(secret, post, headers):
    assert post(headers(secret)).status_code == 401


def test_a_github_body_under_a_new_id_is_a_duplicate_even_a_year_later(veille, secret, post, clock):
    post(github(secret, BODY, "a"))
    clock.skip(days=365)
    post(github(secret, b"{}", "b"))
    assert post(github(secret, BODY, "c")).json()["status"] == "duplicate"


def test_an_unsigned_id_does_not_make_a_replay_new(secret, post):
    signed = standard(secret, BODY)
    post(signed)
    assert post(signed | {"X-GitHub-Delivery": "new"}).json()["status"] == "duplicate"


@table(("ids",), {"new ids": (["a", "b"],), "no ids": ([None, None],)})
def test_the_same_thing_may_happen_twice(veille, secret, post, ids):
    for each in ids:
        post(bearer(secret, delivery=each))
    assert len(waiting(veille)) == 2


def test_a_ping_starts_nothing(veille, secret, post):
    assert post(github(secret, BODY, event="ping")).json()["status"] == "ping"
    assert veille.tick() == []


def test_a_stranger_cannot_tell_which_jobs_exist(veille, secret, post):
    veille.jobs.create("never", name="no hook")
    assert len({post({}, job=job).text for job in ("alarms", "no hook", "nobody")}) == 1


def test_the_secret_opens_nothing_else(veille, secret, client, post):
    veille.hooks.create(veille.jobs.create("never", name="other").id)

    assert post(bearer(secret), job="other").status_code == 401
    for path in ("/api/jobs", "/api/jobs/alarms/hook", "/hooks/alarms", "/feed.atom"):
        assert client.get(path, headers=bearer(secret)).status_code == 401


def test_a_public_host_name_reaches_only_the_hooks(veille, secret, client, post, monkeypatch):
    public = {"Host": "veille.example"}
    monkeypatch.setenv("VEILLE_PUBLIC_URL", "https://veille.example/")

    assert post(bearer(secret) | public).status_code == 202
    assert client.get("/api/jobs", headers=BEARER | public).status_code == 400
    assert veille.hooks.get("alarms").url == f"https://veille.example/hooks/{veille.jobs.get('alarms').id}"


def test_the_secret_is_in_no_record_export_or_finding(veille, secret, post):
    post(bearer(secret), json.dumps({"echo": secret}).replace("w", "\\u0077").encode())
    commands = (["list"], ["show", "alarms"], ["export"], ["findings", "alarms"], ["doctor"], ["tick"])
    printed = "".join(InProcess().execute([*command, "--json"])[1].stdout for command in commands)

    assert secret.removeprefix("whsec_") not in printed
    assert "echo" in printed


@table(("size", "status"), {"at the limit": (1 << 20, 202), "over it": ((1 << 20) + 1, 413)})
def test_the_size_limit(secret, post, size, status):
    assert post(bearer(secret), b"x" * size).status_code == status


def test_a_compressed_body_is_refused(secret, post):
    assert post(bearer(secret) | {"Content-Encoding": "gzip"}).status_code == 415


def test_the_rate_limit_counts_only_new_events_and_ends_with_its_minute(secret, post, clock, monkeypatch):
    monkeypatch.setenv("VEILLE_HOOK_RATE", "2")
    post({})
    answers = [post(bearer(secret, delivery=each)) for each in "aaabc"]

    assert [each.status_code for each in answers] == [202, 202, 202, 202, 429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 60
    clock.skip(seconds=61)
    assert post(bearer(secret, delivery="c")).json()["status"] == "stored"


def test_only_so_many_events_wait(secret, post, monkeypatch):
    monkeypatch.setattr(api, "MAX_WAITING", 2)
    assert [post(bearer(secret)).status_code for _ in range(3)] == [202, 202, 429]


def test_a_job_that_has_ended_takes_no_event(veille, secret, post, clock, model):
    veille.jobs.edit("alarms", schedule="in 1m", prompt="Say hello.")
    clock.skip(minutes=2)
    veille.tick()
    assert post(bearer(secret)).status_code == 410


def test_the_command_shows_rotates_and_removes(secret, post):
    cli = InProcess()
    assert cli.json("hook", "alarms")["secret"] == secret

    rotated = cli.json("hook", "alarms", "--rotate")
    assert list(rotated) == ["path", "url", "secret"]
    assert [post(bearer(each)).status_code for each in (secret, rotated["secret"])] == [401, 202]

    cli("hook", "alarms", "--remove")
    assert post(bearer(rotated["secret"])).status_code == 401
    assert "has no hook" in cli("hook", "alarms", "--remove", exits=1).stderr


def test_the_api_shows_rotates_and_removes(secret, client):
    path = "/api/jobs/alarms/hook"
    client.headers.update(BEARER)

    assert client.post(path).json()["secret"] == secret
    rotated = client.post(path, json={"rotate": True}).json()
    assert rotated["secret"] != secret
    assert client.get(path).json() == rotated
    assert client.delete(path).status_code == 200
    assert client.get(path).status_code == 404


def test_a_multipart_form_is_told_as_its_fields(veille, secret, client):
    files = {"thumb": ("door.jpg", b"\xff\xd8\xff\xe0\x00\x10JFIF"), "log": ("a.txt", b"Bell rang")}
    data = {"caméra": "Entrée", "payload": '{"event": "motion"}'}
    client.post("/hooks/alarms", headers=bearer(secret), data=data, files=files)

    assert json.loads(waiting(veille)[0]) == {
        "caméra": "Entrée",
        "payload": {"event": "motion"},
        "thumb": "door.jpg (10 bytes)",
        "log": "Bell rang",
    }
    assert "payload.event: motion" in veille.tick()[0].report


@table(
    ("boundary", "body"),
    {
        "no boundary": ("", b"--b\r\n"),
        "another boundary": ("; boundary=b", b"hello"),
        "cut short": ("; boundary=b", b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\nhal'),
        "a part without a name": ("; boundary=b", b"--b\r\nX: y\r\n\r\nhi\r\n--b--\r\n"),
    },
)
def test_a_broken_form_is_refused(veille, secret, post, boundary, body):
    answer = post(bearer(secret) | {"Content-Type": f"multipart/form-data{boundary}"}, body)
    assert (answer.status_code, waiting(veille)) == (400, [])


def test_the_secret_has_the_size_of_gitlabs_signing_token(secret):
    assert len(base64.b64decode(secret.removeprefix("whsec_"), validate=True)) == 32


def set_secret(typed):
    return CliRunner().invoke(main, ["hook", "alarms", "--set-secret"], input=typed, catch_exceptions=False)


@table(
    ("own", "sign"),
    {
        "Svix's": ("whsec_" + base64.b64encode(bytes(range(24))).decode(), svix),
        "plain text": ("correct horse battery staple!", github),
    },
)
def test_a_sender_may_bring_its_own_secret(secret, post, own, sign):
    done = set_secret(f"{own}\r\n")

    assert (done.exit_code, own in done.output) == (0, False)
    assert [post(sign(each, BODY)).status_code for each in (secret, own)] == [401, 202]


@table("typed", {"nothing": "", "a short one": "hunter2\n", "half a key": "whsec_AAECAwQFBgcICQo"})
def test_a_secret_that_will_not_do_leaves_the_old_one(veille, secret, typed):
    done = set_secret(typed)
    assert done.exit_code
    assert "secret" in done.stderr
    assert veille.hooks.get("alarms").secret == secret


def test_the_api_and_the_page_set_a_secret(veille, secret, client):
    client.post("/api/jobs/alarms/hook", headers=BEARER, json={"secret": "a" * 20})
    assert veille.hooks.get("alarms").secret == "a" * 20
    client.post("/jobs/alarms/hook", headers=BEARER, data={"secret": "b" * 20})
    assert veille.hooks.get("alarms").secret == "b" * 20


def test_wrong_proofs_are_limited_and_the_right_one_is_not_locked_out(veille, secret, post, clock):
    answers = [post(bearer("wrong")) for _ in range(api.WRONG_PROOFS_PER_MINUTE + 1)]

    assert [each.status_code for each in answers[-2:]] == [401, 429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 60
    assert post({}, job="nobody").text == answers[-1].text
    assert post(bearer(secret)).status_code == 202
    with pytest.raises(HookRefusedError, match="There is no such hook"):
        veille.hooks.receive("alarms", {}, BODY, sender="another")
    clock.skip(seconds=61)
    assert post(bearer("wrong")).status_code == 401
