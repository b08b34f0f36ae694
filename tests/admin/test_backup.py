"""`backup` and `restore`."""

import gzip
import io
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest

from tests.support.command import script, started, wait_until
from tests.support.tables import table
from veille import ConflictError, InvalidError, NotFoundError, StoreError, Veille, VeilleError
from veille.admin import backup
from veille.admin.backup import archive as backup_archive

pytestmark = pytest.mark.slow


@pytest.fixture
def archive(veille, home, tmp_path):
    """A backup of a home that has something of everything."""
    job = veille.jobs.create("1h", name="greet", script=script(home, "hi.sh", "echo hi"), no_agent=True)
    (home / "scripts/hi.sh").chmod(0o750)
    (home / ".env").write_text("OPENAI_API_KEY=one\n")
    (home / "config.toml").write_text("max_runs = 9\n")
    (home / "skills/café").mkdir()
    (home / "skills/café/SKILL.md").write_text("Be brief.")
    veille.memory.add("Likes tea.")
    veille.runs.now(job.id)
    veille.backups.create(tmp_path / "b.tar.gz")
    return tmp_path / "b.tar.gz"


def files(folder):
    found = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: (path.read_bytes(), path.stat().st_mode)
        for name, path in found.items()
        if not name.startswith(("veille.db", "locks", "backups"))
    }


def names(veille):
    return sorted(job.name for job in veille.jobs.list())


def repack(archive, *extra, store=None):
    with tarfile.open(archive) as tar:
        store = store or tar.extractfile("veille.db").read()
    with tarfile.open(archive, "w:gz") as tar:
        first = tarfile.TarInfo("veille.db")
        first.size = len(store)
        tar.addfile(first, io.BytesIO(store))
        for member in extra:
            tar.addfile(member)


def member(name, kind=tarfile.REGTYPE, **fields):
    info = tarfile.TarInfo(name)
    for field, value in {"type": kind, **fields}.items():
        setattr(info, field, value)
    return info


def with_sql(archive, sql):
    with tarfile.open(archive) as tar:
        (store := archive.with_suffix(".db")).write_bytes(tar.extractfile("veille.db").read())
    with closing(sqlite3.connect(store)) as raw:
        raw.executescript(sql)
    repack(archive, store=store.read_bytes())


def with_damaged_store(archive):
    with tarfile.open(archive) as tar:
        store = tar.extractfile("veille.db").read()
    repack(archive, store=store[:8192] + b"\xff" * 16384 + store[24576:])


def test_a_backup_brings_the_whole_home_to_an_empty_one(archive, home, tmp_path):
    with Veille(tmp_path / "new") as new:
        restored = new.backups.restore(archive)
        assert restored.jobs == 1
        assert restored.former is None
        assert files(new.home.path) == files(home)
        assert [run.report for run in new.runs.list("greet")] == ["hi"]
        assert new.runs.now("greet").report == "hi"
    private = (archive, tmp_path / "new/veille.db", tmp_path / "new")
    assert [path.stat().st_mode & 0o777 for path in private] == [0o600, 0o600, 0o700]


def test_a_backup_inside_the_home_holds_no_locks_and_no_backups(veille, archive, home):
    for name in ("backups/old.tar.gz", "monday.tgz", "now.tar.gz", "now.tar.gz"):
        veille.backups.create(home / name)
    with tarfile.open(home / "now.tar.gz") as inside, tarfile.open(archive) as outside:
        assert inside.getnames() == outside.getnames()
    veille.backups.restore(home / "now.tar.gz")
    assert (home / "now.tar.gz").exists()


def test_links_are_saved_as_their_content_and_oddities_are_named(veille, archive, home, tmp_path):
    (tmp_path / "far.sh").write_text("echo far")
    for name, target in {"far.sh": tmp_path / "far.sh", "gone": "nowhere", "up": ".."}.items():
        (home / "scripts" / name).symlink_to(target)
    os.mkfifo(home / "pipe")
    assert veille.backups.create(archive).skipped == ("pipe", "scripts/gone", "scripts/up")
    with tarfile.open(archive) as tar:
        assert tar.extractfile("scripts/far.sh").read() == b"echo far"


@pytest.mark.parametrize("name", ["veille.db", "veille.db-wal", ".env", "scripts", "no/such/folder.tgz"])
def test_a_backup_replaces_nothing_but_a_backup(veille, archive, home, name):
    before = files(home)
    with pytest.raises(VeilleError):
        veille.backups.create(home / name)
    assert files(home) == before
    assert names(veille) == ["greet"]


def test_a_home_without_a_store_does_not_replace_a_good_backup(archive, tmp_path):
    with Veille(tmp_path / "typo") as wrong, pytest.raises(NotFoundError, match="VEILLE_HOME"):
        wrong.backups.create(archive)


def test_restore_keeps_what_the_home_held(veille, archive, home):
    saved, journal = files(home), veille.memory.log()
    veille.jobs.create("1h", "Go.", name="later")
    veille.memory.add("Likes coffee.")
    script(home, "later.sh", "true")
    (home / "config.toml").write_text("broken = [")
    before = files(home)

    former = veille.backups.restore(archive).former

    veille.runs.now("greet")  # it merges the memory files with the store
    assert names(veille) == ["greet"]
    assert files(home) == saved
    assert veille.memory.log() == journal
    with Veille(former) as old:
        assert files(old.home.path) == before
        assert names(old) == ["greet", "later"]


@table("damage", {"overwritten": lambda data: b"junk" * 999, "cut short": lambda data: data[:9000]})
def test_restore_mends_a_damaged_store_and_keeps_its_bytes(veille, archive, home, damage):
    veille.close()
    (home / "veille.db").write_bytes(damaged := damage((home / "veille.db").read_bytes()))
    good = archive.read_bytes()
    with pytest.raises(StoreError, match="damaged"):
        veille.backups.create(archive)
    assert archive.read_bytes() == good

    former = veille.backups.restore(archive).former

    assert names(veille) == ["greet"]
    assert (home / former / "veille.db").read_bytes() == damaged


def test_a_damaged_store_is_not_swapped_under_a_running_process(veille, archive, home):
    veille.close()
    (home / "veille.db").write_text("junk" * 999)
    owner = veille._session.owners.join("daemon")
    with pytest.raises(ConflictError, match="Stop that process"):
        veille.backups.restore(archive)
    veille._session.owners.leave(owner)


BAD = {
    "no such file": lambda file: file.unlink(),
    "not a .tar.gz": lambda file: file.write_text("hello"),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:-4]),
    "CRC": lambda file: file.write_bytes(file.read_bytes()[:-8] + bytes(8)),
    "no veille.db": lambda file: file.write_bytes(gzip.compress(bytes(10240))),
    "'../out' points outside": lambda file: repack(file, member("../out")),
    "points outside": lambda file: repack(file, member(str(file.parent / "out"))),
    "'soft' is a link": lambda file: repack(file, member("soft", tarfile.SYMTYPE, linkname="..")),
    "'hard' is a link": lambda file: repack(file, member("hard", tarfile.LNKTYPE, linkname="veille.db")),
    "special file": lambda file: repack(file, member("pipe", tarfile.FIFOTYPE)),
    "no place": lambda file: repack(file, member("veille.db-wal")),
    "twice": lambda file: repack(file, member("a"), member("a")),
    "nested": lambda file: repack(file, member("a/" * 99 + "a")),
    "header is too large": lambda file: repack(file, member("a", pax_headers={"comment": "x" * 2**21})),
    "64 GiB": lambda file: file.write_bytes(
        gzip.compress(member("big", size=backup_archive.MAX_BYTES + 1).tobuf())
    ),
    "store is damaged": with_damaged_store,
    "not veille's": lambda file: with_sql(file, "DROP TABLE migrations"),
    "newer veille": lambda file: with_sql(file, "INSERT INTO migrations VALUES (999)"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_archive_changes_nothing(veille, archive, home, fault):
    BAD[fault](archive)
    veille.jobs.create("1h", "Go.", name="later")
    contents, listing = files(home), sorted(home.iterdir())
    with pytest.raises((InvalidError, StoreError)) as refusal:
        veille.backups.restore(archive)
    assert fault in str(refusal.value).replace(str(archive), "")
    assert files(home) == contents
    assert sorted(home.iterdir()) == listing
    assert names(veille) == ["greet", "later"]
    assert not (archive.parent / "out").exists()


def test_nothing_is_restored_unless_the_former_content_can_be_kept(veille, archive, home):
    veille.jobs.create("1h", "Go.", name="later")
    (home / "backups").write_text("in the way")
    with pytest.raises(StoreError):
        veille.backups.restore(archive)
    assert names(veille) == ["greet", "later"]


def test_under_a_daemon_the_run_under_way_is_dropped_and_its_slot_is_redone(veille, home, tmp_path):
    begun, gate, archive = tmp_path / "begun", tmp_path / "gate", tmp_path / "b.tar.gz"
    waits = f"mkdir {begun} || {{ echo again; exit; }}\nuntil [ -e {gate} ]; do sleep 0.05; done; echo stale"
    job = veille.jobs.create("1h", script=script(home, "wait.sh", waits), no_agent=True)
    veille.jobs.resume(job.id, run_now=True)
    with started("serve") as daemon:
        wait_until(begun.exists)
        veille.backups.create(archive)
        veille.backups.restore(archive)
        gate.touch()
        wait_until(lambda: veille.runs.list(job.id)[0].status == "reported")

    history = [(run.status, run.report) for run in veille.runs.list(job.id)]
    assert daemon.returncode == 0
    assert history == [("reported", "again"), ("interrupted", None)]


@table(
    ("change", "kept"),
    {
        "it shrinks": (lambda file: file.write_text("new"), b"new"),
        "it grows": (lambda file: file.write_text("new" * 9000), b"new" * 9000),
        "it is removed": (lambda file: file.unlink(), None),
    },
)
@pytest.mark.parametrize("moment", ["before it is read", "while it is read"])
def test_a_script_may_rewrite_a_file_meanwhile(archive, veille, home, monkeypatch, change, kept, moment):
    (file := home / "state.txt").write_text("old" * 1000)
    changes, is_backup, copy = [change], backup.is_backup, shutil.copyfileobj

    def looking(path):
        if path == file and moment == "before it is read":
            changes.pop()(file)
        return is_backup(path)

    def copying(source, target):
        target.write(source.read(10))
        if source.name == str(file) and changes:
            changes.pop()(file)
        copy(source, target)

    monkeypatch.setattr(backup, "is_backup", looking)
    monkeypatch.setattr(shutil, "copyfileobj", copying)
    veille.backups.create(archive)
    with tarfile.open(archive) as tar:
        found = tar.extractfile("state.txt").read() if "state.txt" in tar.getnames() else None
    assert not changes
    assert found == (b"old" * 1000 if kept is None and moment == "while it is read" else kept)
