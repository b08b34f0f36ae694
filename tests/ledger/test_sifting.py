"""What code decides alone: no judge is asked here."""

import asyncio
import json
import random

import pytest
from click.testing import CliRunner

from tests.support.tables import table
from veille.doors.cli import main
from veille.ledger import keys, sifting

pytestmark = pytest.mark.both_databases


@pytest.fixture
def send(veille, clock):
    job, db = veille.jobs.create("every 1d", "News?", name="news"), veille._session.db

    def send(report):
        sifted = asyncio.run(sifting.sift(db, job.id, "run", report, clock()))
        with db.transaction():
            sifting.record(db, job.id, "run", sifted, clock())
        return sifted.report

    return send


def histories(text):
    """Each line is `RULE: REPORT // REPORT`, where ¶ ends a line of a report."""
    rows = (line.replace("¶", "\n").split(": ", 1) for line in text.strip().split("\n"))
    return table("reports", {rule: reports.split(" // ") for rule, reports in rows})


@histories("""
verbatim: - Acme released v2.4.0 // - Acme released v2.4.0
markup, case and ornaments: - 📦 Acme released v2.4.0 // 1. 🚀 **ACME RELEASED V2.4.0!**
a picture is added: - Acme hired a chef // - 🍳 Acme hired a chef
full-width forms: - 苹果发布了iPhone 17 // - 苹果发布了ｉＰｈｏｎｅ １７。
link syntax and tracking: - [Tides](https://a.example/t?utm_source=x) // * Tides: <https://www.a.example/t/>
a link is left out: - Tide tables https://a.example/t // - Tide tables
the passive: - Acme acquired Globex // - Globex was acquired by Acme
the perfect passive: - Acme has raised the price // - The price has been raised by Acme
wrapping: - Acme hired a chef for Oslo // - Acme hired¶  a chef for Oslo
courtesies: - Fog // Good morning!¶¶- Fog¶¶Let me know if you need more.¶¶Best regards,¶Veille
headings of any report: # Digest¶- Fog // Here is what I found today:¶- Fog
the date of a title: # Robot news, 3 May¶- Acme sold 9 arms¶- Pi 5 // # Robot news, 4 May¶- Pi 5¶- Acme sold 9 arms
a plain title: Robot news, May 3¶¶- Acme 2¶- Pi 5 // Robot news, May 4¶¶- Acme 2¶- Pi 5
bullets become prose: - Acme cut prices¶- Globex hired a chef // Acme cut prices. Globex hired a chef.
history is retold: - API is down // - API is up // - API is up¶- API is down
a part of the last report: - Fog¶- Hail // - Fog¶- Hail¶- Rain // - Fog¶- Hail
a retold sequence: - API down¶- API up¶- API down // - API down¶- API up¶- API down
code: ```sh¶x = 1¶``` // ```¶x = 1¶```
""")  # noqa: E501
def test_the_same_words_are_dropped_with_all_around_them(send, reports):
    *_, last = map(send, reports)
    assert last is None


@histories("""
shipped, then arrived: Your parcel 4711 has shipped // Your parcel 4711 has arrived
lowered, then declined: Globex lowered the offer // Globex declined the offer
on, then from: The school is closed on Monday // The school is closed from Monday
by, then to, in French: Le taux baisse de 2 % // Le taux baisse à 2 %
a plan, then the deed: 販売を開始します // 販売を開始しました
a vowel sign: दाम कम है // दाम काम है
a state returns: En stock // Rupture de stock // En stock
a state returns twice: API is down // API is up // API is down // API is up
a state returns after its retelling: - API is down // - API is up // - API is down
roles are exchanged: Acme acquired Globex // Acme was acquired by Globex
a score: Lyon won 3-1 // Lyon won 1-3
a minus: It is 5 degrees // It is -5 degrees
a minus before money: Balance $5 // Balance -$5
a decimal point: It costs 1.5 // It costs 1,5
a grade: Rated A // Rated A-
a question: Acme is sold? // Acme is sold
struck out: The concert // ~~The concert~~
a state's picture: Deploy // Deploy ✅
another picture: Oslo ☀️ // Oslo 🌧
a ticked box: - [ ] Ship the order // - [x] Ship the order
another link: New post https://a.example/1 // New post https://a.example/2
a bare link: https://a.example/1 // https://a.example/2
another column: |a|b|c|¶|-|-|-|¶|Lamp|x|| // |a|b|c|¶|-|-|-|¶|Lamp||x|
another header: |Item|Q1|¶|-|-|¶|Lamp|5| // |Item|Q2|¶|-|-|¶|Lamp|5|
another heading: ## In stock¶- [Lamp](https://a.example/l) // ## Sold out¶- [Lamp](https://a.example/l)
another date as heading: ## 3 May¶- Job 7 failed¶- Job 8 ran // ## 4 May¶- Job 7 failed¶- Job 8 ran
a date that is the news: # Moved to 3 May¶- Room 7¶- Bring 2 pens // # Moved to 4 May¶- Room 7¶- Bring 2 pens
one event on another day: # Report, 3 May¶- Job 7 failed // # Report, 4 May¶- Job 7 failed
brief events on another day: # Report, 3 May¶- Sync failed¶- Fog // # Report, 4 May¶- Sync failed¶- Fog
a day is no list number: 3. Mai Konzert // 4. Mai Konzert
a field of another record: Nom : Lampe¶Prix : 10 // Nom : Bureau¶Prix : 10
a sentence of another story: Acme made a lamp. Delivery is free. // Globex made a desk. Delivery is free.
a sentence is added: Acme made a lamp. // Acme made a lamp. It was recalled.
code has no style: ```¶x = a¶``` // ```¶x = A¶```
as people save it: \ufeff- One thing\r¶\r¶\r¶- Two lamps  \r¶ // Three desks
""")
def test_news_is_sent_untouched_and_only_once(send, reports):
    assert list(map(send, reports)) == reports
    assert send(reports[-1]) is None


@histories("""
no empty heading: ## A¶- Rain¶¶## B¶- Fog // ## A¶- Rain¶¶## B¶- Fog¶- Hail // ## B¶- Hail
a new sub-bullet keeps its parent: - Acme 2¶  - tabs // - Acme 2¶  - tabs¶  - fonts // - Acme 2¶  - fonts
a new row keeps its header: |a|b|¶|-|-|¶|L|1| // |a|b|¶|-|-|¶|L|1|¶|D|1| // |a|b|¶|-|-|¶|D|1|
no header without rows: |a|b|¶|-|-|¶|L|1| // |a|b|¶|-|-|¶|L|1|¶¶Fog // Fog
a list keeps its numbers: - Fog // 1. Rain¶2. Fog¶3. Hail // 1. Rain¶3. Hail
headings keep theirs: ## 1. A¶Fog // ## 1. A¶Fog¶## 2. B¶Hail // ## 2. B¶Hail
rows keep theirs: |#|b|¶|-|-|¶|1|L| // |#|b|¶|-|-|¶|1|L|¶|2|D| // |#|b|¶|-|-|¶|2|D|
a count keeps its list: 2 down:¶- a¶- b // 2 down:¶- a¶- c // 2 down:¶- a¶- c
numbers show the gaps: ## Top 2¶1. a¶2. b // ## Top 2¶1. a¶2. c // ## Top 2¶2. c
numbers that Markdown counts: 1. a¶1. b¶1. c // 1. a¶1. d¶1. c // 1. a¶1. d
CSV keeps its header: host,disk¶a,9¶b,7 // host,disk¶a,9¶c,8 // host,disk¶c,8
a date is no count: ## 2 May¶- Job 7¶- Job 8 // ## 2 May¶- Job 7¶- Job 9 // ## 2 May¶- Job 9
a list keeps its sentence: Diese fehlen.¶- a¶- b // Diese fehlen.¶- a¶- c // Diese fehlen.¶- c
a new sentence keeps its names: Épuisés.¶- Lampe // De retour.¶- Lampe // De retour.¶- Lampe
a mark keeps its note: Fog [1]¶¶[1] Met Office // Fog [1]¶¶Ice [1]¶¶[1] Met Office // Ice [1]¶¶[1] Met Office
a row keeps its name: |a|b|¶|-|-|¶|L|1| // |a|b|¶|-|-|¶|L|1|¶||2| // |a|b|¶|-|-|¶|L|1|¶||2|
no orphan: - Fog¶¶Why it matters: ice // - Fog¶¶Why it matters: ice¶¶- Hail // - Hail
a detail stays with news: - Fog¶- Why: ice // - Hail¶- Why: ice¶- Fog¶- Why: ice // - Hail¶- Why: ice
no orphan in any language: A.¶¶Enjeu : x¶¶B.¶¶Enjeu : y // A.¶¶Enjeu : x¶¶C.¶¶Enjeu : y // C.¶¶Enjeu : y
no two rules in a row: ## B¶Fog. // ## A¶Ice.¶---¶## B¶Fog.¶---¶## C¶Sun. // ## A¶Ice.¶---¶## C¶Sun.
a footer keeps no heading: ## B¶Fog. // ## A¶Ice.¶## B¶Fog.¶¶---¶By Ada // ## A¶Ice.¶¶---¶By Ada
common words can be news: - Fog // - Fog¶¶The update is on 5 January. // The update is on 5 January.
a heading can be news: - Fog // - Fog¶## Oslo is shut¶Thanks! // ## Oslo is shut¶Thanks!
a twin in one report: - Fog // - Rain in Oslo¶- **Rain in Oslo** // - Rain in Oslo
a sequence in one report: - Fog // - API down¶- API up¶- API down // - API down¶- API up¶- API down
a state returns among repeats: - Lamp¶- En stock // - Lamp¶- Épuisé // - Lamp¶- En stock // - En stock
a state returns beside news: - API is down // - API is up // - API is down¶- Fog // - API is down¶- Fog
an old item beside news: - Acme hired a chef // - Fog // - Acme hired a chef¶- Hail // - Hail
""")
def test_what_is_left_reads_well(send, reports):
    *history, left = reports
    *_, last = map(send, history)
    assert last == left


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffled_history_yields_exactly_its_new_items(send, seed):
    chance, known = random.Random(seed), []
    words = ["Acme", "Oslo", "lamp", "not", "7", "12", "down", "up", "河", "$3", "beta", "tide"]
    for day in range(10):
        new = [f"- {' '.join(chance.sample(words, 4))} order #{day}{at}" for at in range(3)]
        known += new
        assert sorted(send("\n".join(chance.sample(known, len(known)))).split("\n")) == sorted(new)


def test_keys_are_rebuilt_when_the_rules_change(send, monkeypatch):
    send("## Acme\n- Fog\n- Hail")
    key = keys.key
    monkeypatch.setattr(keys, "key", lambda *parts: key("other rules", *parts))
    monkeypatch.setattr(keys, "VERSION", keys.VERSION + 1)
    assert send("## Acme\n- Fog\n- Rain") == "## Acme\n- Rain"


def test_the_keys_do_not_change_without_their_version():
    text, under = (
        "**Globex** was bought by Acme for $1,200 ✅ 苹果手机 https://a.example/x",
        ["Robot news, 3 May"],
    )
    assert {keys.VERSION: sum(keys.stored(text, under))} == {2: 49722657368847820280}


def test_items_are_listed_and_forgotten(send):
    def reported(*words):
        return CliRunner().invoke(main, ["reported", "news", *words], catch_exceptions=False)

    send("- Fog\n- Hail\n- Rain")
    assert reported("forget", "fog", "sleet").exit_code == 1
    items = json.loads(reported("--json").stdout)
    assert [item["text"] for item in items] == ["Rain", "Hail", "Fog"]
    assert reported("forget", str(items[0]["id"]), "FOG").stdout == "Forgot 2 items.\n"
    assert send("- Fog\n- Hail\n- Rain") == "- Fog\n- Rain"
    assert "Hail" in reported().stdout
    assert reported("forget", "--all").stdout == "Forgot 3 items.\n"


def test_the_view_is_bounded(send, veille, clock):
    job, db, start = veille.jobs.list()[0], veille._session.db, clock()
    send("\n".join(f"- Story {number} {'of some length ' * 9}" for number in range(200)))
    assert 1000 < len(sifting.view(db, job.id)[0]) <= 2000
    assert sifting.view(db, job.id, before=start) == ("", set())
