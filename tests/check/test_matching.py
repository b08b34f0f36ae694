from datetime import UTC, datetime

from tests.support.tables import table
from veille.changes.result import CheckResult
from veille.check.matching import only_wanted, wanted
from veille.jobs.source import Source
from veille.records.findings import Excerpt, Finding
from veille.report.listing import look_at


def finding(title, kind="added", **fields):
    return Finding(source="News", kind=kind, title=title, seen_at=datetime(2027, 1, 1, tzinfo=UTC), **fields)


@table(
    ("words", "title", "is_held"),
    {
        "any letter case": ("BATTERY", "A new battery", True),
        "without the accent": ("cafe", "Le CAFÉ ferme", True),
        "with the accent": ("Müller", "Muller wins", True),
        "a letter with a stroke": ("lodz", "Łódź floods", True),
        "a sharp s": ("strasse", "Die Straße", True),
        "a Turkish capital": ("istanbul", "İSTANBUL", True),
        "Greek": ("αθηνα", "Αθήνα", True),
        "a hyphen is a space": ("solid state", "Solid-state cells", True),
        "the words in their order": ("solid state", "The state of solid fuel", False),
        "the start of a word": ("sponsor", "Sponsored: socks", True),
        "not the end of a word": ("rust", "In banks we trust", False),
        "a short word is whole": ("AI", "First aid, he said", False),
        "a short word in the plural": ("LLM", "LLMs at work", True),
        "signs are plain": ("C++", "C++26 is out", True),
        "no pattern": ("a.*z", "a to z", False),
        "Chinese has no spaces": ("电池", "固态电池量产", True),
        "Latin inside Japanese": ("AI", "生成AIの話", True),
        "a voicing mark is no accent": ("ハン", "パン", False),
    },
)
def test_what_holds_the_words(words, title, is_held):
    one = [finding(title)]
    assert wanted(one, Source(match=(words,))) == (one if is_held else [])
    assert wanted(one, Source(skip=(words,))) == ([] if is_held else one)


def test_any_match_keeps_and_any_skip_wins():
    found = [finding("Sodium"), finding("Cells", text="lithium"), finding("Sodium advert"), finding("Cats")]
    assert wanted(found, Source(match=("sodium", "lithium"), skip=("advert",))) == found[:2]


def test_a_line_that_stops_saying_the_words_is_kept_by_both():
    change = [finding("Tea", "changed", text="In stock", old_text="Sold out")]
    assert wanted(change, Source(match=("sold out",))) == change
    assert wanted(change, Source(skip=("sold out",))) == change


def test_the_link_and_the_sources_name_do_not_count():
    assert wanted([finding("Cats", link="https://example.org/news")], Source(match=("news",))) == []


def test_a_first_look_that_the_words_empty_says_why():
    top = Excerpt(source="News", reason="first", lines=["Cats"], total=1)
    seen = only_wanted(CheckResult(top=top), Source(match=("sodium",)))
    assert look_at(seen.top).endswith("The job's word filters let none of the lines at its top through.")
