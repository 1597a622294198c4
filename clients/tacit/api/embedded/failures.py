"""Turns an error into one message and an exit code."""

import grpc

from tacit.cli.terminal import err, plain
from tacit.client.errors import TacitError
from tacit.runtime.errors import explain

FAILED = 1
BAD_INPUT = 2
_CALLERS_FAULT = {
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.ALREADY_EXISTS,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
}


def describe_failure(error: Exception) -> tuple[grpc.StatusCode, str] | None:
    """None for a bug."""
    if isinstance(error, TacitError):
        return error.code, str(error)
    if isinstance(error, OSError) and error.filename:
        if explain(error):
            return grpc.StatusCode.RESOURCE_EXHAUSTED, f"{error.filename}: the disk is full; free some space"
        return grpc.StatusCode.INVALID_ARGUMENT, f"{error.filename}: {error.strerror}; name another path"
    explained = explain(error)
    return (explained.code, str(explained)) if explained else None


def report_failure(error: Exception) -> int:
    if (failure := describe_failure(error)) is None:
        raise error
    code, message = failure
    err.print(plain("Error: ", "bold red") + plain(message))
    return BAD_INPUT if code in _CALLERS_FAULT else FAILED
