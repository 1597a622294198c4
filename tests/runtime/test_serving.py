import asyncio
import errno
import json
import logging

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import CollectorRegistry, Gauge
from sqlalchemy.exc import OperationalError

from tacit.client import channels
from tacit.client.channels import MAX_MESSAGE_BYTES, open_async_channel
from tacit.core.errors import DataError
from tacit.runtime import errors
from tacit.runtime.access import Tokens
from tacit.runtime.metrics_server import serving_metrics
from tacit.runtime.serving import serving
from tacit.runtime.settings import ServerSettings
from tacit.v1 import orchestrator_pb2
from tests.runtime.servers import ACCESS_TOKENS, KINDS, SERVICE, TOKENS, call, failure, serve, start_call
from tests.support.programs import find_program

Code = grpc.StatusCode
Health = health_pb2.HealthCheckResponse


async def scrape(endpoints):
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        return (await client.get(endpoints.metrics_url)).text


@pytest.mark.parametrize("method", KINDS)
async def test_each_kind_of_call_is_answered_and_counted(method):
    async with serve() as endpoints:
        assert await call(endpoints.address, method) == b"hello"
        assert f'tacit_grpc_requests_total{{code="OK",method="{method}"}} 1.0' in await scrape(endpoints)


async def test_messages_pass_up_to_the_stated_limit():
    picture = bytes(6 * 2**20)
    async with serve() as endpoints:
        assert await call(endpoints.address, message=picture) == picture
        error = await failure(call(endpoints.address, message=bytes(MAX_MESSAGE_BYTES + 1)))
    assert error.code() == Code.RESOURCE_EXHAUSTED
    assert str(MAX_MESSAGE_BYTES) in error.details()


@pytest.mark.parametrize(
    ("raised", "code", "details"),
    [
        (errors.NotFoundError("no such run"), Code.NOT_FOUND, "no such run"),
        (DataError("items.jsonl, line 3"), Code.INVALID_ARGUMENT, "items.jsonl, line 3"),
        (ExceptionGroup("", [errors.UnavailableError("later")]), Code.UNAVAILABLE, "later"),
        (OSError(errno.ENOSPC, "full"), Code.RESOURCE_EXHAUSTED, "disk is full"),
        (OperationalError("SELECT private", {}, Exception("gone\nprivate")), Code.UNAVAILABLE, "gone"),
        (errors.InvalidArgumentError("語" * 9_000), Code.INVALID_ARGUMENT, "語" * 600),
        (errors.InvalidArgumentError("half \ud83d"), Code.INVALID_ARGUMENT, "half ?"),
        (KeyError("private"), Code.INTERNAL, "failed with KeyError"),
        (TimeoutError("private"), Code.INTERNAL, "failed with TimeoutError"),
    ],
    ids=lambda value: type(value).__name__,
)
async def test_errors_become_status_codes(raised, code, details):
    async def unary(request, context):
        raise raised

    async def stream(requests, context):
        # A client that is still sending would report its own failure.
        async for _ in requests:
            yield b"reply"
        raise raised

    async with serve(GetRun=unary, Converse=stream) as endpoints:
        for method in ("GetRun", "Converse"):
            error = await failure(call(endpoints.address, method))
            assert error.code() == code
            assert details in error.details()
            assert "private" not in error.details()


async def test_a_servicer_may_abort_by_itself(caplog):
    async def abort(request, context):
        await context.abort(Code.ABORTED, "try again")

    async with serve(GetRun=abort) as endpoints:
        assert (await failure(call(endpoints.address))).code() == Code.ABORTED
        assert 'code="ABORTED",method="GetRun"} 1.0' in await scrape(endpoints)
    assert not caplog.records


async def test_a_caller_that_leaves_closes_the_stream_and_is_no_error(caplog):
    closed = asyncio.Event()

    async def endless(request, context):
        try:
            while True:
                yield bytes(100_000)
        finally:
            closed.set()

    async with serve(WatchRun=endless) as endpoints:
        async with open_async_channel(endpoints.address) as channel:
            watch = start_call(channel, "WatchRun")
            await watch.read()
            watch.cancel()
            await asyncio.wait_for(closed.wait(), 10)
        assert 'code="CANCELLED",method="WatchRun"} 1.0' in await scrape(endpoints)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_a_cancelled_upload_never_looks_complete():
    received, finished, complete = asyncio.Event(), asyncio.Event(), []

    async def upload(requests, context):
        try:
            async for _ in requests:
                received.set()
            complete.append(True)
        finally:
            finished.set()
        return b""

    async with serve(UploadDataset=upload) as endpoints, open_async_channel(endpoints.address) as channel:
        for _ in range(30):
            uploading = channel.stream_unary(f"/{SERVICE}/UploadDataset")()
            await uploading.write(b"first half")
            await received.wait()
            uploading.cancel()
            await finished.wait()
            received.clear()
            finished.clear()
    assert not complete


async def test_metrics_answer_while_the_event_loop_is_busy():
    async with serve() as endpoints:
        # A blocking request from the loop's own thread.
        response = httpx.get(endpoints.metrics_url, trust_env=False, verify=False)  # noqa: ASYNC210
    assert "process_resident_memory_bytes" in response.text


def test_a_collector_that_fails_gives_no_partial_scrape(caplog):
    settings, registry = ServerSettings(), CollectorRegistry()
    Gauge("broken", "", registry=registry).set_function(lambda: 1 / 0)
    with serving_metrics(settings, Tokens(settings), registry) as port:
        assert httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False, verify=False).status_code == 503
    assert "ZeroDivisionError" in caplog.text


async def test_draining_finishes_calls_and_ends_watches():
    started, release, events = asyncio.Event(), asyncio.Event(), []

    async def slow(request, context):
        started.set()
        await release.wait()
        events.append("answered")
        return request

    async def watch_forever(request, context):
        yield b"running"
        await asyncio.Event().wait()

    hooks = {"on_shutdown": lambda: events.append("draining"), "on_close": lambda: events.append("closed")}
    server = serve(**hooks, GetRun=slow, WatchRun=watch_forever)
    address = (await server.__aenter__()).address
    async with open_async_channel(address) as channel:
        in_progress, watch = start_call(channel, "GetRun"), start_call(channel, "WatchRun")
        health = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(service=SERVICE))
        assert (await health.read()).status == Health.SERVING
        await watch.read()
        await started.wait()

        stopping = asyncio.create_task(server.__aexit__(None, None, None))
        assert (await health.read()).status == Health.NOT_SERVING
        assert "shutting down" in (await failure(watch.read())).details()
        assert "shutting down" in (await failure(health.read())).details()
        assert (await failure(call(address))).code() == Code.UNAVAILABLE
        release.set()
        assert await in_progress == b"hello"
        await stopping
    assert events == ["draining", "answered", "closed"]


async def test_a_call_that_outlasts_the_drain_ends_before_the_service_closes():
    started, events = asyncio.Event(), []

    async def stuck(request, context):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.1)
            events.append("cleaned up")

    settings = ServerSettings(drain_seconds=0.05)
    async with serve(settings, on_close=lambda: events.append("closed"), GetRun=stuck) as endpoints:
        in_progress = asyncio.create_task(call(endpoints.address))
        await started.wait()
    assert (await failure(in_progress)).code() == Code.UNAVAILABLE
    assert events == ["cleaned up", "closed"]


@pytest.mark.parametrize("setting", ["port", "metrics_port", "health_port"])
async def test_a_taken_port_is_named_before_the_service_opens(setting):
    async with serve() as first:
        settings = ServerSettings(**{setting: int(first.address.rpartition(":")[2])})
        with pytest.raises(
            errors.InvalidArgumentError, match=f"{first.address} .*in use.* another {setting}"
        ):
            await serving(lambda *_: pytest.fail("the service opened"), settings).__aenter__()


async def test_a_server_restarts_on_its_ports_at_once():
    async with serve() as first:
        await call(first.address)
        await scrape(first)
    ports = {"port": first.address.rpartition(":")[2], "metrics_port": httpx.URL(first.metrics_url).port}
    async with serve(ServerSettings(**ports)) as second:
        assert second == first
        assert await call(second.address) == b"hello"


async def test_calls_spread_over_the_replicas_behind_one_name(monkeypatch):
    async def second(request, context):
        return b"second"

    for name in ("grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    async with serve() as one, serve(GetRun=second) as other:
        replies = set()
        async with open_async_channel(f"ipv4:{one.address},{other.address}") as channel, asyncio.timeout(10):
            while replies != {b"hello", b"second"}:
                replies.add(await start_call(channel, "GetRun"))
        assert 'method="GetRun"' in await scrape(other)


async def test_renewing_a_connection_breaks_no_call(monkeypatch):
    async def peer(request, context):
        return context.peer().encode()

    age = "grpc.max_connection_age_ms"
    options = [(name, 100 if name == age else value) for name, value in channels.SERVER_OPTIONS]
    monkeypatch.setattr("tacit.runtime.serving.SERVER_OPTIONS", options)
    async with serve(GetRun=peer) as endpoints, open_async_channel(endpoints.address) as channel:
        stream = channel.stream_stream(f"/{SERVICE}/Converse")(timeout=10)
        connections = set()
        while len(connections) < 4:
            connections.add(await start_call(channel, "GetRun"))
            await stream.write(b"still open")
            assert await stream.read() == b"still open"


async def test_both_ends_agree_on_pings_during_a_long_silence(monkeypatch):
    """The real options, 30 times as fast, outlast a server that keeps gRPC's default allowance."""
    allowance = "grpc.http2.min_ping_interval_without_data_ms"

    def faster(options):
        times = ("grpc.keepalive_time_ms", allowance)
        return [(name, value // 30 if name in times else value) for name, value in options]

    release = asyncio.Event()

    async def slow(requests, context):
        await release.wait()
        yield b"at last"

    ours = faster(channels.SERVER_OPTIONS)
    monkeypatch.setattr(channels, "CHANNEL_OPTIONS", faster(channels.CHANNEL_OPTIONS))
    monkeypatch.setattr("tacit.runtime.serving.SERVER_OPTIONS", ours)
    async with serve(Converse=slow) as agreeing:
        waiting = asyncio.create_task(call(agreeing.address, "Converse"))
        monkeypatch.setattr("tacit.runtime.serving.SERVER_OPTIONS", [o for o in ours if o[0] != allowance])
        async with serve(Converse=slow) as default:
            assert "ping" in (await failure(call(default.address, "Converse"))).details().lower()
            await asyncio.sleep(0.5)
            release.set()
        assert await waiting == b"at last"


@pytest.mark.external
async def test_grpcurl_lists_describes_and_checks_health(certificates):
    async def grpcurl(*arguments):
        tls = ("-cacert", certificates.ca, "-cert", certificates.cert, "-key", certificates.key)
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        process = await asyncio.create_subprocess_exec(find_program("grpcurl"), *tls, *arguments, **pipes)
        return (await process.communicate())[0].decode()

    viewer = ("-H", f"authorization: Bearer {TOKENS['viewer']}")
    async with serve(ServerSettings(access_tokens=ACCESS_TOKENS, **certificates.mutual_settings())) as server:
        assert "Unauthenticated" in await grpcurl(server.address, "list")
        assert SERVICE in (await grpcurl(*viewer, server.address, "list")).split()
        described = await grpcurl(*viewer, server.address, "describe", SERVICE)
        checked = await grpcurl(*viewer, server.address, "grpc.health.v1.Health/Check")
    for method in orchestrator_pb2.DESCRIPTOR.services_by_name["OrchestratorService"].methods:
        assert f"rpc {method.name} " in described
    assert json.loads(checked) == {"status": "SERVING"}
