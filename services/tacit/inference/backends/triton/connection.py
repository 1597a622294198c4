"""The model arguments of `triton/` models, and the channel to one model on a Triton server."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass

import grpc
from pydantic import Field
from tritonclient.grpc import InferInput, InferResult
from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

from tacit.inference.backend import ModelSpec
from tacit.inference.remote.calls import CallError, Fault, reply_too_large
from tacit.inference.remote.diagnosis import is_overflow
from tacit.inference.remote.options import JsonMap, RemoteOptions
from tacit.inference.remote.secrets import HeaderFile, Headers, secrets_in
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError, UnavailableError
from tacit.runtime.redaction import Redactor

_ADDRESS = re.compile(r"(?:(?P<scheme>grpcs?|https?)://)?(?P<address>(?:[\w.-]+|\[[\da-fA-F:]+\]):\d{1,5})/?")
_START_SECONDS = 10
# What an empty response takes in memory, so that an endless stream of them reaches the limit too.
_RESPONSE_BYTES = 500
_TOO_LARGE = re.compile(r"message larger than max|decompress", re.IGNORECASE)
_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    # By default gRPC waits up to two minutes before it tries a server that was down.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
]
_FAULTS = {
    grpc.StatusCode.UNAUTHENTICATED: Fault.FATAL,
    grpc.StatusCode.RESOURCE_EXHAUSTED: Fault.RATE_LIMITED,
    grpc.StatusCode.PERMISSION_DENIED: Fault.REJECTED,
    grpc.StatusCode.INVALID_ARGUMENT: Fault.REJECTED,
    grpc.StatusCode.NOT_FOUND: Fault.REJECTED,
    grpc.StatusCode.UNIMPLEMENTED: Fault.REJECTED,
}


class TritonOptions(RemoteOptions):
    chat_template: str | None = None
    server_adds_bos: bool | None = None
    version: str = ""
    tensors: JsonMap[str] = Field(default_factory=dict)


@dataclass(frozen=True)
class Tensor:
    datatype: str
    dimensions: int
    required: bool = False
    is_list: bool = False
    """Its last dimension may have any length."""


@dataclass(frozen=True)
class ServedModel:
    name: str
    backend: str
    checkpoint: str
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]


class Connection:
    def __init__(self, spec: ModelSpec, options: TritonOptions) -> None:
        url = _ADDRESS.fullmatch((spec.base_url or "").strip())
        if url is None:
            raise InvalidArgumentError(
                f"{spec.model} needs Triton's gRPC address as its base URL, as in HOST:8001 or grpcs://HOST:443"
            )
        self.address = url["address"]
        self.redactor = Redactor(secrets_in(options.extra_body))
        self._spec = spec
        self._version = options.version
        self._max_reply_bytes = options.max_reply_bytes
        files = {name: HeaderFile(path) for name, path in options.header_files.items()}
        self._headers = Headers(options.headers, files, self.redactor)
        self._client = InferenceServerClient(
            self.address,
            ssl=url["scheme"] in ("grpcs", "https") or bool(options.ca_bundle or options.client_cert),
            root_certificates=options.ca_bundle,
            private_key=options.client_key or options.client_cert,
            certificate_chain=options.client_cert,
            channel_args=[*_CHANNEL, ("grpc.max_receive_message_length", options.max_reply_bytes)],
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def describe(self) -> ServedModel:
        ask = (self._spec.name, self._version, self._headers.current())
        try:
            metadata, described = await asyncio.gather(
                self._client.get_model_metadata(*ask, client_timeout=_START_SECONDS),
                self._client.get_model_config(*ask, client_timeout=_START_SECONDS),
            )
        except InferenceServerException as error:
            cause = self.redactor.message(error.message())
            is_misnamed = "unknown model" in cause
            raise (FailedPreconditionError if is_misnamed else UnavailableError)(
                f"{self._spec.model}: Triton at {self.address} cannot describe the model; "
                f"check its name and that this is the gRPC port: {cause}"
            ) from None
        config = described.config
        required = {tensor.name for tensor in config.input if not tensor.optional}
        return ServedModel(
            self._spec.model,
            backend=metadata.platform,
            checkpoint=config.parameters["checkpoint"].string_value,
            inputs={
                one.name: Tensor(one.datatype, len(one.shape), one.name in required, one.shape[-1:] == [-1])
                for one in metadata.inputs
            },
            outputs={one.name: Tensor(one.datatype, len(one.shape)) for one in metadata.outputs},
        )

    async def infer(self, inputs: Sequence[InferInput]) -> list[InferResult]:
        """Every response to one request. A stream serves decoupled and plain models alike."""

        async def request() -> AsyncIterator[dict[str, object]]:
            yield {"model_name": self._spec.name, "model_version": self._version, "inputs": inputs}

        results, size = [], 0
        stream = self._client.stream_infer(request(), headers=self._headers.current())
        try:
            async for result, error in stream:
                if error is not None:
                    raise _failure(error.message(), Fault.TRANSIENT)
                size += result.get_response().ByteSize() + _RESPONSE_BYTES
                if size > self._max_reply_bytes:
                    raise reply_too_large(self._max_reply_bytes)
                results.append(result)
        except grpc.aio.AioRpcError as error:
            fault = _FAULTS.get(error.code(), Fault.TRANSIENT)
            # gRPC gives a message over either end's limit the status of a rate limit.
            if _TOO_LARGE.search(details := error.details() or ""):
                if f"vs. {self._max_reply_bytes}" in details or "decompress" in details.lower():
                    raise reply_too_large(self._max_reply_bytes) from None
                fault = Fault.REJECTED
            raise _failure(f"{error.code().name}: {error.details()}", fault) from None
        finally:
            stream.cancel()
        return results


def _failure(message: str, fault: Fault) -> CallError:
    return CallError(Fault.OVERFLOW if is_overflow(message) else fault, f"Triton: {message}")
