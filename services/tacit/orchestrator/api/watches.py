"""Follows runs for their watchers, with one query a round however many there are."""

import asyncio
import time
from collections.abc import AsyncIterator

from tacit.orchestrator.cluster.lifecycle import Lifecycle
from tacit.orchestrator.store.runs import ACTIVE, RunStore, StoredRun
from tacit.v1 import run_pb2

_SHORTEST_ROUND_SECONDS, _ROUND_SECONDS = 0.02, 0.2


class Watches:
    def __init__(self, runs: RunStore, lifecycle: Lifecycle) -> None:
        self._runs, self._lifecycle = runs, lifecycle
        self._wanted: set[str] = set()
        self._round: asyncio.Task[dict[str, StoredRun]] | None = None

    async def follow(self, run_id: str) -> AsyncIterator[run_pb2.Run]:
        """The run now and after each change, until it has ended."""
        start_time = time.monotonic()
        run = await asyncio.to_thread(self._runs.get, run_id)
        yield run.message
        while run.state in ACTIVE:
            self._lifecycle.raise_if_disk_was_full(since=start_time)
            # So that a short run is not seen to end much later than it did.
            seconds = min(max((time.monotonic() - start_time) / 10, _SHORTEST_ROUND_SECONDS), _ROUND_SECONDS)
            earlier, run = run, await self._next(run_id, seconds)
            if run.message != earlier.message:
                yield run.message

    async def _next(self, run_id: str, seconds: float) -> StoredRun:
        self._wanted.add(run_id)
        self._round = self._round or asyncio.create_task(self._read_wanted(seconds))
        # A watcher that leaves must not cancel the round for the others.
        return (await asyncio.shield(self._round))[run_id]

    async def _read_wanted(self, seconds: float) -> dict[str, StoredRun]:
        await asyncio.sleep(seconds)
        wanted, self._wanted, self._round = self._wanted, set(), None
        runs = await asyncio.to_thread(self._runs.several, wanted)
        return {run.attempt.run_id: run for run in runs}
