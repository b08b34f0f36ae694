import pytest

from tests.support.tables import table
from veille.admin.importers.opml import MAX_OPML_BYTES, MAX_TAGS
from veille.errors import InvalidError

pytestmark = pytest.mark.both_databases

FEED = "https://example.org/feed"


def opml(outlines, declared="UTF-8"):
    head = f'<?xml version="1.0" encoding="{declared}"?>\n<opml version="2.0"><head><title/></head>'
    return f"{head}<body>{outlines}</body></opml>"


@pytest.fixture
def brief(veille):
    """Import into a job, and return what was done."""
    veille.jobs.create("every 1h", "Brief me.", name="brief")
    return lambda text, encoding="utf-8": veille.import_opml(text.encode(encoding), "brief")


def sources(veille):
    return veille.jobs.get("brief").spec.all_sources()


@table(
    ("outline", "url"),
    {
        "whatever its type": (f'<outline type="link" xmlUrl="{FEED}"/>', FEED),
        "in lower case and single quotes": (f"<outline xmlurl=' {FEED} '></outline>", FEED),
        "deep in folders": ('<outline text="f">' * 3000 + f'<outline xmlUrl="{FEED}"/>', FEED),
        "bare ampersands": (
            f'<outline xmlUrl="{FEED}?a=1&copy=2&not_x&amp;b"/>',
            f"{FEED}?a=1&copy=2&not_x&b",
        ),
        "escaped twice": (f'<outline xmlUrl="{FEED}?a=1&amp;amp;b=2"/>', f"{FEED}?a=1&b=2"),
        "the feed scheme": ('<outline xmlUrl="feed://example.org/feed"/>', "http://example.org/feed"),
        "the feed scheme in front": (f'<outline xmlUrl="feed:{FEED}"/>', FEED),
        "url in place of xmlUrl": (f'<outline type="rss" url="{FEED}"/>', FEED),
        "after quotes in its title": (f'<outline text="The "Best" one" xmlUrl="{FEED}"/>', FEED),
        "after a link in its description": (
            f'<outline description="By <a href="https://example.org/">us</a>." xmlUrl="{FEED}?a=1&b"/>',
            f"{FEED}?a=1&b",
        ),
        "after a quoted sign": (f"""<outline text="Why "5 > 3"" xmlUrl='{FEED}'></outline>""", FEED),
        "once, from two folders": (f'<outline text="f"><outline xmlUrl="{FEED}"/></outline>' * 2, FEED),
        "not in a comment": (f'<!-- <outline xmlUrl="{FEED}/old"/> --><outline xmlUrl="{FEED}"/>', FEED),
    },
)
def test_a_feed_is_found(veille, brief, outline, url):
    brief(opml(outline))
    assert [source.url for source in sources(veille)] == [url]


@table(
    ("attributes", "encoding", "name"),
    {
        "the title first": ('text="Text" title="Title"', "utf-8", "Title"),
        "then the text": ('title="" text="Text"', "utf-8", "Text"),
        "HTML's entities": ('text="R&eacute;union&nbsp;&amp;amp; R&D"', "utf-8", "Réunion & R&D"),
        "a bare tag": ('text="Why <script> blocks"', "utf-8", "Why <script> blocks"),
        "Latin-1": ('text="Café"', "iso-8859-1", "Café"),
        "Shift_JIS": ('text="電池の話"', "shift_jis", "電池の話"),
        "UTF-16": ('text="Café"', "utf-16", "Café"),
    },
)
def test_a_feed_is_named(veille, brief, attributes, encoding, name):
    brief(opml(f'<outline {attributes} xmlUrl="{FEED}"/>', encoding), encoding)
    assert sources(veille)[0].name == name


def test_feeds_with_one_title_get_names_of_their_own(veille, brief):
    brief(opml("".join(f'<outline text="Blog" xmlUrl="{FEED}/{number}"/>' for number in range(3))))
    assert [source.name for source in sources(veille)] == ["Blog", "Blog (example.org)", "Blog (2)"]


@table(
    ("attributes", "reason"),
    {
        "a site without a feed": ('htmlUrl="https://example.org/"', "no feed address"),
        "turned off": (f'xmlUrl="{FEED}/off" miniflux:disabled="true"', "turned off"),
        "a command": ('xmlUrl="exec:~/bin/news"', "not a web address"),
    },
)
def test_what_is_skipped_is_listed_and_stops_nothing(brief, attributes, reason):
    done = brief(opml(f'<outline text="Odd" {attributes}/><outline text="Good" xmlUrl="{FEED}"/>'))
    assert [each.name for each in done.added] == ["Good"]
    assert [each.what for each in done.skipped] == ["Odd"]
    assert reason in done.skipped[0].reason


def test_a_file_that_is_cut_short_says_so(brief):
    done = brief(f'<opml><body><outline xmlUrl="{FEED}"/><outline xmlUrl="https://exa')
    assert len(done.added) == 1
    assert "cut short" in done.skipped[0].reason


def test_the_settings_of_miniflux_are_carried_but_name_no_variable(veille, brief):
    brief(opml(f'<outline xmlUrl="{FEED}" miniflux:crawler="true" miniflux:userAgent="me $OPENAI_API_KEY"/>'))
    [source] = sources(veille)
    assert source.follow_links
    assert source.headers == ("User-Agent: me $$OPENAI_API_KEY",)


def test_feeds_inherit_no_selector_and_no_header(veille, brief):
    veille.jobs.edit("brief", monitor_url="https://shop.test/", select=".price", headers="X-Key: hush")
    brief(opml(f'<outline xmlUrl="{FEED}"/>'))
    assert [source.select for source in sources(veille)] == [(".price",), ()]
    assert [source.headers for source in sources(veille)] == [("X-Key: hush",), ()]


def test_feeds_inherit_no_condition_on_a_pages_price(veille, brief):
    veille.jobs.edit("brief", monitor_url="https://shop.test/", when="price < 300")
    brief(opml(f'<outline xmlUrl="{FEED}"/>'))
    assert [source.when for source in sources(veille)] == [("price < 300",), ()]


@table(
    ("text", "cause"),
    {
        "empty": ("", "not OPML"),
        "a feed": ("<rss><channel/></rss>", "not OPML"),
        "only folders": (opml('<outline text="News"/>'), "lists no feeds"),
        "too large": (opml(" " * MAX_OPML_BYTES), "limit of 5,242,880 bytes"),
        "too many tags": (opml("<outline>" * MAX_TAGS), "limit of 20,000 tags"),
        "too many feeds": (
            opml("".join(f'<outline xmlUrl="{FEED}/{number}"/>' for number in range(1001))),
            "limit of 1,000 sources",
        ),
    },
)
def test_a_file_that_is_refused_changes_nothing(veille, brief, text, cause):
    with pytest.raises(InvalidError, match=cause):
        brief(text)
    assert sources(veille) == []


def test_the_command_can_be_tried_and_repeated(cli, tmp_path):
    file = tmp_path / "feeds.opml"
    file.write_text(opml(f'<outline text="Cells" xmlUrl="{FEED}?token=hush-hush"/>'))
    cli("create", "every 1h", "Brief me.", "--name", "brief")
    assert "Would add 1 feed" in cli("import", "opml", file, "--job", "brief", "--dry-run").stdout
    first, again = (cli.json("import", "opml", file, "--job", "brief") for _ in range(2))
    assert first["added"] == again["kept"] == [{"name": "Cells", "url": f"{FEED}?token=***"}]
    assert again["added"] == []


@table(("flags", "is_told"), {"an import": ([], True), "a dry run": (["--dry-run"], False)})
def test_the_next_step_is_named_once_feeds_are_added(cli, tmp_path, flags, is_told):
    file = tmp_path / "feeds.opml"
    file.write_text(opml(f'<outline xmlUrl="{FEED}"/>'))
    job = cli.json("create", "every 1h", "Brief me.")["id"]
    assert (f"`veille collect {job}`" in cli("import", "opml", file, "--job", job, *flags).stdout) is is_told
