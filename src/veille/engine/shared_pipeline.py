"""The pipeline of a daemon whose store is on a server, and of a worker, whose machine is one of many."""

import asyncio
import socket
from dataclasses import replace

from veille.engine.context import log
from veille.engine.pipeline import Outcome, Pipeline
from veille.errors import StoreError
from veille.records import Run
from veille.store import runs

RETRY_SECONDS = 1


class SharedPipeline(Pipeline):
    def _failure(self, error: Exception) -> Outcome:
        if isinstance(error, StoreError):
            raise error  # not the job's failure: the run is taken back, and its slot runs again
        return super()._failure(error)

    async def _commit(self, outcome: Outcome) -> Run:
        """Work that is done and paid for waits for a server that is away."""
        try:
            return await super()._commit(outcome)
        except StoreError as error:
            log.warning("Run %s waits to commit: %s", self._claim.run.id, error)
        stored = await self._stored_run()
        if stored and stored.status not in ("running", "interrupted"):
            return stored  # only the answer to COMMIT was lost
        return await super()._commit(outcome)

    async def _stored_run(self) -> Run | None:
        """The run as the store has it, once the store answers."""
        while True:
            try:
                return await asyncio.to_thread(runs.get, self._context.db, self._claim.run.id)
            except StoreError:
                await asyncio.sleep(RETRY_SECONDS)


class WorkerPipeline(SharedPipeline):
    def _failure(self, error: Exception) -> Outcome:
        outcome = super()._failure(error)
        if outcome.status != "blocked":
            return outcome
        # Scripts, skills and keys belong to a machine.
        return replace(outcome, error=f"{outcome.error} (Seen by the worker on {socket.gethostname()}.)")
