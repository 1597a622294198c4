"""The client's one error for a call that failed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import grpc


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
    """Decides whether a call that failed should be made again."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._lost_time: float | None = None

    def succeeded(self) -> None:
        self._lost_time = None

    def pause_after(self, error: TacitError) -> float:
        """Seconds to wait. Raises the error if waiting will not help."""
        self._lost_time = self._lost_time or time.monotonic()
        passing = error.code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
        if not passing or time.monotonic() - self._lost_time >= self._seconds:
            raise error
        return 0.5
