import pytest

from tests.support.tables import table
from tests.support.versions import URL, compare, wakes
from veille.changes.compare import ParsedSource
from veille.jobs.source import Source
from veille.sources.fetched import Fetched

TOKENS = ["k3Jx9QpZ7vLm", "Tq8w2RzY5nBc", "p7Hd4XsW1gVa", "Zm6c9LtK3yQe", "u2Nf8BrJ5wXo"]
LINK = "<p><a href='{}'>The form</a></p>"


@table(
    ("address", "old", "new"),
    {
        "a long name": ("/wiki/{}_fee_schedule_of_the_port", 2026, 2027),
        "any parameter": ("/get?fileid={}", 411, 412),
        "an opaque id": ("/file/d/{}aaaaaaaaaaaa/view", *TOKENS[:2]),
        "a video": ("/watch?v={}", *TOKENS[:2]),
        "the host of a download": ("https://{}.example/app.zip", "maker", "stranger"),
        "a short folder": ("/{}/fees", "uk", "us"),
        "a route in the fragment": ("/app#/notice/{}", 1, 2),
        "a release as a ref": ("/tree?ref=v1.{}", 1, 2),
        "a mailbox": ("mailto:{}@example.com", "ana", "mei"),
    },
)
def test_a_changed_target_counts_every_time(address, old, new):
    assert all(wakes(*[LINK.format(address.format(side)) for side in (old, new)] * 3))


@table(
    ("address", "old", "new"),
    {
        "a session in the path": ("/a;jsessionid={}", *TOKENS[:2]),
        "a session in the query": ("/a?sid={}", *TOKENS[:2]),
        "a signature": ("/a.pdf?Expires=1&Signature={}", *TOKENS[:2]),
        "a signature's expiry": ("/a.pdf?sig=x&se=2026-05-0{}", 3, 4),
        "a cache buster": ("/a?t=177616440{}", 0, 9),
        "a referrer": ("/a?ref={}", "list", "top"),
        "a numbered mirror": ("https://cdn{}.example.com/a.zip", 1, 2),
        "the order of parameters": ("/a?{}", "x=1&y=2", "y=2&x=1"),
        "a hidden mailbox": ("/cdn-cgi/l/email-protection#{}", "a1b2", "c3d4"),
    },
)
def test_known_noise_in_a_link_wakes_nobody(address, old, new):
    assert wakes(*(LINK.format(address.format(side)) for side in (old, new))) == [False]


def test_a_token_that_changes_at_every_check_is_learned():
    assert wakes(*(LINK.format(f"/form?x={token}") for token in TOKENS)) == [True, True, False, False]


def test_a_token_that_stands_still_between_its_changes_is_never_learned():
    pages = [LINK.format(f"/{token}/menu.pdf") for token in TOKENS for _ in range(2)]
    assert wakes(*pages) == [False, True] * 4 + [False]


def test_a_check_that_saw_a_new_token_has_the_next_one_compare_in_full():
    [comparison] = compare(*(LINK.format(f"/form?x={token}") for token in TOKENS[:2]))
    assert not comparison.is_settled


def test_a_learned_token_does_not_hide_new_text():
    pages = [LINK.format(f"/form?x={token}") for token in TOKENS]
    assert wakes(*pages[:-1], pages[-1].replace("The form", "The forms"))[-1]


@table(
    ("old", "new", "woke"), {"a token is noise": (*TOKENS[:2], False), "a year counts": (2026, 2027, True)}
)
def test_a_value_that_all_links_swap_at_once(old, new, woke):
    page = "".join(f"<p><a href='/{name}?s={{0}}'>{name}</a></p>" for name in ("fees", "forms", "hours"))
    assert wakes(page.format(old), page.format(new)) == [woke]


@table(
    "page",
    {
        "a picture": "<a href='/flyer-{}.pdf'><img src=/flyer.png></a>",
        "a picture in a box": "<a href='/flyer-{}.pdf'><div><img src=/flyer.png></div></a>",
        "a picture beside text": "<p>This week: <a href='/flyer-{}.pdf'><img src=/flyer.png></a></p>",
        "an icon in a row": "<table><tr><td>Flyer<td><a href='/flyer-{}.pdf'><i class=pdf></i></a></table>",
        "a drawing": "<a href='/flyer-{}.pdf'><svg><title>PDF</title></svg></a>",
    },
)
def test_a_link_without_text_counts(page):
    [comparison] = compare(page.format(11), page.format(12))
    assert [edit.new.link for edit in comparison.edits] == ["https://example.com/flyer-12.pdf"]


def test_a_teasers_picture_adds_nothing_to_its_title():
    teaser = "<a href=/a><img alt={}></a><h2><a href=/a>Tea</a></h2>"
    assert wakes(teaser.format("Mug"), teaser.format("Pot")) == [False]


@pytest.mark.parametrize("exact", [True, False])
@table(
    "picture",
    {
        "its address": "<img src=/{}.png>",
        "its words": "<img src=/a.png alt={}>",
        "loaded by a script": "<img src=/blank.gif data-src=/{}.png>",
        "held in the page": "<img src='data:image/png;base64,{}'>",
    },
)
def test_a_small_picture_counts_only_under_exact(picture, exact):
    assert wakes(
        *(picture.format(name).replace("<img", "<img width=40") for name in ("one", "two")), exact=exact
    ) == [exact]


@table(
    ("watched", "link", "shown"),
    {
        "a commit is no secret": ("?token=hunter2hunter2", f"commit/{'a1' * 20}", f"commit/{'a1' * 20}"),
        "nor is the site's own key": ("", "a?key=PROJ-1234", "a?key=PROJ-1234"),
        "the user's token": ("?token=hunter2hunter2", "dl/hunter2hunter2/a", "dl/***/a"),
        "encoded otherwise": ("?token=hunter2/hunter2", "a?t=hunter2%2Fhunter2", "a?t=***"),
        "a short one": ("?token=hush", "hush?token=hush", "hush?token=***"),
        "a word that only sorts": ("?sort_key=temperature", "temperature", "temperature"),
        "a private folder": (f"private/{'a1' * 12}/feed", f"{'a1' * 12}/7", "***/7"),
        "a folder that it links into": (f"{'a1' * 12}/feed", f"{'a1' * 12}/7", f"{'a1' * 12}/7"),
        "a channel's id": (f"feed?channel={'a1' * 12}", f"c/{'a1' * 12}", f"c/{'a1' * 12}"),
        "its own address": (f"{'a1' * 12}/feed", f"{'a1' * 12}/feed?page=2", "***/feed?page=2"),
        "its address in another": (f"{'a1' * 12}/feed", f"a?u=%2F{'a1' * 12}%2Ffeed", "a?u=%2F***%2Ffeed"),
        "what the link calls a key": (f"{'a1' * 12}/feed", f"7.mp3?key={'a1' * 12}", "7.mp3?key=***"),
    },
)
def test_only_the_users_own_secrets_are_masked_in_a_link(watched, link, shown):
    feed = f"<rss><channel><item><title>A</title><link>{URL}{link}</link></item></channel></rss>"
    parsed = ParsedSource(Source(address=URL + watched), Fetched(feed.encode(), url=URL))
    assert parsed.comparable.items[0].link == URL + shown


def test_the_token_of_the_address_is_masked_wherever_a_feed_repeats_it():
    token = "hunter2hunter2"
    feed = f"<rss><channel><link>/?k={token}</link><item><title>{token}</title></item></channel></rss>"
    parsed = ParsedSource(Source(address=f"{URL}?key={token}"), Fetched(feed.encode(), url=URL))
    assert token not in repr([parsed.comparable, parsed.comparable.items[0].entry])
