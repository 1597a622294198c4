"""Puts the scoring service together."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager

from prometheus_client import CollectorRegistry

from tacit.runtime.serving import Service
from tacit.scoring.metrics import ScoreCollector
from tacit.scoring.scorekeeper import Scorekeeper
from tacit.scoring.servicer import ScoringServicer
from tacit.scoring.settings import ScoringSettings
from tacit.scoring.store.runs import RunStore
from tacit.v1 import scoring_pb2, scoring_pb2_grpc

# Together they stay within the 15 connections of SQLAlchemy's pool, with some left for /metrics.
_QUICK_THREADS = 8
_HEAVY_THREADS = 2


@asynccontextmanager
async def open_service(settings: ScoringSettings, registry: CollectorRegistry) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        store = await asyncio.to_thread(RunStore, settings.database_url)
        stack.callback(store.engine.dispose)
        quick, heavy = (ThreadPoolExecutor(count, "scoring") for count in (_QUICK_THREADS, _HEAVY_THREADS))
        for executor in (quick, heavy):
            stack.push_async_callback(asyncio.to_thread, executor.shutdown, cancel_futures=True)
        collector = ScoreCollector(store, settings.adhoc_expiry_seconds)
        registry.register(collector)
        stack.callback(registry.unregister, collector)
        servicer = ScoringServicer(Scorekeeper(store, registry), quick, heavy)
        yield Service(
            scoring_pb2.DESCRIPTOR.services_by_name["ScoringService"].full_name,
            lambda server: scoring_pb2_grpc.add_ScoringServiceServicer_to_server(servicer, server),
        )
