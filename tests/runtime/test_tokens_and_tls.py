import asyncio
import itertools
import socket
import ssl

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tacit.client.channels import open_async_channel, open_channel
from tacit.client.credentials import Credentials
from tacit.runtime.access import Role, Tokens, refuse_open_network, role_needed
from tacit.runtime.errors import InvalidArgumentError, PermissionDeniedError
from tacit.runtime.peers import open_peer_channel
from tacit.runtime.settings import ServerSettings
from tests.runtime.servers import (
    ACCESS_TOKENS,
    KINDS,
    SERVICE,
    TOKENS,
    Certificates,
    call,
    call_blocking,
    failure,
    serve,
)

Code = grpc.StatusCode
ADMIN = TOKENS["admin"]


async def check_health(address, credentials=None):
    async with open_async_channel(address, credentials) as channel:
        request = health_pb2.HealthCheckRequest(service=SERVICE)
        response = await health_pb2_grpc.HealthStub(channel).Check(request, timeout=10)
    return response.ServingStatus.Name(response.status)


@pytest.mark.parametrize(
    ("method", "role"),
    [
        ("/tacit.v1.OrchestratorService/GetAnythingNew", Role.VIEWER),
        ("/tacit.v1.OrchestratorService/CreateRunTemplate", Role.ADMIN),
        ("/tacit.v1.ScoringService/GetReport", Role.ADMIN),
        ("/tacit.v2.OrchestratorService/GetRun", Role.ADMIN),
    ],
)
def test_a_method_outside_the_table_needs_admin(method, role):
    assert role_needed(method) == role


@pytest.mark.parametrize("tls", [False, True])
async def test_the_token_reaches_every_kind_of_call(certificates, tls):
    settings = ServerSettings(access_tokens=ACCESS_TOKENS, **(certificates.mutual_settings() if tls else {}))
    credentials = certificates.credentials(ADMIN) if tls else Credentials(token=ADMIN)
    async with serve(settings) as endpoints:
        with open_channel(endpoints.address, credentials) as channel:
            for method in KINDS:
                assert await call(endpoints.address, method, credentials) == b"hello"
                assert await call_blocking(channel, method) == b"hello"


async def test_the_callers_own_metadata_is_kept():
    async def read_header(request, context):
        return dict(context.invocation_metadata())["team"].encode()

    credentials, metadata = Credentials(token=ADMIN), [("team", "safety")]
    async with serve(ServerSettings(access_tokens=ACCESS_TOKENS), GetRun=read_header) as endpoints:
        assert await call(endpoints.address, credentials=credentials, metadata=metadata) == b"safety"
        with open_channel(endpoints.address, credentials) as channel:
            assert await call_blocking(channel, metadata=metadata) == b"safety"


async def test_a_wrong_token_is_refused_and_never_repeated(caplog):
    wrong = [ADMIN, "Bearer", f"Basic {ADMIN}", f"Bearer {ADMIN[:-1]}", f"Bearer {ADMIN}0"]
    async with serve(ServerSettings(access_tokens=ACCESS_TOKENS)) as endpoints:
        for header in wrong:
            error = await failure(call(endpoints.address, metadata=[("authorization", header)]))
            assert error.code() == Code.UNAUTHENTICATED
            assert ADMIN[:-1] not in str(error)
        assert await call(endpoints.address, metadata=[("authorization", f"bearer {ADMIN}")]) == b"hello"
    assert len(caplog.records) == len(wrong)
    assert ADMIN[:-1] not in caplog.text


async def test_a_refused_upload_says_why_even_while_it_is_sending():
    async with serve(ServerSettings(access_tokens=ACCESS_TOKENS)) as endpoints:
        with open_channel(endpoints.address, Credentials(token=TOKENS["viewer"])) as channel:
            upload = channel.stream_unary(f"/{SERVICE}/UploadDataset")
            error = await failure(asyncio.to_thread(upload, itertools.repeat(bytes(2**20)), timeout=10))
    assert error.code() == Code.PERMISSION_DENIED
    assert error.details() == "this call needs the role submitter, and the token has viewer"


def test_a_tokens_file_may_have_comments_and_come_from_windows(tmp_path):
    path = tmp_path / "tokens"
    path.write_text(f"\ufeff# ci\r\nViewer: {TOKENS['viewer']}  # Grafana\r\n\r\n", newline="")
    tokens = Tokens(ServerSettings(access_tokens_file=path, access_tokens=f"admin:{ADMIN},"))
    tokens.require(Role.ADMIN, f"Bearer {ADMIN}")
    with pytest.raises(PermissionDeniedError):
        tokens.require(Role.SUBMITTER, f"Bearer {TOKENS['viewer']}")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"access_tokens": ADMIN}, "entry 1: write ROLE:TOKEN"),
        ({"access_tokens": f"admin:{ADMIN},anyone:{ADMIN}1"}, "entry 2: write ROLE:TOKEN"),
        ({"access_tokens": "admin:short"}, "16 or more"),
        ({"access_tokens": "admin:"}, "16 or more"),
        ({"access_tokens": "admin:$(UNEXPANDED_VARIABLE)"}, "one word"),
        ({"access_tokens": f"admin:{ADMIN},viewer:{ADMIN}"}, "two roles"),
        ({"access_tokens": f"admin:ann:{ADMIN},admin:bob:{ADMIN}"}, "two names"),
        ({"access_tokens": f"admin:{ADMIN * 4}:the-release-pipeline"}, "a name is up to 48"),
        ({"access_tokens": f"admin::{ADMIN}"}, "a name is up to 48"),
        ({"access_tokens": "# none yet"}, "holds no token"),
        ({"access_tokens": ""}, "holds no token"),
        ({"access_tokens_file": ADMIN}, "access_tokens_file: No such file"),
        ({"peer_token_file": ADMIN}, "peer_token_file: No such file"),
        ({"peer_token": f"admin:{ADMIN}"}, "token alone"),
        ({"peer_ca": "missing.pem"}, "missing.pem: No such file"),
        ({"host": "0.0.0.0"}, "allow_unauthenticated"),
    ],
)
async def test_unsafe_settings_stop_the_server(settings, message):
    with pytest.raises(InvalidArgumentError, match=message) as raised:
        await serve(ServerSettings(**settings)).__aenter__()
    assert ADMIN not in str(raised.value)


def test_only_loopback_may_go_without_credentials(certificates):
    def starts(**values):
        settings = ServerSettings(**values)
        try:
            refuse_open_network(settings, Tokens(settings))
        except InvalidArgumentError:
            return False
        return True

    assert all(starts(host=host) for host in ("127.0.0.1", "127.0.0.2", "::1", "[::1]", "localhost"))
    assert not any(starts(host=host) for host in ("0.0.0.0", "::", "0", "localhost.example"))
    assert not starts(host="::", server_cert=certificates.cert, server_key=certificates.key)
    assert not starts(host="::", peer_token=ADMIN)
    assert starts(host="::", access_tokens=ACCESS_TOKENS)
    assert starts(host="::", **certificates.mutual_settings())
    assert starts(host="::", allow_unauthenticated=True)


async def test_tls_checks_the_server(certificates, other_certificates, tmp_path):
    async with serve(ServerSettings(server_cert=certificates.cert, server_key=certificates.key)) as server:
        assert await call(server.address, credentials=Credentials(tls_ca=certificates.ca)) == b"hello"
        for wrong in (None, Credentials(tls=True), Credentials(tls_ca=other_certificates.ca)):
            assert (await failure(call(server.address, credentials=wrong))).code() == Code.UNAVAILABLE

    misnamed = Certificates.issue(tmp_path, names=["tacit.example"])
    async with serve(ServerSettings(server_cert=misnamed.cert, server_key=misnamed.key)) as server:
        error = await failure(call(server.address, credentials=Credentials(tls_ca=misnamed.ca)))
    assert error.code() == Code.UNAVAILABLE


async def test_mutual_tls_checks_the_caller_and_does_not_replace_the_token(certificates, other_certificates):
    stranger = Credentials(ADMIN, certificates.ca, other_certificates.cert, other_certificates.key)
    async with serve(ServerSettings(access_tokens=ACCESS_TOKENS, **certificates.mutual_settings())) as server:
        for wrong in (Credentials(ADMIN, certificates.ca), stranger):
            assert (await failure(call(server.address, credentials=wrong))).code() == Code.UNAVAILABLE
        error = await failure(call(server.address, credentials=certificates.credentials()))
    assert error.code() == Code.UNAUTHENTICATED


async def test_a_peer_presents_its_servers_certificate_by_default(certificates):
    settings = ServerSettings(access_tokens=ACCESS_TOKENS, peer_token=ADMIN, **certificates.mutual_settings())
    async with serve(settings) as endpoints:
        with open_peer_channel(endpoints.address, settings) as channel:
            assert await call_blocking(channel, "Converse") == b"hello"
    plain = settings.model_copy(update={"peer_tls": False})
    assert plain.peer_credentials() == Credentials(token=ADMIN)


async def test_probes_need_no_token_and_their_port_serves_nothing_else(certificates):
    settings = ServerSettings(access_tokens=ACCESS_TOKENS, health_port=0, **certificates.mutual_settings())
    async with serve(settings) as endpoints:
        assert await check_health(endpoints.address, certificates.credentials()) == "SERVING"
        assert await check_health(endpoints.health_address) == "SERVING"
        error = await failure(call(endpoints.health_address, credentials=Credentials(token=ADMIN)))
    assert error.code() == Code.UNIMPLEMENTED


async def test_secure_metrics_need_a_certificate_and_a_token(certificates):
    def scrape(url, token=None, certificate=True):
        context = ssl.create_default_context(cafile=certificates.ca)
        if certificate:
            context.load_cert_chain(certificates.cert, certificates.key)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.get(url, headers=headers, verify=context, trust_env=False).status_code

    settings = ServerSettings(
        access_tokens=ACCESS_TOKENS, secure_metrics=True, **certificates.mutual_settings()
    )
    async with serve(settings) as endpoints:
        url = endpoints.metrics_url
        # A connection that never shakes hands must not hold up the others.
        with socket.create_connection(("127.0.0.1", httpx.URL(url).port)):
            assert await asyncio.to_thread(scrape, url, TOKENS["viewer"]) == 200
        assert await asyncio.to_thread(scrape, url) == 401
        with pytest.raises(httpx.TransportError):
            await asyncio.to_thread(scrape, url, ADMIN, certificate=False)


async def test_loopback_ignores_a_proxy(monkeypatch):
    with socket.socket() as closed_proxy:
        closed_proxy.bind(("127.0.0.1", 0))
        for name in ("no_proxy", "no_grpc_proxy", "grpc_proxy", "https_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed_proxy.getsockname()[1]}")
        async with serve() as endpoints:
            for address in (endpoints.address, f"dns:///{endpoints.address}"):
                assert await call(address) == b"hello"
            with open_channel(endpoints.address.replace("127.0.0.1", "localhost")) as channel:
                assert await call_blocking(channel) == b"hello"
            with grpc.insecure_channel(endpoints.address) as through_proxy:
                assert (await failure(call_blocking(through_proxy))).code() == Code.UNAVAILABLE
