"""Runs the gateway: the guarded application, health checks and /metrics."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tacit.client.channels import is_loopback, open_async_channel, open_channel
from tacit.gateway.app import create_app
from tacit.gateway.callers import Upstream
from tacit.gateway.settings import GatewaySettings
from tacit.runtime.access import Tokens
from tacit.runtime.http_guards import Guarded
from tacit.runtime.http_serving import serving_app
from tacit.runtime.interceptors import DURATION_BUCKETS
from tacit.runtime.listening import listen, tls_context
from tacit.runtime.serving import READINESS, Endpoints, check_listening, observing

logger = logging.getLogger(__name__)
_PROBE_SECONDS = 2


@asynccontextmanager
async def serving_gateway(settings: GatewaySettings) -> AsyncIterator[Endpoints]:
    """The addresses that it yields are URLs."""
    check_listening(settings)
    # With a token of the gateway's own, every caller would have that token's role.
    credentials = replace(settings.peer_credentials(), token=None)
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listen(settings, "port"))
        registry, metrics_url = await stack.enter_async_context(observing(settings, Tokens(settings)))
        channel = stack.enter_context(open_channel(settings.orchestrator_address, credentials))
        upstream = Upstream(settings, channel, open_async_channel(settings.orchestrator_address, credentials))
        app = _counted(Guarded(create_app(upstream), settings.allowed_hosts, settings.console_url), registry)

        health_url = None
        if settings.health_port is not None:
            probes = _with_health(PlainTextResponse("Ask /healthz or /readyz.\n", 404), upstream)
            health_url = await stack.enter_async_context(serving_app(probes, listen(settings, "health_port")))
        url = await stack.enter_async_context(
            serving_app(_with_health(app, upstream), listener, tls_context(settings), settings.drain_seconds)
        )
        # Closed first, since a watch would hold a draining server for the whole grace period.
        stack.push_async_callback(upstream.watch_channel.close)
        _announce(settings, url, metrics_url)
        yield Endpoints(url, metrics_url, health_url)


def _with_health(app: ASGIApp, upstream: Upstream) -> ASGIApp:
    """Outside the guards, because a probe's Host is the pod's address."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in ("/healthz", "/readyz"):
            await app(scope, receive, send)
        elif scope["path"] == "/healthz" or await asyncio.to_thread(_is_serving, upstream.channel):
            await PlainTextResponse("ok\n")(scope, receive, send)
        else:
            await PlainTextResponse("The orchestrator is unavailable.\n", 503)(scope, receive, send)

    return answer


def _is_serving(channel: grpc.Channel) -> bool:
    check = health_pb2_grpc.HealthStub(channel).Check
    call = check.future(health_pb2.HealthCheckRequest(service=READINESS), timeout=_PROBE_SECONDS)
    return call.exception() is None and call.result().status == health_pb2.HealthCheckResponse.SERVING


def _counted(app: ASGIApp, registry: CollectorRegistry) -> ASGIApp:
    requests = Counter("tacit_http_requests", "Answered requests.", ["route", "code"], registry=registry)
    seconds = Histogram(
        "tacit_http_request_duration_seconds",
        "How long requests took until their response began.",
        ["route"],
        buckets=DURATION_BUCKETS,
        registry=registry,
    )

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        start_time = time.perf_counter()

        async def count_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The route's name, since paths have no bound.
                route = getattr(scope.get("route"), "name", "other")
                requests.labels(route, message["status"]).inc()
                seconds.labels(route).observe(time.perf_counter() - start_time)
            await send(message)

        await app(scope, receive, count_and_send)

    return answer


def _announce(settings: GatewaySettings, url: str, metrics_url: str) -> None:
    facts = {"listening": url, "metrics": metrics_url}
    logger.info("the console is at %s", settings.console_url or url, extra=facts)
    if is_loopback(settings.host) or settings.client_ca:
        return
    if settings.allow_unauthenticated:
        logger.warning("unless the orchestrator has tokens, anyone who can reach %s is an admin", url)
    elif not (settings.server_cert or settings.console_url.startswith("https:")):
        logger.warning("tokens reach %s unencrypted; set server_cert and server_key", url)
