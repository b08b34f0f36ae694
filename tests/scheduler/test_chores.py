import asyncio

import pytest

from veille.runtime.context import Context
from veille.scheduler.chores import Chores

pytestmark = pytest.mark.both_databases


async def test_a_failing_store_alerts_once_stops_the_heartbeat_and_recovers_when_calm(
    veille, hook, site, clock, monkeypatch
):
    monkeypatch.setenv("VEILLE_HEARTBEAT_URL", site.url())
    veille.jobs.create("1h", "Go.", deliver=hook.url())
    session = veille._session
    async with Context(veille.home, session.db, session.owners, clock).open("daemon") as context:
        chores, seen = Chores(context), []
        for minutes, trouble in ((0, "Full."), (2, "Full."), (2, None), (2, "Full."), (6, None)):
            clock.skip(minutes=minutes)
            chores.start(trouble)
            await asyncio.gather(*chores.tasks.values())
            seen.append((len(hook.posts), len(site.requests)))

    assert seen == [(1, 0), (1, 0), (1, 1), (1, 1), (2, 2)]
    assert [post.json["kind"] for post in hook.posts] == ["alert", "recovery"]
