"""OpenTelemetry spans for RPCs. A span holds the method, the status code and the run, and no payload."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import grpc
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tacit.runtime.logs import current_run

Finish = Callable[[grpc.StatusCode], None]

# Also the longest that a collector which is down can delay a shutdown.
_EXPORT_SECONDS = 3
_PROPAGATOR = TraceContextTextMapPropagator()


class Tracer:
    def __init__(self, service: str, endpoint: str) -> None:
        self._provider = TracerProvider(
            resource=Resource.create({"service.name": service}), id_generator=_RunIds()
        )
        url = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=_EXPORT_SECONDS)))
        self._tracer = self._provider.get_tracer("tacit")

    @contextmanager
    def answering(self, method: str, headers: Mapping[str, str]) -> Iterator[Finish]:
        """The server's side of a call. It is the parent of the calls made inside the block."""
        span = self._start(method, trace.SpanKind.SERVER, _PROPAGATOR.extract(headers))
        with trace.use_span(span, record_exception=False, set_status_on_exception=False):
            yield partial(_finish, span)

    def calling(self, method: str) -> tuple[dict[str, str], Finish]:
        """The client's side of a call, and the headers that tie the server's side to it."""
        span = self._start(method, trace.SpanKind.CLIENT, None)
        headers: dict[str, str] = {}
        _PROPAGATOR.inject(headers, trace.set_span_in_context(span))
        return headers, partial(_finish, span)

    def flush(self) -> None:
        self._provider.force_flush()

    def _start(self, method: str, kind: trace.SpanKind, parent: Context | None) -> trace.Span:
        name = method.removeprefix("/")
        attributes = {"rpc.system.name": "grpc", "rpc.method": name}
        if run := current_run.get():
            attributes["tacit.run"] = run
        return self._tracer.start_span(name, parent, kind, attributes)


class _RunIds(RandomIdGenerator):
    """The trace id comes from the run's name, so a run is one trace across threads, replicas and restarts."""

    def generate_trace_id(self) -> int:
        run = current_run.get()
        return int(hashlib.sha256(run.encode()).hexdigest()[:32], 16) if run else super().generate_trace_id()


def _finish(span: trace.Span, code: grpc.StatusCode) -> None:
    span.set_attribute("rpc.response.status_code", code.name)
    if code not in (grpc.StatusCode.OK, grpc.StatusCode.CANCELLED):
        span.set_status(trace.StatusCode.ERROR)
    span.end()
