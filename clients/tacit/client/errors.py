"""The client's one error for a call that failed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import grpc
import tenacity

_Retrying = TypeVar("_Retrying", bound=tenacity.BaseRetrying)
_TRANSIENT = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class TacitError(Exception):
    """The message names the cause and the fix; `code` is the call's gRPC status."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def _connection_fault(error: grpc.RpcError) -> str | None:
    """Why the server could not be reached, or None if the message is the server's own."""
    details = error.details() or ""
    if error.code() is grpc.StatusCode.UNAVAILABLE and not details.startswith("the "):
        return details.rpartition("last error: ")[2].removeprefix("UNKNOWN: ")
    return None


@contextmanager
def explained(address: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        message = error.details() or error.code().name
        if cause := _connection_fault(error):
            message = (
                f"cannot reach a Tacit server at {address} ({cause}); "
                "check the address and TLS settings, or start one with `tacit up`"
            )
        elif error.code() is grpc.StatusCode.UNIMPLEMENTED:
            message = f"{address} is not a Tacit orchestrator, or is an older one; check the address"
        raise TacitError(error.code(), message) from None


class Reconnection:
    """Retries until the server has been unreachable for `seconds`, counted from the first failure."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._lost_time: float | None = None

    def succeeded(self) -> None:
        self._lost_time = None

    def retrying(self, kind: type[_Retrying]) -> _Retrying:
        return kind(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, TacitError) and error.code in _TRANSIENT
            ),
            stop=self._is_over,
            wait=tenacity.wait_fixed(0.5),
            reraise=True,
        )

    def _is_over(self, _: tenacity.RetryCallState) -> bool:
        self._lost_time = self._lost_time or time.monotonic()
        return time.monotonic() - self._lost_time >= self._seconds
