import json

import pytest

from tests.support.tables import table
from tests.support.versions import compare
from veille.errors import OutsideError

ROWS = [f"We are looking for a joiner for workshop number {n}." for n in range(30)]
HEAD = "<html><title>Jobs at Acme</title><h1>Vacancies</h1>"
PAGE = HEAD + "".join(f"<p>{row}</p>" for row in ROWS)
FEED = f"<rss><channel>{''.join(f'<item><title>{row}</title></item>' for row in ROWS)}</channel></rss>"
RECORDS = json.dumps({"jobs": [{"title": row} for row in ROWS]})
SCRIPT = "<script src=/app.js></script>"
ASKS = "<noscript>You need to enable JavaScript to run this app.</noscript>"

FAILURES = {
    "a refused key": (FEED, "Invalid API key", "API key"),
    "any text for a feed": (FEED, "Clé refusée", "instead of the feed"),
    "other XML for a feed": (FEED, "<?xml version='1.0'?><fout>Nee</fout>", "instead of the feed"),
    "JSON for a feed": (FEED, '{"fout": "nee"}', "instead of the feed"),
    "other JSON for a list": (RECORDS, '{"fout": "nee"}', "nearly all"),
    "a parked domain": (PAGE, "<html><h1>example.com is for sale!</h1>", "parked"),
    "a suspended account": (PAGE, "<html><title>Account Suspended</title><p>Call us.", "suspended"),
    "a server's welcome": (PAGE, "<html><h1>Welcome to nginx!</h1>", "welcome"),
    "a soft 404": (PAGE, "<html><h1>Seite nicht gefunden</h1>", "not found"),
    "a soft 404 in any language": (
        PAGE,
        "<html><title>Jobs at Acme</title><h1>Sivua ei ole</h1>",
        "nearly all",
    ),
    "a soft 404 under the old heading": (PAGE, "<html><title>Virhe</title><h1>Vacancies</h1>", "nearly all"),
}


@table(("old", "new", "cause"), FAILURES)
def test_a_source_that_is_gone_is_a_failure(old, new, cause):
    with pytest.raises(OutsideError, match=f"{cause}.*--force"):
        compare(old, new, top="")


@table(("old", "new"), {rule: row[:2] for rule, row in FAILURES.items()})
def test_force_accepts_it(old, new):
    [comparison] = compare(old, new, top="", force=True)
    assert comparison.baseline.source.body == new.encode()


def test_what_is_accepted_in_place_of_a_feed_is_a_first_look():
    [comparison] = compare(FEED, "Closed for good", top="", force=True)
    assert comparison.is_first


def test_a_sign_in_by_mail_is_a_failure():
    with pytest.raises(OutsideError, match="sign-in"):
        compare(
            PAGE, "<html><h1>Sign in</h1><form><input type=email><button>Send a link</button></form>", top=""
        )


@table(
    ("old", "new"),
    {
        "a page that keeps its title and heading": (PAGE, f"{HEAD}<p>None at present.</p>"),
        "a feed": (FEED, "<rss><channel/></rss>"),
        "a list in JSON": (RECORDS, '{"jobs": [], "note": "none"}'),
        "a text that keeps its first line": ("\n".join(["Vacancies", *ROWS]), "Vacancies\nNone"),
        "a page that had little": ("<html><p>Tickets are on sale at the door.</p>", "<html><p>Gone</p>"),
    },
)
def test_a_list_may_become_empty(old, new):
    [comparison] = compare(old, new, top="")
    assert comparison.baseline.source.body == new.encode()


@table(
    "page",
    {
        "a root and a request": f"<html><body>{ASKS}<div id=root></div>{SCRIPT}",
        "a root that is loading": f"<html><body><div id=app>Loading…</div>{SCRIPT}",
        "inside the site's frame": f"<html><body><header>Acme</header>{ASKS}<div id=root></div><p>© Acme</p>",
    },
)
def test_an_empty_javascript_shell_is_refused_at_once(page):
    with pytest.raises(OutsideError, match="--render"):
        compare(page, top="")


@table(
    "page",
    {
        "filled by the server": f"<html><body>{ASKS}<div id=root><p>Sold out</p></div>{SCRIPT}",
        "beside a widget": f"<html><body><p>Sold out</p><div id=app></div>{SCRIPT}",
    },
)
def test_a_short_page_with_scripts_is_content(page):
    [comparison] = compare(page, page.replace("Sold out", "In stock"), top="")
    assert comparison.edits
