"""How much of an entry is replaced, when a few of its words are named."""

import random

import pytest

from tests.support.tables import table
from veille.errors import InvalidError
from veille.memory.rewording import reworded, same_fact_key

ONE = "We run PostgreSQL 16."
THREE = "We run PostgreSQL 16. Deploys are frozen on Fridays. The office is in Lyon."
SEVENTEEN = THREE.replace("16", "17")
LISTED = "Ada lives in Lyon, works at Acme, and likes tea."
JOINED = "We run PostgreSQL 16 and deploy on Fridays and host everything in Lyon."


@table(
    ("entry", "named", "text", "result"),
    {
        "a phrase": (THREE, "PostgreSQL 16", "PostgreSQL 17", SEVENTEEN),
        "a figure": (THREE, "16", "17", SEVENTEEN),
        "in another case": (THREE, "postgresql 16", "PostgreSQL 17", SEVENTEEN),
        "a name with a new figure": (THREE, "PostgreSQL", "PostgreSQL 17", SEVENTEEN),
        "a sentence for a word": (THREE, "PostgreSQL", "We run PostgreSQL 17.", SEVENTEEN),
        "a sentence for a sentence": (THREE, ONE, "We run PostgreSQL 17.", SEVENTEEN),
        "a sentence without its stop": (THREE, ONE, "We run PostgreSQL 17", SEVENTEEN),
        "a phrase with a stop": (THREE, "PostgreSQL 16", "PostgreSQL 17.", SEVENTEEN),
        "a longer phrase": (THREE, "Lyon", "the old town of Lyon", THREE.replace("Ly", "the old town of Ly")),
        "a name of two words": (THREE, "Lyon", "Le Havre", THREE.replace("Lyon", "Le Havre")),
        "a new sentence": (
            THREE,
            "frozen",
            "Anyone may ship at any time.",
            "We run PostgreSQL 16. Anyone may ship at any time. The office is in Lyon.",
        ),
        "two of three sentences": (
            THREE,
            "PostgreSQL",
            "We run PostgreSQL 17. Deploys are frozen on Mondays.",
            SEVENTEEN.replace("Fridays", "Mondays"),
        ),
        "in a list": (LISTED, "works at Acme", "works at Beta", LISTED.replace("Acme", "Beta")),
        "the start of a list": (LISTED, "Lyon", "Ada lives in Paris.", LISTED.replace("Lyon", "Paris")),
        "without punctuation": (JOINED, "PostgreSQL", "We run PostgreSQL 17.", JOINED.replace("16", "17")),
        "amid such facts": (JOINED, "Fridays", "deploy on Mondays", JOINED.replace("Fri", "Mon")),
        "lines": (
            "db: pg 16\nci: Jenkins\nos: Debian",
            "Jenkins",
            "Drone",
            "db: pg 16\nci: Drone\nos: Debian",
        ),
        "like clauses": (
            "Staging runs PostgreSQL 15. Production runs PostgreSQL 16.",
            "Production",
            "Production runs PostgreSQL 17.",
            "Staging runs PostgreSQL 15. Production runs PostgreSQL 17.",
        ),
        "the place that it repeats": (
            "Staging runs 16. Production runs 16.",
            "16",
            "Production runs 17",
            "Staging runs 16. Production runs 17.",
        ),
        "not inside a number": ("Since 2016, we run 16.", "16", "17", "Since 2016, we run 17."),
        "French": (
            "Habite à Lyon ; travaille chez Acme ; aime le thé.",
            "Acme",
            "travaille chez Bêta",
            "Habite à Lyon ; travaille chez Bêta ; aime le thé.",
        ),
        "Chinese": (
            "我住在北京。我喜欢喝茶。我有一只猫。",
            "北京",
            "我住在上海。",
            "我住在上海。我喜欢喝茶。我有一只猫。",
        ),
        "Japanese": ("東京に住んでいる。猫が好き。", "東京", "大阪", "大阪に住んでいる。猫が好き。"),
    },
)
def test_the_facts_that_were_not_named_stay(entry, named, text, result):
    assert reworded(entry, named, text) == result


@table(
    ("entry", "named", "text"),
    {
        "one fact": (ONE, "PostgreSQL", "We run PostgreSQL 17."),
        "without its stop": (ONE, "PostgreSQL", "We run PostgreSQL 17"),
        "another product": (ONE, "PostgreSQL", "We run MySQL 8."),
        "in other words": (ONE, "PostgreSQL 16", "The database is now MySQL."),
        "a short one": ("Prefers tea", "tea", "Drinks coffee"),
        "in lower case": ("tea at four", "tea", "tea at five"),
        "a plan that fell through": ("The release is due on Friday.", "release", "The release was dropped."),
        "a long one": (
            "The user prefers long and detailed reports in French.",
            "reports",
            "Prefers short reports.",
        ),
        "turned round": ("Latest version of Lumen: 2.4.1", "Latest version", "Lumen's latest version is 2.5"),
        "three facts": (THREE, "PostgreSQL 16", SEVENTEEN),
        "with two changed": (THREE, "Lyon", SEVENTEEN.replace("Lyon", "Paris")),
        "with one dropped": (THREE, "Deploys", "We run PostgreSQL 16. The office is in Lyon."),
        "in another order": (THREE, "Lyon", "The office is in Paris. Deploys are frozen on Fridays. " + ONE),
        "in short": (THREE, "We run", "PostgreSQL 16; deploys frozen Fridays; office in Lyon."),
        "a list": (LISTED, "Acme", "Ada lives in Lyon, works at Beta, and likes tea."),
        "Russian": ("Мы используем PostgreSQL 16.", "PostgreSQL", "Мы перешли на MySQL."),
    },
)
def test_a_whole_new_entry_is_taken_as_it_is(entry, named, text):
    assert reworded(entry, named, text) == text


@table(
    ("entry", "named", "text"),
    {
        "two places": ("Staging runs 16. Production runs 16.", "16", "17"),
        "a clause that may hold other facts": (JOINED, "PostgreSQL 16", "The database is MySQL."),
    },
)
def test_in_doubt_nothing_is_replaced(entry, named, text):
    with pytest.raises(InvalidError, match="whole entry"):
        reworded(entry, named, text)


def test_where_the_whole_entry_is_likelier_only_a_swap_keeps_the_rest():
    assert reworded(THREE, "PostgreSQL", "All is new.", prefers_whole=True) == "All is new."
    assert reworded(THREE, "PostgreSQL", "We run PostgreSQL 17.", prefers_whole=True) == SEVENTEEN
    assert reworded(THREE, "16", "17", prefers_whole=True) == SEVENTEEN


def test_a_sentence_that_shares_no_word_with_the_new_text_always_stays():
    chance = random.Random(21)
    for _ in range(500):
        words = iter(chance.sample(range(1000), 40))
        facts = [[f"w{next(words)}" for _ in range(chance.randint(1, 6))] for _ in range(3)]
        entry = chance.choice([". ", ", ", "\n", "; "]).join(map(" ".join, facts)) + chance.choice([".", ""])
        fact = facts.pop(chance.randrange(3))
        new = chance.choices([*fact, "new", "Other", "7"], k=chance.randint(1, 8))
        text = " ".join(new) + chance.choice([".", ""])
        result = reworded(entry, chance.choice(fact), text)
        assert [kept for kept in (*facts, new) if " ".join(kept) not in result] == []


@table(
    ("one", "other", "is_same"),
    {
        "a full stop": ("Likes tea", "Likes tea.", True),
        "case and spaces": ("likes  tea !", "Likes tea", True),
        "a Chinese full stop": ("喜欢茶。", "喜欢茶", True),
        "a decimal point": ("It costs 1.5", "It costs 15", False),
        "a sign": ("Knows C++", "Knows C", False),
        "a question": ("Likes tea?", "Likes tea.", False),
    },
)
def test_two_texts_are_one_fact_only_if_nothing_but_their_form_differs(one, other, is_same):
    assert (same_fact_key(one) == same_fact_key(other)) == is_same
