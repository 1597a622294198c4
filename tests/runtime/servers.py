"""A small service on the real runtime, certificates for it, and an OTLP receiver."""

import asyncio
import threading
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import grpc
import trustme
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tacit.client.channels import open_async_channel
from tacit.client.credentials import Credentials
from tacit.runtime.serving import Service, serving
from tacit.runtime.settings import ServerSettings

SERVICE = "tacit.v1.OrchestratorService"
TOKENS = {role: f"{role}-0123456789abcdef" for role in ("viewer", "submitter", "admin")}
ACCESS_TOKENS = ",".join(f"{role}:{token}" for role, token in TOKENS.items())
# One method for each kind of call. Messages are plain bytes.
KINDS = {
    "GetRun": "unary_unary",
    "WatchRun": "unary_stream",
    "UploadDataset": "stream_unary",
    "Converse": "stream_stream",
}


class Echo:
    async def GetRun(self, request, context):
        return request

    async def WatchRun(self, request, context):
        yield request

    async def UploadDataset(self, requests, context):
        return b"".join([request async for request in requests])

    async def Converse(self, requests, context):
        async for request in requests:
            yield request


def serve(settings=None, on_shutdown=None, on_close=None, **behaviours):
    """Serve Echo, with any of its methods replaced."""
    handlers = {
        name: getattr(grpc, f"{kind}_rpc_method_handler")(behaviours.get(name) or getattr(Echo(), name))
        for name, kind in KINDS.items()
    }
    generic = grpc.method_handlers_generic_handler(SERVICE, handlers)

    @asynccontextmanager
    async def open_service(_settings, _registry):
        yield Service(SERVICE, lambda server: server.add_generic_rpc_handlers([generic]), on_shutdown)
        if on_close:
            on_close()

    return serving(open_service, settings or ServerSettings())


def start_call(channel, method, message=b"hello", **options):
    kind = KINDS[method]
    request = iter([message]) if kind.startswith("stream") else message
    return getattr(channel, kind)(f"/{SERVICE}/{method}")(request, timeout=10, **options)


async def call(address, method="GetRun", credentials=None, **options):
    async with open_async_channel(address, credentials) as channel:
        started = start_call(channel, method, **options)
        if KINDS[method].endswith("unary"):
            return await started
        return b"".join([response async for response in started])


async def call_blocking(channel, method="GetRun", **options):
    def run():
        result = start_call(channel, method, **options)
        return result if KINDS[method].endswith("unary") else b"".join(result)

    return await asyncio.to_thread(run)


async def failure(awaitable):
    try:
        await awaitable
    except grpc.RpcError as error:
        return error
    raise AssertionError("the call succeeded")


@dataclass(frozen=True)
class Certificates:
    """A new authority, and a certificate that it signed for loopback, good for either end."""

    ca: Path
    cert: Path
    key: Path

    @classmethod
    def issue(cls, folder, names=("127.0.0.1", "localhost")):
        folder.mkdir(exist_ok=True)
        files = cls(folder / "ca.pem", folder / "cert.pem", folder / "key.pem")
        authority = trustme.CA()
        leaf = authority.issue_cert(*names)
        authority.cert_pem.write_to_path(files.ca)
        leaf.cert_chain_pems[0].write_to_path(files.cert)
        leaf.private_key_pem.write_to_path(files.key)
        return files

    def mutual_settings(self):
        return {"server_cert": self.cert, "server_key": self.key, "client_ca": self.ca}

    def credentials(self, token=None):
        return Credentials(token=token, tls_ca=self.ca, tls_cert=self.cert, tls_key=self.key)


@contextmanager
def otlp_receiver():
    """Yield the endpoint, and the (service name, span) pairs that have arrived."""
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v1/traces":
                for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
                    service = attributes(batch.resource)["service.name"]
                    spans.extend((service, span) for scope in batch.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", spans
        finally:
            server.shutdown()


def attributes(holder):
    return {attribute.key: attribute.value.string_value for attribute in holder.attributes}
