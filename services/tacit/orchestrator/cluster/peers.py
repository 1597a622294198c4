"""Connections to scoring and inference, and what their failures mean."""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tacit.orchestrator.settings import OrchestratorSettings
from tacit.runtime.errors import FailedPreconditionError, ServiceError, UnavailableError
from tacit.runtime.peers import open_peer_channel
from tacit.v1 import inference_pb2, inference_pb2_grpc, scoring_pb2_grpc

CALL_SECONDS = 120
_PROBE_SECONDS = 3
_SHUN_SECONDS = 10
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)
_REFUSED = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)


class Peers:
    def __init__(self, settings: OrchestratorSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._channels: dict[str, grpc.Channel] = {}
        self._streams: Counter[str] = Counter()
        self._shunned_until: dict[str, float] = {}
        self._scoring = scoring_pb2_grpc.ScoringServiceStub(self._channel(settings.scoring_address))
        self.serving: frozenset[str] = frozenset()
        """The inference addresses that passed the latest health check."""

    @contextmanager
    def scoring(self) -> Iterator[scoring_pb2_grpc.ScoringServiceStub]:
        with _explained(f"the scoring service at {self._settings.scoring_address}"):
            yield self._scoring

    @contextmanager
    def inference(self, addresses: Sequence[str]) -> Iterator[inference_pb2_grpc.InferenceServiceStub]:
        """The replica with the fewest streams, among those that are healthy and have not just failed."""
        with self._lock:
            address = min(addresses, key=self._load)
            self._streams[address] += 1
        try:
            with _explained(f"the inference service at {address}"):
                yield inference_pb2_grpc.InferenceServiceStub(self._channel(address))
        except UnavailableError:
            self._shunned_until[address] = time.monotonic() + _SHUN_SECONDS
            raise
        finally:
            with self._lock:
                self._streams[address] -= 1

    def model_info(self, addresses: Sequence[str]) -> inference_pb2.ModelInfo:
        with self.inference(addresses) as stub:
            return stub.GetModelInfo(inference_pb2.GetModelInfoRequest(), timeout=_PROBE_SECONDS)

    def check_health(self, addresses: Iterable[str]) -> None:
        calls = {
            address: health_pb2_grpc.HealthStub(self._channel(address)).Check.future(
                health_pb2.HealthCheckRequest(), timeout=_PROBE_SECONDS
            )
            for address in set(addresses)
        }
        self.serving = frozenset(
            address
            for address, call in calls.items()
            if call.exception() is None and call.result().status == health_pb2.HealthCheckResponse.SERVING
        )

    def _load(self, address: str) -> tuple[float, bool, int, float]:
        shunned_for = max(self._shunned_until.get(address, 0) - time.monotonic(), 0)
        return shunned_for, address not in self.serving, self._streams[address], random.random()

    def _channel(self, address: str) -> grpc.Channel:
        with self._lock:
            if address not in self._channels:
                self._channels[address] = open_peer_channel(address, self._settings)
            return self._channels[address]


@contextmanager
def _explained(peer: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        code, details = error.code(), error.details() or ""
        if code in _PASSING:
            cause = details.rpartition("last error: ")[2].removeprefix("UNKNOWN: ")
            raise UnavailableError(f"{peer} is unavailable ({cause}); check that it is running") from None
        if code in _REFUSED:
            raise FailedPreconditionError(
                f"{peer} refused the orchestrator: {details}; check peer_token"
            ) from None
        if code is grpc.StatusCode.UNIMPLEMENTED:
            raise FailedPreconditionError(f"{peer} is another kind of server; correct the address") from None
        is_full = code is grpc.StatusCode.RESOURCE_EXHAUSTED
        relayed = ServiceError(f"{peer}: {details}" if is_full else details)
        relayed.code = code
        raise relayed from None
