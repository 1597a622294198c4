"""The gateway in this process, in front of a scripted orchestrator: TLS, open networks, outages, shutdown."""

import asyncio
import json
import socket
import ssl
from contextlib import asynccontextmanager

import grpc
import httpx
import pytest

from tacit.gateway.service import serving_gateway
from tacit.gateway.settings import GatewaySettings
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.serving import Service, serving
from tacit.runtime.settings import ServerSettings, load_settings
from tacit.v1 import orchestrator_pb2 as pb
from tacit.v1 import orchestrator_pb2_grpc, run_pb2
from tests.runtime.servers import SERVICE, Certificates
from tests.support.programs import free_port


class Scripted(orchestrator_pb2_grpc.OrchestratorServiceServicer):
    def __init__(self):
        self.watch_ended = asyncio.Event()

    async def GetCaller(self, request, context):
        return pb.Caller(role=pb.ACCESS_ROLE_ADMIN)

    async def WatchRun(self, request, context):
        try:
            yield run_pb2.Run(name=request.name)
            await asyncio.Event().wait()
        finally:
            self.watch_ended.set()


def orchestrator(servicer=None, **settings):
    @asynccontextmanager
    async def open_service(*_):
        add = orchestrator_pb2_grpc.add_OrchestratorServiceServicer_to_server
        yield Service(SERVICE, lambda server: add(servicer or Scripted(), server))

    return serving(open_service, ServerSettings(**settings))


def gateway(address, **settings):
    ports = {"port": 0, "metrics_port": 0}
    return serving_gateway(GatewaySettings(orchestrator_address=address, **ports | settings))


def client(url, verify=False):
    return httpx.AsyncClient(base_url=url.replace("0.0.0.0", "127.0.0.1"), trust_env=False, verify=verify)


@pytest.mark.parametrize(("allowed", "status"), [(False, 403), (True, 200)])
async def test_an_open_gateway_does_not_open_an_orchestrator_without_tokens(allowed, status):
    async with (
        orchestrator() as behind,
        gateway(behind.address, host="0.0.0.0", allow_unauthenticated=allowed) as up,
        client(up.address) as http,
    ):
        response = await http.get("/v1/caller", headers={"Authorization": "Bearer anything"})
    assert response.status_code == status
    assert allowed or "access_tokens" in response.text


async def test_mutual_tls_holds_on_both_sides_and_probes_need_none(tmp_path):
    certificates = Certificates.issue(tmp_path)
    anonymous, known = (ssl.create_default_context(cafile=certificates.ca) for _ in range(2))
    known.load_cert_chain(certificates.cert, certificates.key)
    async with (
        orchestrator(**certificates.mutual_settings()) as behind,
        gateway(behind.address, health_port=0, **certificates.mutual_settings()) as up,
        client(up.address, known) as member,
        client(up.address, anonymous) as stranger,
        client(up.health_address) as probe,
    ):
        assert (await member.get("/v1/caller")).status_code == 200
        with pytest.raises((httpx.TransportError, ssl.SSLError)):
            await stranger.get("/v1/caller")
        assert (await probe.get("/readyz")).status_code == 200
        assert (await probe.get("/v1/caller")).status_code == 404


async def test_without_an_orchestrator_it_is_alive_but_not_ready():
    async with gateway(f"127.0.0.1:{free_port()}") as up, client(up.address) as http:
        assert (await http.get("/healthz", headers={"Host": "pod.example"})).status_code == 200
        assert (await http.get("/openapi.json", headers={"Host": "pod.example"})).status_code == 400
        assert (await http.get("/readyz")).status_code == 503
        assert (await http.post("/v1/hooks/flagger")).status_code == 503


async def test_a_watch_ends_when_its_caller_leaves_or_the_gateway_stops():
    async with orchestrator(servicer := Scripted()) as behind, httpx.AsyncClient(trust_env=False) as http:
        async with gateway(behind.address, drain_seconds=600) as up:
            async with http.stream("GET", url := f"{up.address}/v1/runs/a:watch"):
                pass
            await asyncio.wait_for(servicer.watch_ended.wait(), 30)
            watch = await http.send(http.build_request("GET", url), stream=True)
        first, last = map(json.loads, (await watch.aread()).splitlines())
    assert (first["name"], last["error"]["status"]) == ("runs/a", grpc.StatusCode.UNAVAILABLE.name)


async def test_only_a_movable_port_gives_way():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InvalidArgumentError, match="in use"):
            await gateway(f"127.0.0.1:{port}", port=port).__aenter__()
        ports = {"port": port, "metrics_port": port}
        async with gateway(f"127.0.0.1:{port}", movable_ports=list(ports), **ports) as up:
            assert f":{port}" not in up.address + up.metrics_url


@pytest.mark.parametrize("text", ["gateway,[::1]", " gateway , [::1] ", '["gateway", "[::1]"]'])
def test_allowed_hosts_are_read_as_people_list_them(monkeypatch, text):
    monkeypatch.setenv("TACIT_ALLOWED_HOSTS", text)
    assert load_settings(GatewaySettings, None, {}).allowed_hosts == ["gateway", "[::1]"]


@pytest.mark.parametrize(
    "setting", [{"allowed_hosts": "gateway:8050"}, {"console_url": "https://example.com/tacit"}]
)
def test_an_address_that_could_never_match_is_refused(setting):
    with pytest.raises(InvalidArgumentError, match=f"{next(iter(setting))}: give"):
        load_settings(GatewaySettings, None, setting)
