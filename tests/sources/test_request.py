from datetime import UTC, datetime

import pytest

from tests.support.fetching import fetch_with_state
from tests.support.tables import table
from veille.errors import BlockedError, OutsideError
from veille.jobs.source import Source
from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_spec
from veille.net import Http
from veille.settings import Settings
from veille.sources.http import preflight
from veille.sources.request import FORM, source_for
from veille.sources.visit import Visit, unpack_visit

QUERY = '{"query": "query($id: ID!) { item(id: $id) { price } }"}'


@pytest.fixture
async def post(home, site):
    """Fetch a source from a site that answers every request with `answer`."""
    http = Http()

    def post(answer=b'{"price": 4}', state="", **options):
        site.answer = lambda *_: (200, {"Content-Type": "application/json", "ETag": '"1"'}, answer)
        settings = Settings(home, {"KEY": 'a"&b'})
        return fetch_with_state(Source(address=site.url(), **options), http, settings, state)

    yield post
    await http.close()


@table(
    ("body", "sent", "content_type"),
    {
        "GraphQL keeps its dollars": (QUERY, QUERY, "application/json"),
        "a variable in JSON": ('{"key": "${KEY}"}', '{"key": "a\\"&b"}', "application/json"),
        "a variable in a form": ("q=thé&key=${KEY}", "q=thé&key=a%22%26b", FORM),
        "a variable in XML": ("<key>${KEY}</key>", "<key>a&quot;&amp;b</key>", "application/xml"),
        "a doubled dollar": ("q=$${KEY}", "q=${KEY}", FORM),
    },
)
async def test_a_body_is_posted_with_its_type(post, site, body, sent, content_type):
    await post(body=body)
    assert site.posts[0].body.decode() == sent
    assert site.posts[0].headers["Content-Type"] == content_type


async def test_a_header_names_another_type(post, site):
    await post(body="{ a }", headers=("content-type: application/graphql",))
    assert site.posts[0].headers.get_all("Content-Type") == ["application/graphql"]


async def test_a_post_is_never_conditional(post, site):
    now = datetime.now(UTC)
    _, state = await post(method="POST", state=Visit(now, etag='"1"', full_at=now.timestamp()).pack())
    assert "If-None-Match" not in site.posts[0].headers
    assert unpack_visit(state, now).etag == ""


async def test_a_refused_graphql_query_is_a_failure(post):
    with pytest.raises(OutsideError, match="refused the query: Bad credentials"):
        await post(b'{"data": {"item": null}, "errors": [{"message": "Bad credentials"}]}', body=QUERY)


async def test_graphql_errors_beside_data_are_data(post):
    answer = b'{"data": {"item": 1}, "errors": [{"message": "Deprecated"}]}'
    assert (await post(answer, body=QUERY))[0].body == answer


@table(
    ("options", "cause"),
    {
        "an unset variable": ({"body": "key=${MISSING}"}, "variable MISSING"),
        "a browser": ({"body": "a=1", "render": True}, "only a GET"),
    },
)
def test_a_request_that_cannot_be_made_blocks(home, options, cause):
    with pytest.raises(BlockedError, match=cause):
        preflight(Source(address="https://example.org/", **options), Settings(home))


@table(
    ("body", "shown"),
    {
        "JSON": ('{"apiKey": "hush", "q": "tea"}', '{"apiKey": "***", "q": "tea"}'),
        "a form": ("user=me&password=hush&q=tea", "user=me&password=***&q=tea"),
        "a variable is no secret": ("token=${TOKEN}", "token=${TOKEN}"),
    },
)
def test_a_secret_in_a_body_is_masked(body, shown):
    assert redact_spec(JobSpec(body=body)).body == shown


@table(
    ("url", "owner"),
    {
        "a source's own address": ("https://api.test/b/feed?u=2", "https://api.test/b/feed?u=2"),
        "under a source's path": ("https://api.test/b/item/7", "https://api.test/b/feed?u=1"),
        "elsewhere on the origin": ("https://api.test/c", "https://api.test/a/feed"),
        "another origin": ("http://api.test/a/feed", None),
    },
)
def test_of_several_sources_at_an_origin_the_nearest_gives_its_headers(url, owner):
    urls = ("https://api.test/a/feed", "https://api.test/b/feed?u=1", "https://api.test/b/feed?u=2")
    found = source_for(url, [Source(kind="script", address="a.sh"), *(Source(address=each) for each in urls)])
    assert (found and found.url) == owner
