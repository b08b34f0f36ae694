"""Keep the rests of hosts in the store, so that they outlast a restart and bind every worker."""

from collections.abc import Callable
from datetime import datetime

from veille.net.hosts import Rests
from veille.net.rests import Rest
from veille.runtime.writer import StoreWriter
from veille.store import hosts
from veille.store.database import Database


class StoredRests(Rests):
    def __init__(self, db: Database, writer: StoreWriter, now: Callable[[], datetime]) -> None:
        super().__init__(now)
        self._db, self._writer = db, writer

    def get(self, host: str) -> Rest | None:
        return hosts.get(self._db, host)

    async def change(self, host: str, decide: Callable[[Rest | None], Rest]) -> Rest:
        def write() -> Rest:
            hosts.save(self._db, host, rest := decide(self.get(host)))
            return rest

        return await self._writer.write(write, durable=False)
