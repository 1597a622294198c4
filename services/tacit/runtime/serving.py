"""Runs a service: gRPC with health and reflection, and /metrics on a thread of its own."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics

from tacit.client.channels import SERVER_OPTIONS, is_loopback
from tacit.client.credentials import read_authorities, read_key_pair
from tacit.runtime.access import Tokens, refuse_open_network
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.interceptors import StatusInterceptor
from tacit.runtime.listening import address_of, listen
from tacit.runtime.logs import tracer_for
from tacit.runtime.metrics_server import serving_metrics
from tacit.runtime.settings import ServerSettings, SettingsT

logger = logging.getLogger(__name__)
READINESS = "readiness"
"""The name under which health says whether a service can work. Under no name, it says that it is alive."""
_READINESS_SECONDS = 1


@dataclass(frozen=True)
class Service:
    name: str
    """The full protobuf name, such as tacit.v1.ScoringService."""
    add_to_server: Callable[[grpc.aio.Server], None]
    on_shutdown: Callable[[], None] | None = None
    """Called as draining begins, so that the service can stop taking new work."""
    is_ready: Callable[[], bool] = lambda: True
    """Must not block."""


@dataclass(frozen=True)
class Endpoints:
    address: str
    metrics_url: str
    health_address: str | None = None


OpenService = Callable[[SettingsT, CollectorRegistry], AbstractAsyncContextManager[Service]]


@asynccontextmanager
async def serving(open_service: OpenService[SettingsT], settings: SettingsT) -> AsyncIterator[Endpoints]:
    """Serve while the block runs, then let calls in progress finish."""
    # Check all settings before a model loads or a run resumes.
    tokens = Tokens(settings)
    refuse_open_network(settings, tokens)
    tls = check_listening(settings)

    async with AsyncExitStack() as stack:
        registry, metrics_url = await stack.enter_async_context(observing(settings, tokens))
        interceptor = StatusInterceptor(settings, tokens, registry)
        service = await stack.enter_async_context(open_service(settings, registry))
        stack.push_async_callback(interceptor.wait_for_handlers)

        health_servicer = health.aio.HealthServicer()
        stack.callback(asyncio.create_task(_report_readiness(service, health_servicer)).cancel)

        async def start(server: grpc.aio.Server, port: int, tls: grpc.ServerCredentials | None) -> str:
            health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
            bound = _listen(server, address_of(settings.host, port), tls)
            await server.start()
            stack.push_async_callback(server.stop, settings.drain_seconds)
            return address_of(settings.host, bound)

        health_address = None
        if settings.health_port is not None:
            probes = grpc.aio.server(interceptors=[interceptor], options=SERVER_OPTIONS)
            health_address = await start(probes, settings.health_port, None)

        server = grpc.aio.server(interceptors=[interceptor], options=SERVER_OPTIONS)
        service.add_to_server(server)
        reflection.enable_server_reflection(
            [service.name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
        )
        if settings.unix_socket:
            _listen(server, f"unix:{settings.unix_socket}", None)
        address = await start(server, settings.port, tls)
        stack.callback(interceptor.end_watches)
        stack.push_async_callback(health_servicer.enter_graceful_shutdown)
        if service.on_shutdown:
            stack.callback(service.on_shutdown)

        endpoints = Endpoints(address, metrics_url, health_address)
        _announce(service, endpoints, settings, tokens)
        yield endpoints


async def _report_readiness(service: Service, health_servicer: health.aio.HealthServicer) -> None:
    statuses, was_ready = health_pb2.HealthCheckResponse, None
    while True:
        if (is_ready := service.is_ready()) != was_ready:
            for name in (READINESS, service.name):
                await health_servicer.set(name, statuses.SERVING if is_ready else statuses.NOT_SERVING)
        was_ready = is_ready
        await asyncio.sleep(_READINESS_SECONDS)


@asynccontextmanager
async def observing(settings: ServerSettings, tokens: Tokens) -> AsyncIterator[tuple[CollectorRegistry, str]]:
    """Yield a registry and the URL at which it is served. Traces are flushed at the end."""
    disable_created_metrics()
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    async with AsyncExitStack() as stack:
        if tracer := tracer_for(settings):
            stack.push_async_callback(asyncio.to_thread, tracer.flush)
        port = stack.enter_context(serving_metrics(settings, tokens, registry))
        scheme = "https" if settings.server_cert and settings.secure_metrics else "http"
        yield registry, f"{scheme}://{address_of(settings.host, port)}/metrics"


def check_listening(settings: ServerSettings) -> grpc.ServerCredentials | None:
    """Raises unless the TLS files are sound and the ports are free."""
    tls = _server_credentials(settings)
    for name in ("port", "metrics_port", "health_port"):
        listen(settings, name).close()
    return tls


def _server_credentials(settings: ServerSettings) -> grpc.ServerCredentials | None:
    try:
        # Loaded only to be checked: a peer channel may first be opened hours later.
        settings.peer_credentials().for_channel()
        if not (settings.server_key and settings.server_cert):
            return None
        pair = read_key_pair(settings.server_key, settings.server_cert)
        clients = read_authorities(settings.client_ca) if settings.client_ca else None
    except ValueError as error:
        raise InvalidArgumentError(str(error)) from None
    return grpc.ssl_server_credentials([pair], clients, require_client_auth=clients is not None)


def _listen(server: grpc.aio.Server, address: str, tls: grpc.ServerCredentials | None) -> int:
    try:
        return server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        raise InvalidArgumentError(
            f"cannot listen on {address}; stop what uses it, or choose another port"
        ) from None


def _announce(service: Service, endpoints: Endpoints, settings: ServerSettings, tokens: Tokens) -> None:
    tls = "mutual" if settings.client_ca else "on" if settings.server_cert else "off"
    facts = {"metrics": endpoints.metrics_url, "tls": tls, "tokens": len(tokens)}
    logger.info("%s is serving on %s", service.name, endpoints.address, extra=facts)
    if is_loopback(settings.host) or settings.client_ca:
        return
    if not tokens:
        logger.warning("anyone who can reach %s is an admin", endpoints.address)
    elif not settings.server_cert:
        logger.warning("tokens reach %s unencrypted; set server_cert and server_key", endpoints.address)
