"""A daemon that cannot run jobs says so, to the targets that it last knew."""

from contextlib import asynccontextmanager

import pytest

from tests.support.command import script, started, wait_until
from tests.support.tables import table
from veille.runtime.context import Context
from veille.scheduler.watchdog import Watchdog


def kinds(hook):
    return [post.json["kind"] for post in hook.posts if post.status == 200]


@pytest.fixture
def job(veille, home, hook):
    name = script(home, "s.sh", "")
    (home / "config.toml").write_text(f'[targets]\nteam = "{hook.url()}"\n')
    return veille.jobs.create("every 1s", script=name, no_agent=True, deliver="team")


@asynccontextmanager
async def watching(veille, clock):
    session = veille._session
    async with Context(veille.home, session.db, session.owners, clock).open("daemon") as context:
        watchdog = Watchdog(context)
        await watchdog.look()
        yield watchdog


@table(
    ("file", "slip"),
    {
        "config.toml is not TOML": ("config.toml", lambda text: text + "model = oops\n"),
        ".env has a broken line": (".env", lambda text: text + 'KEY="open\n'),
        "the table of targets is misspelt": ("config.toml", lambda text: text.replace("targets", "targts")),
    },
)
def test_a_slip_in_the_settings_alerts_once_and_recovers(veille, job, home, hook, file, slip):
    (home / file).touch()
    sound = (home / file).read_text()
    with started("serve", "--no-web"):
        wait_until(lambda: veille.runs.list(job.id))
        (home / file).write_text(slip(sound))
        wait_until(lambda: hook.posts)
        (home / file).write_text(sound)
        wait_until(lambda: len(hook.posts) > 1)
    assert kinds(hook) == ["alert", "recovery"]


def overwrite(home):
    for name in ("veille.db", "veille.db-wal"):
        with (home / name).open("r+b") as file:
            file.write(b"x" * (home / name).stat().st_size)


@table("damage", {"overwritten": overwrite, "removed": lambda home: (home / "veille.db").unlink()})
async def test_a_damaged_store_alerts_once(veille, job, home, hook, clock, damage):
    async with watching(veille, clock) as watchdog:
        damage(home)
        await watchdog.look()
        await watchdog.look()
    assert kinds(hook) == ["alert"]
    assert "veille.db" in hook.posts[0].json["text"]


async def test_an_alert_is_sent_again_until_the_target_takes_it(veille, job, home, hook, clock):
    async with watching(veille, clock) as watchdog:
        (home / "config.toml").write_text("oops")
        for hook.post_status in (503, 200, 200):
            await watchdog.look()
            clock.skip(minutes=1)
    assert [post.status for post in hook.posts] == [503, 200]
