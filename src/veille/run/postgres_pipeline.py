"""Pipelines for a store on PostgreSQL, which can go away in the middle of a run and come back."""

import asyncio
import socket
from dataclasses import replace

from veille.errors import StoreError
from veille.records import Run
from veille.run.pipeline import Outcome, Pipeline
from veille.runtime.context import log
from veille.store import runs
from veille.util.language import phrase

STORE_RETRY_SECONDS = 1


class OutageTolerantPipeline(Pipeline):
    """Used by `serve` and workers: an outage of the store does not count as a failure of the job."""

    def _failure(self, error: Exception) -> Outcome:
        if isinstance(error, StoreError):
            raise error  # not the job's failure: the run is taken back, and its slot runs again
        return super()._failure(error)

    async def _commit(self, outcome: Outcome) -> Run:
        """If the server is away, wait for it and commit again, since the run is already paid for."""
        try:
            return await super()._commit(outcome)
        except StoreError as error:
            log.warning("Run %s waits to commit: %s", self._claim.run.id, error)
        stored = await self._wait_for_stored_run()
        if stored and stored.status not in ("running", "interrupted"):
            return stored  # the first commit worked, and only its answer was lost
        return await super()._commit(outcome)

    async def _wait_for_stored_run(self) -> Run | None:
        """Read the run from the store, and keep trying until the server answers."""
        while True:
            try:
                return await asyncio.to_thread(runs.get, self._context.db, self._claim.run.id)
            except StoreError:
                await asyncio.sleep(STORE_RETRY_SECONDS)


class WorkerPipeline(OutageTolerantPipeline):
    """Names the host when a run is blocked, since each machine has its own scripts, skills and keys."""

    def _failure(self, error: Exception) -> Outcome:
        outcome = super()._failure(error)
        if outcome.status != "blocked":
            return outcome
        return replace(
            outcome,
            error=phrase(
                "{error} (Seen by the worker on {host}.)", error=outcome.error, host=socket.gethostname()
            ),
        )
