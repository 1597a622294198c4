"""Runs a service: gRPC with health and reflection, and /metrics on a thread of its own."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics, start_http_server

from tacit.client.channels import SERVER_OPTIONS
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.interceptors import StatusInterceptor
from tacit.runtime.settings import ServerSettings, SettingsT


@dataclass(frozen=True)
class Service:
    name: str
    """The full protobuf name, such as tacit.v1.ScoringService."""
    add_to_server: Callable[[grpc.aio.Server], None]


@dataclass(frozen=True)
class Endpoints:
    address: str
    metrics_url: str


OpenService = Callable[[SettingsT, CollectorRegistry], AbstractAsyncContextManager[Service]]


@asynccontextmanager
async def serving(open_service: OpenService[SettingsT], settings: SettingsT) -> AsyncIterator[Endpoints]:
    """Serve while the block runs, then let calls in progress finish."""
    disable_created_metrics()
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    async with AsyncExitStack() as stack:
        metrics_port = _serve_metrics(settings, registry, stack)
        service = await stack.enter_async_context(open_service(settings, registry))

        server = grpc.aio.server(interceptors=[StatusInterceptor(registry)], options=SERVER_OPTIONS)
        service.add_to_server(server)
        health_servicer = health.aio.HealthServicer()
        await health_servicer.set(service.name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
        reflection.enable_server_reflection(
            [service.name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
        )
        try:
            port = server.add_insecure_port(f"{host}:{settings.port}")
        except RuntimeError:
            raise InvalidArgumentError(
                f"cannot listen on {host}:{settings.port}; stop what uses it, or choose another --port"
            ) from None

        await server.start()
        stack.push_async_callback(server.stop, settings.drain_seconds)
        stack.push_async_callback(health_servicer.enter_graceful_shutdown)
        yield Endpoints(f"{host}:{port}", f"http://{host}:{metrics_port}/metrics")


def _serve_metrics(settings: ServerSettings, registry: CollectorRegistry, stack: AsyncExitStack) -> int:
    try:
        server, _ = start_http_server(settings.metrics_port, settings.host, registry)
    except OSError as error:
        raise InvalidArgumentError(
            f"cannot serve metrics on {settings.host}:{settings.metrics_port} ({error.strerror}); "
            "choose another --metrics-port"
        ) from None
    stack.callback(server.server_close)
    stack.push_async_callback(asyncio.to_thread, server.shutdown)
    return server.server_port
