"""Runs a service: gRPC with health and reflection, and /metrics on a thread of its own."""

import asyncio
import logging
import os
import socket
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
from tacit.runtime.logs import tracer_for
from tacit.runtime.metrics_server import serving_metrics
from tacit.runtime.settings import ServerSettings, SettingsT

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    name: str
    """The full protobuf name, such as tacit.v1.ScoringService."""
    add_to_server: Callable[[grpc.aio.Server], None]
    on_shutdown: Callable[[], None] | None = None
    """Called as draining begins, so that the service can stop taking new work."""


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
    tls = _server_credentials(settings)
    _check_ports(settings)
    disable_created_metrics()
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    interceptor = StatusInterceptor(settings, tokens, registry)

    async with AsyncExitStack() as stack:
        if tracer := tracer_for(settings):
            stack.push_async_callback(asyncio.to_thread, tracer.flush)
        metrics_port = stack.enter_context(serving_metrics(settings, tokens, registry))
        service = await stack.enter_async_context(open_service(settings, registry))
        stack.push_async_callback(interceptor.wait_for_handlers)

        health_servicer = health.aio.HealthServicer()
        await health_servicer.set(service.name, health_pb2.HealthCheckResponse.SERVING)

        async def start(server: grpc.aio.Server, port: int, tls: grpc.ServerCredentials | None) -> str:
            health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
            bound = _listen(server, _address(settings, port), tls)
            await server.start()
            stack.push_async_callback(server.stop, settings.drain_seconds)
            return _address(settings, bound)

        health_address = None
        if settings.health_port is not None:
            probes = grpc.aio.server(interceptors=[interceptor], options=SERVER_OPTIONS)
            health_address = await start(probes, settings.health_port, None)

        server = grpc.aio.server(interceptors=[interceptor], options=SERVER_OPTIONS)
        service.add_to_server(server)
        reflection.enable_server_reflection(
            [service.name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
        )
        address = await start(server, settings.port, tls)
        stack.callback(interceptor.end_watches)
        stack.push_async_callback(health_servicer.enter_graceful_shutdown)
        if service.on_shutdown:
            stack.callback(service.on_shutdown)

        scheme = "https" if tls and settings.secure_metrics else "http"
        endpoints = Endpoints(
            address, f"{scheme}://{_address(settings, metrics_port)}/metrics", health_address
        )
        _announce(service, endpoints, settings, tokens)
        yield endpoints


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


def _check_ports(settings: ServerSettings) -> None:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, 0), family=family).close()
    except (OSError, TypeError):
        raise InvalidArgumentError(
            f"host {settings.host!r} is not this machine's address; use 127.0.0.1 or 0.0.0.0, with no port"
        ) from None
    ports = {
        "port": settings.port,
        "metrics_port": settings.metrics_port,
        "health_port": settings.health_port,
    }
    for name, port in ports.items():
        try:
            socket.create_server((settings.host, port or 0), family=family).close()
        except OSError as error:
            raise InvalidArgumentError(
                f"cannot listen on {_address(settings, port or 0)} ({os.strerror(error.errno or 0)}); "
                f"stop what uses it, or choose another {name}"
            ) from None


def _listen(server: grpc.aio.Server, address: str, tls: grpc.ServerCredentials | None) -> int:
    try:
        return server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        raise InvalidArgumentError(
            f"cannot listen on {address}; stop what uses it, or choose another port"
        ) from None


def _address(settings: ServerSettings, port: int) -> str:
    return f"[{settings.host}]:{port}" if ":" in settings.host else f"{settings.host}:{port}"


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
