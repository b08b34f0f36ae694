"""Which figures of a report stand in its sources."""

import random

import pytest

from tests.support.tables import table
from veille.report.figures import Figures, unsupported

STAMP = "It is Monday 2027-01-04 23:30 (UTC)."


@table(
    ("source", "item"),
    {
        "separators": ("1,299.50 dollars", "1.299,50 $ oder 1\u202f299,50 $ oder 1'299.50"),
        "India's groups": ("Rs 12,00,000", "₹12 lakh, or 1.2 million"),
        "suffixes": ("$2 billion from 3,000 backers", "$2bn, US$2B, USD2bn or $2,000m from 3k backers"),
        "German": ("2 billion and 3 trillion", "2 Mrd. Euro, 2 Milliarden, 2.000 Mio. und 3 Billionen"),
        "the German Billion": ("$1.5 trillion, up from a trillion", "1,5 Billion nach einer Billion"),
        "from German": ("eine Billion Euro", "€1 trillion"),
        "French": ("€2 billion", "2 milliards d'euros, 2 Md€, 2 000 M€"),
        "Spanish": ("$2 billion and 5,000 jobs", "2.000 millones, 2 mil millones, 5 mil empleos"),
        "Russian": ("$2 billion", "2 млрд долларов, 2 миллиарда"),
        "Japanese": ("$2 billion, 20,000 users, 120 million", "20億ドル、２万人、1億2000万"),
        "from Chinese": (
            "融资20亿美元。约三千五百人。两万多家",
            "$2 billion, 3,500 people, over 20,000 shops",
        ),
        "Korean": ("1.5 trillion won and 350 million", "1조 5000억 원, 3억 5000만"),
        "a scale word that is not known": ("$2 billion", "$2 مليار"),
        "from a scale word that is not known": ("٢ مليار دولار", "$2 billion"),
        "a table in millions": ("Revenue (in millions): 1,234", "$1.2 billion"),
        "rounding": ("$1.98 billion, 49.6%, 287 shops, 1,234,567", "$2 billion, 50%, 300 shops, 1.2M"),
        "rounding in myriads": ("1,980,000,000", "20億"),
        "a hedge": ("2.7 million and 1,340 and 86", "over 2 million, 1,000+, nearly 100"),
        "a range": ("$2 billion to $3 billion", "$2\u20133 billion, between $2 and $3 billion, 20~30億"),
        "a range with two scales": (
            "$5 million to $9 million",
            "$5m-9m, $5 million-9 million, a $5m-a-year deal",
        ),
        "a range in the source": ("2-3 million, or 4 bis 5 Mrd.", "at least 2 million, or 4 billion"),
        "a share": ('{"rate": 0.25}, and half of them', "25% and 50 percent"),
        "a fall": ("change: -3.2", "fell by 3.2%"),
        "words": ("Twenty-five of two hundred and six, a dozen, the third", "25 of 206, 12, the 3rd"),
        "words with a scale": ("two and a half million, half a billion", "2.5 million, $500m"),
        "words of other languages": ("fünfundzwanzig, quatre-vingt-dix, treinta y dos", "25, 90, 32"),
        "words in the report": (
            "$2bn",
            "two billion dollars, three billion-dollar deals, hundreds of millions",
        ),
        "dates": (STAMP, "Jan 4, 2027; 5. Januar; le 3 janvier; 04.01.2027; 1/4/27; 4.1.; 2027年1月5日"),
        "a date worked out": (STAMP + " It opens on Friday.", "It opens on January 8th, unlike in 2026."),
        "times": (STAMP, "at 11:30 pm, 6 p.m. ET, 0.30 Uhr, 0h30, 08:30 UTC+9, 8時30分, 2027-01-05T00:30"),
        "names": ("The pandemic", "COVID-19, GPT-5, H100, CVE-2026-12345, 5G, 23andMe, the 1990s, #12"),
        "a name spelt apart": ("GPT-5 and iPhone17 256GB", "GPT 5 and iPhone 17 256 GB"),
        "versions": ("Python 3.13.1", "Python 3.13, v3.13.1, 3.13.1"),
        "year ranges": ("the 2024-25 season, from 2019 to 2021", "2024\u20132025, 2024/25, 2019-21"),
        "the writer's own counts": ("17 shops closed", "The top 5 today, from 3 outlets: 1 shop, 0 cats"),
        "scores": ("Good", "Relevance: 8/10, 4.5 out of 5"),
        "list numbers": ("Good", "12. Good\n   3) Better\n### 4. Best\n**5.** More"),
        "links, marks and code": (
            "Good",
            "[Good](https://a.example/2026/77_(8)) a.example/99 <https://a.example/55>[^12][^13] `-n 64` [7]",
        ),
        "emphasis": ("$2 billion", "**$2** billion"),
    },
)
def test_a_figure_that_the_source_holds_passes(source, item):
    assert unsupported(item, [Figures([source])]) == []


@table(
    ("source", "item", "figures"),
    {
        "tenfold": ("$2 billion for 20 shops", "Raised $20 billion.[^2]", ["$20 billion"]),
        "another scale": ("$2 billion in 2 rounds", "Raised $2 million", ["$2 million"]),
        "a lost scale": ("$2 billion", "Raised $2 in all", ["$2"]),
        "an added scale": ("It costs $2", "It costs $2bn", ["$2bn"]),
        "the scale word alone is no figure": ("$2 billion", "$1 billion", ["$1 billion"]),
        "a false friend": ("$2 billion", "2 Billionen Dollar", ["2 Billionen"]),
        "a capital": ("Raises $2 Billion", "$2 trillion", ["$2 trillion"]),
        "myriads": ("$2 billion", "２億ドル", ["２億"]),
        "a currency behind": ("€2 billion", "20\u00a0Mrd.\u00a0€", ["20\u00a0Mrd.\u00a0€"]),
        "in words": ("two billion", "twenty billion", ["twenty billion"]),
        "beyond rounding": ("260 shops, 47%", "300 shops, 50%", ["300", "50%"]),
        "more exact than the source": ("$2 billion", "$2.4 billion", ["$2.4 billion"]),
        "thousands are no decimals": ("three shops, 2,000 staff", "3,000 staff", ["3,000"]),
        "the end of a range": ("2 to 3 million", "2-4 million", ["4 million"]),
        "a year is not rounded": ("since 2019", "since 2020", ["2020"]),
        "a day far from any": (STAMP, "on January 19", ["19"]),
        "a stamp's time vouches for nothing": (STAMP, "30 people", ["30"]),
        "nor does an address": ("<https://a.example/77>[^12]", "77 or 12 people", ["77", "12"]),
        "a small count of the same thing": (
            "Storm kills three; 2 ships sink",
            "It kills 7; 4 ships",
            ["7", "4"],
        ),
        "a unit": ("256GB", "512GB", ["512"]),
        "a name's number": ("GPT-5 is out", "GPT-6 is out", ["GPT-6"]),
        "a link's words": ("$2bn", "[Raises $3bn](https://a.example/3bn), yes, $3bn", ["$3bn"]),
        "at the start of an item": ("2.4 million", "- 2.9 million left", ["2.9 million"]),
    },
)
def test_a_figure_that_it_lacks_is_named_as_written(source, item, figures):
    assert unsupported(item, [Figures([source])]) == figures


def test_any_of_the_sources_may_hold_a_figure():
    sources = (Figures(iter(texts)) for texts in (["Tea", "$4"], ["17 shops"]))
    assert unsupported("$4 in 17 of 23 shops", sources) == ["23"]


def test_any_text_supports_itself():
    chance = random.Random(1)
    pieces = [
        *"0123456789" * 3,
        *" .,-/:%$€'+eEkmB万億千조二",
        " billion",
        " Mrd.",
        " two",
        "GPT-",
        " Jan ",
        "000",
    ]
    for _ in range(2_000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 12)))
        assert unsupported(text, [Figures([text])]) == [], text


@pytest.mark.parametrize(
    "piece", ["9", "1,", "1 ", "1万", "`", "[", "](", "<a", "a", "million ", "億", "A-1"]
)
def test_a_long_repetition_is_read_to_its_end(piece):
    text = piece * 5_000
    assert unsupported(f"$73.5 billion. {text}", [Figures([text])]) == ["$73.5 billion"]
