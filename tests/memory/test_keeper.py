import os
import re
import resource
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from veille.errors import ConflictError, InvalidError, NotFoundError, StoreError
from veille.memory import files
from veille.memory.api import Memory
from veille.memory.keeper import MemoryKeeper
from veille.settings import MAX_FILE_BYTES, Home
from veille.store.opening import open_store
from veille.think.exposure import Exposure

pytestmark = pytest.mark.both_databases


NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.create()
    return home


@pytest.fixture
def db(home):
    db = open_store(home)
    yield db
    db.close()


@pytest.fixture
def keeper(home, db):
    return MemoryKeeper(home, db)


@pytest.fixture
def memory(home, db):
    return Memory(home, db)


@pytest.fixture
def file(keeper):
    return keeper.path("memory")


def save(file, *entries):
    file.write_text("\n§\n".join(entries) + "\n", encoding="utf-8")


def held(file):
    return file.read_text(encoding="utf-8").strip().split("\n§\n")


def start_run(keeper, job="job", outside=False):
    return keeper.draft(job_id=job, run_id="run", exposure=Exposure(outside))


def commit(keeper, draft):
    warnings = keeper.apply(draft, NOW)
    keeper.sync(NOW)
    return warnings


def test_a_run_writes_only_at_commit_and_is_journalled(keeper, memory, file):
    draft = start_run(keeper)
    draft.add("memory", "fact")
    assert not file.exists()
    assert commit(keeper, draft) == []
    assert held(file) == ["fact"]
    assert file.stat().st_mode & 0o777 == 0o600
    [change] = memory.log()
    assert change.time == NOW
    assert change.author == "agent"
    assert change.job_id == "job"
    assert change.run_id == "run"


def test_a_commit_that_fails_leaves_no_trace(keeper, memory, db, file):
    draft = start_run(keeper)
    draft.add("memory", "fact")

    def fail():
        with db.transaction():
            keeper.apply(draft, NOW)
            raise ConflictError("The claim is lost")

    with pytest.raises(ConflictError):
        fail()
    assert memory.log() == []
    assert not file.exists()


def test_a_crash_after_commit_is_repaired_around_later_hand_edits(keeper, file):
    save(file, "one", "two", "three")
    draft = start_run(keeper)
    draft.replace("memory", "one", "1")
    draft.remove("memory", "two")
    draft.add("memory", "four")
    keeper.apply(draft, NOW)
    save(file, "zero", "one", "two", "three")
    keeper.sync(NOW)
    assert held(file) == ["zero", "1", "three", "four"]


def test_a_crash_after_the_file_is_written_repeats_nothing(keeper, memory, file):
    save(file, "one")
    draft = start_run(keeper)
    draft.replace("memory", "one", "1")
    keeper.apply(draft, NOW)
    save(file, "1")
    assert [change.after for change in memory.log()] == ["1", "one"]
    assert held(file) == ["1"]


def test_hand_edits_are_journalled_and_can_be_undone(keeper, memory, file):
    save(file, "one", "two", "three")
    keeper.sync(NOW)
    save(file, "1", "two")
    assert [(c.author, c.before, c.after) for c in memory.log(2)] == [
        ("file", "three", None),
        ("file", "one", "1"),
    ]
    memory.undo()
    memory.undo()
    assert held(file) == ["one", "two", "three"]


def test_a_deleted_file_is_forgotten_until_that_is_undone(memory, file):
    memory.add("fact")
    file.unlink()
    assert memory.show("memory")[0].entries == ()
    memory.undo()
    assert held(file) == ["fact"]


def test_a_hand_edit_during_a_run_wins_and_the_run_is_told(keeper, file):
    save(file, "tea at four")
    draft = start_run(keeper)
    draft.replace("memory", "tea", "tea at five")
    draft.add("memory", "no sugar")
    save(file, "tea at six")
    [warning] = commit(keeper, draft)
    assert "tea at five" in warning
    assert held(file) == ["tea at six", "no sugar"]


def test_an_entry_reworded_on_both_sides_keeps_both_wordings(keeper, file):
    save(file, "old")
    draft = start_run(keeper)
    draft.replace("memory", "old", "the model's")
    keeper.apply(draft, NOW)
    save(file, "the person's")
    keeper.sync(NOW)
    assert held(file) == ["the person's", "the model's"]


def test_a_run_that_read_outside_text_cannot_remove_what_a_person_wrote_meanwhile(keeper, file):
    draft = start_run(keeper, outside=True)
    draft.add("memory", "fact")
    draft.remove("memory", "fact")
    save(file, "fact")
    assert len(commit(keeper, draft)) == 1
    assert held(file) == ["fact"]


def test_two_runs_that_each_fit_both_keep_their_entry(home, keeper, file):
    (home.path / "config.toml").write_text("memory_limit = 5")
    first, second = start_run(keeper), start_run(keeper, "other")
    first.add("memory", "first")
    second.add("memory", "other")
    assert commit(keeper, first) + commit(keeper, second) == []
    assert held(file) == ["first", "other"]


def test_a_file_over_its_limit_loads_whole(keeper, memory, file):
    save(file, "x" * 9000)
    assert "x" * 9000 in start_run(keeper).for_prompt()
    with pytest.raises(InvalidError, match="9,000 of 8,000"):
        memory.add("more")


def test_an_unreadable_file_is_reported_and_costs_a_run_nothing(keeper, file):
    draft = start_run(keeper)
    draft.add("memory", "fact")
    file.write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    assert keeper.apply(draft, NOW) == []
    with pytest.raises(InvalidError, match="over the limit"):
        keeper.sync(NOW)
    save(file, "shorter")
    keeper.sync(NOW)
    assert held(file) == ["shorter", "fact"]


@pytest.mark.own_store  # uses a PRAGMA
def test_looking_and_an_idle_sync_write_nothing(keeper, memory, db, file):
    save(file, "one", "two")
    keeper.sync(NOW)
    db.execute("PRAGMA query_only = ON")
    written = file.stat().st_mtime_ns
    keeper.sync(NOW)
    assert file.stat().st_mtime_ns == written
    save(file, "two", "new", "one")
    assert memory.show("memory")[0].entries == ("two", "new", "one")
    assert re.findall("by the user] (.*)", start_run(keeper).for_prompt()) == ["two", "new", "one"]


def test_a_linked_file_stays_linked_and_keeps_its_mode(memory, file, tmp_path):
    real = tmp_path / "notes.md"
    save(real, "one", "two")
    real.chmod(0o640)
    file.symlink_to(real)
    memory.remove("one")
    assert file.is_symlink()
    assert held(real) == ["two"]
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_broken_link_does_not_empty_memory(keeper, memory, file, tmp_path):
    memory.add("fact")
    file.rename(tmp_path / "away")
    file.symlink_to(tmp_path / "unmounted")
    with pytest.raises(InvalidError, match="not a file"):
        keeper.sync(NOW)
    (tmp_path / "away").rename(tmp_path / "unmounted")
    assert len(memory.log()) == 1


@pytest.mark.parametrize("new", [b"old and more", b"other"])
def test_a_file_that_changed_since_it_was_read_is_not_written(file, new):
    file.write_bytes(b"edited")
    assert not files.write_if_unchanged(file, b"old", new)
    assert file.read_bytes() == b"edited"
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("new", [b"old and much more", b"something else"])
def test_a_full_disk_leaves_the_file_as_it_was(file, new):
    file.write_bytes(b"old")
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, hard))
    try:
        with pytest.raises(StoreError, match="Cannot write"):
            files.write_if_unchanged(file, b"old", new)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
    assert file.read_bytes() == b"old"


def test_undo_walks_back_and_can_itself_be_undone(memory, file):
    memory.add("one")
    memory.replace("one", "two")
    undone = memory.undo()
    assert held(file) == ["one"]
    memory.undo(undone.id)
    assert held(file) == ["two"]
    memory.undo()
    memory.undo()
    assert file.read_bytes() == b""
    with pytest.raises(NotFoundError):
        memory.undo()


def test_undo_refuses_a_change_that_is_unknown_or_overtaken(memory):
    added = memory.add("one")
    memory.replace("one", "two")
    with pytest.raises(ConflictError, match="changed since"):
        memory.undo(added.id)
    with pytest.raises(NotFoundError):
        memory.undo(10**30)


def test_homes_that_share_a_store_share_their_edits(postgres, db, tmp_path):
    keepers = []
    for name in ("here", "there"):
        home = Home(tmp_path / name)
        home.create()
        keepers.append(MemoryKeeper(home, db))
    here, there = keepers
    save(here.path("user"), "one", "two")
    here.sync(NOW)
    there.sync(NOW)
    save(there.path("user"), "1", "two")
    save(here.path("user"), "one", "two", "three")
    for each in (there, here, there):
        each.sync(NOW)
    assert held(here.path("user")) == held(there.path("user")) == ["1", "two", "three"]


WRITERS = """
import multiprocessing
from veille.memory.api import Memory
from veille.settings import Home
from veille.store.opening import open_store

def write(number):
    memory = Memory(Home(), open_store(Home()))
    start.wait()
    for turn in range(3):
        print(memory.add(f"writer {number} turn {turn}").id, flush=True)

forks = multiprocessing.get_context("fork")
start = forks.Barrier(20)
for number in range(20):
    forks.Process(target=write, args=(number,)).start()
"""


def test_twenty_writers_and_a_person_lose_nothing(home, memory, file):
    expected = [f"writer {number} turn {turn}" for number in range(20) for turn in range(3)]
    memory.add("first")
    environment = {**os.environ, "VEILLE_HOME": str(home.path)}
    with subprocess.Popen(
        [sys.executable, "-c", WRITERS], env=environment, stdout=subprocess.PIPE
    ) as writers:
        for number, _ in enumerate(writers.stdout):
            expected.append(f"by hand {number}")
            with file.open("a", encoding="utf-8") as stream:
                stream.write(f"§\n{expected[-1]}\n")
    assert sorted(held(file)) == sorted(["first", *expected])
    assert sorted(change.after for change in memory.log(1000)) == sorted(["first", *expected])
