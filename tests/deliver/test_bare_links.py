"""Where an address that stands in a sentence ends."""

from tests.support.tables import table
from veille.deliver.markup import spans

SITE = "https://example.com"


@table(
    ("sentence", "path"),
    {
        "brackets of its own": ("See {}.", "/wiki/Mercury_(planet)"),
        "brackets of its own and of the sentence": ("It is (at {}), too", "/wiki/Mercury_(planet)"),
        "brackets of the sentence": ("It is (at {})", "/a"),
        "double underscores": ("See {} now", "/a/__init__.py"),
        "underscores in the query": ("See {} now", "/?a=_b_&c=~~d~~e"),
        "in bold": ("**{}**", "/a"),
        "a Japanese full stop": ("詳細は{}。次へ", "/東京"),
        "Japanese quotes": ("「{}」です", "/a"),
        "an Arabic comma": ("{}، ثم", "/a"),
    },
)
def test_an_address_is_linked_whole_and_no_further(sentence, path):
    assert [span.link for span in spans(sentence.format(SITE + path)) if span.link] == [SITE + path]
