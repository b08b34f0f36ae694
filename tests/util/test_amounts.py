"""Numbers as people write them."""

from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tables import table
from veille.util.amounts import amounts_in, is_amount


@table(
    ("text", "numbers"),
    {
        "points and a decimal comma": ("1.299,00 €", ["1299"]),
        "commas and a decimal point": ("1,299.50", ["1299.5"]),
        "a comma after a dollar sign parts thousands": ("$1,299", ["1299"]),
        "yen": ("1,299円", ["1299"]),
        "a space": ("1 299", ["1299"]),
        "a narrow space": ("1\u202f299,90\u00a0€", ["1299.9"]),
        "an apostrophe": ("CHF 1’299.50", ["1299.5"]),
        "Indian groups": ("₹1,29,999", ["129999"]),
        "a mark that repeats parts thousands": ("1.299.000", ["1299000"]),
        "two decimals": ("19,90", ["19.9"]),
        "a leading zero starts no thousands": ("0.125", ["0.125"]),
        "four figures start no thousands": ("1234.567", ["1234.567"]),
        "no figure before the point": ("$.99", ["0.99"]),
        "a dash for the cents": ("299,- €", ["299"]),
        "raised cents": ("$1,299⁹⁹", ["1299.99"]),
        "a square metre is no number": ("54 m²", ["54"]),
        "ten thousands": ("12万", ["120000"]),
        "ten thousands with decimals": ("1.25万円", ["12500"]),
        "several eastern units": ("1億2千万3,500円", ["120003500"]),
        "wide figures": ("１２，８００円", ["12800"]),
        "Arabic figures": ("١٢٫٥", ["12.5"]),
        "k": ("1.2k stars", ["1200"]),
        "kg is not k": ("12kg", ["12"]),
        "million": ("2,5 Mio. €", ["2500000"]),
        "millions before the currency": ("2,3 M€", ["2300000"]),
        "thousands before the currency": ("12 k€", ["12000"]),
        "milliards": ("1,5 Md€", ["1500000000"]),
        "a scale before a currency's code": ("4 MSEK", ["4000000"]),
        "a scale in Polish": ("12 tys. zł", ["12000"]),
        "a scale apart from money": ("$1.5 B", ["1500000000"]),
        "a scale apart from a count": ("2,3 M", ["2300000"]),
        "bytes": ("12 B", ["12"]),
        "an unknown ending before the currency": ("3 T€", []),
        "an unknown ending before a code": ("3 TEUR", []),
        "an unknown ending after money": ("$3T", []),
        "a scale with two meanings": ("12 mil €", []),
        "a word after money is no ending": ("$12 each", ["12"]),
        "whose dollars they are": ("12 US$", ["12"]),
        "cents after the currency": ("19€90", ["19.9"]),
        "cents after the currency, with spaces": ("1 299 € 90", ["1299.9"]),
        "an exponent": ("1.5e-3", ["0.0015"]),
        "a minus sign": ("−3.5 °C", ["-3.5"]),
        "a minus before the currency": ("-$5", ["-5"]),
        "a hyphen is no minus": ("Kettle - 200", ["200"]),
        "a currency that touches the figures": ("EUR299", ["299"]),
        "a scale in capitals": ("2.5 Million", ["2500000"]),
        "m after money": ("£5m", ["5000000"]),
        "m after anything else": ("5m", ["5"]),
        "a full stop is no decimal mark": ("Now $1,299.", ["1299"]),
        "a product's code is no number": ("K-200", []),
        "a spreadsheet's error is no number": ("#DIV/0!", []),
        "an error's code is no number": ("Error 503", []),
        "a debt in brackets": ("($12.50)", ["-12.5"]),
        "a count in brackets": ("(12)", ["12"]),
        "the end of a sentence": ("It costs 299.", ["299"]),
        "a point before three figures is ambiguous": ("1.299 €", ["1299", "1.299"]),
        "a comma before three figures is ambiguous": ("1,299", ["1299", "1.299"]),
        "a version is no number": ("1.2.3", []),
        "too many figures": ("9" * 41, []),
    },
)
def test_a_number_is_read_in_each_way_that_it_can_be_meant(text, numbers):
    (amount,) = amounts_in(text)
    assert amount.choices == list(map(Decimal, numbers))


@table(
    ("text", "numbers"),
    {
        "two prices that touch": ("19€25€", [19, 25]),
        "two prices after their signs": ("€19€25", [19, 25]),
        "a count after a price": ("19 € 12 pièces", [19, 12]),
        "dollars that are named": ("20 CAD $, 300 MXN$, 300 MX$", [20, 300, 300]),
        "a count before a price": ("3 for €10", [3, 10]),
    },
)
def test_neighbours_stay_apart(text, numbers):
    assert [amount.choices for amount in amounts_in(text)] == [[each] for each in numbers]


@table(
    ("text", "expected"),
    {
        "a price": ("US$ 5", True),
        "a code": ("007", False),
        "words": ("5 left", False),
        "a date": ("2031-03-04", False),
    },
)
def test_an_amount_is_a_number_with_at_most_a_unit(text, expected):
    assert is_amount(text) is expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_an_amount_with_cents_is_never_ambiguous(number, marks):
    (amount,) = amounts_in(f"{number:,.2f}".translate(str.maketrans(",.", marks)))
    assert amount.choices == [number]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0123.,' -万千億e$()k²", max_size=12))
def test_whatever_is_read_is_a_finite_number(text):
    assert all(number.is_finite() for amount in amounts_in(text) for number in amount.choices)
