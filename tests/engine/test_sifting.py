import json
import random

import pytest
from click.testing import CliRunner

from benchmarks import repeats
from veille.doors.cli import main
from veille.engine import sifting

pytestmark = pytest.mark.both_databases


@pytest.fixture
def send(veille, clock):
    job, db = veille.jobs.create("every 1d", "News?", name="news"), veille._session.db

    def send(report):
        sifted = sifting.sift(db, job.id, report, clock())
        with db.transaction():
            sifting.record(db, job.id, "run", sifted, clock())
        return sifted.report

    return send


def cases(text):
    return [[each.replace("¶", "\n") for each in line.split(" // ")] for line in text.strip().split("\n")]


REPEATS = """
- Acme released v2.4.0 // 1. 🚀 **ACME RELEASED V2.4.0!**
- Acme released v2.4.0 // Version 2.4.0 of Acme is now available.
- [Tide tables](https://a.example/t?utm_source=x) // * Tide tables: <https://www.a.example/t/>
- Acme acquired Globex // Good morning!¶¶- Globex was bought by Acme¶¶Let me know if you need more.
# Digest, 3 May¶- Rain in Oslo // ## Today's highlights (2027-05-04)¶- Rain in Oslo
Robotics digest, May 3¶¶- Rain in Oslo // Robotics digest, May 4¶¶- Rain in Oslo
- Acme a publié la version 2.4 // - La version 2.4 d'Acme est désormais disponible
- Lamp 5 costs $5 // - Lamp 6 costs $9 // - Lamp 5 is now $5
- Fog // - Fog¶¶Best regards,¶Veille
- 苹果发布了新手机 // - 苹果已经推出新手机。
- v2.4.0 is out // - v2.4.1 is out // - v2.4.1 is out¶- v2.4.0 is out
- API is down // - API is down¶- API is up // - API is up¶- API is down
- Acme cut prices¶- Globex hired a chef // Acme cut prices. Globex hired a chef.
Acme cut prices. Globex hired a chef. // - Globex hired a chef¶- Acme cut prices
- Acme cut prices¶- Globex hired a chef // Acme cut prices, and Globex hired a chef.
Acme cut prices. Globex hired a chef. // - Acme cut prices. Globex hired a chef.
Acme raised $20M in Series B // Acme raised $20 million in a Series B round
Acme has 14,000 shops // Acme has 14k shops
Lamp 8 adds Zigbee support // Lamp 8 now supports Zigbee
The lamp gains a dimmer switch // The lamp now has a dimmer switch
Users can export charts as PDF // Charts can now be exported as PDF
Acme mail delivery delays in Peru // Acme reports mail delivery delays in Peru
Acme found a leak affecting 9 shops // Acme found a leak that affected 9 shops
New docs at [Acme Help](https://a.example/d) // New docs at https://a.example/d?trk=1
New docs at https://a.example/d // New docs at [site](https://a.example/d)
Acme ferme ses magasins // Acme a fermé ses magasins
Acme testet eine große Lampe // Acme testete eine große Lampe
Acme presenta una lámpara // Acme presentó una lámpara
Acme otwiera sklep w Gdyni // Acme otwierał sklep w Gdyni
Акме обновила приложение // Акме обновил приложение
- Sales are down 5% // - Acme hired a chef // - Sales are down 5%
- Item 1 happened // - Item 2 happened // - Item 1 happened
- Added support for tabs // - Added support for fonts // - Added support for tabs
## 3 May¶- Backup failed // ## Monday, May 3¶- Backup failed
## 3 May¶- Acme launched a lamp // ## 4 May¶- Acme launched a lamp
# Status report, 3 May¶- API is down // # Status report, 4 May¶- API is down
- API is down // - Acme launched a lamp // - API is down¶- Acme launched a lamp
"""
NEWS = """
Database outage in Oslo // Engineers undid the deploy // Database outage in Oslo
All systems operational // Uploads hang for some people // All systems operational
## 3 May¶- Backup failed // ## 4 May¶- Backup failed
# Backup report, 3 May¶- Backup failed // # Backup report, 4 May¶- Backup failed
Build 41 is deployed // Build 42 is deployed // Build 41 is deployed
Acme launched a lamp. Delivery is free. // Globex launched a desk. Delivery is free.
Acme launched a lamp. // Acme launched a lamp. It was recalled an hour later.
Acme launched a lamp. // Acme launched a lamp. Critics dislike the colour.
Acme closed the shop. // Acme closed the shop. It is back again.
Acme cut prices. // **Acme cut prices. Globex hired a chef.**
Acme cut prices. // Acme cut prices. Dr. Jones said so.
Acme to acquire Globex // Acme acquired Globex
Sales rose 5% // Sales rose to 5%
Acme raised $20M // Acme raised $20B
Sales are delayed in Peru // Sales reports are delayed in Peru
Acme fermera ses magasins // Acme a fermé ses magasins
Acme presentará una lámpara // Acme presentó una lámpara
Acme sprzeda sklep // Acme sprzedał sklep
Акме обновит приложение // Акме обновил приложение
Daniel gewinnt Gold // Daniele gewinnt Gold
不具合を修正しています // 不具合を修正しました
v2.4.0 is out // v2.4.1 is out
now $10 // now $12 // now $10
Python is supported // Python is not supported // Python is supported
API is down // API is up // API is down // API is up
API is down // All systems are back to normal // API is down
All systems operational // The API is down // All systems operational
API is down due to a bad deploy // The API has recovered after 20 minutes // API is down due to a bad deploy
Pro costs $10 // Pro rose to $12 this week // Pro costs $10
Tickets are available // Tickets are sold out // Tickets are available
On call: Ada // On call: Grace // On call: Ada
服务正常 // 服务故障 // 服务正常
API 🟢 // API 🔴 // API 🟢
- [ ] Ship the order // - [x] Ship the order
Alice beats Bob // Bob beats Alice
Acme acquired Globex // Acme was acquired by Globex
Acme raised it from $10 to $12 // It was raised by Acme from $12 to $10
Power is out // Power is back // Power is out
## Today¶- Museum closed // ## Tomorrow¶- Museum closed
- Fog // The next update is on 5 January.
Lyon won 3-1 // Lyon won 1-3
Flights to Paris // Flights from Paris
We chose Plan A today // We chose Plan B today
It is 5 degrees // It is -5 degrees
## API¶- Operational // ## Database¶- Operational
## Acme¶- Fixed a crash when the file is missing // ## Globex¶- Fixed a crash when the file is missing
Name: Lamp¶Price: $10 // Name: Desk¶Price: $10
Merger planned https://a.example/1 // Merger blocked https://a.example/1
New post https://a.example/1 // New post https://a.example/2
```¶x = 1¶``` // ```¶x = -1¶```
\ufeff- One thing\r¶\r¶\r¶- Two lamps  \r¶ // Three desks
"""
PARTS = """
Acme cut prices. // Acme cut prices. Globex hired a chef. It pays well. // Globex hired a chef. It pays well.
- Acme cut prices // > Globex hired a chef. Acme cut prices.¶¶Fog // > Globex hired a chef.¶¶Fog
## May 3¶- Sync failed // ## May 3¶- Sync failed¶## May 5¶- Sync failed // ## May 5¶- Sync failed
## A1¶- Rain in Oslo¶¶## B2¶- Fog // ## A1¶- Rain in Oslo¶¶## B2¶- Fog¶- Hail // ## B2¶- Hail
- Acme 2.4¶  - dark mode // - Acme 2.4¶  - dark mode¶  - tabs // - Acme 2.4¶  - tabs
|a|b|¶|-|-|¶|Lamp|$1| // |a|b|¶|-|-|¶|Lamp|$1|¶|Desk|$1| // |a|b|¶|-|-|¶|Desk|$1|
- Fog // - Rain in Oslo¶- **Rain in Oslo** // - Rain in Oslo
- Acme raised prices¶- Rain¶- Fog // * fog¶* Hail¶* Acme has increased prices¶* Rain. // * Hail
"""


@pytest.mark.parametrize("reports", cases(REPEATS))
def test_a_restatement_is_dropped_with_all_around_it(send, reports):
    *_, last = map(send, reports)
    assert last is None


@pytest.mark.parametrize("reports", cases(NEWS))
def test_news_and_returning_states_are_sent_untouched(send, reports):
    assert list(map(send, reports)) == reports
    assert send(reports[-1]) is None


@pytest.mark.parametrize("reports", cases(PARTS))
def test_only_the_new_part_is_sent_with_its_context(send, reports):
    send(reports[0])
    assert send(reports[1]) == reports[2]


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffled_history_yields_exactly_its_new_items(send, seed):
    chance, known = random.Random(seed), []
    words = ["Acme", "Oslo", "lamp", "not", "7", "12", "down", "up", "河", "$3", "beta", "tide"]
    for day in range(10):
        new = [f"- {' '.join(chance.sample(words, 4))} order #{day}{at}" for at in range(3)]
        known += new
        assert sorted(send("\n".join(chance.sample(known, len(known)))).split("\n")) == sorted(new)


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
    assert 1000 < len(sifting.view(db, job.id)) <= 2000
    assert sifting.view(db, job.id, before=start) == ""


def test_a_replay_through_the_product_loses_nothing():
    counts = repeats.replay(repeats.facts([], 4), 4, ledger=True)
    assert counts["new", True] == 12
    assert counts["verbatim", True] == counts["restyled", True] == 0
