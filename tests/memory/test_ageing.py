"""Memory over months: dates, repeats, corrections and a full file."""

import pytest

from tests.support.remembering import add, entries, outside, remove, replace
from veille import ConflictError, InvalidError
from veille.memory.keeper import MemoryKeeper
from veille.think.exposure import Exposure

pytestmark = pytest.mark.both_databases

THREE = "We run PostgreSQL 16. Deploys are frozen on Fridays. The office is in Lyon."


def test_the_model_sees_each_entrys_date_and_author_and_the_file_has_neither(veille, jobs, clock, home):
    clock.set("2030-01-07T23:30:00+00:00")
    jobs.run(jobs.watching("vendor"), add("A fix is expected this week."))
    clock.skip(days=30)
    veille.memory.add("We run PostgreSQL 16.")
    clock.skip(days=60)
    prompt = jobs.prompt(jobs.plain(timezone="Europe/Paris"))
    assert "[2030-01-08, by the job 'vendor'] A fix is expected this week." in prompt
    assert "[2030-02-07, by the user] We run PostgreSQL 16." in prompt
    held = (home / "memories" / "MEMORY.md").read_text()
    assert held == "A fix is expected this week.\n§\nWe run PostgreSQL 16.\n"


def test_an_entry_keeps_its_date_when_it_is_accepted_or_brought_back(veille, jobs, clock):
    clock.set("2030-01-07T12:00:00+00:00")
    jobs.run(jobs.watching(), add("One."), add("Two."))
    clock.skip(days=30)
    veille.memory.accept("One")
    veille.memory.undo(veille.memory.remove("Two").id)
    assert jobs.prompt("watch").count("[2030-01-07, by the user]") == 2


def test_a_date_and_author_that_the_model_copies_are_not_saved(veille, jobs):
    label = "[2030-01-07, by the user]"
    jobs.run(jobs.watching(), add(f"{label} One."), replace(f"{label} One.", f"{label} {label} Two."))
    assert entries(veille) == ["Two."]


def test_one_fact_saved_three_times_is_one_entry(veille, jobs):
    jobs.run(jobs.watching(), add("Acme charges $12"), add("Acme charges $12."))
    jobs.run(jobs.plain(), add("acme charges  $12."), add("Acme charges $1.2"))
    assert entries(veille) == ["Acme charges $12", "Acme charges $1.2"]


def test_replacing_one_phrase_keeps_the_entrys_other_facts(veille, jobs):
    jobs.run(jobs.watching(), add(THREE))
    [result] = jobs.results("watch", replace("PostgreSQL 16", "PostgreSQL 17"))
    assert entries(veille) == [THREE.replace("16", "17")]
    assert result.endswith(THREE.replace("16", "17"))


@pytest.mark.parametrize("text", ["We run PostgreSQL 17.", "MySQL now"])
def test_the_owners_new_text_for_a_few_words_is_the_whole_entry(veille, cli, text):
    cli("memory", "add", "We run PostgreSQL 16.")
    cli("memory", "replace", "PostgreSQL", text)
    assert entries(veille) == [text]


@pytest.fixture
def full(veille, jobs, home):
    veille.jobs.list()
    (home / "config.toml").write_text("memory_limit = 90")
    jobs.run(jobs.watching("first"), add(THREE))


def notices(hook):
    return [post.json["text"].partition("\n")[0].partition(",")[0] for post in hook.posts]


def test_a_full_memory_is_one_alert_and_one_recovery(veille, jobs, hook, full):
    for name in ("second", "third"):
        jobs.watching(name, failure_deliver=hook.url())
    for job in ("second", "third", "second"):
        run = jobs.run(job, add("Acme charges $12 for a seat."), replace("PostgreSQL", "All is as usual."))
        assert run.warnings[-1] == "MEMORY.md is full, so an entry was not saved."
    jobs.run("second")
    jobs.run("third", add("Tea."))
    assert notices(hook) == ['"second" cannot save to memory.']
    assert entries(veille) == [THREE, "Tea."]

    veille.memory.remove("PostgreSQL")
    jobs.run("third"), jobs.run("second")
    assert notices(hook)[1:] == ['"second" can save to memory again']


def test_a_job_that_makes_room_itself_alerts_nobody(veille, jobs, full):
    fact = "Acme charges $12 for a seat."
    run = jobs.run("first", add(fact), replace("PostgreSQL", "PG 16, no Friday ship, Lyon."), add(fact))
    assert entries(veille) == ["PG 16, no Friday ship, Lyon.", fact]
    assert run.warnings == ()
    assert veille.incidents.list() == []


def test_a_text_that_no_memory_could_hold_alerts_nobody(veille, jobs, full):
    jobs.run("first", add("word " * 100), remove("nothing of the kind"))
    assert veille.incidents.list() == []


@pytest.fixture
def keeper(veille):
    return MemoryKeeper(veille.home, veille._session.db)


@pytest.fixture
def accept(veille, keeper):
    def accept(ask):
        with veille._session.db.transaction():
            done = keeper.accept(ask.request, veille.now())
        keeper.sync(veille.now())
        return done

    return accept


def exposed(keeper, **options):
    return keeper.draft(job_id="job", run_id="run", exposure=Exposure(True), **options)


def test_a_refused_correction_is_asked_for_once_and_in_full(veille, keeper, accept):
    veille.memory.add(THREE)
    draft = exposed(keeper)
    for _ in range(2):
        with pytest.raises(InvalidError, match="waits for the owner"):
            draft.replace("memory", "PostgreSQL 16", "PostgreSQL 17\u2063")
    [ask] = draft.asks
    assert ask.text == "In MEMORY.md, replace '{}' with '{}'".format(THREE, THREE.replace("16", r"17\u2063"))
    assert accept(ask).startswith("Replaced in MEMORY.md")
    assert (entries(veille), outside(veille)) == ([THREE.replace("16", "17\u2063")], [])
    with pytest.raises(ConflictError, match="changed or removed"):
        accept(ask)


def test_the_shortening_of_anothers_entry_is_asked_for(veille, keeper, accept, full):
    draft = exposed(keeper)
    with pytest.raises(InvalidError, match="too full"):
        draft.add("memory", "Acme charges $12 for a seat.")
    with pytest.raises(InvalidError, match="waits for the owner"):
        draft.replace("memory", "PostgreSQL", "PG 16 in Lyon.")
    accept(*draft.asks)
    assert entries(veille) == ["PG 16 in Lyon."]


def test_each_hidden_entry_is_asked_for_after_what_was_refused(veille, keeper, accept, full):
    veille.memory.add("Tea.")
    draft = exposed(keeper, hides_outside=True)
    with pytest.raises(InvalidError, match="waits for the owner"):
        draft.remove("memory", "Tea")
    assert [accept(ask).partition(":")[0] for ask in draft.asks] == [
        "Removed from MEMORY.md",
        "Made your own in MEMORY.md",
    ]
    assert exposed(keeper, hides_outside=True).owners_texts() == [THREE]


def test_an_exposed_chat_asks_for_every_change_and_a_yes_needs_room(veille, keeper, accept, full):
    draft = exposed(keeper, asks_first=True)
    draft.add("user", "Likes tea.")
    draft.add("memory", "Acme charges $12 for a seat.")
    with pytest.raises(InvalidError, match="longer than all"):
        draft.add("memory", "word " * 100)
    assert draft.operations == []
    fits, does_not = draft.asks
    assert accept(fits) == 'Added to USER.md: "Likes tea."'
    with pytest.raises(InvalidError, match="too full"):
        accept(does_not)


def test_only_the_owners_words_count_as_shown_addresses(veille, jobs, keeper):
    veille.memory.add("The owner's.")
    jobs.run(jobs.plain(), add("A model's."))
    jobs.run(jobs.watching(), add("A page's."))
    assert exposed(keeper).owners_texts() == ["The owner's."]
