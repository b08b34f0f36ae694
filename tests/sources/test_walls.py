import re

import pytest

from tests.support.tables import table
from veille.errors import OutsideError
from veille.jobs.source import Source
from veille.sources.fetched import Fetched
from veille.sources.walls import refuse_wall

URL = "https://example.org/prices"
PRICES = "".join(f"<p>The plan for {seats} seats costs {seats * 9} euros a month.</p>" for seats in range(12))
FORM = "<form><label>Email</label><input><input type=PASSWORD><button>Sign in</button></form>"
NOTICE = "<p>" + "The portal is closed on Sunday from six until noon, while we move it. " * 4 + "</p>"
ARTICLE = "<p>Sites ask you to verify you are human, set _cf_chl_opt, or say access denied.</p>"


def texts(page):
    return re.findall(r"(?:^|>)([^<>]+)", re.sub(r"<(script|title)>.*?</\1>", "", page))


def judge(page, before="", url=URL, reached=None):
    return refuse_wall(
        Fetched(page.encode(), url=reached or url), Source(address=url), texts(page), texts(before)
    )


@pytest.mark.parametrize("before", ["", PRICES], ids=["first", "later"])
@table(
    ("page", "cause"),
    {
        "Cloudflare by its script": (
            "<title>Un instant</title><script>window._cf_chl_opt={}</script>",
            "bot challenge",
        ),
        "Cloudflare by its title": (
            "<title>Just a moment...</title><p>Enable JavaScript and cookies</p>",
            "bot challenge",
        ),
        "DataDome": (
            "<script src='https://ct.captcha-delivery.com/c.js'></script><p>Enable JS</p>",
            "bot challenge",
        ),
        "Incapsula": ("<iframe src='/_Incapsula_Resource?x=1'></iframe>", "bot challenge"),
        "PerimeterX": ("<div id=px-captcha></div><p>Press and hold</p>", "bot challenge"),
        "Anubis": ("<h1>Making sure you're not a bot!</h1>", "bot challenge"),
        "Akamai": ("<title>Access Denied</title><p>Reference 18.2f</p>", "bot challenge"),
        "sign-in page": (f"<title>Log in | Shop</title><h1>Welcome back</h1>{FORM}", "sign-in"),
        "bare sign-in form": (FORM, "sign-in"),
        "gateway error": ("<title>502 Bad Gateway</title><h1>502 Bad Gateway</h1><hr>nginx", "error"),
    },
)
def test_a_wall_is_refused(page, cause, before):
    with pytest.raises(OutsideError, match=cause):
        judge(page, before)


@table(
    "page",
    {
        "back soon": "<h1>We'll be back soon!</h1>",
        "went wrong": "<h1>Something went wrong</h1>",
        "unavailable": "Service Unavailable",
    },
)
def test_an_apology_is_a_wall_only_where_it_replaced_content(page):
    with pytest.raises(OutsideError, match="error or maintenance"):
        judge(page, PRICES)
    assert judge(page) is None
    assert judge(page, "<p>All good</p>") is None


@pytest.mark.parametrize(
    "reached", ["https://example.org/users/sign_in?next=/prices", "https://login.example.org/"]
)
def test_a_redirect_to_sign_in_is_refused_without_a_password_field(reached):
    with pytest.raises(OutsideError, match="sign-in"):
        judge("<p>Continue with your work account</p>", reached=reached)


@pytest.mark.parametrize("before", ["", PRICES], ids=["first", "later"])
@pytest.mark.parametrize(
    "page",
    [
        "OK",
        "<p>Sold out</p>",
        '{"status": "Service Unavailable"}',
        f"<h1>Why captchas fail</h1>{ARTICLE}",
        f"<h1>Are you a robot?</h1>{ARTICLE * 30}",
        f"<header>{FORM}</header><p>Sold out</p>",
        "<script src='/cdn-cgi/challenge-platform/scripts/jsd/main.js'></script><p>Sold out</p>",
        "<script src='/_Incapsula_Resource?x=1'></script><p>Sold out</p>",
        "<title>Acme status</title><h1>Service unavailable</h1>",
        "<title>Acme status</title><h1>Down for maintenance</h1>",
        "<rss><channel><title>Access denied</title></channel></rss>",
        "<div>" * 100_000,
    ],
    ids=lambda page: page[:40],
)
def test_real_content_is_never_refused(page, before):
    assert judge(page, before) is None


def test_a_sign_in_page_can_be_watched_for_its_notices():
    page = f"<h1>Sign in</h1>{FORM}"
    assert judge(page, url="https://example.org/login") is None
    assert judge(page + NOTICE) is None
    assert judge(page + "<p>Closed today</p>", page) is None
    assert judge(page, page + NOTICE) is None


def test_a_maintenance_banner_over_the_same_content_is_a_change():
    assert judge(f"<h1>Down for maintenance</h1>{PRICES}", PRICES) is None


def test_a_short_selection_from_a_long_page_is_not_a_wall():
    page = f"<h1>Access denied</h1>{ARTICLE * 30}"
    assert (
        refuse_wall(Fetched(page.encode(), url=URL), Source(address=URL), ["Access denied"], texts(PRICES))
        is None
    )


def test_a_list_of_planned_maintenance_may_become_empty():
    heading = "<h1>Scheduled maintenance</h1>"
    assert judge(f"{heading}<p>None is planned.</p>", heading + PRICES) is None


def test_a_page_that_moved_to_an_address_like_a_sign_in_is_content():
    assert judge(PRICES, reached="https://example.org/docs/sso") is None
