from datetime import UTC, datetime

from tests.support.feeds import entry, rss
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


@table(
    ("words", "title", "is_held"),
    {
        "the start of a word": ("Intel", "Artificial intelligence", False),
        "a word in any case": ("Intel", "INTEL's new chip", True),
        "no plural": ("LLM", "LLMs at work", False),
        "capitals keep their case": ("US", "Tell us more", False),
        "and are found in it": ("US", "Tell us of US-made chips", True),
        "small letters keep none": ("us", "US tariffs", True),
        "capitals in a phrase": ("US tariffs", "New US Tariffs", True),
        "capitals elsewhere": ("US tariffs", "The US gave us tariffs", False),
        "capitals without their accent": ("EU", "Les ÉU votent", True),
        "Cyrillic capitals": ("ВОЗ", "Целый воз сена", False),
        "capitals and a figure": ("GPT-4", "GPT-40 is out", False),
        "signs are plain": ("C++", "C++ is old", True),
        "Latin inside Japanese": ("AI", "生成AIの話", True),
        "Chinese has no spaces": ("电池", "固态电池量产", True),
    },
)
def test_what_holds_whole_words(words, title, is_held):
    one = [finding(title)]
    assert wanted(one, Source(match=(words,), whole_words=True)) == (one if is_held else [])
    assert wanted(one, Source(skip=(words,), whole_words=True)) == ([] if is_held else one)


@table("whole", {"as usual": False, "with whole words": True})
def test_a_word_with_a_slash_is_looked_for_in_the_link(whole):
    found = [finding("Socks", link=f"https://a.test/{path}/1") for path in ("sponsored", "%C3%A9t%C3%A9")]
    assert wanted(found, Source(skip=("/sponsored/",), whole_words=whole)) == found[1:]
    assert wanted(found, Source(match=("/été/",), whole_words=whole)) == found[1:]


def test_a_first_look_goes_by_the_links_too(veille, site):
    site.serve(rss(entry(1, link="https://a.test/sponsored/1"), entry(2)))
    report = veille.runs.now(veille.jobs.create("1h", monitor_url=site.url(), skip="/sponsored/").id).report
    assert ("Story 1" in report, "Story 2" in report) == (False, True)


def test_whole_words_hold_for_urgent_words_too(veille, cli, site):
    site.serve(rss(entry(0)))
    cli("create", "1h", "--name", "news", "--source", site.url(), "--urgent-match", "US", "--whole-words")
    veille.runs.now("news")
    site.serve(rss(entry(2, title="US tariffs"), entry(1, title="Tell us more"), entry(0)))

    report = veille.runs.now("news", urgent=True).report
    assert ("US tariffs" in report, "Tell us" in report) == (True, False)
