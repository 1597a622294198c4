"""Puts the orchestrator service together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from prometheus_client import CollectorRegistry

from tacit.orchestrator.api.servicer import OrchestratorServicer
from tacit.orchestrator.metrics import OrchestratorMetrics
from tacit.orchestrator.orchestrator import Orchestrator
from tacit.orchestrator.settings import OrchestratorSettings
from tacit.runtime.serving import Service
from tacit.v1 import orchestrator_pb2_grpc


@asynccontextmanager
async def open_service(settings: OrchestratorSettings, registry: CollectorRegistry) -> AsyncIterator[Service]:
    orchestrator = await asyncio.to_thread(Orchestrator, settings)
    await asyncio.to_thread(orchestrator.start)
    registry.register(OrchestratorMetrics(orchestrator.parts))
    add = partial(
        orchestrator_pb2_grpc.add_OrchestratorServiceServicer_to_server, OrchestratorServicer(orchestrator)
    )
    try:
        yield Service(
            "tacit.v1.OrchestratorService", add, on_shutdown=orchestrator.parts.lifecycle.begin_draining
        )
    finally:
        await asyncio.to_thread(orchestrator.stop)
