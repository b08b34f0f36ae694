import asyncio

import pytest

from veille.runtime.writer import StoreWriter
from veille.settings import Home
from veille.store.opening import open_store

pytestmark = pytest.mark.both_databases


async def test_work_that_fails_is_undone_without_harming_its_batch(home):
    db = open_store(Home())
    db.execute("CREATE TABLE trial (n BIGINT)")
    writer = StoreWriter(db)

    def insert(n):
        db.execute("INSERT INTO trial VALUES (?)", n)
        return 6 // n

    results = await asyncio.gather(
        *(writer.write(lambda n=n: insert(n)) for n in (2, 0, 3)), return_exceptions=True
    )
    await writer.close()

    assert results[0] == 3
    assert type(results[1]) is ZeroDivisionError
    assert results[2] == 2
    assert db.all("SELECT n FROM trial ORDER BY n") == [(2,), (3,)]
    db.close()


async def test_work_that_can_wait_goes_with_the_next_that_cannot_or_at_the_close(home):
    db = open_store(Home())
    writer, done = StoreWriter(db), []
    writer.gather_seconds = 3600

    first = asyncio.create_task(writer.write(lambda: done.append("first"), can_wait=True))
    await asyncio.sleep(0.01)
    assert done == []
    await writer.write(lambda: done.append("second"))
    await first
    assert done == ["first", "second"]

    last = asyncio.create_task(writer.write(lambda: done.append("last"), can_wait=True))
    await asyncio.sleep(0)
    await writer.close()
    await last
    assert done[-1] == "last"
    db.close()
