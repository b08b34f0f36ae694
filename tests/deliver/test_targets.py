import subprocess
import sys

import pytest

from tests.support.tables import table
from veille.deliver import sending, targets
from veille.deliver.destinations import SERVICES, resolve
from veille.errors import InvalidError
from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_target
from veille.net import Http
from veille.settings import Settings


def configure(home, **named):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("[targets]\n" + "".join(f'{k} = "{v}"\n' for k, v in named.items()))


def apprise_url(site, scheme="json", path="/secret-path"):
    return site.url(path).replace("http", scheme)


@pytest.mark.parametrize("flag", ["deliver", "failure_deliver"])
@pytest.mark.parametrize(
    "target",
    ["pigeon", "pigeon://secret", "tgram://", "json://[", "telegram:secret", "discord:../x", "email:ada"],
)
def test_a_wrong_target_is_refused_at_create_without_its_secret(veille, flag, target):
    with pytest.raises(InvalidError) as refusal:
        veille.jobs.create("1h", "Go.", **{flag: target})
    assert "secret" not in str(refusal.value)


def test_an_apprise_url_that_would_expose_a_mail_password_is_refused(home):
    with pytest.raises(InvalidError, match="unencrypted"):
        targets.normalize("mailto://ada:secret@example.com", Settings(home))


@pytest.mark.parametrize(
    ("target", "missing"),
    [
        ("telegram", "TELEGRAM_BOT_TOKEN and TELEGRAM_HOME_CHANNEL"),
        ("email:a@b.c", "EMAIL_SMTP_HOST"),
        ("all", "nothing"),
    ],
)
def test_a_missing_variable_blocks_the_run(say, target, missing):
    run = say(target)("hello")
    assert run.status == "blocked"
    assert missing in run.error


def test_a_name_is_looked_up_when_sending_and_its_url_is_not_stored(veille, say, home, hook, site):
    configure(home, Team=hook.url("/secret-path"))
    hook.post_status = 503
    say("TEAM")("hello")
    configure(home, Team=site.url("/new"))
    veille.tick()

    assert [post.json["text"] for post in site.posts] == ["hello"]
    assert not any(b"secret-path" in file.read_bytes() for file in home.glob("veille.db*"))


def test_all_reaches_each_place_once(say, home, hook, services):
    configure(home, team=hook.url(), again="telegram:42")
    run = say("all", "telegram:42", hook.url(), "local")("hello")

    assert [each.target for each in run.deliveries] == ["telegram", "discord", "slack", "ntfy", "team"]
    assert len(services.taken) == 4
    assert len(hook.posts) == 1


@table(
    ("url", "service"),
    {
        "Slack": ("https://hooks.slack.com/services/T/B/x", "slack"),
        "Discord": ("https://discord.com/api/webhooks/1/x", "discord"),
        "a host that only looks like Discord": ("https://discord.com.example/api/webhooks/1/x", None),
    },
)
def test_incoming_webhooks_are_known_by_their_address(home, url, service):
    assert getattr(resolve(url, Settings(home)), "service", None) == service


@pytest.mark.parametrize(
    "target", ["pover://secret@secret", "ntfy:secret", "https://a.example/?token=secret"]
)
def test_a_target_is_shown_without_its_secret(target):
    assert "secret" not in redact_target(target)


@pytest.mark.parametrize(("status", "state"), [(200, "sent"), (503, "pending"), (404, "failed")])
def test_an_apprise_url_gets_the_report(say, hook, status, state):
    hook.post_status = status
    (delivery,) = say(apprise_url(hook))("**hello** @all").deliveries

    assert [(post.json["title"], post.json["message"]) for post in hook.posts] == [("News", "hello @all")]
    assert delivery.state == state
    assert "secret-path" not in (delivery.error or "")


def test_apprise_chats_get_parts_that_ping_nobody(say, hook):
    say(apprise_url(hook, "mmost"))("@channel word\n" * 600)
    texts = [post.json["text"] for post in hook.posts]
    assert len(texts) == 3
    assert "".join(texts).count("word") == 600
    assert "@channel" not in "".join(texts)


async def test_a_test_message_is_sent(home, hook):
    http = Http()
    await sending.send_test(hook.url(), http, Settings(home))
    await http.close()
    assert [post.json["text"] for post in hook.posts] == [sending.TEST_TEXT]


def test_reading_targets_loads_no_heavy_library():
    code = (
        "import sys, veille.deliver.targets; print({'apprise', 'aiohttp', 'markdown_it'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("service", SERVICES)
def test_a_comma_list_knows_every_service_after_a_query(service):
    spec = JobSpec().changed({"deliver": f"https://example.com/hook?tags=a,b,{service}"})
    assert spec.deliver == ("https://example.com/hook?tags=a,b", service)
