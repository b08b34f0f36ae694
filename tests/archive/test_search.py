import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.archive import Author, finds
from tests.support.model import calls
from tests.support.tables import table
from veille import InvalidError, NotFoundError
from veille.store import search as index

pytestmark = pytest.mark.both_databases

MARCH = datetime(2027, 3, 1, 12, tzinfo=UTC)

# A text, a query that finds it, and one that does not.
RULES = {
    "letter case and accents": ("Le Café MÜLLER", "cafe muller", "cafe miller"),
    "accents in the query": ("resume of Lodz", "résumé Łódź", "résumés"),
    "decomposed accents": ("Cre\u0300me", "crème", "cream"),
    "sharp s and dotted i": ("Straße in İZMİR", "STRASSE izmir", "strase"),
    "Cyrillic and Greek": ("ЦЕНА Αθήνα", "цена αθηνα", "цены"),
    "Hindi keeps its vowel signs": ("नई किताब", "किताब", "कताब"),
    "one Chinese character": ("苹果公司宣布涨价", "价", "降"),
    "two Chinese characters": ("苹果公司宣布涨价", "公司 涨价", "司公"),
    "a word is not its two halves": ("東京と京都", "京都", "東京都"),
    "kana keep their voicing": ("ガスの料金", "ｶﾞｽ", "カス"),
    "Korean before a particle": ("가격이 올랐습니다", "가격", "가각"),
    "one Korean syllable": ("새 집을 샀다", "집", "지"),
    "Thai": ("ราคาน้ำมันขึ้น", "น้ำมัน", "ทอง"),
    "Latin letters inside Japanese": ("新型iPhoneの価格", "iphoneの価格", "phone"),
    "a Chinese comma parts words": ("涨价的苹果", "苹果，涨价", "苹果涨价"),
    "a long word may go on": ("An announcement", "announce", "nounce"),
    "a short word is whole, or plural": ("Two jobs at aid", "job", "ai"),
    "a number is whole": ("Costs 20245 or 100%", "100%", "2024"),
    "punctuation keeps the order": ("Python 3.14, CVE-2027-1", "3.14 cve-2027-1", "14.3"),
    "quotes ask for the words in a row": ("New prices of tea", '"prices of tea"', '"new tea"'),
    "quotes ask for whole words": ("Higher prices", "“higher prices”", '"higher price"'),
    "C++ is not C#": ("Hiring for C++", "c++", "c#"),
    "operators are words": ("To be OR not", "OR NOT be", "be OR bee"),
    "emoji": ("Shipped 🚀", "🚀", "🎉"),
    "a very long word": ("x" * 3000, "x" * 400, "y" * 400),
}


@pytest.fixture
def news(veille):
    return Author(veille)


def excerpts(veille, words, **scope):
    return [hit.excerpt for hit in veille.archive.search(words, **scope).hits]


@table(("text", "found_by", "missed_by"), RULES)
def test_what_a_query_finds(veille, news, text, found_by, missed_by):
    news.finds(text)
    (hit,) = veille.archive.search(found_by).hits
    assert hit.marks
    assert excerpts(veille, missed_by) == []


def test_any_typed_text_is_a_safe_query(veille, news):
    news.finds("Plain.")
    pieces = [*"\"'*^:(){}[]-+&|!\\%_?#;\0\ud800 \n東é", "AND", "NEAR", "words:", "job_id", "<->", ":*", "ab"]
    chance = random.Random(0)
    for _ in range(300):
        assert excerpts(veille, "".join(chance.choices(pieces, k=chance.randrange(8)))) == []


def test_the_longest_query_is_answered(veille, news):
    text = "".join(chr(0x4E00 + number) for number in range(500))
    news.finds(text)
    assert len(excerpts(veille, text)) == 1
    assert len(excerpts(veille, " ".join(text[:250]))) == 1


@pytest.mark.slow
def test_a_reports_hit_has_the_line_that_matches_and_its_link(veille, news):
    filler = "- Other [news](https://other.example/)\n" * 50
    run = news.reports(f"{filler}- **Acme** raised [its prices](https://acme.example/a_(b)).\n{filler}")
    (hit,) = veille.archive.search("acme price").hits
    assert hit.kind == "report"
    assert hit.run_id == run.id
    assert hit.job_name == "news"
    assert hit.at == run.finished_at
    assert hit.excerpt == "…Acme raised its prices.…"
    assert hit.link == "https://acme.example/a_(b)"
    assert [hit.excerpt[start:end] for start, end in hit.marks] == ["Acme", "prices"]


def test_an_excerpt_is_cut_around_the_match(veille, news):
    news.finds(f"{'Straße ' * 200}Müller{' après' * 200}")
    (hit,) = veille.archive.search("muller").hits
    assert len(hit.excerpt) <= 240
    assert [hit.excerpt[start:end] for start, end in hit.marks] == ["Müller"]


@pytest.mark.parametrize("field", ["title", "text", "old_text", "old_title", "section", "page"])
def test_each_part_of_a_finding_is_searched_and_shown(veille, news, field):
    news.finds(**{field: "Oolong"})
    assert "Oolong" in excerpts(veille, "oolong")[0]


def test_what_a_check_finds_is_searched_while_it_waits_and_after(veille, site):
    site.serve("<p>Green tea</p>")
    job = veille.jobs.create("1h", monitor_url=site.url(), no_agent=True)
    veille.runs.now(job.id)
    site.serve("<p>Green tea</p><p>Oolong is back</p>")
    veille.findings.collect(job.id)
    assert [hit.run_id for hit in veille.archive.search("oolong").hits] == [None]
    run = veille.runs.now(job.id)
    assert [hit.run_id for hit in veille.archive.search("oolong", kind="finding").hits] == [run.id]
    assert [hit.run_id for hit in veille.archive.search("oolong", kind="report").hits] == [run.id]


@table(
    ("scope", "days"),
    {
        "newest first, whatever the order of writing": ({}, [32, 2, 1, 0]),
        "since a day": ({"since": "2027-03-02"}, [32, 2, 1]),
        "until a day includes it": ({"until": "2027-03-02"}, [1, 0]),
        "a month": ({"since": "2027-03", "until": "2027-03"}, [2, 1, 0]),
        "a moment counts at either end": ({"since": MARCH, "until": MARCH}, [0]),
        "within a second": ({"since": "2027-03-01T12:00:00.5Z", "until": "2027-03-02"}, [1]),
        "an offset": ({"until": "2027-03-02T12:30+01:00"}, [0]),
        "an offset whose plus became a space": ({"until": "2027-03-02T12:30 01:00"}, [0]),
        "a duration ago": ({"since": "7d"}, [32]),
        "yesterday": ({"since": "Yesterday", "until": "yesterday"}, [32]),
    },
)
def test_a_period(veille, news, clock, scope, days):
    for day in (2, 0, 32, 1):
        news.finds(f"Tea {day}", seen_at=MARCH + timedelta(days=day))
    clock.set("2027-04-03T09:00Z")
    assert excerpts(veille, "tea", **scope) == [f"Tea {day}" for day in days]


def test_a_day_is_the_homes(veille, news, monkeypatch):
    monkeypatch.setenv("VEILLE_TIMEZONE", "Pacific/Auckland")
    news.finds("Tea", seen_at=MARCH)
    assert excerpts(veille, "tea", since="2027-03-02") == ["Tea"]


@table(
    ("given", "error", "cause"),
    {
        "no time": ({"since": "soon"}, InvalidError, "not a time"),
        "no such day": ({"until": "2027-02-30"}, InvalidError, "not a time"),
        "the end of time": ({"until": "9999-12-31"}, InvalidError, "not a time"),
        "backwards": ({"since": "2027-03", "until": "2027-01"}, InvalidError, "ends before"),
        "no job": ({"job": "nobody"}, NotFoundError, "no job"),
        "no kind": ({"kind": "note"}, InvalidError, "not a kind"),
        "no limit": ({"limit": 0}, InvalidError, "limit"),
        "no cursor": ({"before": -(10**30)}, InvalidError, "not a cursor"),
        "too long": ({"words": "a" * 501}, InvalidError, "500 characters"),
    },
)
def test_bad_input_is_named(veille, given, error, cause):
    with pytest.raises(error, match=cause):
        veille.archive.search(**{"words": "tea"} | given)


def test_a_job_narrows_the_search_and_its_id_is_no_word(veille, news):
    news.finds("Tea here")
    Author(veille, "other").finds("Tea there")
    assert excerpts(veille, "tea", job="news") == ["Tea here"]
    assert excerpts(veille, news.id) == []


def test_pages_hold_each_hit_once_while_more_arrive(veille, news):
    for number in range(4):
        news.finds(f"Tea {number}", seen_at=MARCH)
    first = veille.archive.search("tea", limit=2)
    news.finds("Tea 4", seen_at=MARCH)
    second = veille.archive.search("tea", limit=2, before=first.next)
    assert [hit.excerpt for hit in first.hits + second.hits] == ["Tea 3", "Tea 2", "Tea 1", "Tea 0"]
    assert second.next is None


def test_a_phrase_is_found_far_into_a_text_and_a_huge_one_is_still_stored(veille, news):
    words = [f"word{number:x}" for number in range(150_000)]
    news.finds(" ".join(words))
    assert len(" ".join(words)) > index.MAX_INDEXED_BYTES
    assert len(excerpts(veille, f'"{words[50_000]} {words[50_001]}"')) == 1


def test_a_secret_that_was_set_later_is_masked(veille, news, monkeypatch):
    news.finds("The key is sk-0123456789abcdef")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    assert "0123" not in excerpts(veille, "key")[0]


def tool_result(veille, model, job, **arguments):
    model.script(calls("search_reports", **arguments), "[SILENT]")
    return veille.runs.transcript(veille.runs.now(job.id).id).tool_calls[0].result


def test_a_model_is_shown_a_long_report_by_its_matching_lines(veille, model, clock):
    job = veille.jobs.create("1h", "Go.", timezone="Europe/Paris")
    clock.set("2027-01-01T23:30Z")
    model.script("Filler.\n" * 1000 + "TEA is $3.\n" + "Filler.\n" * 1000)
    veille.runs.now(job.id)
    assert tool_result(veille, model, job, query="tea") == "```data\n2027-01-02 00:30\n…TEA is $3.…\n```"


def test_a_model_is_told_of_the_cut_and_can_page(veille, model):
    job = veille.jobs.create("1h", "Go.")
    for number in range(11):
        finds(veille, job.id, f"Tea {number}.", kind="payload")
    assert "No report" in tool_result(veille, model, job, query="tea")  # they were this run's news
    first = tool_result(veille, model, job, query="tea")
    assert first.count("passed over, never told") == 10
    before = int(first.rpartition("before=")[2].split()[0])
    assert tool_result(veille, model, job, query="tea", before=before).endswith("Tea 0.\n```")


def test_the_chat_searches_every_job(veille, model, news):
    news.reports("Acme raised its prices.")
    model.script(calls("search_archive", query="acme"), "It did.")
    veille.chat().say("What did Acme do?")
    assert "Acme raised its prices." in model.prompts[1]
