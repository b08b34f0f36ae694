import time

import httpx2
import pytest

from tests.support.model import ScriptedModel, fails
from tests.support.pages import found, submit, texts
from tests.support.web import TOKEN, app_client, sign_in
from veille.doors.web.access import derive_key, sign_in_link

KEY = "a-key-for-tests-only"


def save(web, where="#model", path="/settings?provider=custom", **values):
    form = found(web.get(path), f"{where} form")[0]
    for box in form.css("[type=checkbox]"):
        box.decompose()
    return submit(web, form, **values)


def test_a_key_is_in_no_page_and_no_log(web, caplog):
    caplog.set_level("DEBUG", "veille")
    with ScriptedModel() as server:
        server.script(fails(400, f"Bad key {KEY}"))
        refused = save(web, VEILLE_MODEL="any", VEILLE_BASE_URL="nowhere", VEILLE_API_KEY=KEY)
        failed = save(web, VEILLE_MODEL="any", VEILLE_BASE_URL=server.url, VEILLE_API_KEY=KEY, test="yes")
    assert "Nothing was saved" in texts(refused, "[role=alert]")[0]
    assert "Bad key [key]" in texts(failed, "[role=alert]")[0]
    assert KEY not in refused.text + failed.text + web.get("/settings").text + caplog.text


def test_an_empty_field_keeps_a_secret_and_a_tick_removes_it(web, veille):
    save(web, "#telegram", TELEGRAM_BOT_TOKEN=KEY)
    save(web, "#telegram", TELEGRAM_HOME_CHANNEL="12")
    assert veille.home.settings().dotenv == {"TELEGRAM_BOT_TOKEN": KEY, "TELEGRAM_HOME_CHANNEL": "12"}
    save(web, "#telegram", **{"remove TELEGRAM_BOT_TOKEN": "yes"})
    assert veille.home.settings().dotenv == {"TELEGRAM_HOME_CHANNEL": "12"}


def test_a_test_sends_no_stored_key_to_a_new_address(web, hook):
    save(web, "#telegram", TELEGRAM_BOT_TOKEN=KEY, TELEGRAM_HOME_CHANNEL="12")
    answer = save(web, "#telegram", TELEGRAM_BASE_URL=hook.url(), test="yes")
    assert "Type it again" in texts(answer, "[role=alert]")[0]
    assert not hook.requests


def test_the_page_says_what_the_environment_overrides(web, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", KEY)
    assert "The environment sets SLACK_BOT_TOKEN" in texts(web.get("/settings"), "#slack .notice")[0]


@pytest.fixture
def browsers(stranger):
    """The base and the cookie of two browsers that have signed in."""
    answers = [sign_in(stranger).headers for _ in "ab"]
    return [(each["location"], each["set-cookie"].split(";")[0]) for each in answers]


def is_in(server, browser):
    base, cookie = browser
    url = server.base_url.join(f"{base}api/jobs")
    return httpx2.get(url, headers={"Cookie": cookie}, trust_env=False).is_success


def sign_out(server, browser, **form):
    base, cookie = browser
    headers = {"Cookie": cookie, "Origin": str(server.base_url).rstrip("/")}
    httpx2.post(server.base_url.join(f"{base}sign-out"), data=form, headers=headers, trust_env=False)


def test_signing_out_ends_that_cookie_alone(api, browsers):
    sign_out(api, browsers[0])
    assert [is_in(api, each) for each in browsers] == [False, True]


def test_signing_out_everywhere_ends_every_cookie_also_after_a_restart(api, browsers, veille):
    sign_out(api, browsers[0], everywhere="yes")
    with app_client(veille) as restarted:
        assert not any(is_in(server, each) for server in (api, restarted) for each in browsers)


def test_signing_out_everywhere_ends_unused_links_and_leaves_the_token(api, stranger, browsers, veille):
    link = sign_in_link(veille.home, "", TOKEN)
    sign_out(api, browsers[0], everywhere="yes")
    assert stranger.get(link).status_code == 401
    assert api.get("/api/jobs").is_success
    base = sign_in(stranger).headers["location"]
    assert base != browsers[0][0]
    assert stranger.get(base).is_success


def test_the_cookies_of_earlier_releases_sign_nobody_in(api, browsers):
    session = f"{int(time.time())}-{'0' * 16}"
    for value in (derive_key(TOKEN, "session"), f"{session}.{derive_key(TOKEN, f'session {session} ')}"):
        for name in ("veille", f"veille-{derive_key(TOKEN, 'cookie')[:8]}"):
            assert not any(is_in(api, (base, f"{name}={value}")) for base in ("/", browsers[0][0]))
