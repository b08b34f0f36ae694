import pytest

from tests.support.tables import table
from veille.errors import OutsideError
from veille.net.urls import parse_url

ARTICLE = "<p>" + "A sentence of the page itself. " * 20 + "</p>"


def refresh(content):
    return f'<meta http-equiv="refresh" content="{content}">'


@table(
    ("given", "sent"),
    {
        "escapes in a query": ("/f?sig=a%2Fb%3Ac%2B%3D&x=%7e", "/f?sig=a%2Fb%3Ac%2B%3D&x=%7e"),
        "escapes in a path": ("/a%2Fb/c%3Ad%40e", "/a%2Fb/c%3Ad%40e"),
        "plain signs stay plain": ("/a:b//c?u=/x:y,z+w&f[a]=1", "/a:b//c?u=/x:y,z+w&f[a]=1"),
        "a space is escaped": ("/a b?q=c d%2F", "/a%20b?q=c%20d%2F"),
        "an accent is escaped": ("/é?q=é", "/%C3%A9?q=%C3%A9"),
        "a lone percent is escaped": ("/?off=50%", "/?off=50%25"),
        "dots are resolved": ("/a/../b/./c", "/b/c"),
        "the fragment stays here": ("/a#b", "/a"),
    },
)
async def test_an_address_is_sent_as_given_also_after_a_redirect(http, site, given, sent):
    site.serve("", "/start", status=302, headers={"Location": given.encode().decode("latin-1")})
    await http.request("GET", site.url(given))
    await http.request("GET", site.url("/start"))
    assert [request.path for request in site.requests] == [sent, "/start", sent]


def test_an_international_host_is_sent_in_ascii():
    assert str(parse_url("HTTPS://Bücher.example:443")) == "https://xn--bcher-kva.example/"


async def test_a_login_in_the_address_follows_redirects_within_its_origin(http, site, hook):
    site.serve("", status=302, headers={"Location": site.url("/next")})
    site.serve("", "/next", status=302, headers={"Location": hook.url()})
    await http.request("GET", site.url().replace("://", "://me:p%40w@"))
    sent = [request.headers["Authorization"] for request in site.requests + hook.requests]
    assert sent == ["Basic bWU6cEB3", "Basic bWU6cEB3", None]


@table(
    ("status", "method", "body"),
    {"302 asks for a GET": (302, "GET", b""), "303 too": (303, "GET", b"")},
)
async def test_a_redirected_post(http, site, status, method, body):
    site.post_status, site.post_headers = status, {"Location": "/next"}
    await http.request("POST", site.url(), body=b"a=1")
    assert site.requests[1].method == method
    assert site.requests[1].body == body


async def test_a_body_is_not_sent_on_to_another_origin(http, site, hook):
    site.post_status, site.post_headers = 307, {"Location": hook.url()}
    with pytest.raises(OutsideError, match="Give the final address"):
        await http.request("POST", site.url(), body=b"password=hush")
    assert hook.requests == []


@table(
    ("page", "is_followed"),
    {
        "at once": (refresh("0; url=/new"), True),
        "in capitals and quotes": ("<META CONTENT=\"1;URL='/new'\" HTTP-EQUIV=Refresh>", True),
        "without the word url": (refresh("0,new"), True),
        "against the page's base": ('<base href="/a/b">' + refresh("0;url=../new"), True),
        "a moving notice may take its time": (refresh("15;url=/new") + "<p>We have moved.</p>", True),
        "a page that leaves soon": (refresh("3;url=/new") + ARTICLE, True),
        "a stub for readers without scripts": (f"<noscript>{refresh('0;url=/new')}</noscript>", True),
        "a notice for readers without scripts": (
            f"<noscript>{refresh('0;url=/new')}</noscript>{ARTICLE}",
            False,
        ),
        "the end of a session": (refresh("900;url=/new"), False),
        "the next slide": (refresh("20;url=/new") + ARTICLE, False),
        "a reload": (refresh("5"), False),
        "a reload by its own address": (refresh("0;url=/"), False),
        "a reload with a counter": (refresh("5;url=/?n=2") + ARTICLE, False),
        "in a comment": (f"<!-- {refresh('0;url=/new')} -->", False),
        "in a script": (f"<script>write('{refresh('0;url=/new')}')</script>", False),
        "to an app": (refresh("0;url=app://new"), False),
    },
)
async def test_a_refresh_is_followed_if_the_page_has_moved(http, site, page, is_followed):
    site.serve(page)
    site.serve("arrived", "/new")
    response = await http.request("GET", site.url(), follow_refresh=True)
    assert response.url == site.url("/new" if is_followed else "/")


async def test_a_refresh_may_come_as_a_header(http, site):
    site.serve("<p>Wait.</p>", headers={"Refresh": "0;url=/new"})
    site.serve("arrived", "/new")
    assert (await http.request("GET", site.url(), follow_refresh=True)).body == b"arrived"


async def test_refreshes_count_as_redirects(http, site):
    site.serve(refresh("0;url=/b"), "/a")
    site.serve(refresh("0;url=/a"), "/b")
    with pytest.raises(OutsideError, match="more than 10 times"):
        await http.request("GET", site.url("/a"), follow_refresh=True)
